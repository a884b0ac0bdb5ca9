"""One value of a table, a query or a lens, as markup. Whatever it holds stays text."""

import re
import sqlite3
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup, escape

from backtrail.conversation.what_it_did import file_of
from backtrail.lenses.display import is_time, short_project_names, shown
from backtrail.lenses.filters import known_projects
from backtrail.lenses.lower_bounds import is_lower_bound
from datasette_backtrail.rendering.addresses import file_url, reader_url, request_url, session_url, turn_url
from datasette_backtrail.rendering.formats import last_name, time_tag
from datasette_backtrail.rendering.selection import Selection
from datasette_backtrail.server.site import Site

Row = Mapping[str, Any]
_SESSION_COLUMNS = ("session_id", "fork_parent", "copied_from")
_AGENT_COLUMNS = ("agent_id", "parent_agent_id")
_STATE_COLUMNS = ("status", "verdict", "outcome", "state")
_TONES = {
    **dict.fromkeys(("ok", "success", "intact", "completed", "held", "pass"), "good"),
    **dict.fromkeys(("refused", "blocked", "discontinuous", "no result", "replaced", "gone"), "warn"),
    **dict.fromkeys(("error", "failed", "broken", "got through"), "bad"),
}
_CODE_COLUMNS = ("input", "summary", "command", "payload", "record", "body", "details", "fingerprint")
_SHARING_LINES = ("messages", "injections", "tool_calls", "tool_results", "hook_runs")
_ABSOLUTE_PATH = re.compile(r"(~?/[^\s/]+/|[A-Za-z]:\\)\S+")
_FITS_IN_A_CELL = 52
_SUMMARY_CHARS = 160
_FOLDED_CHARS = 3000
_BLOCK_CHARS = 50_000
_DIFF_LINES = {"+": Markup("<ins>{}</ins>"), "-": Markup("<del>{}</del>")}


def project_names(site: Site, db: sqlite3.Connection) -> dict[str, str]:
    return site.cached(db, "project names", lambda: short_project_names(known_projects(db)))


class Labels:
    """The names by which people know projects, sessions and agents."""

    def __init__(self, site: Site, db: sqlite3.Connection, selection: Selection) -> None:
        self._db = db
        # What links into the reader carry along.
        self.selection = selection
        self.projects = project_names(site, db)

    def project(self, path: str) -> str:
        return self.projects.get(path) or last_name(path)

    def session(self, session_id: str) -> str | None:
        """None for a session that has no transcript of its own."""
        row = self._db.execute("select title from sessions where id = ?", [session_id]).fetchone()
        return row[0] if row else None

    def is_transcript_of(self, source_id: int, session_id: str) -> bool:
        sql = "select 1 from sources where id = ? and session_id = ? and role in ('conversation', 'subagent')"
        return self._db.execute(sql, [source_id, session_id]).fetchone() is not None

    def agent(self, agent_id: str, session_id: object) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._db.execute(
            """select session_id, coalesce(description, agent_type, agent_id) as label from agents
               where agent_id = ?1 and (?2 is null or session_id = ?2)""",
            [agent_id, session_id],
        ).fetchone()
        return row


def link(address: str, content: object, **attributes: str) -> Markup:
    written = Markup().join(Markup(' {}="{}"').format(name.rstrip("_"), value) for name, value in attributes.items())
    return Markup('<a href="{}"{}>{}</a>').format(address, written, content)


def cell(
    column: str, row: Row, labels: Labels, address: str | None = None, whole: bool = False, table: str = ""
) -> Markup:
    """`address` is where the value leads, in place of anywhere that it would lead by itself."""
    value = row[column]
    if value is None or value == "":
        return Markup()
    if not isinstance(value, str):
        figure = ("≥ " if is_lower_bound(column, row) else "") + shown(column, value)
        return link(address, figure) if address else escape(figure)
    if column in _SESSION_COLUMNS:
        return _session(value, labels, address or (_turn_of(row, labels, table) if column == "session_id" else None))
    if column in _AGENT_COLUMNS and (agent := labels.agent(value, row.get("session_id"))):
        address = address or labels.selection.carried_to(reader_url(str(agent["session_id"]), value))
        return link(address, agent["label"], class_="clip", title=f"{agent['label']}\n{value}")
    if column == "target" and not address and "kind" in row and "tool_use_id" in row and file_of(dict(row)):
        address = labels.selection.carried_to(file_url(value))
    if column == "message_id":
        address = address or labels.selection.carried_to(request_url(row.get("call_id") or value))
        return link(address, value, class_="clip id", title="What the model was sent")
    if content := _short_form(column, value, labels, whole):
        return link(address, content) if address else content
    if address and _is_path(column, value):
        return link(address, path_tag(value[-_SUMMARY_CHARS:], "wide"), title=value[:_FOLDED_CHARS])
    if address:
        return link(address, value[:_SUMMARY_CHARS], class_="clip wide", title=value[:_FOLDED_CHARS])
    return text_cell(column, value, whole)


