"""The bundled sample: a few weeks of made-up work, written the way Claude Code writes it.

The story is in `story/`; `story.py` explains how to add to it.
"""

import os
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import orjson

from backtrail.sample.books import write_books
from backtrail.sample.codex import write_codex_home
from backtrail.sample.home import Home, Version
from backtrail.sample.session import Session
from backtrail.sample.story import Story, load_story
from backtrail.scope.choice import PROFILES, REPO_FILE


@dataclass(frozen=True)
class Sample:
    claude_home: Path
    codex_home: Path
    books: list[Path]
    repos: list[Path]
    earlier: dict[Path, Version]  # what files that have since changed or gone used to hold


def write_sample(folder: Path, now: datetime) -> Sample:
    """Write the sample into an empty folder. It ends minutes before `now`, and keeps office hours in its zone."""
    story = load_story(now if now.tzinfo else now.astimezone())
    home = Home(folder / "claude", story.harness)
    played: dict[str, Session] = {}
    for script in story.scripts:
        played[script.key] = Session(home, script, parent=played.get(script.options.get("fork_of", "")))
        played[script.key].play()
    home.save()
    books = write_books(folder, home, [session.transcript for session in played.values()])
    codex_home = write_codex_home(folder / "codex", now if now.tzinfo else now.astimezone())
    return Sample(home.folder, codex_home, books, _write_repo_files(folder, home.folder, story), home.earlier)


def _write_repo_files(folder: Path, claude_home: Path, story: Story) -> list[Path]:
    """Returns the repos. Each repo file and its profile date from just before the first session that they scoped."""
    repos = []
    for script in story.scripts:
        repo = folder / "repos" / script.project.cwd.lstrip("/")
        if (name := script.options.get("scoped_by")) and repo not in repos:
            (repo / REPO_FILE).parent.mkdir(parents=True)
            (repo / REPO_FILE).write_bytes(orjson.dumps({"profile": name}))
            saved = (script.start - timedelta(minutes=20)).timestamp()
            for path in repo / REPO_FILE, claude_home / PROFILES / f"{name}.json":
                os.utime(path, (saved, saved))
            repos.append(repo)
    return repos
