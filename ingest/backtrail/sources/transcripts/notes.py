"""Memory files, plans and tasks. Each version of a file is a row; the earlier ones are flagged as superseded."""

import re
from collections.abc import Iterator

from backtrail.parser import FEW_ROWS, Change, Claim, Fields, Mentions, Parser, Role, Row, Source, Table, Unit, identity
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT, owner_by_name, owner_of_memory

_PLAN_SLUG = re.compile(rb'"slug"\s*:\s*"([\w-]+)"')
_PLAN_PATH = re.compile(rb'"planFilePath"\s*:\s*"[^"]*[/\\]([\w-]+)\.md"')


def _plan_key(name: str) -> str:
    """A subagent's plan goes with its session's."""
    return re.sub(r"-agent-.+", "", name.removesuffix(".md"))


def _plans_in(line: bytes) -> set[str]:
    return {_plan_key(f"plans/{name.decode()}") for name in _PLAN_SLUG.findall(line) + _PLAN_PATH.findall(line)}


_MEMORY_GLOBS = ("projects/*/memory/**/*.md", "projects/*/memory/**/*.txt")
_PLANS = Mentions((TRANSCRIPT, SUBAGENT), _plans_in, _plan_key)
MEMORY = Claim("memory", _MEMORY_GLOBS, Change.SNAPSHOT, Unit.TEXT, role=Role.MEMORY, owner=owner_of_memory)
PLAN = Claim("plan", ("plans/*.md",), Change.SNAPSHOT, Unit.TEXT, role=Role.ATTACHMENT, mentions=_PLANS)
TASK = Claim("task", ("tasks/*/*.json",), Change.SNAPSHOT, Unit.JSON, role=Role.SESSION_FILE, owner=owner_by_name)

SCHEMA = """
create table memory_files (
    id integer primary key,
    name text not null,
    version integer not null,
    timestamp text,
    project text,
    folder text not null,
    home text,
    chars integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    text text not null
) strict;
create index memory_files_by_name on memory_files (folder, name);

create table plans (
    id integer primary key,
    title text not null,
    name text not null,
    version integer not null,
    timestamp text,
    home text,
    chars integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    text text not null
) strict;
create index plans_by_name on plans (name);

create table tasks (
    id integer primary key,
    subject text,
    status text,
    task_id text not null,
    version integer not null,
    timestamp text,
    session_id text references sessions (id),
    project text,
    home text,
    blocks text,
    blocked_by text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    description text
) strict;
create index tasks_by_name on tasks (session_id, task_id);
"""

# These files hold no time of their own, so a row's is that of its file. A memory folder is its sessions' project.
LINK = """
update memory_files set timestamp = (select modified_at from sources where id = source_id) where timestamp is null;
update plans set timestamp = (select modified_at from sources where id = source_id) where timestamp is null;
update tasks set timestamp = (select modified_at from sources where id = source_id) where timestamp is null;

update memory_files set project = owner.project
from (
    select home, folder, (
        select min(project) from sources where kind = 'transcript'
        and path > memory.home || '/projects/' || memory.folder || '/'
        and path < memory.home || '/projects/' || memory.folder || '0'
    ) as project
    from memory_files as memory group by home, folder
) as owner
where owner.home = memory_files.home and owner.folder = memory_files.folder
  and memory_files.project is not owner.project;
"""


def _yield_to_other_homes(table: str, name: str, content: str) -> str:
    """A later file of the same name in another home replaces one that is gone, as after a move, or says the same."""

    def of(row: str, columns: str) -> str:
        return "(" + ", ".join(f"{row}.{column}" for column in columns.split()) + ")"

    return f"""
        update {table} set superseded = not superseded where id in (
            select own.id from {table} as own join sources as own_file on own_file.id = own.source_id
            where own_file.state != 'replaced' and own.superseded != exists (
                select 1 from {table} as other join sources as other_file on other_file.id = other.source_id
                where {of("other", name)} = {of("own", name)} and other_file.state != 'replaced'
                  and (own_file.state = 'gone' or {of("other", content)} is {of("own", content)})
                  and (other_file.modified_at, other_file.state, other_file.path)
                      > (own_file.modified_at, own_file.state, own_file.path)
            )
        );"""


_ACROSS_HOMES = (
    _yield_to_other_homes("memory_files", "folder name", "text"),
    _yield_to_other_homes("plans", "name", "text"),
    _yield_to_other_homes("tasks", "session_id task_id", "subject status description"),
)


def note_rows(record: Fields, source: Source) -> Iterator[Row]:
    parts = source.name.split("/")
    # A copy in another home is the same row.
    key = identity(source.name, source.version, repr(record.raw))
    if source.kind == TASK.kind:
        yield (
            "tasks",
            {
                "session_id": source.session_id,
                "identity": key,
                "task_id": parts[2].removesuffix(".json"),
                "version": source.version,
                "subject": record.text("subject"),
                "status": record.text("status"),
                "blocks": record.json("blocks"),
                "blocked_by": record.json("blockedBy"),
                "description": record.text("description"),
            },
        )
        return
    text = record.text("text") or ""
    note = {"identity": key, "version": source.version, "chars": len(text), "text": text}
    if source.kind == MEMORY.kind:
        yield "memory_files", {**note, "folder": parts[1], "name": "/".join(parts[3:])}
    else:
        title = text.lstrip().partition("\n")[0].lstrip("# ")[:120]
        yield "plans", {**note, "name": parts[1], "title": title or parts[1]}


PARSER = Parser(
    "notes",
    1,
    (MEMORY, PLAN, TASK),
    note_rows,
    SCHEMA,
    (
        Table("memory_files", ("identity",), search=("text",), unindexed=FEW_ROWS),
        Table("plans", ("identity",), search=("text",), unindexed=FEW_ROWS),
        Table("tasks", ("identity",), search=("subject", "description"), unindexed=FEW_ROWS),
    ),
    link=(LINK, *_ACROSS_HOMES),
)
