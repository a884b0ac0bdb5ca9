"""Running an ingest whenever there is something new."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from backtrail.daemon.on_demand import OnDemand
from backtrail.daemon.programs import start_ingest
from backtrail.daemon.watcher import Places, Watcher, find_places, find_targets
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.parser.registry import installed_parsers
from backtrail.places import DataFolder


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    # The least time between two passes, while a session writes without a break.
    pause: float = 2
    pause_after_failure: float = 60
    # Finds a folder to watch that has appeared or was replaced. It costs no ingest.
    look_for_folders: float = 3
    # Finds what no watcher reports, such as a change on a network drive.
    poll: float = 300
    poll_when_unwatched: float = 30
    quiet_before_thorough: float = 120
    quiet_before_catching_up: float = 15


class Scheduler:
    def __init__(self, folder: DataFolder, pace: Pace | None = None) -> None:
        self.is_running = False
        # Why the latest pass failed.
        self.error: str | None = None
        self.first_pass_done = threading.Event()
        self._folder = folder
        self._pace = pace or Pace()
        self._changed = threading.Event()
        self._stopped = threading.Event()
        self._child: subprocess.Popen[str] | None = None
        self._child_lock = threading.Lock()
        self._on_demand = OnDemand(folder, fresh_for=0)
        self._catching_up = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Scheduler":
        # A broken plugin is reported here, where the user hears of it, and not in the thread.
        installed_parsers()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._child_lock:
            self._stopped.set()
            if self._child and sys.platform == "win32":
                self._child.kill()
            elif self._child:
                # It loses only the batch in hand. An interrupt lets it put the terminal back as it was.
                self._child.send_signal(signal.SIGINT)
        self._changed.set()
        self._thread.join(3)
        if self._child:
            self._child.kill()
        self._thread.join()

    def catch_up(self) -> None:
        """Wait for the figures of the long sessions that a pass put off. If that takes too long, reports say so."""
        with self._catching_up:
            if not self.error and self._has_stale_sessions():
                self._on_demand.refresh()

    def _has_stale_sessions(self) -> bool:
        with suppress(BacktrailError, sqlite3.Error), read_index(self._folder) as db:
            return db.execute("select 1 from stale_sessions").fetchone() is not None
        return False

    def _run(self) -> None:
        watcher = Watcher(find_targets(find_places(self._folder)), self._changed.set)
        # The first pass has the terminal, for its progress bar. What it said there has to be heard again for the page.
        if not self._ingest(aloud=True):
            self._ingest()
        self.first_pass_done.set()
        owes_thorough = True
        while not self._stopped.is_set():
            places = find_places(self._folder)
            ended = time.monotonic()
            is_stale = not self.error and self._has_stale_sessions()
            patience = self._pace.quiet_before_catching_up if is_stale else self._patience(watcher, owes_thorough)
            while True:
                watcher = self._kept_current(watcher, places)
                left = ended + patience - time.monotonic()
                if (has_changed := self._changed.wait(min(left, self._pace.look_for_folders))) or left <= 0:
                    break
            pause = self._pace.pause_after_failure if self.error else self._pace.pause
            self._stopped.wait(ended + pause - time.monotonic())
            self._changed.clear()
            if has_changed:
                self._ingest("--defer")
            elif not is_stale:
                self._ingest(*["--thorough"] * owes_thorough)
            elif self._has_stale_sessions():
                self._ingest()
            owes_thorough = has_changed or is_stale
        watcher.stop()

    def _kept_current(self, watcher: Watcher, places: Places) -> Watcher:
        if watcher.covers(targets := find_targets(places)):
            return watcher
        watcher.stop()
        watcher = Watcher(targets, self._changed.set)
        # Nobody was listening in the new folders until now.
        self._changed.set()
        return watcher

    def _patience(self, watcher: Watcher, owes_thorough: bool) -> float:
        if watcher.has_failed:
            return self._pace.poll_when_unwatched
        return self._pace.quiet_before_thorough if owes_thorough else self._pace.poll

    def _ingest(self, *options: str, aloud: bool = False) -> bool:
        """Whether it succeeded."""
        with self._child_lock:
            if self._stopped.is_set():
                return False
            try:
                self._child = start_ingest(
                    self._folder,
                    *options,
                    stdout=None if aloud else subprocess.DEVNULL,
                    stderr=None if aloud else subprocess.PIPE,
                )
            except OSError as error:
                self.error = f"It could not be started: {error}"
                return False
        self.is_running = True
        said = (self._child.communicate()[1] or "").strip().rpartition("\n")[2].removeprefix("Error: ")
        status = self._child.returncode
        self.error = (said or f"It ended with status {status}.") if status else None
        self.is_running = False
        return not status
