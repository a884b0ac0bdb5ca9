"""Whose a line of prompt history is when it names no session, as none did in older versions."""

import re
import sqlite3
from collections.abc import Iterable, Iterator

# How far apart the history and the transcript may date one prompt. One that is queued waits for the turn to end.
_SECONDS_AROUND_SESSION = 60
_PLACEHOLDER = re.compile(r"\[(?:Pasted text|Image) #\d+[^\]]*\]")

_DURING_SESSION = """
    select typed.source_id, typed.source_line, typed.text, typed.timestamp, typed.project
    from sessions cross join prompt_history as typed on typed.project = sessions.project and typed.timestamp between
        strftime('%Y-%m-%dT%H:%M:%fZ', started_at, ?2) and strftime('%Y-%m-%dT%H:%M:%fZ', ended_at, ?3)
    where sessions.id = ?1 and typed.session_id is null"""
_PROMPTS_BY_NEARNESS = """
    select session_id, text from sessions cross join messages on session_id = sessions.id
    where sessions.project = ?2 and +kind in ('prompt', 'queued_prompt', 'command', 'shell_input') and ?1 between
        strftime('%Y-%m-%dT%H:%M:%fZ', started_at, ?3) and strftime('%Y-%m-%dT%H:%M:%fZ', ended_at, ?4)
    order by abs(julianday(timestamp) - julianday(?1))"""


def prompts_without_session(
    index: sqlite3.Connection, sessions: Iterable[str]
) -> Iterator[tuple[int, int, str | None]]:
    """The file and line of each that was typed while one of `sessions` ran, and the session that has that prompt."""
    margins = [f"{sign}{_SECONDS_AROUND_SESSION} seconds" for sign in "-+"]
    typed = {tuple(row) for session in sessions for row in index.execute(_DURING_SESSION, [session, *margins])}
    for source_id, line, text, time, project in typed:
        prompts = index.execute(_PROMPTS_BY_NEARNESS, [time, project, *margins])
        yield source_id, line, next((session for session, sent in prompts if _is_sent_as(text or "", sent or "")), None)


def _is_sent_as(typed: str, sent: str) -> bool:
    """The history has a placeholder for each paste, and a ! before a shell command."""
    first, *later = [" ".join(part.split()) for part in _PLACEHOLDER.split(typed.strip().removeprefix("!"))]
    rest = " ".join(sent.strip().removeprefix("!").split())
    if not later:
        return rest == first
    if not rest.startswith(first) or not rest.endswith(later[-1]):
        return False
    return all(part in rest for part in later)
