from contextlib import closing

import pytest
from click.testing import CliRunner

from backtrail.cli import cli
from backtrail.hooks import recorder
from backtrail.hooks.follow import Follower
from backtrail.places import DataFolder
from support.recorded import NOON, fire, payload, sink, trace


@pytest.fixture
def state():
    DataFolder.default().create()
    return DataFolder.default().state


def backtrail(*args, **options):
    return CliRunner().invoke(cli, args, **options)


def test_a_gate_adds_its_event_to_the_chain(state):
    call = {"tool_name": "Bash", "tool_input": {"command": "git push -f"}, "tool_use_id": "t1"}
    fire(state, "PreToolUse", **call)
    args = "record gate_block --hook no-force --exit 2 --stdin"
    done = backtrail(*args.split(), input=payload("PreToolUse", **call))
    assert (done.exit_code, done.output) == (0, "")
    [record] = trace(state)
    expected = {"event": "gate_block", "hook": "no-force", "session": "s1", "tool": "Bash", "exit": 2}
    assert record.items() >= expected.items()
    assert record["payload_hash"] == sink(state, "hook-events")[0]["payload_hash"]
    assert "git push" not in str(record)


@pytest.mark.parametrize("args", ["gate_pass", "gate_pass --hook h --dur-ms nan", "gate_pass --hook h --stdin"])
def test_a_mistake_in_a_gate_does_not_block_the_tool(state, args):
    assert backtrail("record", *args.split(), input="not json").exit_code == 1
    assert trace(state) == []


def test_tail_shows_each_event_once_and_as_text(state):
    fire(state, "Notification")
    fire(state, "SessionStart", second=1, source="startup")
    fire(state, "PreToolUse", "other", second=2)
    backtrail("record", "gate_pass", "--hook", "lint", "--session", "s1", "--note", "a\x1b[2J\nb")
    start, gate = backtrail("tail", "--no-follow", "-n", "2", "--session", "s").output.splitlines()
    assert start.split() == ["2026-03-02", "12:00:01", f"{NOON.astimezone():%Z}", "s1", "SessionStart", "startup"]
    assert gate.split()[-3:] == ["gate_pass", "lint", "a\\u001b[2J\\nb"]


def test_following_survives_rotation_and_waits_for_a_whole_line(state, monkeypatch):
    monkeypatch.setattr(recorder, "ROTATE_BYTES", 1000)
    with closing(Follower(state, "hook-events")) as follower:
        seen = list(follower.read())
        for _ in range(10):
            for _ in range(3):
                fire(state, "Notification")
            seen += follower.read()
        with open(state / "telemetry/hook-events.jsonl", "ab", buffering=0) as file:
            for piece in (b'{"seq"', b": 31}\n"):
                file.write(piece)
                seen += follower.read()
    assert [record["seq"] for record in seen] == list(range(1, 32))
