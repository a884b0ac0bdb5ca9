"""Putting off the figures of a long session, and catching up."""

import pytest

from backtrail.daemon.scheduler import Pace, Scheduler
from backtrail.index.database import connect_for_writing
from backtrail.ingest import one_pass, settling
from support.homes import Transcript
from support.indexes import content_of
from support.sites import running_site

NOTICE = "not yet counted"


def turn(session, text):
    session.prompt(text)
    session.result(session.call("Bash", {"command": "ls"}))


@pytest.fixture
def long(home, monkeypatch):
    """A long session and a short one, which have both grown since their figures were last worked out."""
    monkeypatch.setattr(settling, "LONG_SESSION_LINES", 6)
    long, short = Transcript("long"), Transcript("short")
    for session in long, long, long, short:
        turn(session, "earlier")
    home.ingest(long, short, defer=True)
    for session in long, short:
        turn(session, "latest")
    home.ingest(long, short, defer=True)
    return long


def prompts(home):
    return dict(home.sql("select id, prompts from sessions"))


def test_the_turn_can_be_found_and_reports_say_that_it_is_not_counted(home, long):
    assert home.sql("select count(*) from messages_fts('latest')") == [(2,)]
    assert prompts(home) == {"long": 3, "short": 2}
    for command in "summary", "states", "lens accounting":
        assert NOTICE in " ".join(home.run(*command.split()).output.split())


@pytest.mark.parametrize("grows_again", [False, True])
def test_a_plain_ingest_ends_with_the_rows_of_a_rebuild(home, long, grows_again):
    if grows_again:
        turn(long, "again")
    home.ingest(long)
    assert NOTICE not in " ".join(home.run("summary").output.split())
    caught_up = content_of(home.folder)
    home.ingest(rebuild=True)
    assert caught_up == content_of(home.folder)


def test_a_session_that_never_rests_is_counted_in_the_end(home, long, monkeypatch):
    home.ingest(defer=True)
    assert prompts(home)["long"] == 3
    monkeypatch.setattr(one_pass, "LONGEST_DEFERRAL_SECONDS", -1)
    home.ingest(defer=True)
    assert prompts(home)["long"] == 4


def test_a_page_waits_for_the_figures_but_the_poll_for_news_does_not(home, long):
    with running_site(home.folder, scheduler=Scheduler(home.folder)) as site:
        site.get("/-/freshness")
        assert prompts(home)["long"] == 3
        page = site.get("/backtrail/sessions.json?id=long&_shape=objects")
        assert page.json()["rows"][0]["prompts"] == 4 and NOTICE not in page.text


def test_a_session_that_rests_is_counted(home, long):
    class AfterItsFirstPass(Scheduler):
        def _ingest(self, *options, aloud=False):
            if not aloud:
                home.ingest(defer="--defer" in options)
                self._stopped.set()
            return True

    with AfterItsFirstPass(home.folder, Pace(pause=0, quiet_before_catching_up=0)) as scheduler:
        assert scheduler._stopped.wait(60)
    assert prompts(home)["long"] == 4


def test_a_subagent_that_works_elsewhere_never_passes_for_the_other_project(home, long):
    agent = Transcript("long", cwd="/home/dev/other", agent="a1")
    agent.prompt("elsewhere")
    home.write(long.name.removesuffix(".jsonl") + "/subagents/agent-a1.jsonl", agent.bytes)
    home.ingest(defer=True)
    assert home.sql("select project from messages where text = 'elsewhere'") == [("/home/dev/app",)]


def test_a_new_turn_costs_no_more_when_the_other_sessions_are_long(home, monkeypatch):
    hundreds = []

    def counting(*arguments, **options):
        db = connect_for_writing(*arguments, **options)
        db.set_progress_handler(lambda: hundreds.append(1), 100)
        return db

    monkeypatch.setattr(one_pass, "connect_for_writing", counting)
    growing, *others = (Transcript(f"s{number}") for number in range(8))

    def instructions(more_turns):
        for session in others * more_turns:
            turn(session, "earlier")
        # With statistics, the planner prefers to read whole tables.
        monkeypatch.setattr(one_pass, "ANALYZE_AFTER_BYTES", 0)
        home.ingest(*others)
        monkeypatch.setattr(one_pass, "ANALYZE_AFTER_BYTES", 1 << 30)
        turn(growing, "latest")
        hundreds.clear()
        home.ingest(growing)
        return len(hundreds)

    assert instructions(10) * 1.5 > instructions(100)
    assert home.sql("select count(*) > 0 from sqlite_stat1") == [(1,)]
