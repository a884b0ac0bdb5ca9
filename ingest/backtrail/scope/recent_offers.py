"""What transcripts show was offered lately. Built-in skills, agents and tools exist nowhere else."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.parser.decoding import decode_record
from backtrail.parser.fields import Fields
from backtrail.places import DataFolder
from backtrail.projects import covers, repository, worktree_on_disk
from backtrail.sources.transcripts.claims import TRANSCRIPT, folder_name
from backtrail.sources.transcripts.listings import Entry, Listing, read_listing
from backtrail.times import stored_time

# Claude Code's own items come and go with its versions.
_RECENT = timedelta(days=30)
# Listings stand at the top of a transcript.
_LINES_READ = 100
_SESSIONS_OF_THE_REPO = 10
_OTHER_PROJECTS = 5


class Sighting(NamedTuple):
    timestamp: str
    session_id: str
    project: str
    listing: Listing


def recent_sightings(repo: Path, claude_home: Path, data_folder: DataFolder) -> list[Sighting]:
    """Oldest first. The newest transcripts are read too, because the index may be missing or behind."""
    found = [sighting for path in _newest_transcripts(repo, claude_home) for sighting in _in_transcript(path)]
    with suppress(BacktrailError, sqlite3.OperationalError), read_index(data_folder) as db:
        found += _in_index(db)
    found.sort(key=lambda sighting: sighting[:3])
    if not found:
        return []
    newest_here = next((each for each in reversed(found) if is_in(each.project, repo)), found[-1])
    since = stored_time(max(datetime.fromisoformat(newest_here.timestamp[:10]), datetime.min + _RECENT) - _RECENT)
    return [sighting for sighting in found if sighting.timestamp >= since]


def is_in(project: str, repo: Path) -> bool:
    return covers(repository(str(repo), worktree_on_disk(str(repo))), project, worktree_on_disk(project))


def _in_index(db: sqlite3.Connection) -> list[Sighting]:
    latest = db.execute(
        """select max(timestamp), session_id, project, kind, digest from listings
           where timestamp is not null and session_id is not null and project is not null
           group by project, digest"""
    ).fetchall()
    entries = defaultdict(list)
    for digest, *columns in db.execute(f"select digest, {', '.join(Entry._fields)} from listing_entries"):
        entries[digest].append(Entry(*columns))
    return [
        Sighting(timestamp, session_id, project, Listing(kind, tuple(entries[digest])))
        for timestamp, session_id, project, kind, digest in latest
    ]


def _newest_transcripts(repo: Path, claude_home: Path) -> list[Path]:
    slug = folder_name(str(repo))
    transcripts = [path for glob in TRANSCRIPT.globs for path in claude_home.glob(glob) if path.is_file()]
    transcripts.sort(key=os.path.getmtime)
    newest_of_project = {path.parent: path for path in transcripts}
    chosen = [path for path in transcripts if path.parent.name.startswith(slug)][-_SESSIONS_OF_THE_REPO:]
    chosen += sorted(newest_of_project.values(), key=os.path.getmtime)[-_OTHER_PROJECTS:]
    return list(dict.fromkeys(chosen))


def _in_transcript(path: Path) -> Iterator[Sighting]:
    project = None
    with suppress(OSError), path.open("rb") as lines:
        for line in islice(lines, _LINES_READ):
            record = Fields(decode_record(line)[0] or {}, [])
            project = project or record.text("cwd")
            listing, timestamp = read_listing(record), record.time("timestamp")
            if listing and timestamp and project:
                yield Sighting(timestamp, path.stem, project, listing)
