import shutil
import time

import pytest

from backtrail.daemon.scheduler import Pace, Scheduler
from backtrail.daemon.watcher import find_places, find_targets
from support.homes import Transcript


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class NotingScheduler(Scheduler):
    """Notes its passes in place of running them."""

    def __init__(self, folder, pace):
        super().__init__(folder, pace)
        self.passes = []

    def _ingest(self, *options, aloud=False):
        self.passes.append("thorough" if "--thorough" in options else "plain")
        return True


def test_only_folders_that_may_hold_claimed_files_are_watched(home):
    home.write("plugins/cache/node_modules/x/index.js", "")
    home.write("plans/a.md", "")
    watched = {target.folder: target.recursive for target in find_targets(find_places(home.folder))}
    assert watched == {home.path: False, home.path / "projects": True, home.path / "plans": False}


def test_a_thorough_pass_comes_once_when_changes_stop(home):
    with NotingScheduler(home.folder, Pace(pause=0, poll=1000, quiet_before_thorough=0.5)) as scheduler:
        wait_until(lambda: scheduler.passes == ["plain", "thorough"])
        home.write("stats-cache.json", "{}")
        time.sleep(1)
        assert scheduler.passes == ["plain", "thorough"]
        home.write("history.jsonl", "{}\n")
        wait_until(lambda: scheduler.passes[2:] == ["plain", "thorough"])


def test_a_failure_is_told_and_then_outlived(home):
    home.folder.create()
    home.folder.archive.write_bytes(b"not a database" * 100)
    with Scheduler(home.folder, Pace(pause_after_failure=0)) as scheduler:
        wait_until(scheduler.first_pass_done.is_set)
        assert "archive.db" in scheduler.error
        home.folder.archive.unlink()
        session = Transcript()
        session.prompt("hello")
        home.write(session.name, session.bytes)
        wait_until(lambda: scheduler.error is None)
    assert home.sql("select title from sessions") == [("hello",)]


@pytest.mark.parametrize(
    "how",
    ["appears", pytest.param("is made again", marks=pytest.mark.posix("to remove a watched folder")), "is swapped"],
)
def test_a_home_that_appears_or_is_replaced_is_read_and_watched(home, tmp_path, how):
    def passes_at_rest():
        time.sleep(1)
        return len(scheduler.passes)

    if how == "appears":
        shutil.rmtree(home.path)
    pace = Pace(pause=0, poll=1000, quiet_before_thorough=1000, look_for_folders=0.05)
    with NotingScheduler(home.folder, pace) as scheduler:
        before = passes_at_rest()
        if how == "is made again":
            shutil.rmtree(home.path)
        elif how == "is swapped":
            home.path.rename(tmp_path / "old")
        (home.path / "projects").mkdir(parents=True)
        wait_until(lambda: len(scheduler.passes) > before)
        before = passes_at_rest()
        home.write("projects/-app/s.jsonl", "{}\n")
        wait_until(lambda: len(scheduler.passes) > before)


def test_the_books_of_a_known_project_are_watched_once_they_appear(home, tmp_path):
    session = Transcript(cwd=str(tmp_path.resolve()))
    session.prompt("hello")
    home.ingest(session)
    places = find_places(home.folder)
    (trace := tmp_path.resolve() / "harness/state/trace").mkdir(parents=True)
    assert trace in {target.folder for target in find_targets(places)}
