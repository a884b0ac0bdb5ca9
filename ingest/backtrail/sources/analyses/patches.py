"""The patch that Claude Code records with the result of an edit."""

from backtrail.parser import Fields, Row, Source
from backtrail.sources.transcripts.content import blocks_of


def patch_rows(record: Fields, source: Source) -> list[Row]:
    raw = record.raw.get("toolUseResult")
    if type(raw) is not dict or "structuredPatch" not in raw:
        return []
    # A tool's output can have any shape, so another type is no fault here.
    result = Fields(raw, [])
    lines: list[str] = []
    for hunk in result.objects("structuredPatch"):
        old, new = (f"{hunk.count(side + 'Start')},{hunk.count(side + 'Lines')}" for side in ("old", "new"))
        lines += [f"@@ -{old} +{new} @@", *hunk.texts("lines")]
    created = result.text("type") == "create"
    ids = [block.text("tool_use_id") for block in blocks_of(Fields(record.raw, []).object("message"))]
    if not (lines or created) or not any(ids):
        return []
    # A new file has no patch. Its text is in the call's input, and is not stored a second time.
    content = "" if lines else result.text("content") or ""
    new_lines = content.removesuffix("\n").count("\n") + bool(content)
    patch = {
        "tool_use_id": next(filter(None, ids)),
        "created": created,
        "lines_added": sum(line.startswith("+") for line in lines) + new_lines,
        "lines_removed": sum(line.startswith("-") for line in lines),
        "diff": "\n".join(lines) or None,
    }
    return [("patches", patch)]
