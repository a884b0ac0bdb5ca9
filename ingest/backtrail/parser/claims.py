"""Which files Backtrail reads, how each kind of file changes, and whose it is."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from backtrail.projects import ignores_case, spellings

if TYPE_CHECKING:
    from backtrail.parser import Fields, Source
    from backtrail.parser.file_facts import FileFacts

CLAUDE_HOME = "claude"
# Stands in where a file names no session, so that its tokens are still in the totals. It cannot be forgotten by id.
UNKNOWN_SESSION = "unknown"

COMPRESSED = ".zst"

_NEVER_READ = re.compile(r"\.claude\.json.*|\.credentials.*|.*\.key", re.DOTALL)


class Root(NamedTuple):
    """A folder to read from. Its kind decides which claims apply in it."""

    kind: str
    path: Path


class Change(Enum):
    LOG = "only grows; a rewrite is reported"
    QUEUE = "grows, and its writer also rewrites it; every record ever seen counts"
    SNAPSHOT = "is replaced whole; the latest version counts"
    ROTATING = "grows, and is then renamed to NAME.bak"


class Unit(Enum):
    LINES = "one JSON object on each line"
    JSON = "one JSON object"
    TEXT = "text, handed to the parser as {'text': ...}"
    BYTES = "archived, never parsed"


class Role(StrEnum):
    """What a file is to a session. The index holds it as `sources.role`."""

    CONVERSATION = "conversation"
    SUBAGENT = "subagent"
    # A log of the requests that a session makes outside its conversation.
    SIDE_CALLS = "side calls"
    # Anything else of one session: a task, a spilled result, an image.
    SESSION_FILE = "session file"
    # Each line has an owner of its own, as in prompt history.
    SHARED_LOG = "shared log"
    # The same, but hash-chained: a blanked line would break it, so it is kept whole.
    CHAINED_LOG = "chained log"
    # It belongs to whoever mentions it, as a paste or a plan does.
    ATTACHMENT = "attachment"
    # These two belong to a project, and outlast its sessions.
    MEMORY = "memory"
    SETTINGS = "settings"


DIALOGUE_ROLES = (Role.CONVERSATION, Role.SUBAGENT)
SESSION_ROLES = (*DIALOGUE_ROLES, Role.SIDE_CALLS, Role.SESSION_FILE)


class Owner(NamedTuple):
    """As much as a file's name and one of its records say about whose they are."""

    session: str | None = None
    project: str | None = None
    agent: str | None = None
    # When a line of a shared log was written.
    time: str | None = None
    # Where the home has a folder for each project, the name of the one that holds the file. See `Home.folder_name`.
    folder: str | None = None
    # If a record says that the session runs in a worktree, the repository that it belongs to.
    repository: str | None = None
    # The session that this one was forked from.
    original: str | None = None


class Lineage(NamedTuple):
    """What a conversation's record says of where it came from. By this, `forget` finds the copies of a session."""

    # The same in every copy of the record, and in no other record.
    id: str | None = None
    time: str | None = None
    # The id of the record before it, and the session that it says it was copied from.
    follows: str | None = None
    copied_from: str | None = None
    # The id of a record that it only sums up or answers, and is forgotten with.
    depends_on: str | None = None
    # What is said in it. A record without an id goes if it repeats what only forgotten records said.
    texts: Iterable[str] = ()
    is_title: bool = False


class Mentions(NamedTuple):
    """Ties attachments to the lines that use them, through a key that both give."""

    claims: tuple["Claim", ...]
    keys_in_line: Callable[[bytes], set[str]]
    key_of_name: Callable[[str], str]


