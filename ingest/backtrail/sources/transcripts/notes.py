"""Memory files, plans and tasks. Each version of a file is a row; the earlier ones are flagged as superseded."""

import re
from collections.abc import Iterator

from backtrail.parser import FEW_ROWS, Change, Claim, Fields, Mentions, Parser, Role, Row, Source, Table, Unit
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
    text text not null
) strict;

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
    text text not null
) strict;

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
    description text
) strict;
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
        and path > memory.home || '/projects/' || folder || '/' and path < memory.home || '/projects/' || folder || '0'
    ) as project
    from memory_files as memory group by home, folder
) as owner
where owner.home = memory_files.home and owner.folder = memory_files.folder
  and memory_files.project is not owner.project;
"""


def note_rows(record: Fields, source: Source) -> Iterator[Row]:
    parts = source.name.split("/")
    if source.kind == TASK.kind:
        yield (
            "tasks",
            {
                "session_id": source.session_id,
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
    note = {"version": source.version, "chars": len(text), "text": text}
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
        Table("memory_files", ("source_id",), search=("text",), unindexed=FEW_ROWS),
        Table("plans", ("source_id",), search=("text",), unindexed=FEW_ROWS),
        Table("tasks", ("source_id",), search=("subject", "description"), unindexed=FEW_ROWS),
    ),
    link=(LINK,),
)
