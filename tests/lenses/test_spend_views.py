"""`usage` by each of its views, `limits` and `instructions`."""

from datetime import UTC, datetime, timedelta

import pytest
from pytest import approx

from backtrail.errors import BacktrailError
from backtrail.hooks import recorder
from support.homes import Transcript
from support.lenses import pick, says, usage
from support.sites import running_site

NOW = datetime.now(UTC).replace(microsecond=0)


def session(name, start, output, cwd="/home/dev/app", **more):
    """One call of Sonnet 4.5, whose output costs $15 a million."""
    t = Transcript(name, cwd, start=start)
    t.prompt("Go.")
    t.answer(**usage(output=output, **more))
    return t


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


def read(home, name, minutes_ago, used, jitter=0):
    """A reading of the five-hour window that opened two hours ago."""
    home.folder.create()
    limits = {"five_hour": (used, ago(-180).timestamp() + jitter)}
    recorder.record_limits(home.folder.state, {"session_id": name}, limits, ago(minutes_ago), "user:dev")


def test_usage_has_one_row_for_each_group_and_the_dearest_first(home):
    sunday, monday = (datetime(2026, 3, day, 12).astimezone() for day in (1, 2))
    home.ingest(
        session("s1", sunday, 1000),
        session("s2", monday, 2000, model="claude-haiku-4-5"),
        session("s3", monday, 4000, "/home/dev/shop", fresh=1000),
    )
    expected = {
        "day": [("2026-03-02", 7000), ("2026-03-01", 1000)],
        "week": [("2026-03-02", 7000), ("2026-02-23", 1000)],
        "month": [("2026-03", 8000)],
        "project": [("/home/dev/shop", 5000), ("/home/dev/app", 3000)],
        "model": [("claude-sonnet-4-5", 6000), ("claude-haiku-4-5", 2000)],
        "session": [("s3", 5000), ("s1", 1000), ("s2", 2000)],
        "home": [(str(home.path), 8000)],
    }
    with running_site(home.folder) as site:
        for by, rows in expected.items():
            report = home.lens("usage", by=by)
            assert pick(report.rows, report.columns[0], "tokens") == rows
            assert report.totals["list_price_usd"] == approx(0.088)
            assert f'aria-current="true">{by}<' in site.get(f"/backtrail/usage?by={by}").text
        overview = site.get("/").text.partition("Busiest projects")[2]
        assert overview.index("$0.06") < overview.index("$0.0", overview.index(">app<"))
    assert home.lens("usage").columns[:4] == ["day", "model", "project", "calls"]
    with pytest.raises(BacktrailError, match="no view by year"):
        home.lens("usage", by="year")


def test_a_window_has_its_last_reading_its_pace_and_the_sessions_that_filled_it(home):
    read(home, "s1", 110, 10)
    read(home, "s1", 80, 30, jitter=2)
    read(home, "s2", 60, 35)
    home.ingest(session("s1", ago(100), 3000), session("s2", ago(90), 1000))
    report = home.lens("limits")
    five_hours = report.rows[0]
    assert pick([five_hours], "used_pct", "points_per_hour", "projected_pct", "tokens") == [(35, 35, 175, 4000)]
    assert abs(datetime.fromisoformat(five_hours["full_at"]) - ago(120 - 60 * 100 / 35)) < timedelta(seconds=1)
    assert (report.totals["five_hours_used_pct"], report.totals["week_used_pct"]) == (35, None)
    assert pick(home.lens("limits", by="session").rows, "used_by", "session_id", "points") == [
        ("session", "s1", 15),
        ("before the first reading", None, 10),
        ("no call on record", None, 5),
        ("session", "s2", 5),
    ]
    assert pick(home.lens("limits", by="reading", session="s1").rows, "used_pct") == [(30,), (10,)]
    home.run("forget", "--session", "s1", "--yes")
    assert home.sql("select session_id from limit_readings") == [("s2",)]


def test_without_readings_the_open_windows_have_tokens_and_no_percentage(home):
    home.ingest(session("s1", ago(20 * 1440), 1), session("s2", ago(1440), 1000), session("s3", ago(30), 2000))
    assert pick(home.lens("limits").rows, "limit_type", "basis", "used_pct", "tokens", "list_price_usd") == [
        ("five_hour", "estimated", None, 2000, approx(0.03)),
        ("seven_day", "estimated", None, 3000, approx(0.045)),
    ]


def test_instructions_names_each_file_with_its_size_and_the_sessions_that_recorded_none(home):
    t = session("s1", NOW, 1)
    for _ in range(2):
        t.attach("instructions", files=[{"path": "/app/CLAUDE.md", "type": "Project", "content": "Be brief."}])
    t.attach("nested_memory", content={"path": "/app/db/CLAUDE.md", "type": "Project", "content": "No ORM"})
    home.ingest(t, session("s2", NOW, 1))
    report = home.lens("instructions")
    assert pick(report.rows, "path", "loaded", "chars", "times", "source_line") == [
        ("/app/CLAUDE.md", "up front", 9, 2, 3),
        ("/app/db/CLAUDE.md", "on demand", 6, 1, 5),
    ]
    assert says(report, "One session recorded no instruction file")
