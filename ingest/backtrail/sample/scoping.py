"""The sample's scope profiles, and the repo files that choose them."""

import os
from datetime import timedelta
from pathlib import Path

import orjson

from backtrail.sample.story import Story
from backtrail.scope.choice import PROFILES, REPO_FILE


def write_repo_files(folder: Path, claude_home: Path, story: Story) -> list[Path]:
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
