import json

import pytest

from real_cli.rig import blocks_of, call, say


def without_cache_marks(blocks):
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks_of(blocks)]


@pytest.mark.parametrize("model", ["opus", "claude-sonnet-4-5"])
def test_every_replay_equals_what_the_api_received(rig, model):
    repo = rig.repo(files={"a.txt": "thé 😀\u2028two\n"})
    flags, read = ["--model", model, "--allowedTools", "Bash,Read,Agent"], call("Read", file_path=str(repo / "a.txt"))
    answers = [
        say("Side by side.") + call("Bash", command="sleep 0.5") + read + call("Bash", command="seq 20000"),
        call("NoSuchTool", **{"10": 1e-7, "9": 1e21, "😀": 0.000001, "\uff5e": 1}),
        call("Agent", description="Look", prompt="Look", subagent_type="general-purpose", run_in_background=False),
        read,
    ]
    runs = [rig.ask("Go", *flags, cwd=repo, answers=answers)]
    resume = [*flags, "--resume", runs[0].session_id]
    runs.append(rig.ask("Fork", *resume, "--fork-session", cwd=repo))
    rig.ask("/compact", *resume, cwd=repo)
    runs.append(rig.ask("After", *resume, cwd=repo, answers=[read]))
    rig.run("backtrail", "ingest")

    lines = [line for path in rig.claude_home.glob("projects/**/*.jsonl") for line in path.read_bytes().splitlines()]
    recorded = sorted((r["timestamp"], r["id"]) for r in map(json.loads, lines) if r["type"] == "api-request")
    received = [request for run in runs for request in run.requests]
    for (_, request_id), body in zip(recorded, received, strict=True):
        replay = json.loads(rig.run("backtrail", "request", request_id, "--format", "json").stdout)
        assert replay["status"] == "verified"
        assert replay["system"] == without_cache_marks(body["system"][1:])  # the first block is for billing
        assert replay["tools"] == without_cache_marks(body["tools"])
        assert [message["message"] for message in replay["messages"]] == [
            message | {"content": without_cache_marks(message["content"])} for message in body["messages"]
        ]
