"""Tools that find and quote: search, a stretch of a session, and the chain's verdict."""

from collections.abc import Iterator
from itertools import islice

from backtrail.books.report import latest_verdicts
from backtrail.conversation import Conversation, Part
from backtrail.conversation.changes import change_counts
from backtrail.conversation.passages import passage_of
from backtrail.conversation.sessions import TEXT_TABLES
from backtrail.errors import BacktrailError
from backtrail.index.own_calls import OWN_TOOLS
from backtrail.index.projects import projects_under
from backtrail.index.rows import rows
from backtrail.lenses.filters import checked_filters
from backtrail.lenses.gaps import Gap, not_measured
from backtrail.search import NOT_SEARCHED, Results
from backtrail.search import search as search_index
from datasette_backtrail.mcp_shim.calls import USUAL_CHARS, Call, RowPage, clamped, page_of
from datasette_backtrail.mcp_shim.screen import Row


def search(
    call: Call,
    query: str,
    where: list[str] | None = None,
    project: str = "",
    session_id: str = "",
    since: str = "",
    until: str = "",
    order: str = "relevance",
    include_self: bool = False,
    limit: int = 20,
    after: str = "",
) -> str:
    """Search past sessions for words or a "phrase", including those that Claude Code has deleted.

    The best session comes first, with its best hits. order="newest" gives every hit, the newest first.
    where narrows it to: prompts, answers, thinking, tool_input, tool_output, documents, injections, notices, memory,
    plans, tasks, history, changes (lines that were edited, removed or inserted after they were archived).
    since and until are days, as YYYY-MM-DD. For more, pass `next` as after. Read around a hit with read_session.
    """
    filters = checked_filters(call.db, {"project": project, "session": session_id, "since": since, "until": until})
    gaps = [NOT_SEARCHED, *not_measured(call.db, TEXT_TABLES, filters)]
    projects = projects_under(call.db, filters["project"]) if project else []
    if call.caller is not None:
        _require_own(call, *projects)
        projects = projects or call.screen.projects
        gaps.insert(0, Gap("Other projects and plans were not searched, so their hits are not counted."))
    found = Results(counts={})
    if projects or call.caller is None:
        found = search_index(
            call.db,
            query,
            where=where or (),
            among=projects,
            session=filters.get("session", ""),
            since=since,
            until=until,
            order=order,
            after=after,
            # So few always fit, which keeps `next` true.
            limit=clamped(limit, 25),
            include_self=include_self,
        )
    names = "label", "timestamp", "project", "session_id", "session_hits", "agent_id", "source_id", "source_line"
    hits = [
        call.cited({"text": hit.snippet.text[:400]} | {name: getattr(hit, name) for name in names}, is_own=True)
        | ({"no_longer_in_file": True} if hit.superseded else {})
        | ({"lacks": list(hit.lacks)} if hit.lacks else {})
        for hit in found.hits
    ]
    data = {
        "hits_by_place": found.counts and {place: count for place, count in found.counts.items() if count},
        "next": found.next,
        "searched_back_to": found.searched_back_to,
        "punctuation_ignored": found.loosened or None,
        "only_nearest": found.nearest or None,
        "hits": hits,
    }
    return call.answer(data, {"all": "measured"}, [*found.gaps, *gaps])


def read_session(
    call: Call,
    session_id: str,
    agent_id: str = "",
    line: int = 0,
    include_self: bool = False,
    limit: int = 50,
    offset: int = 0,
    max_chars: int = USUAL_CHARS,
) -> str:
    """Read a stretch of a session or a subagent, in order: prompts, answers, tool calls with results, injections.

    The start of a session_id is enough. It begins at `line` of the transcript, as other tools cite it, or at the start.
    """
    conversation = Conversation(call.db, session_id, agent_id or None)
    query = "select project from sources where session_id = ? and project is not null order by rank"
    project = next((row["project"] for row in rows(call.db, query, conversation.session_id)), None)
    _require_own(call, project)
    parts = (
        part
        for part in _parts_from(conversation, line)
        if include_self or part.kind != "tool_call" or not part.row["tool"].startswith(OWN_TOOLS)
    )
    offset, limit = min(max(offset, 0), 10**9), clamped(limit, 1000)
    stretch = list(islice(parts, offset, offset + limit + 1))
    page = RowPage([_as_row(call, part) for part in stretch[:limit]], offset, more=len(stretch) > limit)
    data = {"session_id": conversation.session_id, "agent_id": agent_id or None, "project": project}
    if counts := change_counts(call.db, conversation.session_id):
        data["warning"] = (
            "This session's files were changed after they were archived. Lines: "
            + ", ".join(f"{count} {change}" for change, count in counts.items())
            + ". A record is given as first archived; each change is a row of kind line_change."
        )
    gaps = not_measured(call.db, TEXT_TABLES, {"session": conversation.session_id})
    return call.answer(data, {"all": "measured"}, gaps, page, max_chars)


def chain_verdict(call: Call, limit: int = 50, offset: int = 0) -> str:
    """Whether the hash-chained trace books are intact, as of the last ingest, with each finding."""
    report = latest_verdicts(call.db)
    projects = {book["path"]: book["project"] for book in report["books"]}
    names = "book", "verdict", "kind", "basis", "file", "line", "detail", "first_seen", "undone", "acknowledged_at"
    findings = [
        call.screen.row({name: finding[name] for name in names} | {"project": projects[finding["book"]]})
        for finding in report["findings"]
    ]
    names_of_books = "path", "project", "verdict", "records", "findings", "unacknowledged", "verified_at"
    books = [call.screen.row({name: book[name] for name in names_of_books}) for book in report["books"]]
    data = {"verdict": report["verdict"], "meaning": report["meaning"], "books": len(books), "worst_books": books[:20]}
    gaps = [Gap(gap["text"]) for gap in report["not_measured"]]
    return call.answer(data, {"all": "measured"}, gaps, page_of(findings, limit, offset))


def _require_own(call: Call, *projects: str | None) -> None:
    if not all(map(call.screen.owns, projects)):
        raise BacktrailError(
            f"That belongs to another project, and this server gives only the text of {call.caller}. "
            "The user can read it on Backtrail's site, or register the server with `mcp --all-projects`."
        )


def _parts_from(conversation: Conversation, line: int) -> Iterator[Part]:
    first, start = 1, 0
    if line > 0 and conversation.thread.source_ids:
        page = conversation.page_at(conversation.thread.source_ids[0], min(line, 10**9))
        first, start = page.number, page.target.position if page.target else page.start
    for number in range(first, conversation.pages + 1):
        parts = [part for turn in conversation.page(number).turns for part in turn.parts if part.position >= start]
        yield from sorted(parts, key=lambda part: part.position)


def _as_row(call: Call, part: Part) -> Row:
    passage = passage_of(part)
    # History that a fork copied stays the text of the project that it came from.
    screened = call.screen.row(passage.facts | passage.texts | {"project": part.row.get("project")})
    cited = call.cited({"kind": part.kind, **screened, "source_id": part.line[0], "source_line": part.line[1]})
    return {name: value for name, value in cited.items() if name != "project"}
