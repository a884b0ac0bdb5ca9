"""An ingest just before a question is answered, for a process that watches nothing."""

import subprocess
import threading
import time
from contextlib import suppress

from backtrail.daemon.programs import start_ingest
from backtrail.places import DataFolder


class OnDemand:
    def __init__(self, folder: DataFolder, fresh_for: float = 3, patience: float = 10) -> None:
        """Both in seconds. An ingest that outlasts `patience` goes on behind the answers."""
        self._folder = folder
        self._fresh_for = fresh_for
        self._patience = patience
        self._child: subprocess.Popen[str] | None = None
        self._started = self._ended = -float("inf")
        self._lock = threading.Lock()

    def refresh(self) -> str | None:
        """Returns what the index may lack, or None if it is current."""
        with self._lock:
            is_running = self._child is not None and self._child.poll() is None
            if self._child is None or not (is_running or time.monotonic() - self._ended < self._fresh_for):
                try:
                    self._child = start_ingest(self._folder)
                except OSError as error:
                    return (
                        f"Whatever happened since the last ingest: a new one could not be started ({error.strerror})."
                    )
                self._started, is_running = time.monotonic(), True
            if is_running:
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(max(self._started + self._patience - time.monotonic(), 0))
                    self._ended = time.monotonic()
            if self._child.returncode is None:
                return "Whatever an ingest that is still running has not reached yet. Ask again shortly."
            if self._child.returncode:
                return "Whatever happened since the last ingest: a new one failed. `backtrail ingest` says why."
            return None
