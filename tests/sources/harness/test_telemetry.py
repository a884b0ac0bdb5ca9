import codecs
import json
import time

import pytest

from backtrail.hooks import recorder
from support.books import jsonl
from support.harness import Harness, stamped
from support.homes import Transcript
from support.recorded import fire, payload


@pytest.fixture
def harness(home, tmp_path):
    home.folder.create()
    return Harness(home, tmp_path / "shop")


def runs(home):
    return [script for (script,) in home.sql("select script from telemetry_records order by script")]


def test_a_line_counts_once_through_rotations_and_equal_lines_stay_apart(home, harness):
    a, b, c, d = (stamped(0, script=name) for name in "abcd")
    sink = harness.sink("hook-telemetry", [a, a])
    harness.ingest()
    harness.sink("hook-telemetry", [a, a, b])
    for fresh in (c, d):
        sink.replace(f"{sink}.bak")
        harness.sink("hook-telemetry", [fresh])
        harness.ingest()
    assert runs(home) == list("aabcd")
    harness.ingest(rebuild=True)
    assert runs(home) == list("aabcd")
    assert home.sql("select * from problems") == []


def test_a_sink_that_is_saved_again_or_edited_counts_once_and_loses_nothing(home, harness):
    a, b, c = (stamped(0, script=name) for name in "abc")
    sink = harness.sink("hook-telemetry", [a, a, b])
    harness.ingest()
    sink.write_bytes(codecs.BOM_UTF8 + jsonl([a, a, c]).replace(b"\n", b"\r\n"))
    for rebuild in (False, True):
        harness.ingest(rebuild=rebuild)
        assert runs(home) == list("aabc")


def test_an_edited_record_of_the_recorder_counts_as_first_archived_and_the_edit_shows(home, site):
    home.folder.create()
    for tool in "Bash", "Write", "Read":
        fire(home.folder.state, "PostToolUse", tool_name=tool, tool_use_id=tool[::-1])
    home.ingest()
    for sink in (home.folder.state / "telemetry").glob("*.jsonl"):
        sink.write_bytes(sink.read_bytes().replace(b'"Write"', b'"Glob"'))
    for rebuild in False, True:
        home.ingest(rebuild=rebuild)
        for table in "hook_events", "telemetry_records":
            assert home.sql(f"select tool from {table} order by seq") == [("Bash",), ("Write",), ("Read",)]
        assert home.sql("select kind from problems") == [("generation_lost",)] * 2
    assert any("rewritten" in gap.text for gap in home.lens("reliability").not_measured)
    ((edited,),) = home.sql("select id from sources where path like '%hook-events.jsonl' and version = 2")
    assert "Differs from an earlier version" in site.get(f"/-/evidence/{edited}/2").text
    assert "Differs from an earlier version" not in site.get(f"/-/evidence/{edited}/1").text


def test_sinks_are_known_by_stem_and_unknown_ones_are_kept(home, harness):
    session = "01a0d3d6-a6c1-4000"
    harness.sink(
        "hook-telemetry-01a0d3d6-a6c", [stamped(0, session, script="a", new={"x": 1}), stamped(1, "", script="b")]
    )
    harness.sink("docs-build-01a0d3d6-a6c", [stamped(2, session, outcome=7)])
    harness.sink("sessions-review", [stamped(3, session, tools="any")])
    harness.ingest()
    assert home.sql(
        "select sink, script, json_extract(record, '$.new.x') from telemetry_records order by timestamp"
    ) == [
        ("hook-telemetry", "a", 1),
        ("hook-telemetry", "b", None),
        ("docs-build", None, None),
        ("sessions-review", None, None),
    ]
    assert home.sql("select * from problems") == []


def test_bad_lines_and_fields_are_reported_and_the_rest_is_read(home, harness):
    good = {"ts": "2026-03-02T09:41:24+07:00", "session": "s1", "tools": {"Bash": 2, "Read": "x"}, "skills": 3}
    harness.write("state/telemetry/sessions.jsonl", b"[]\n" + jsonl([good]))
    harness.ingest()
    assert home.sql("select ended_at, tool_calls from session_shapes") == [("2026-03-02T02:41:24.000Z", 2)]
    assert home.sql("select source_line, kind from problems order by 1") == [(1, "damaged_line"), (2, "wrong_type")]


