"""Load the story and put its sessions on the calendar.

Each file in `story/projects/` holds a project's `files`, `hooks` and `sessions`. The writer works out the rest: diffs
and search results from the files, hashes from the messages, tokens from the text (3.6 characters each), and cache hits
from the time between requests. Ids are seeded by the session's name. `story/codex/session.yml` has a simpler form.

A session has a `title`, a `day` (working days ago), a time `at`, and `steps`. With `runs` it is played once for each
entry, whose values fill the `«name»` blanks in its steps. `«log N»` and `«tests N»` stand for N lines of output.

The steps are:

- `user: TEXT`: a prompt, or a typed skill if it starts with `/`. Takes `paste`, `image` and `after_minutes`.
- `say`, `think`, and one `Tool: first argument` or a list of `calls`: one API call. Takes `times`, `overloaded`,
  `served_by`, `cut_off`, `nudge` (a reminder after it) and `stop_hook_objects`.
- `fail: {status, error, text}`: a call that fails for good.
- `compact: manual` or `auto`, with `summary`: a compaction.
- `switch_to: ALIAS`, `fall_back_to: MODEL`: a change of model, by the user or by the client.
- `queued: TEXT`, `blocked_prompt: TEXT`: a prompt typed in mid-turn; one that a hook blocked.
- `changed_on_disk: [PATH]`, `agent_reports: true`: reminders of changed files; a background agent's report.

A tool call takes the tool's other arguments by name, and `out`, `exit`, `seconds`, `asks` (seconds spent waiting for
permission) and `refused` (`person`, `rule`, `hook` or `unattended`). An `Agent` call has `steps` of its own.
"""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]

STORY = Path(__file__).parent / "story"
CLAUDE_HOME = "/home/dev/.claude"
PROSE = ("say", "summary")


@dataclass
class Project:
    name: str
    files: dict[str, str]  # edits in the story change these, so later reads, searches and diffs agree with them
    hooks: list[Json]
    tests: Json
    memory: dict[str, str]

    @property
    def cwd(self) -> str:
        return f"/home/dev/code/{self.name}"

    @property
    def slug(self) -> str:
        return re.sub(r"[^A-Za-z0-9]", "-", self.cwd)


@dataclass(frozen=True)
class Script:
    """One session to be played."""

    key: str
    project: Project
    start: datetime
    release: Json
    options: Json


@dataclass(frozen=True)
class Story:
    harness: Json
    scripts: list[Script]


def load_story(now: datetime) -> Story:
    harness = {key: value for path in sorted(STORY.glob("*.yml")) for key, value in read_yaml(path).items()}
    scripts = []
    for path in sorted((STORY / "projects").glob("*.yml")):
        told = read_yaml(path)
        project = Project(
            path.stem, told["files"], harness["hooks"] + told.get("hooks", []), told.get("tests", {}), memory={}
        )
        for name, session in told["sessions"].items():
            for number, run in enumerate(session.get("runs", [{}])):
                options = filled_in(session, run) | run
                key = f"{name}-{number}" if number else name
                release = next(release for release in harness["releases"] if options["day"] >= release["until_day"])
                scripts.append(Script(key, project, start_of(options, now), release, options))
    return Story(harness, sorted(scripts, key=lambda script: script.start))


def read_yaml(path: Path) -> Json:
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    document: Json = yaml.load(path.read_bytes(), loader)
    return document


def filled_in(value: Any, words: Json) -> Any:
    """`value` with each `«name»` in it replaced by `words[name]`."""
    if isinstance(value, dict):
        return {key: filled_in(unwrapped(item) if key in PROSE else item, words) for key, item in value.items()}
    if isinstance(value, list):
        return [filled_in(item, words) for item in value]
    if isinstance(value, str):
        return re.sub(r"«(\w+)»", lambda match: str(words.get(match[1], match[0])), value)
    return value


def unwrapped(text: str) -> str:
    """Undo the line breaks that only keep the story's files narrow."""
    return re.sub(r"(?<=.{80})\n *(?=[A-Za-z`])", " ", text)


def start_of(options: Json, now: datetime) -> datetime:
    """`day` counts working days back from today, so the weekends stay quiet whenever the sample is written."""
    if options["day"] == 0:
        return now - timedelta(minutes=options["minutes_ago"])
    earlier_days = (now.date() - timedelta(days=back) for back in range(1, 2 * options["day"] + 3))
    working_days = [day for day in earlier_days if day.weekday() < 5]
    return datetime.combine(working_days[options["day"] - 1], time.fromisoformat(options["at"]), now.tzinfo)
