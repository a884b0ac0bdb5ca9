"""Who wrote a file's lines, from the archive alone."""

from dataclasses import replace

from backtrail.evidence import open_evidence
from backtrail.files import blame as blaming
from backtrail.files import recovery
from backtrail.files.contents import Contents
from backtrail.files.events import paths_ending_in
from backtrail.files.history import history_of
from backtrail.files.listing import UnknownFile, is_named
from backtrail.lenses.gaps import Gap
from datasette_backtrail.mcp_shim.calls import Call, page_of

_NOT_THE_DISK = Gap("The file on disk. This is a version from the record, so its line numbers may differ from today's.")


def blame(call: Call, path: str, version: int = 0, limit: int = 200, offset: int = 0) -> str:
    """For each line of a file, the tool call, prompt, session and model that wrote it.

    path is absolute, or the end of a path. It uses the last archived version, or `version`, never the disk.
    """
    db = call.db if call.caller is None else call.own_db
    with open_evidence(call.folder) as evidence:
        contents = Contents(db, evidence)
        history = history_of(contents, path)
        if not is_named(history):
            if len(alike := paths_ending_in(db, path)) != 1:
                raise UnknownFile(contents, path, path)
            history = history_of(contents, alike[0])
        chosen = blaming.version_to_blame(history, version)
        lines = blaming.blame_rows(db, chosen)
    blaming.numbered_calls(lines)
    page = page_of(lines, limit, offset)
    # A call is spelled out on the first of its lines that the answer holds.
    told: set[int | None] = {None}
    rows = []
    for row in page.rows:
        brief = {name: row[name] for name in ("line", "text", "tool_use_id", "grade", "perhaps_by")}
        facts = {name: row[name] for name in ("tool", "timestamp", "session_id", "agent_id", "model", "prompt")}
        rows.append(brief if row["call"] in told else brief | facts)
        told.add(row["call"])
    data = {
        "path": history.path,
        "version": chosen.number,
        "versions": len(history.versions),
        "seen_at": chosen.event.timestamp,
        "summary": blaming.summary(lines),
    }
    gaps = [_NOT_THE_DISK, *blaming.GAPS, *recovery.gaps(contents, history.missing_backups)]
    return call.answer(data, {"tool_use_id": blaming.GRADE}, gaps, replace(page, rows=rows))
