"""The session reader."""

import re
from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from datasette import NotFound, Response
from jinja2 import Environment

from backtrail.conversation import Conversation, Location, Page, Part, location_of, markup
from backtrail.conversation.changes import change_counts, inserted_records
from backtrail.conversation.pages import UnknownConversation
from backtrail.conversation.parts import read_part
from backtrail.conversation.sessions import NO_SYSTEM_PROMPT, records_left_out, spent_by
from backtrail.conversation.thread import Thread, home_kind_of
from backtrail.conversation.ties import ties_of
from backtrail.conversation.what_it_did import what_it_did
from backtrail.errors import BacktrailError
from backtrail.export.as_text import as_json
from backtrail.export.files import exported
from backtrail.export.session import SessionText, Wishes, parse_turns, session_text
from backtrail.index.rows import rows
from backtrail.lenses.catalog import all_lenses
from backtrail.lenses.gaps import OF_THE_METHOD, Gap
from backtrail.search.query import parse_query
from datasette_backtrail.pages import Context, Routes, Visit, hookimpl, page
from datasette_backtrail.reader import diffs, tools
from datasette_backtrail.reader.commands import restore_command, resume_command
from datasette_backtrail.reader.navigation import context_bars, sessions_around, short_time
from datasette_backtrail.rendering.addresses import evidence_url, reader_url
from datasette_backtrail.rendering.selection import Selection

_CHANGED_AGENTS = """select agent_id, description from agents where session_id = ?1
                     and agent_id in (select agent_id from line_changes where session_id = ?1) order by started_at"""
_MEDIA_TYPES = {"html": "text/html", "md": "text/markdown"}
_GAPS = [
    NO_SYSTEM_PROMPT,
    Gap(
        "What you saw and what the model saw are inferred from each record's kind. A terminal shows some injections, "
        "and folds long output; the model loses what came before a compaction or a rewind."
    ),
]


@page("reader.html")
def session(visit: Visit) -> Context:
    conversation, shown = _open(visit)
    session_id = conversation.session_id
    chosen = Selection.of(visit.request).checked(visit.db)
    found = rows(visit.db, "select * from sessions where id = ?", session_id)
    sizes = rows(visit.db, "select project, folder, home from session_extents where session_id = ?", session_id)
    place = next(iter(found + sizes), {"project": None, "folder": None, "home": None})
    agent = next((row for row in conversation.agents if row["agent_id"] == conversation.agent_id), None)
    return {
        **_turns(visit, conversation, shown),
        "session": found[0] if found else None,
        "project": place["project"],
        "agent": agent,
        "ties": ties_of(visit.db, session_id),
        "done": what_it_did(visit.db, session_id, conversation.agent_id) if shown.number == 1 else None,
        "spent": spent_by(visit.db, session_id, conversation.agent_id),
        "change_counts": change_counts(visit.db, session_id),
        "changed_agents": rows(visit.db, _CHANGED_AGENTS, session_id),
        "bars": context_bars(conversation, shown),
        "resume": resume_command(session_id, place["folder"], place["home"], home_kind_of(visit.db, session_id)),
        "restore": restore_command(session_id, place["home"]),
        "listed": sessions_around(visit.db, session_id, chosen),
        "chosen": chosen,
        "lenses": [lens for lens in all_lenses(visit.folder).values() if "session" in lens.parameters],
        "about": ("messages", "api_calls", "tool_calls", "injections", "agents"),
        "in_view": {"session": session_id},
        "gaps": [*records_left_out(visit.db, session_id), *(gap._replace(weight=OF_THE_METHOD) for gap in _GAPS)],
    }


@page("reader_empty.html")
def session_as_json(visit: Visit) -> Response:
    return Response.json(as_json(_whole(visit, Wishes(local=True))))


@page("reader_empty.html")
def export(visit: Visit) -> Response:
    form = visit.argument("format", "html")
    if form not in _MEDIA_TYPES:
        raise BacktrailError("`format` takes html or md.")
    text = _whole(
        visit, Wishes(tool_output=not _is_set(visit, "no_tool_output"), hide_home=_is_set(visit, "hide_home"))
    )
    name = re.sub(r"[^A-Za-z0-9-]", "_", text.agent_id or text.session_id)[:40]
    return Response(
        exported(visit.db, visit.folder, text, form),
        headers={"content-disposition": f'attachment; filename="session-{name}.{form}"'},
        content_type=f"{_MEDIA_TYPES[form]}; charset=utf-8",
    )


def _is_set(visit: Visit, name: str) -> bool:
    return visit.argument(name).lower() not in ("", "0", "false", "no")


def _whole(visit: Visit, wishes: Wishes) -> SessionText:
    if visit.argument("page") or visit.argument("at"):
        raise BacktrailError("This address gives all turns, not a page. For some of them, add turns=12-40.")
    first, last = parse_turns(visit.argument("turns") or "1-")
    location = Location(visit.part("session"), visit.argument("agent") or None, None)
    try:
        return session_text(visit.db, location, wishes._replace(first_turn=first, last_turn=last))
    except UnknownConversation as error:
        raise NotFound(str(error)) from error


