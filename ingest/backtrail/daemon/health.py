"""Whether each part works, and what to do where one does not."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from backtrail import __version__
from backtrail.daemon.managers import installed_manager
from backtrail.daemon.processes import DAEMON, MCP, SITE, running, running_site
from backtrail.daemon.registration import REMOVE, find_claude, registration
from backtrail.errors import BacktrailError
from backtrail.hooks.installer import NOT_ON_WINDOWS
from backtrail.hooks.status import status as hook_status
from backtrail.index.database import get_meta, read_index
from backtrail.invocation import quoted
from backtrail.lenses.catalog import lens_faults
from backtrail.lenses.display import age, counted, size
from backtrail.places import DataFolder, claude_home_candidates, is_gone, own_claude_homes, windows_homes_from_wsl

# A running site ingests at least every five minutes.
_OVERDUE = timedelta(minutes=15)
# Claude Code deletes transcripts after 30 days.
_AT_RISK = timedelta(days=7)
_HOW_TO_RESTART = {
    DAEMON: "Restart it with `backtrail service install`.",
    SITE: "Stop it, and run `backtrail` again.",
    MCP: "Reconnect it with /mcp in its Claude Code session.",
}


@dataclass(frozen=True)
class Check:
    part: str
    # `off` is a part that is optional, and not in use.
    state: Literal["ok", "off", "fault"]
    text: str
    remedy: str = ""


def check_health(folder: DataFolder) -> list[Check]:
    """From files alone. `check_registration` has to run Claude Code."""
    return [
        *_homes(folder),
        *_index(folder),
        *_stores(folder),
        *(Check("lenses", "fault", fault, "The other lenses work as usual.") for fault in lens_faults(folder)),
        *_hooks(folder),
        check_service(folder),
        *_processes(folder),
    ]


def check_service(folder: DataFolder) -> Check:
    manager, site = installed_manager(), running_site(folder)
    if site and site.role == DAEMON:
        started = f"under {manager.name}" if manager else "started by hand"
        return Check("service", "ok", f"Running at http://127.0.0.1:{site.port}/, {started}.")
    if any(process.role == DAEMON for process in running(folder)):
        if site:
            return Check("service", "ok", f"Waiting for its port, while a site started by hand is on {site.port}.")
        remedy = "Stop that, or run `backtrail service install --port N`."
        return Check("service", "fault", "Waiting for its port, which the sample or another program has.", remedy)
    if manager is None:
        remedy = "`backtrail service install` archives sessions before Claude Code deletes them."
        return Check("service", "off", "Not installed.", remedy)
    remedy = f"See {manager.log}, then run `backtrail service install`."
    return Check("service", "fault", f"Installed in {manager.file}, but not running for this data folder.", remedy)


def check_registration(folder: DataFolder) -> Check:
    claude = find_claude()
    if claude is None:
        return Check("mcp", "off", "Not known: `claude` was not found.", "`backtrail setup` prints how to register it.")
    try:
        found = registration(claude)
    except BacktrailError as error:
        return Check("mcp", "fault", str(error), "Check that `claude mcp list` works.")
    if found is None:
        return Check("mcp", "off", "Not registered with Claude Code.", "Run `backtrail setup`.")
    text = f"Registered over {found.transport}"
    if found.transport != "stdio" and running_site(folder) is None:
        return Check("mcp", "fault", f"{text}, but no site is running.", "Run `backtrail service install`.")
    remedy = f"Run `{shlex.join(['claude', *REMOVE])}`, then `backtrail setup`."
    if found.fault:
        return Check("mcp", "fault", f"{text}, but {found.fault}.", remedy)
    if found.data_folder not in (None, str(folder.path)):
        return Check("mcp", "fault", f"{text}, but for another data folder, {found.data_folder}.", remedy)
    return Check("mcp", "ok", f"{text}.")


def _homes(folder: DataFolder) -> Iterator[Check]:
    sessions: dict[str, int] = {}
    with suppress(BacktrailError), read_index(folder, even_if_outdated=True) as db:
        sessions = dict(db.execute("select home, count(*) from sessions where home is not null group by 1").fetchall())
    homes = dict.fromkeys([*map(str, own_claude_homes()), *sessions])
    for home in homes:
        text = f"{home}: {counted(sessions.get(home, 0), 'session')} in the index"
        if why := _why_unreadable(home) or _why_unreadable(os.path.join(home, "projects")):
            remedy = "Nothing new is archived from there until Backtrail may read it."
            yield Check("home", "fault", f"{text}. {why}", remedy)
        else:
            yield Check("home", "ok", text + (". The folder is gone." if is_gone(home) else "."))
    for other in map(str, windows_homes_from_wsl()):
        if other not in homes:
            remedy = f"If it is yours, run `backtrail ingest --claude-home {quoted(other)}`."
            yield Check("home", "off", f"{other}, a Claude home of Windows, is not read.", remedy)
    if not homes:
        looked = " or ".join(map(str, claude_home_candidates()))
        yield Check("home", "fault", f"No Claude home at {looked}.", "Run `backtrail ingest --claude-home DIR`.")


def _why_unreadable(folder: str) -> str | None:
    try:
        os.scandir(folder).close()
    except OSError as error:
        return None if is_gone(folder) else f"Cannot read {folder}: {error.strerror}."
    return None


def _index(folder: DataFolder) -> Iterator[Check]:
    try:
        with read_index(folder) as db:
            ingested_at, waiting = get_meta(db, "ingested_at"), get_meta(db, "files_waiting")
            problems = db.execute("select count(*) from problems").fetchone()[0]
    except BacktrailError as error:
        yield Check("index", "fault", str(error))
        return
    text = f"Last ingest: {age(ingested_at)}." + (f" {counted(waiting, 'file')} still to read." if waiting else "")
    since = datetime.now(UTC) - datetime.fromisoformat(ingested_at) if ingested_at else None
    if running_site(folder):
        is_stale = since is not None and since > _OVERDUE
        remedy = "The site should have ingested since. Run `backtrail ingest` to see what stops it."
    else:
        is_stale = since is None or since > _AT_RISK or bool(waiting)
        remedy = "Run `backtrail ingest`: by default, Claude Code deletes transcripts after 30 days."
    yield Check("index", "fault" if is_stale else "ok", text, remedy if is_stale else "")
    if problems:
        text = f"{counted(problems, 'problem')} in the sources, such as a damaged line."
        yield Check("index", "ok", text, "`backtrail lens problems-found` lists them.")


def _stores(folder: DataFolder) -> Iterator[Check]:
    if not folder.archive.exists():
        return
    sizes = f"archive {size(_bytes_of(folder.archive))}, index {size(_bytes_of(folder.index))}"
    free = shutil.disk_usage(folder.path).free
    text = f"{folder.path}: {sizes}, {size(free)} free."
    if free < _bytes_of(folder.index):
        yield Check("stores", "fault", text, "Free some space: rebuilding the index needs as much again as it takes.")
    else:
        yield Check("stores", "ok", text)


def _bytes_of(store: Path) -> int:
    total = 0
    for path in store, store.with_name(f"{store.name}-wal"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def _hooks(folder: DataFolder) -> Iterator[Check]:
    try:
        found = hook_status(folder)
    except BacktrailError as error:
        yield Check("hooks", "fault", str(error), "Mend that file, then run `backtrail hooks install`.")
        return
    if not found.installed and sys.platform == "win32":
        yield Check("hooks", "off", NOT_ON_WINDOWS)
    elif not found.installed:
        yield Check("hooks", "off", f"The recorder is not in {found.settings}.", "Run `backtrail hooks install`.")
    elif found.stopped_by:
        yield Check("hooks", "fault", f"NOT recording. {' '.join(found.stopped_by)}", "See `backtrail hooks status`.")
    else:
        last = f"The last came {age(found.last_event)}." if found.last_event else "None has come yet."
        outdated = [note for note in found.notes if "hooks install" in note]
        text = f"Recording {counted(len(found.events), 'event')}. {last}"
        yield Check("hooks", "fault" if outdated else "ok", text, " ".join(outdated))


def _processes(folder: DataFolder) -> Iterator[Check]:
    for process in running(folder):
        port = f" on port {process.port}" if process.port else ""
        text = f"{process.role} {process.version}{port}, pid {process.pid}, started {age(process.started_at)}."
        if process.version == __version__:
            yield Check("process", "ok", text)
        else:
            remedy = _HOW_TO_RESTART.get(process.role, "Restart it.")
            yield Check("process", "fault", f"{text} This command is version {__version__}.", remedy)
