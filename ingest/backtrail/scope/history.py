"""Which profile a project had at a given time, as far as the archive knows."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from backtrail.archive.store import Archive, DamagedChunk, File, stored_path
from backtrail.places import would_prompt
from backtrail.privacy.exclusions import Exclusions
from backtrail.privacy.tombstones import PROJECT_NOTE
from backtrail.scope.choice import BUNDLED_PROFILES, PROFILES, REPO_FILE, check_size, roots
from backtrail.scope.profile import BrokenScopeFile, Profile, parse_repo_file

REPO_ROOT = "scope-repo"

# Two times that are closer than this may belong to one ingest.
_LONGEST_INGEST = timedelta(minutes=10)


@dataclass(frozen=True)
class InForce:
    repo_file: File
    is_certain: bool
    name: str | None = None
    profile: Profile | None = None
    profile_file: File | None = None
    fault: str | None = None
    """Why the Mod filtered nothing. With neither this nor a profile, the profile is not in the archive."""


def note_repos(archive: Archive, db: sqlite3.Connection) -> None:
    """Journal what no transcript says of a project that has a repo file: its git root, and what is its own."""
    scoped = {
        file.root for file in archive.files("root_kind = ? and gone_at is null and replaced_at is null", REPO_ROOT)
    }
    if not scoped:
        return
    # Imported late, so that an ingest without scoped repos does not pay for it.
    from backtrail.scope.inventory import own_items

    own_homes = {entry.body["path"] for entry in archive.journal("root") if entry.body["own"]}
    noted = [entry.body for entry in archive.journal(PROJECT_NOTE)]
    exclusions = Exclusions(archive)
    projects = db.execute("select distinct home, folder from sources where role = 'conversation' and folder > ''")
    for home, project in sorted(projects):
        folders = [str(folder) for folder in roots(Path(project))] if home in own_homes and _may_open(project) else []
        if scoped.intersection(folders) and not exclusions.cover(project):
            own = sorted({(item.category, item.name) for item in own_items(Path(project), Path(home))})
            body = {"project": project, "folders": folders, "own": [list(pair) for pair in own]}
            if body not in noted:
                archive.note(PROJECT_NOTE, body)
                noted.append(body)


def _may_open(project: str) -> bool:
    return Path(project).is_absolute() and not would_prompt(Path(project))


class History:
    def __init__(self, archive: Archive, db: sqlite3.Connection) -> None:
        self.archive = archive
        self.versions: dict[str, list[File]] = defaultdict(list)
        ids = db.execute("select id from sources where kind in ('scope-profile', 'scope-repo-file')").fetchall()
        for file in archive.files("id in (select value from json_each(?))", json.dumps([row[0] for row in ids])):
            self.versions[file.path].append(file)
        self.unread = [
            path for (path,) in archive.db.execute("select path from unread where path like '%/harness-scope%'")
        ]
        self.own: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._folders: dict[str, list[str]] = {}
        self._notes = archive.journal(PROJECT_NOTE)
        for entry in self._notes:
            self._folders[entry.body["project"]] = entry.body["folders"]
            self.own[entry.body["project"]].update((category, name) for category, name in entry.body["own"])
        # Thousands of sessions share a few files.
        self._text = cache(self._read)
        self._parse = cache(Profile.parse)
        self._repo_files = cache(self._find_repo_files)

    @property
    def state(self) -> str:
        """Changes whenever a verdict might."""
        files = [(file.id, file.revision) for versions in self.versions.values() for file in versions]
        return repr((sorted(files), len(self._notes), sorted(self.unread)))

    def in_force(self, project: str, home: str, time: str, ingested_at: str) -> InForce | None:
        """`ingested_at` is when the session's transcript was first archived."""
        repo_file = next(filter(None, (self._version(path, time) for path in self._repo_files(project))), None)
        if repo_file is None:
            return None
        found = InForce(repo_file, _was_still_there(repo_file, time, ingested_at))
        try:
            name = parse_repo_file(self._text(repo_file))
            found = replace(found, name=name)
            path = f"{home}/{PROFILES.as_posix()}/{name}.json"
            if file := self._version(path, time):
                is_certain = found.is_certain and _was_still_there(file, time, ingested_at)
                found = replace(found, profile_file=file, is_certain=is_certain)
                return replace(found, profile=self._parse(self._text(file), home))
            return self._without_user_file(found, path, home, time)
        except BrokenScopeFile as error:
            return replace(found, fault=f"The {'profile' if found.name else 'repo file'} is broken: {error}.")
        except DamagedChunk:
            return found

    def _read(self, file: File) -> str:
        check_size(file.size)
        return self.archive.read(file).decode(errors="replace")

    def _without_user_file(self, found: InForce, path: str, home: str, time: str) -> InForce:
        # A file that was saved later may have replaced one that no ingest saw.
        was_saved_later = any(file.modified_at > time for file in self.versions.get(path, ()))
        if was_saved_later or any(Path(path).is_relative_to(unread) for unread in self.unread):
            return found
        bundled = BUNDLED_PROFILES / Path(path).name
        if not bundled.is_file():
            return replace(found, fault=f'No profile is called "{found.name}".')
        return replace(found, profile=self._parse(bundled.read_text(encoding="utf-8"), home))

    def _find_repo_files(self, project: str) -> list[str]:
        if project in self._folders:
            return [stored_path(folder, REPO_FILE.as_posix()) for folder in self._folders[project]]
        # A copy of the repo that was named as a root, such as the sample's, ends in the project's path.
        end = f"{project}/{REPO_FILE}".replace("\\", "/")
        return [path for path in self.versions if path.replace("\\", "/").endswith(end)]

    def _version(self, path: str, time: str) -> File | None:
        """A version begins when it was saved. A file moved into place brings an older time along."""
        current, earlier = None, None
        for file in self.versions.get(path, ()):
            was_moved = earlier is not None and file.modified_at < earlier.first_seen
            if (file.first_seen if was_moved else file.modified_at) <= time:
                current = file
            earlier = file
        return None if current and current.gone_at and current.gone_at <= time else current


def _was_still_there(file: File, time: str, ingested_at: str) -> bool:
    """Whether an ingest saw this version after `time`. If none did, it may have been changed or deleted by then."""
    missed_at = file.gone_at or file.replaced_at
    if missed_at is None or time <= file.first_seen:
        return True
    return (
        time <= ingested_at
        and datetime.fromisoformat(missed_at) - datetime.fromisoformat(ingested_at) > _LONGEST_INGEST
    )