@page("reader_agent.html")
def nested_agent(visit: Visit) -> Context:
    return {**_turns(visit, *_open(visit)), "not_measured": []}


@page("reader_part.html")
def unfolded_part(visit: Visit) -> Context:
    part = read_part(visit.db, visit.argument("kind"), visit.argument("key"))
    if part is None:
        raise NotFound("The index no longer has this part of the conversation.")
    return {"part": part, "spilled": _spilled(visit, part), "not_measured": []}


@page("reader_empty.html")
def latest_session(visit: Visit) -> Context | Response:
    chosen = Selection.of(visit.request).checked(visit.db)
    if listed := sessions_around(visit.db, None, chosen).rows:
        return Response.redirect(chosen.carried_to(reader_url(listed[0]["id"])))
    return {}


@page("reader_empty.html")
def turn(visit: Visit) -> Response:
    """Where any row's line is shown: at its turn, or else as evidence."""
    source_id, line = int(visit.part("source")), int(visit.part("line"))
    location = location_of(visit.db, source_id, line)
    sought = visit.argument("q")
    # A task belongs to a session, but no turn shows its file.
    if location is None or (location.line is None and sought):
        address = evidence_url(source_id, line) + (f"?{urlencode({'q': sought})}" if sought else "")
    else:
        session_id, fork = location.session_id, visit.argument("session")
        # A search within a fork stays there, though a copied line is the original's.
        if fork and location.line and Thread(visit.db, fork, location.agent_id).position_of(*location.line) is not None:
            session_id = fork
        address = reader_url(session_id, location.agent_id, location.line, q=sought, item=visit.argument("item"))
    return Response.redirect(Selection.of(visit.request).carried_to(address))


def _open(visit: Visit) -> tuple[Conversation, Page]:
    at, number = visit.argument("at"), visit.argument("page", "1")
    line = re.fullmatch(r"(\d{1,15})-(\d{1,15})", at)
    if (at and not line) or not re.fullmatch(r"\d{1,9}|last", number):
        raise BacktrailError("`page` takes a number or `last`, and `at` a source and a line, such as 12-345.")
    try:
        conversation = Conversation(visit.db, visit.part("session"), visit.argument("agent") or None)
        if line and conversation.thread.entries:
            return conversation, conversation.page_at(int(line[1]), int(line[2]), visit.argument("item"))
        return conversation, conversation.page(conversation.pages if number == "last" else int(number))
    except UnknownConversation as error:
        raise NotFound(str(error)) from error


def _turns(visit: Visit, conversation: Conversation, shown: Page) -> Context:
    spawned = defaultdict(list)
    for agent in conversation.agents:
        spawned[agent["parent_call_id"]].append(agent)
    spilled = shown.target and _spilled(visit, shown.target)
    sought = []
    if shown.target:
        row = shown.target.row
        texts = [row.get(name) or "" for name in ("text", "input", "result")] + [spilled["text"] if spilled else ""]
        query = parse_query(visit.argument("q"))
        text = "\n".join(texts).replace("\\n", "\n")
        sought = sorted(query.found_in(text) or query.loosened().found_in(text), key=len, reverse=True)
    return {
        "conversation": conversation,
        "program": home_kind_of(visit.db, conversation.session_id).called,
        "page": shown,
        "spawned": spawned,
        "spilled": spilled,
        "sought": sought,
        "inserted": inserted_records(conversation.thread),
    }


def _spilled(visit: Visit, part: Part) -> dict[str, Any] | None:
    query = "select * from spilled_results where name = ? and +session_id = ? order by superseded"
    return next(iter(rows(visit.db, query, part.row.get("spilled_file"), part.row.get("session_id"))), None)


@hookimpl
def prepare_jinja2_environment(env: Environment) -> None:
    env.filters.update(
        visible=markup.visible,
        markdown=markup.markdown,
        as_typed=markup.as_typed,
        first_line=tools.first_line,
        short_time=short_time,
    )
    env.globals.update(change_diff=diffs.change_diff, tools=tools)


@hookimpl
def register_routes() -> Routes:
    return [
        (r"^/-/session/?$", latest_session),
        (r"^/-/session/(?P<session>[^/]+)\.json$", session_as_json),
        (r"^/-/session/(?P<session>[^/]+)$", session),
        (r"^/-/session/(?P<session>[^/]+)/export$", export),
        (r"^/-/session/(?P<session>[^/]+)/turns$", nested_agent),
        (r"^/-/part$", unfolded_part),
        (r"^/-/turn/(?P<source>[0-9]{1,15})/(?P<line>[0-9]{1,15})$", turn),
    ]
