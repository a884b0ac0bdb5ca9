"""Drafting a profile from what a repo's sessions used."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from backtrail.errors import BacktrailError
from backtrail.index.database import get_meta, read_index
from backtrail.index.projects import folder_called, in_project
from backtrail.lenses.display import age
from backtrail.parser.fields import server_of
from backtrail.places import DataFolder
from backtrail.scope.choice import PROFILES
from backtrail.scope.profile import HOST_TOOLS, Profile, checked_name
from backtrail.scope.survey import Effect, Survey, repo_of, survey

# That a few sessions did without one of these is no reason to take it away.
_EVERYDAY_TOOLS = {
    *("Read", "Edit", "Write", "Bash", "Glob", "Grep", "Agent", "Skill", "WebFetch", "WebSearch", "AskUserQuestion"),
    *("EnterPlanMode", "ExitPlanMode", "SendMessage", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList"),
    *("TaskOutput", "TaskStop", *HOST_TOOLS),
}
# A deferred tool costs only its name, which is not worth losing it for.
_SMALLEST_SAVING = 200
_FEW_SESSIONS = 10
_IN_REPO = in_project(parameter=":repo")


@dataclass(frozen=True)
class Draft:
    repo: Path
    sessions: int
    period: str
    profile: dict[str, dict[str, list[str]]]
    effects: dict[str, Effect]
    not_measured: list[str]


def draft(folder: Path, claude_home: Path, data_folder: DataFolder) -> Draft:
    repo = repo_of(folder)
    with read_index(data_folder) as db:
        sessions, first, last = db.execute(
            f"""select count(*), date(min(started_at), 'localtime'), date(max(ended_at), 'localtime')
                from sessions where api_calls > 0 and {_IN_REPO}""",
            {"repo": folder_called(db, str(repo))},
        ).fetchone()
        used, ingested = _used(db, repo), age(get_meta(db, "ingested_at"))
    if not sessions:
        raise BacktrailError(
            f"The index has no session of {repo} to draft from. Run `backtrail ingest` if there is one."
        )
    # With everything off, the survey also recalls what the repo's present profile hides.
    everything_off = Profile.parse('{"agents": {"allow": []}, "tools": {"allow": []}}', str(claude_home))
    found = survey(folder, claude_home, data_folder, everything_off)
    rules = {
        "skills": {"allow": _allowed(found, "skills", used["skill"])},
        # It is the agent that Claude gets when it names none.
        "agents": {"allow": _allowed(found, "agents", used["agent"] | {"general-purpose"})},
        "tools": {"deny": _idle_tools(found, used)},
    }
    gaps = [
        *([f"Rare needs: fewer than {_FEW_SESSIONS} sessions seldom show them."] if sessions < _FEW_SESSIONS else []),
        "Whether an instruction file was heeded. The draft keeps them all.",
        f"Sessions since the last ingest ({ingested}).",
        *found.not_measured,
    ]
    effects = found.effects(Profile.parse(json.dumps(rules), str(claude_home)))
    return Draft(repo, sessions, first if first == last else f"{first} to {last}", rules, effects, gaps)


def save(drafted: Draft, name: str, claude_home: Path) -> Path:
    path = claude_home / PROFILES / f"{checked_name(name)}.json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps(drafted.profile, indent=2) + "\n")
    except FileExistsError as error:
        raise BacktrailError(f"{error.filename} exists already. It was left as it is.") from error
    except OSError as error:
        raise BacktrailError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _used(db: sqlite3.Connection, repo: Path) -> dict[str, set[str]]:
    used: dict[str, set[str]] = {"skill": set(), "agent": set(), "mcp-server": set(), "tool": set()}
    for category, name in db.execute(
        f"""select category, name from offer_uses where name is not null and {_IN_REPO}
            union select 'tool', tool from tool_calls where {_IN_REPO}""",
        {"repo": folder_called(db, str(repo))},
    ):
        used[category].add(name)
    return used


def _allowed(found: Survey, category: str, used: set[str]) -> list[str]:
    items = found.of(category)
    unknown = used - {name for item in items for name in item.names}
    # A plugin's skill can be called without its prefix, unless another has that name.
    wanted = [item for item in items if used.intersection(item.names) or item.name.partition(":")[2] in unknown]
    # Without a listing, a name that is not on disk may be built in.
    return sorted({item.name for item in wanted if not item.is_own} | (set() if category in found.listed else unknown))


def _idle_tools(found: Survey, used: dict[str, set[str]]) -> list[str]:
    patterns = set()
    for tool in found.of("tools"):
        if server := server_of(tool.name):
            if server not in used["mcp-server"]:
                patterns.add(f"mcp__{server}__*")
        elif tool.name not in used["tool"] | _EVERYDAY_TOOLS and (tool.chars or 0) >= _SMALLEST_SAVING:
            patterns.add(tool.name)
    return sorted(patterns)
