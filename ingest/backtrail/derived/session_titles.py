"""What each session is called: a title that it was given, or else the first words that say what it was for."""

import re
import sqlite3
from collections.abc import Iterator

from backtrail.parser.fields import one_line

SCHEMA = """
create table session_titles (
    session_id text primary key references sessions (id),
    title text not null,
    basis text not null
) strict;
"""

# A title may be for a session whose own files did not change.
ALSO_TOUCHED = """
insert or ignore into touched_sessions
select file.session_id from titles
cross join records as leaf on leaf.uuid = titles.leaf_uuid cross join sources as file on file.id = leaf.source_id
where titles.source_id in touched_sources and file.session_id is not null;
"""

_GIVEN = """
    select session_id, title, kind, min(standing) from (
        select titles.session_id, title, titles.kind,
               printf('%d %s %010d', case titles.kind
                   when 'custom-title.json' then 0 when 'custom-title' then 1 when 'ai-title' then 2 else 4
               end, sources.rank, 1000000000 - source_line) as standing
        from titles cross join sources on sources.id = titles.source_id
        where titles.session_id in touched_sessions
        union all
        select file.session_id, title, titles.kind, printf('3 %010d %s', 1000000000 - leaf.source_line, title)
        from titles cross join records as leaf on leaf.uuid = titles.leaf_uuid
        cross join sources as file on file.id = leaf.source_id
        where titles.session_id is null and +file.session_id in touched_sessions and leaf.agent_id is null
    )
    group by session_id"""
_IN_ORDER = "order by superseded, agent_id, position, block"
_SAID = f"""
    select it.id, kind, kind = 'command' and exists (
        select 1 from skill_uses where source_id = it.source_id and source_line = it.source_line
    )
    from messages as it
    where session_id = ? and +kind in ('prompt', 'queued_prompt', 'command', 'shell_input') and chars {_IN_ORDER}"""
_FIRST_TEAMMATE_MESSAGE = f"""
    select (select substr(text, 1, 4000) from injected_texts where id = text_id) from injections as it
    where session_id = ? and +kind = 'teammate_message' and agent_id is null {_IN_ORDER} limit 1"""
_FIRST_OTHER_WORDS = f"""
    select substr(text, 1, 4000), replace(kind, '_', ' ') from messages as it
    where session_id = ? and +kind in ('agent_prompt', 'answer') and chars {_IN_ORDER} limit 1"""

_LONGEST = 120
_PLAN = "Implement the following plan:"
_HEADING = re.compile(r"(?m)^#{1,3} +(.+)")
_PLAN_LABEL = re.compile(r"(?i)(?:implementation |revised )?plan\s*[:\u2013\u2014-]\s+")
_SECTION_NAME = re.compile(r"(?i)(?:(?:implementation )?plan|context|overview|summary|goals?|problem|background):?")
_FILLER = re.compile(r"(?i)\W*(?:\d*|h(?:i|ello|ey)(?: claude)?|continue|go on|resume|y|yes|no|ok|okay|clear|exit)\W*")
_BARE_COMMAND = re.compile(r"[\x00-\x20]*(/[\w:-]+)\s*")
_LEADING_ELEMENT = re.compile(r"\s*<([\w-]{1,60}+)[^<>]*>.*</\1[^<>]*>", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_ATTACHED = re.compile(r"\[(?:Image|Pasted text) #\d[^\[\]]*\]")
_SUMMARY = re.compile(r'<[\w-]+ [^<>]*\bsummary="([^"]+)"')
# What these take is a setting, and says nothing of the work.
_SETTINGS = re.compile(r"/(?:add-dir|clear|color|config|effort|export|fast|login|mcp|model|plugin|resume|theme)\b")


def fill(db: sqlite3.Connection) -> None:
    given = {session_id: (title, kind) for session_id, title, kind, _ in db.execute(_GIVEN)}
    for (session_id,) in db.execute("select * from touched_sessions").fetchall():
        found = given.get(session_id)
        # A teammate's name, such as `reviewer`, is used again by team after team.
        if found is None or found[1] == "agent-name":
            found = _as_teammate(db, session_id) or found
        if found := found or next((each for each in _candidates(db, session_id) if each[0]), None):
            db.execute("insert into session_titles values (?, ?, ?)", [session_id, *found])


def _as_teammate(db: sqlite3.Connection, session_id: str) -> tuple[str, str] | None:
    query = "select name, team from teammates where session_id = ? order by joined_at, team, name"
    if not (teammate := db.execute(query, [session_id]).fetchone()):
        return None
    name, team = teammate
    task = _first_task(db, session_id) or next((title for title, _ in _candidates(db, session_id) if title), "")
    return one_line(f"{name} ({team}): {task}".removesuffix(": "), _LONGEST), "teammate"


def _candidates(db: sqlite3.Connection, session_id: str) -> Iterator[tuple[str, str]]:
    """Titles with their basis, best first."""
    commands: list[str] = []
    skills: list[str] = []
    filler: list[str] = []
    for message_id, kind, is_skill in db.execute(_SAID, [session_id]).fetchall():
        (text,) = db.execute("select substr(text, 1, 100000) from messages where id = ?", [message_id]).fetchone()
        if kind == "shell_input":
            commands.append(f"!{text}")
        elif kind == "command" and is_skill and " " in text:
            yield one_line(text, _LONGEST), "command"
        elif kind == "command":
            (skills if is_skill else commands).append(text)
        elif sent_as_prompt := _BARE_COMMAND.fullmatch(text):
            commands.append(sent_as_prompt[1])
        elif text.startswith(_PLAN):
            yield _plan_title(text.removeprefix(_PLAN)), "plan"
        elif _FILLER.fullmatch(title := _own_words(text)):
            filler.append(title)
        else:
            yield title, "prompt"
    for command in [*skills, *(text for text in commands if " " in text and not _SETTINGS.match(text))]:
        yield one_line(command, _LONGEST), "command"
    yield _first_task(db, session_id), "teammate message"
    yield next(filter(None, filler), ""), "prompt"
    for text, kind in db.execute(_FIRST_OTHER_WORDS, [session_id]).fetchall():
        yield _own_words(text), kind
    if commands:
        yield one_line(f"No prompt: {', '.join(dict.fromkeys(commands))}", _LONGEST), "command"


def _first_task(db: sqlite3.Connection, session_id: str) -> str:
    (text,) = db.execute(_FIRST_TEAMMATE_MESSAGE, [session_id]).fetchone() or (None,)
    if summary := _SUMMARY.search(text or ""):
        return one_line(summary[1], _LONGEST)
    return one_line(_TAG.sub(" ", text[max(text.find("<"), 0) :]), _LONGEST) if text else ""


def _plan_title(plan: str) -> str:
    """Its first heading, unless that is one that any plan might have."""
    heading = _HEADING.search(plan, 0, 500)
    if heading and not _SECTION_NAME.fullmatch(title := heading[1].strip()):
        label = _PLAN_LABEL.match(title)
        return one_line(title[label.end() :] if label else title, _LONGEST)
    return one_line(_HEADING.sub("", plan), _LONGEST)


def _own_words(prompt: str) -> str:
    """Without what was pasted or attached in front of them."""
    prompt = _ATTACHED.sub("", prompt).lstrip()
    if prompt.startswith("<"):
        pasted = _LEADING_ELEMENT.match(prompt)
        after = prompt[pasted.end() :].strip() if pasted else ""
        prompt = after if after and not after.startswith("<") else _TAG.sub(" ", prompt).lstrip()
    return one_line(prompt, _LONGEST)
