"""The names by which people know projects, sessions and agents."""

import sqlite3

from backtrail.lenses.display import short_project_names
from backtrail.lenses.filters import known_projects
from datasette_backtrail.rendering.formats import last_name
from datasette_backtrail.rendering.selection import Selection
from datasette_backtrail.server.site import Site


def project_names(site: Site, db: sqlite3.Connection) -> dict[str, str]:
    return site.cached(db, "project names", lambda: short_project_names(known_projects(db)))


class Labels:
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
        sql = "select 1 from sources where id = ? and session_id = ? and kind in ('transcript', 'subagent')"
        return self._db.execute(sql, [source_id, session_id]).fetchone() is not None

    def agent(self, agent_id: str, session_id: object) -> sqlite3.Row | None:
        row: sqlite3.Row | None = self._db.execute(
            """select session_id, coalesce(description, agent_type, agent_id) as label from agents
               where agent_id = ?1 and (?2 is null or session_id = ?2)""",
            [agent_id, session_id],
        ).fetchone()
        return row