@dataclass(frozen=True)
class Claim:
    """Files of one kind. In a glob, `*` stays within a name and `**` is any number of folders."""

    kind: str
    globs: tuple[str, ...]
    change: Change = Change.LOG
    unit: Unit = Unit.LINES
    root: str = CLAUDE_HOME
    # When two kinds of file hold the same record, the one with the lower number owns it.
    precedence: int = 5
    role: Role | None = field(default=None, compare=False)
    # It is also called with an empty record, to learn what the name alone says.
    # Functions stay out of the repr, by which a later process knows that its index is current.
    owner: Callable[["Fields", "Source"], Owner] | None = field(default=None, compare=False, repr=False)
    mentions: Mentions | None = field(default=None, compare=False, repr=False)
    lineage: Callable[["Fields", "Source"], Lineage] | None = field(default=None, compare=False, repr=False)
    # What its records say of the user's files. `recover` and `blame` call it on unmasked records; no ingest does.
    file_facts: "FileFacts | None" = field(default=None, compare=False, repr=False)
    # A file that turns up in another folder of its root, under the same name, is the one that left.
    may_move: bool = False
    # NAME.zst stands in for a missing NAME, and is archived unpacked under that name.
    may_be_compressed: bool = False
    # If one file can hold work in several projects, bytes that stand in every line whose owner names one.
    project_mark: bytes | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Home:
    """A kind of root in which an agent keeps its sessions."""

    kind: str
    # The folder below its destination in which `restore` lays it out; by default, `kind`.
    restored_under: str | None = None
    # What `restore` says of a session that it has put back. `{session}` stands for the id.
    how_to_resume: str = ""
    # The name of a project's folder. That of a project further down starts with it, and projects may share one.
    folder_name: Callable[[str], str] = str
    # They are not read. They say whose a file is when its own claim has no role, or its plugin is gone.
    other_files: tuple[Claim, ...] = ()
    # What people call the program whose home it is; by default, `kind`.
    program: str = ""
    # The command that carries a session on, without the id, and the variable that names a home other than `~/.KIND`.
    resume: tuple[str, ...] = ()
    variable: str = ""
    # Whether a conversation's path holds only ids, times and its project's folder. MCP then gives it to any project.
    has_plain_names: bool = False

    @property
    def called(self) -> str:
        return self.program or self.kind

    def is_folder_of(self, folder: str, project: str) -> bool:
        """A long name may have been cut, and then end in a hash."""
        return self.folder_name(project) in (folder, self.folder_name(folder))

    def is_folder_of_any_spelling(self, folder: str, project: str) -> bool:
        written = str.lower if ignores_case(project) else str
        return any(self.is_folder_of(written(folder), written(path)) for path in spellings(project))


class Claims:
    """The claims on one kind of root. Of two globs that match a file, the one that spells out more wins."""

    def __init__(self, claims: Iterable[Claim], root_kind: str) -> None:
        pairs = {(glob, claim) for claim in claims if claim.root == root_kind for glob in claim.globs}
        ordered = sorted(pairs, key=lambda pair: _specificity(pair[0]), reverse=True)
        self._globs = [glob for glob, _ in ordered]
        self._claims = [claim for _, claim in ordered]

    @cached_property
    def _files(self) -> re.Pattern[str]:
        return re.compile("|".join(f"({_file_pattern(glob)})" for glob in self._globs) or "(?!)")

    @cached_property
    def _folders(self) -> re.Pattern[str]:
        return re.compile("|".join(set(map(_folder_pattern, self._globs))) or "(?!)")

    def of_file(self, name: str) -> Claim | None:
        found = self._files.fullmatch(name)
        if not found or not found.lastindex or _NEVER_READ.fullmatch(name.rpartition("/")[2]):
            return None
        return self._claims[found.lastindex - 1]

    def of_compressed(self, name: str) -> Claim | None:
        claim = self.of_file(name.removesuffix(COMPRESSED)) if name.endswith(COMPRESSED) else None
        return claim if claim and claim.may_be_compressed else None

    def may_lie_in(self, folder: str) -> bool:
        return self._folders.fullmatch(folder + "/") is not None


def _specificity(glob: str) -> tuple[int, int, str]:
    literal = glob.replace("*", "")
    return len(literal.rpartition("/")[2]), len(literal.replace("/", "")), glob


def _name_pattern(name: str) -> str:
    return "[^/]*".join(map(re.escape, name.split("*")))


def _step_pattern(folder: str) -> str:
    return "(?:[^/]+/)*" if folder == "**" else _name_pattern(folder) + "/"


def _file_pattern(glob: str) -> str:
    *folders, name = glob.split("/")
    return "".join(map(_step_pattern, folders)) + _name_pattern(name)


def _folder_pattern(glob: str) -> str:
    folders = glob.split("/")[:-1]
    return "".join(f"(?:{_step_pattern(folder)}" for folder in folders) + ")?" * len(folders)