def text_cell(column: str, text: str, whole: bool = False) -> Markup:
    style = "code" if column in _CODE_COLUMNS or _is_path(column, text) else ""
    if len(text) <= _FITS_IN_A_CELL and "\n" not in text:
        return Markup('<span class="{}">{}</span>').format(style, text)
    if whole:
        return Markup('<div class="whole {}">{}</div>').format(style, text)
    summary = " ".join(text[: _SUMMARY_CHARS * 2].split())[:_SUMMARY_CHARS]
    if _is_path(column, text):
        summary = path_tag(text[-_SUMMARY_CHARS:])
    rest = len(text) - _FOLDED_CHARS
    more = Markup("<em>… and {:,} more characters, which the row's own page and the exports have</em>").format(rest)
    return Markup('<details class="fold {}"><summary>{}</summary><div class="whole">{}{}</div></details>').format(
        style, summary, text[:_FOLDED_CHARS], more if rest > 0 else ""
    )


def block(column: str, text: str) -> Markup:
    """Text that keeps its lines; in a diff, they are coloured."""
    lines = [escape(line) for line in text[:_BLOCK_CHARS].splitlines(keepends=True)]
    if column == "diff":
        lines = [_DIFF_LINES.get(line[:1], Markup("{}")).format(line) for line in lines]
    if (rest := len(text) - _BLOCK_CHARS) > 0:
        lines.append(Markup("<em>… and {:,} more characters, which the exports have</em>").format(rest))
    style = "code" if column == "diff" else ""
    return Markup('<div class="whole {}" tabindex="0">{}</div>').format(style, Markup().join(lines))


def path_tag(path: str, classes: str = "") -> Markup:
    return Markup('<span class="clip path {}"><bdi dir="ltr">{}</bdi></span>').format(classes, path)


def _is_path(column: str, text: str) -> bool:
    is_named_so = column in ("path", "file", "root", "book", "home") or column.endswith("_path")
    return is_named_so or _ABSOLUTE_PATH.fullmatch(text) is not None


def _turn_of(row: Row, labels: Labels, table: str) -> str | None:
    """Where the reader shows this row, if its line is one of its session's own."""
    source, line = row.get("source_id"), row.get("source_line")
    if isinstance(source, int) and isinstance(line, int) and labels.is_transcript_of(source, row["session_id"]):
        item = f"{table}-{row['id']}" if table in _SHARING_LINES and "id" in row else ""
        return labels.selection.carried_to(turn_url(source, line, item=item))
    return None


def _session(session_id: str, labels: Labels, address: str | None) -> Markup:
    title = labels.session(session_id)
    if title is None:
        name = Markup('<span class="clip id" title="{0} has no transcript in the index">{0}</span>').format(session_id)
        return link(address, name) if address else name
    address = address or labels.selection.carried_to(session_url(session_id))
    return link(address, title, class_="clip", title=f"{title}\n{session_id}")


def _short_form(column: str, value: str, labels: Labels, whole: bool) -> Markup | None:
    if len(value) <= _FITS_IN_A_CELL and is_time(column):
        return time_tag(value)
    if len(value) <= _FITS_IN_A_CELL and column in _STATE_COLUMNS:
        return Markup('<span class="badge {}">{}</span>').format(_TONES.get(value, ""), value)
    if whole:
        return None
    if column == "project":
        return Markup('<span class="clip short" title="{}">{}</span>').format(value, labels.project(value))
    if column.endswith(("_id", "_hash", "_ref", "uuid")):
        return Markup('<span class="clip id" title="{0}">{0}</span>').format(value[:_SUMMARY_CHARS])
    return None