def test_records_that_rotated_away_unseen_are_counted(home, monkeypatch):
    monkeypatch.setattr(recorder, "ROTATE_BYTES", 600)
    home.folder.create()

    def write_then_ingest(events):
        for _ in range(events):
            fire(home.folder.state, "Notification")
        home.ingest()
        lost = home.sql("select cast(detail as integer) from problems where kind = 'records_lost'")
        return home.sql("select count(*) from hook_events")[0][0], sum(count for (count,) in lost)

    assert [write_then_ingest(2) for _ in range(5)] == [(2, 0), (4, 0), (6, 0), (8, 0), (10, 0)]
    kept, lost = write_then_ingest(20)
    assert kept + lost == 30 and lost > 0
    assert any("rotated away" in gap.text for gap in home.lens("reliability").not_measured)


def test_hook_events_join_the_transcript(home):
    home.folder.create()
    session = Transcript()
    call = session.call("Bash", {"command": "make"})
    fire(home.folder.state, "PreToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id=call)
    home.ingest(session)
    joined = home.sql("select event, hook_events.project, summary from hook_events join tool_calls using (tool_use_id)")
    assert joined == [("PreToolUse", "/home/dev/app", "make")]


def test_neos_log_is_read_once_in_local_time(home, scratch_home, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t1"}
    entries = [
        {"event_type": "notification", "data": {"test": "setup"}},
        {"event_type": "pretool", "data": json.loads(payload("PreToolUse", **call))},
        {"event_type": "posttool", "data": {"truncated": True, "preview": "{", "original_length": 300_000}},
        {"event_type": "stop", "data": {"raw": "not json"}},
        {"event_type": "error", "error": "disk full"},
    ]
    old = scratch_home / ".harnesster"
    old.mkdir()
    lines = [{"timestamp": f"2026-03-02T09:00:0{n}.500000", **entry} for n, entry in enumerate(entries)]
    (old / "harness_log.jsonl").write_bytes(jsonl(lines))
    home.ingest()
    old.rename(scratch_home / ".neo")
    fire(home.folder.state, "PreToolUse", **call)
    home.ingest()
    assert home.sql(
        "select event, timestamp, session_id, repeated from hook_events where origin = 'neo' order by 2"
    ) == [
        ("PreToolUse", "2026-03-02T00:00:01.500Z", "s1", 1),
        ("PostToolUse", "2026-03-02T00:00:02.500Z", None, 0),
        ("Stop", "2026-03-02T00:00:03.500Z", None, 0),
        ("Unreadable", "2026-03-02T00:00:04.500Z", None, 0),
    ]
    assert home.sql("select json_extract(payload, '$.tool_input.command') from hook_events where repeated") == [
        ("make",)
    ]


@pytest.mark.parametrize(
    ("text", "hops", "cause"),
    [
        ("\ufeff# Ours\r\nchains:\r\n  - - a\r\n    - b\r\n  - [alone]\r\n", 1, None),
        ("other: 1", 0, None),
        ("chains:\n- [a, b\n", 0, "not valid YAML"),
        ("- [a, b]", 0, "should hold `chains:`"),
        ("chains:\n- a -> b\n- [a, b]", 1, "Chain 1 is not a list"),
    ],
)
def test_a_chains_file_is_read_or_its_fault_is_named(home, harness, text, hops, cause):
    harness.write("data/skill-chains.yaml", text)
    harness.ingest()
    assert home.sql("select from_skill, to_skill from skill_chains") == [("a", "b")] * hops
    assert [cause in detail for (detail,) in home.sql("select detail from problems")] == ([True] if cause else [])


def test_a_forgotten_session_is_not_reported_as_lost(home, monkeypatch):
    monkeypatch.setattr(recorder, "ROTATE_BYTES", 600)
    home.folder.create()
    for session in ["kept"] * 2 + ["s1"] * 7 + ["kept"] * 2:
        fire(home.folder.state, "Notification", session)
        home.ingest()
    home.run("forget", "--session", "s1", "--yes")
    assert home.sql("select session_id, count(*) from hook_events") == [("kept", 4)]
    assert home.sql("select detail from problems") == []


def test_a_session_that_outlasts_two_rotations_is_counted_whole(home, harness, monkeypatch):
    monkeypatch.setattr(recorder, "ROTATE_BYTES", 1500)
    state = home.folder.path / "state"
    for second in range(20):
        for event in "PreToolUse", "PostToolUse":
            fire(state, event, second=second, tool_name="Write", tool_input={"file_path": f"/app/{second}.py"})
        if second % 2:
            harness.ingest()
    fire(state, "Stop", second=30)
    harness.ingest()
    assert home.sql("select tool_calls, files_modified, duration_ms from session_shapes") == [(20, 20, 30_000)]
