"""The files of a session, and whose they are. Other parsers that want their records claim them too."""

import re
from functools import partial

from backtrail.parser import Change, Claim, Fields, Home, Owner, Role, Source, Unit, imported_on_use
from backtrail.parser.claims import CLAUDE_HOME, UNKNOWN_SESSION
from backtrail.sources.transcripts.lineage import lineage_of

_AGENT_FILE = re.compile(r".*/agent-([^/]*)\.(?:jsonl|meta\.json)", re.DOTALL)
# What Claude Code makes of the `.jsonl` in a transcript's name when it sets the file aside.
_SET_ASIDE = re.compile(r"\.(?:orphaned-[^/]*\.jsonl|jsonl\.superseded-[^/]*)\Z")


def folder_name(project: str) -> str:
    """What Claude Code calls a project's folder under projects/. It counts in UTF-16, and cuts a long name."""
    return re.sub("[^A-Za-z0-9]", lambda found: "--" if ord(found.group()) > 0xFFFF else "-", project)[:200]


def owner_by_name(record: Fields, source: Source) -> Owner:
    name = _SET_ASIDE.sub(".jsonl", source.name)
    top, folder, first, *deeper = name.split("/")
    if top != "projects":
        return Owner(folder)
    agent = found[1] if (found := _AGENT_FILE.fullmatch(name)) else None
    is_main = first.endswith(".jsonl") and not found
    return Owner(first if deeper else first.removesuffix(".jsonl") if is_main else None, agent=agent, folder=folder)


def _owner_of_log(record: Fields, source: Source) -> Owner:
    """An agent file beside its session names it only in its records."""
    named, cwd = owner_by_name(record, source), record.text("cwd")
    unnamed = UNKNOWN_SESSION if record.raw.get("type") in ("user", "assistant", "progress") else None
    session = named.session or record.text("sessionId") or unnamed
    project = _project_of(cwd, str(named.folder)) if cwd else None
    # A session that enters a worktree later has started in its repository.
    entered = record.object_if_any("worktreeSession")
    started_there = HOME.is_folder_of(str(named.folder), entered.text("worktreePath") or "")
    return named._replace(
        session=session, project=project, repository=entered.text("originalCwd") if started_there else None
    )


def _project_of(cwd: str, folder: str) -> str:
    """The directory that a session started in. A fork or a subagent may first be seen further down."""
    path = cwd
    while path and len(cwd) < 4096:
        if HOME.is_folder_of(folder, path):
            return path
        path = path[: max(path.rfind("/"), path.rfind("\\"), 0)]
    return cwd


def owner_of_memory(record: Fields, source: Source) -> Owner:
    author = re.search(r"originSessionId: *([\w-]+)", record.text("text") or "")
    return Owner(author[1] if author else None, folder=source.name.split("/")[1])


_file_facts = imported_on_use("backtrail.sources.transcripts.user_files:file_facts")
_log = partial(Claim, owner=_owner_of_log, lineage=lineage_of, file_facts=_file_facts)
_beside = partial(Claim, role=Role.SESSION_FILE, owner=owner_by_name)

# A copy that was set aside is read with its session. Its name sorts after the transcript's, which so comes first.
TRANSCRIPT = _log(
    "transcript", ("projects/*/*.jsonl", "projects/*/*.jsonl.superseded-*"), precedence=0, role=Role.CONVERSATION
)
SUBAGENT = _log(
    "subagent",
    ("projects/*/**/agent-*.jsonl", "projects/*/**/agent-*.jsonl.superseded-*"),
    precedence=1,
    role=Role.SUBAGENT,
)
SIDE_CALLS = _log("side-calls", ("projects/*/*/**/*.jsonl.record",), precedence=2, role=Role.SIDE_CALLS)
AGENT_META = _beside("agent-meta", ("projects/*/**/agent-*.meta.json",), Change.SNAPSHOT, Unit.JSON)
TITLE = _beside("title", ("projects/*/*/custom-title.json",), Change.SNAPSHOT, Unit.JSON)
SPILLED_RESULT = _beside(
    "spilled-result",
    ("projects/*/*/tool-results/**/*.txt", "projects/*/*/tool-results/**/*.json"),
    Change.QUEUE,
    Unit.TEXT,
)
# Images, workflow scripts and journals: kept so that a restored session is whole.
SESSION_FILE = _beside("session-file", ("projects/*/*/**/*",), Change.QUEUE, Unit.BYTES)
UPLOAD = _beside("upload", ("uploads/*/**/*", "image-cache/*/**/*"), Change.QUEUE, Unit.BYTES)
# A file of the user's, as it was before an edit or at the start of a turn.
BACKUP = _beside("backup", ("file-history/*/*",), Change.QUEUE, Unit.BYTES)
MEMORY_FILE = Claim(
    "session-file", ("projects/*/memory/**/*",), Change.QUEUE, Unit.BYTES, role=Role.MEMORY, owner=owner_of_memory
)

CONVERSATIONS = (TRANSCRIPT, SUBAGENT, SIDE_CALLS)

HOME = Home(
    CLAUDE_HOME,
    program="Claude Code",
    resume=("claude", "--resume"),
    variable="CLAUDE_CONFIG_DIR",
    has_plain_names=True,
    restored_under="",
    how_to_resume="With that folder as the Claude home, resume it in its project with: claude --resume {session}",
    folder_name=folder_name,
    other_files=(MEMORY_FILE, _beside("other", ("projects/*/**/*", "tasks/*/**/*"))),
)
