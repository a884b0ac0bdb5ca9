"""What agents did to the machine, in the calling project alone."""

from backtrail.derived.actions import KINDS
from backtrail.errors import BacktrailError
from backtrail.index.rows import rows
from backtrail.lenses.catalog import find_lens
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import Gap, fixed_gaps
from datasette_backtrail.mcp_shim.calls import Call, RowPage, clamped

_SESSION = "?1 in ('', session_id)"
_ACTIONS = f"""
    select timestamp, kind, coalesce(target, pattern) as target, written, detail, status, sensitive, outside, command,
           grade, session_id, agent_id, permission_mode, decided_by, tool_use_id, source_id, source_line
    from actions
    where {_SESSION} and (?2 = '' or kind = ?2) and (not ?4 or sensitive)
      and (?3 = '' or instr(coalesce(target, pattern, written), ?3))
    order by timestamp desc, session_id, sequence desc limit ?5 offset ?6"""
_INCIDENTS = f"""
    select id, timestamp, level, title, story, why as rule, dismissed, session_id, tool_use_id, source_id, source_line
    from judged_incidents where {_SESSION} order by dismissed is not null, timestamp desc, id
    limit ?2 offset ?3"""


def actions(
    call: Call,
    session: str = "",
    kind: str = "",
    target: str = "",
    only_sensitive: bool = False,
    limit: int = 50,
    offset: int = 0,
) -> str:
    """What tool calls did or tried, newest first. `target` is any part of a path or host.

    Kinds include read, write, delete, move, discard, commit, push, network, install, settings and opaque.
    """
    if kind and kind not in KINDS:
        raise BacktrailError(f"There is no kind {kind}. There are: {', '.join(KINDS)}.")
    page = _page(call, _ACTIONS, limit, offset, session, kind, target, only_sensitive)
    return call.answer({}, {"grade": "inferred means read from a command line"}, _gaps(call, "activity"), page)


def incidents(call: Call, session: str = "", limit: int = 20, offset: int = 0) -> str:
    """Actions that deserve a person's attention, such as a secret sent, work deleted or a forced push."""
    page = _page(call, _INCIDENTS, limit, offset, session)
    return call.answer({}, {"story": "inferred: by the row's rule"}, _gaps(call, "incidents"), page)


def _page(call: Call, query: str, limit: int, offset: int, session: str, *values: object) -> RowPage:
    limit, offset = clamped(limit, 500), min(max(offset, 0), 10**9)
    session = checked_filters(call.db, {"session": session}).get("session", "")
    found = rows(call.db if call.caller is None else call.own_db, query, session, *values, limit + 1, offset)
    return RowPage([call.cited(row) for row in found[:limit]], offset, more=len(found) > limit)


def _gaps(call: Call, lens: str) -> list[Gap]:
    own = ["Other projects are left out here, counts included."] * (call.caller is not None)
    unseen = "What scripts and other programs did. Their calls are actions of the kind opaque."
    return [*map(Gap, [*own, unseen, *find_lens(call.folder, lens).not_measured]), *fixed_gaps()]
