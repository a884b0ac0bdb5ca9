"""Sessions found by their title or id."""

import itertools
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from backtrail.index.word_breaks import as_read
from backtrail.search.query import parse_query
from backtrail.search.snippets import Snippet, snippet_of

_SHORTEST_ID = 6


class NamedSession(NamedTuple):
    id: str
    title: Snippet
    project: str | None
    ended_at: str | None


def sessions_named(db: sqlite3.Connection, text: str, filters: Mapping[str, str], limit: int = 4) -> list[NamedSession]:
    query, typed = parse_query(text), text.strip()
    sessions = db.execute(
        """select id, title, project, ended_at from sessions
           where (:project = '' or project = :project) and (:since = '' or date(ended_at, 'localtime') >= :since)
             and (:until = '' or date(started_at, 'localtime') <= :until)
           order by ended_at desc""",
        {name: filters.get(name, "") for name in ("project", "since", "until")},
    )
    matching = (
        NamedSession(session_id, snippet_of(as_read(title), query), project, ended_at)
        for session_id, title, project, ended_at in sessions
        if query.matches(as_read(title)) or (len(typed) >= _SHORTEST_ID and session_id.startswith(typed))
    )
    return list(itertools.islice(matching, limit)) if query.terms else []
