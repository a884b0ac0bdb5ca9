"""What one running site knows: its data folder, how its ingests are going, and what it has already worked out."""

import asyncio
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar, cast

from backtrail.daemon.scheduler import Scheduler
from backtrail.index.database import read_index
from backtrail.lenses.gaps import Gap, not_measured
from backtrail.places import DataFolder

T = TypeVar("T")
SQL_SECONDS = 120
_KEPT_RESULTS = 128


@dataclass
class Site:
    folder: DataFolder
    is_sample: bool = False
    # None if nothing keeps this site current.
    scheduler: Scheduler | None = None
    _results: OrderedDict[Hashable, Any] = field(default_factory=OrderedDict)
    _results_are_for: Hashable = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def cached(
        self, db: sqlite3.Connection, key: Hashable, compute: Callable[[], T], keep: Callable[[T], bool] | None = None
    ) -> T:
        """The result of `compute`, kept until the index or the day changes. Callers share it: do not change it."""
        state = (date.today(), *map(tuple, db.execute("select name, value from meta order by name")))
        with self._lock:
            if state != self._results_are_for:
                self._results.clear()
                self._results_are_for = state
            if key in self._results:
                self._results.move_to_end(key)
                return cast(T, self._results[key])
        result = compute()
        with self._lock:
            if state == self._results_are_for and (keep is None or keep(result)):
                self._results[key] = result
                if len(self._results) > _KEPT_RESULTS:
                    self._results.popitem(last=False)
        return result

    def not_measured(
        self,
        db: sqlite3.Connection,
        about: Collection[str] | None = None,
        filters: Mapping[str, str] | None = None,
        whole_sessions: bool = False,
    ) -> list[Gap]:
        key = ("not measured", None if about is None else frozenset(about), frozenset((filters or {}).items()))
        return self.cached(db, (*key, whole_sessions), lambda: not_measured(db, about, filters, whole_sessions))


async def with_index(site: Site, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` off the event loop."""
    is_abandoned = False

    def run() -> T:
        deadline = time.monotonic() + SQL_SECONDS
        with read_index(site.folder) as db:
            # A query that never ends would otherwise hold its thread for good.
            db.set_progress_handler(lambda: is_abandoned or time.monotonic() > deadline, 200_000)
            return work(db)

    try:
        return await asyncio.to_thread(run)
    finally:
        is_abandoned = True


def site_of(datasette: Any) -> Site:
    site: Site = datasette.backtrail
    return site
