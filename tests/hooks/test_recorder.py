import hashlib
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest

from backtrail.hooks import recorder
from backtrail.hooks.events import PASSIVE_EVENTS
from support.recorded import NOON, fire, records, sink, trace


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def gate(state, now=NOON, **fields):
    recorder.record_trace(state, "gate", "gate_pass", now=now, actor="ci", **fields)


def assert_chained(chain):
    previous = ""
    for record in chain:
        content = {key: value for key, value in record.items() if key != "chain_hash"}
        text = previous + json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        previous = hashlib.sha256(text.encode()).hexdigest()
        assert record["chain_hash"] == previous


def test_the_trace_matches_the_harness_to_the_byte(state):
    """The three hashes and the checkpoint were made by the harness's own writer."""
    start, dev = datetime(2026, 3, 2, 2, tzinfo=UTC), "user:dev@example.com"
    digest = recorder.describe({"tool_input": {"command": "git push", "b": [1, 2.5]}})["payload_hash"]
    block = {"dur_ms": 100.0, "exit": 2, "note": "thiếu kiểm thử", "payload_hash": digest, "target": "push"}
    recorder.record_trace(state, "session_init", "session_start", None, start, dev)
    recorder.record_trace(state, "gate_stage", "gate_block", "s1", start + timedelta(seconds=5.25), dev, **block)
    recorder.record_trace(state, "gate_stage", "gate_pass", None, start + timedelta(hours=23), dev)

    assert [record["chain_hash"] for record in trace(state)] == [
        "fbe19fdd2058a904341725a407929d68795b6ac894c99b7e5726c16055f3a258",
        "c72a6783d86e90e552531515452993665a3ee258c91e084c21f78663453571cd",
        "d2e2ab71e1fbd5353f02cd24a4c4cae935bed520be3d67167a13f49dd364a3a7",
    ]
    assert records(state / "trace/trace-checkpoint-20260302.json") == [
        {
            "date": "20260302",
            "final_hash": "c72a6783d86e90e552531515452993665a3ee258c91e084c21f78663453571cd",
            "record_count": 2,
            "chain_cutover_ts": "2026-03-03T01:00:00+00:00",
        }
    ]


@pytest.mark.parametrize("note", ["x" * 100_000, "a\u2028b\u2029c\x85d", "half \ud83d"], ids=["long", "breaks", "half"])
def test_awkward_text_does_not_restart_the_chain(state, note):
    gate(state, note=note)
    gate(state)
    assert_chained(trace(state))
    assert len((state / "trace/trace-20260302.jsonl").read_text().splitlines()) == 2


def test_a_torn_line_is_kept_apart_and_the_chain_goes_on(state):
    gate(state)
    day = state / "trace/trace-20260302.jsonl"
    day.write_bytes(day.read_bytes() + b'{"ts": "2026-03')
    gate(state)
    first, torn, second = day.read_text().splitlines()
    assert torn == '{"ts": "2026-03'
    assert_chained([json.loads(first), json.loads(second)])


@pytest.mark.posix("a limit on file size")
def test_a_full_disk_leaves_no_half_line(state):
    import resource

    gate(state)
    before = (state / "trace/trace-20260302.jsonl").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        for day in (0, 1):
            with pytest.raises(OSError, match="too large"):
                gate(state, NOON + timedelta(days=day), note="x" * 500)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in (state / "trace").iterdir()] == [before]


def test_a_late_event_does_not_reopen_a_closed_day(state):
    for now in (NOON, NOON + timedelta(days=1), NOON.astimezone(timezone(timedelta(hours=7)))):
        gate(state, now)
    late = records(state / "trace/trace-20260303.jsonl")[1]
    assert (late["ts"], late["clock"]) == ("2026-03-03T00:00:00+00:00", "2026-03-02T12:00:00+00:00")
    assert_chained(trace(state))


WRITER = """
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path
import recorder

print(flush=True)
sys.stdin.read()
for step in range(-10, 10):
    now = datetime(2026, 3, 3, tzinfo=timezone.utc) + timedelta(milliseconds=step)
    payload = '{"hook_event_name": "PermissionRequest", "session_id": "%s", "tool_use_id": "%d"}' % (sys.argv[2], step)
    recorder.record_hook(Path(sys.argv[1]), payload.encode(), now, "ci")
"""


