import time

from backtrail.daemon.scheduler import Pace, Scheduler
from backtrail.daemon.watcher import find_targets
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
    watched = {target.folder: target.recursive for target in find_targets(home.folder)}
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
