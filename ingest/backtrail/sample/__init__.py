"""The bundled sample: a few weeks of made-up work, written the way Claude Code writes it.

The story is in `story/`; docs/sample.md explains how to add to it.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from backtrail.sample.books import write_books
from backtrail.sample.home import Home, Version
from backtrail.sample.scoping import write_repo_files
from backtrail.sample.session import Session
from backtrail.sample.story import load_story


@dataclass(frozen=True)
class Sample:
    claude_home: Path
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
    return Sample(home.folder, books, write_repo_files(folder, home.folder, story), home.earlier)
