"""What belongs with a session without being part of it: its team, where it went on, and its pull requests."""

import sqlite3
from typing import Any

from backtrail.index.rows import rows

_QUERIES = {
    "leads": """select name, team, id, title from teammates left join sessions on id = lead_session_id
                where session_id = ? order by joined_at""",
    "teammates": """select distinct id, title from teammates join sessions on id = session_id
                    where lead_session_id = ? order by started_at, id""",
    "continuations": """select distinct subtype as id, (select title from sessions where id = subtype) as title
                        from records cross join sources on sources.id = source_id
                        where type = 'continued-in' and subtype is not null and +session_id = ? order by 1""",
    "pull_requests": """select coalesce(repository || '#' || number, url, '#' || number) as name,
                               url, source_id, source_line
                        from pull_requests where session_id = ? order by timestamp, name""",
}


def ties_of(db: sqlite3.Connection, session_id: str) -> dict[str, list[dict[str, Any]]]:
    return {name: rows(db, query, session_id) for name, query in _QUERIES.items()}