def test_sixteen_writers_across_midnight_leave_one_chain(home):
    home.folder.create()
    state = home.folder.state
    gate(state)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": os.path.dirname(recorder.__file__)}
    writers = [subprocess.Popen([sys.executable, "-BSc", WRITER, state, str(n)], **pipes) for n in range(16)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 16

    chain, closed = trace(state), records(state / "trace/trace-20260302.jsonl")
    assert_chained(chain)
    assert len({(record["session"], record["tool_use_id"]) for record in chain[1:]}) == len(chain) - 1 == 320
    [checkpoint] = records(state / "trace/trace-checkpoint-20260302.json")
    assert (checkpoint["record_count"], checkpoint["final_hash"]) == (len(closed), closed[-1]["chain_hash"])
    assert [record["seq"] for record in sink(state, "hook-events")] == list(range(1, 321))
    assert json.loads(home.run("verify", "--format", "json").stdout)["verdict"] == "intact"


def test_no_text_is_recorded(state):
    texts = "prompt message delta error reason compact_summary custom_instructions last_assistant_message"
    texts += " task_subject task_description command_args session_title tool_response a_future_field"
    tool_input = dict.fromkeys(["command", "content", "prompt", "args", "pattern", "url", "description"], "PRIVATE x")
    names = {"StopFailure": "error", "Interrupt": "reason", "SessionEnd": "reason"}  # these hold fixed words
    for event in PASSIVE_EVENTS:
        for tool in ("Bash", "Skill"):
            fields = {name: "PRIVATE" for name in texts.split() if name != names.get(event)}
            fire(state, event, tool_name=tool, tool_input=tool_input, agent_type="Explore", **fields)
    assert len(sink(state, "hook-events")) == 66
    assert not [path for path in state.rglob("*.json*") if b"PRIVATE" in path.read_bytes()]


def test_a_session_fills_all_five_sinks(state):
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "/a.py"}}
    check = {"tool_name": "Bash", "tool_input": {"command": "python3 check.py"}, "tool_use_id": "t4"}
    fire(state, "SessionStart", source="startup")
    fire(state, "UserPromptExpansion", command_name="plan")
    fire(state, "PreToolUse", tool_name="Skill", tool_input={"skill": "cook"}, tool_use_id="t1")
    for event in ("PreToolUse", "PostToolUse") * 2:
        fire(state, event, **edit)
    fire(state, "PreToolUse", **check)
    fire(state, "PermissionRequest", **check)
    fire(state, "PostToolUseFailure", duration_ms=42, **check)
    fire(state, "PreToolUse", "another session", tool_name="Read")
    fire(state, "SubagentStart", agent_id="a1", agent_type="Explore")
    fire(state, "SubagentStop", agent_id="a1", agent_type="Explore", last_assistant_message="Done.")
    fire(state, "SubagentStop", agent_id="compaction", agent_type="")
    fire(state, "Stop", second=90)

    def last(name):
        return {key: value for key, value in sink(state, name)[-1].items() if key not in ("ts", "actor", "session")}

    assert [record["skill"] for record in sink(state, "invocations")] == ["plan", "cook"]
    run = {"source": "hook:bash", "tool": "Bash", "tool_use_id": "t4", "script": "check.py", "exit": 1, "ms": 42}
    assert last("hook-telemetry") == {**run, "seq": 3}
    assert last("subagent-outcomes") == {"agent_type": "Explore", "outcome": "success", "agent_id": "a1", "seq": 1}
    shape = {"skills": ["plan", "cook"], "tools": {"Skill": 1, "Edit": 2, "Bash": 1}, "files_modified": 1}
    assert last("sessions") == {**shape, "subagents": 1, "duration_s": 90, "seq": 1}
    assert [record["event"] for record in trace(state)] == ["session_start", "permission_request"]
    everything = records(*state.rglob("*.jsonl"))
    assert {(record["actor"], record["ts"][-6:]) for record in everything} == {("user:dev", "+00:00")}


def test_a_session_joined_midway_is_traced_once(state):
    fire(state, "Stop")
    fire(state, "Stop")
    assert [(record["event"], record["session"]) for record in trace(state)] == [("session_seen", "s1")]


def test_a_sink_keeps_two_generations_and_its_numbering(state, monkeypatch):
    monkeypatch.setattr(recorder, "ROTATE_BYTES", 1000)
    for _ in range(30):
        fire(state, "Notification")
    numbers = [record["seq"] for record in sink(state, "hook-events")]
    assert numbers == list(range(numbers[0], 31)) and numbers[0] > 1
    assert [path.stat().st_size <= 1000 for path in (state / "telemetry").iterdir()] == [True, True]


@pytest.mark.parametrize("received", [b"\xff not json", b"[1]", b"[" * 100_000], ids=["bytes", "list", "deep"])
def test_an_unreadable_payload_is_counted(state, received):
    recorder.record_hook(state, received, actor="ci")
    assert [(seen["event"], seen["bytes"]) for seen in sink(state, "hook-events")] == [("Unreadable", len(received))]


@pytest.mark.parametrize(("value", "writes"), [("1", False), ("true", False), ("0", True), ("", True)])
def test_the_kill_switch_stops_both_books(state, monkeypatch, value, writes):
    monkeypatch.setenv("HARNESS_TELEMETRY_DISABLED", value)
    fire(state, "SessionStart")
    gate(state)
    assert state.exists() == writes


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("./scripts/check.sh --all", "scripts/check.sh"),
        ("./gradlew test", "gradlew"),
        ("cd app && TOKEN=abc .venv/bin/python -u tools/x.py 2>&1", "tools/x.py"),
        ("uv run python x.py > out.txt", "x.py"),
        ("python x.py | tail", None),
        ("python x.py && python y.py", None),
        ("python x.py &", None),
        ("cat x.py", None),
        ("python -c 'x.py'", None),
        ("python 'unclosed.py", None),
    ],
)
def test_a_script_is_named_only_when_the_result_is_its_own(command, script):
    assert recorder.script_of(command) == script


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_actors(monkeypatch, scratch_home):
    for name in ("CI", "GITLAB_CI", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(scratch_home)
    (scratch_home / ".gitconfig").write_text("[user]\nemail = dev@example.com\n")
    assert recorder.current_actor() == "user:dev@example.com"
    monkeypatch.setenv("HARNESS_USER", "lan")
    assert recorder.current_actor("Explore") == "user:lan/agent:Explore"
    monkeypatch.setenv("CI", "true")
    assert recorder.current_actor() == "ci"


def test_opening_and_closing_claude_code_is_no_session(state):
    fire(state, "SessionStart")
    fire(state, "SessionEnd")
    assert (len(trace(state)), sink(state, "sessions")) == (2, [])
