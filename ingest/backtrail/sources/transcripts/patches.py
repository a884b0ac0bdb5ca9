"""The patch that Claude Code records with the result of an edit."""

from backtrail.parser import Fields, Row
from backtrail.sources.transcripts.content import blocks_of


def patch_rows(record: Fields) -> list[Row]:
    raw = record.raw.get("toolUseResult")
    if type(raw) is not dict or "structuredPatch" not in raw:
        return []
    # A tool's output can have any shape, so another type is no fault here.
    result = Fields(raw, [])
    lines: list[str] = []
    for hunk in result.objects("structuredPatch"):
        count = hunk.count
        lines += [
            f"@@ -{count('oldStart')},{count('oldLines')} +{count('newStart')},{count('newLines')} @@",
            *hunk.texts("lines"),
        ]
    created = result.text("type") == "create"
    ids = [block.text("tool_use_id") for block in blocks_of(Fields(record.raw, []).object("message"))]
    if not (lines or created) or not any(ids):
        return []
    signs = [line[:1] for line in lines]
    # A new file has no patch. Its text is in the call's input, and is not stored a second time.
    content = "" if lines else result.text("content") or ""
    new_lines = content.removesuffix("\n").count("\n") + bool(content)
    patch = {
        "tool_use_id": next(filter(None, ids)),
        "created": created,
        "lines_added": signs.count("+") + new_lines,
        "lines_removed": signs.count("-"),
        "diff": "\n".join(lines) or None,
    }
    return [("patches", patch)]
