import json
import re
from collections import Counter
from pathlib import Path

from backtrail.hooks.events import PASSIVE_EVENTS
from real_cli.rig import call, say
from support.recorded import records, sink, wait_for

RUNS = 20


def as_sent(run):
    """The requests of a run, less the ids that differ each time."""
    sent = json.dumps([[request[part] for part in ("system", "tools", "messages")] for request in run.requests])
    return re.sub(r"toolu_\w+|[0-9a-f]{8}-[0-9a-f-]{27}", "ID", sent)


def test_twenty_runs_lose_no_event_and_add_nothing_to_the_context(rig):
    repo = rig.repo(files={"CLAUDE.md": "Be brief.", "note.txt": "forty-two", "check.py": "raise SystemExit(3)"})
    answers = [call("Read", file_path=str(repo / "note.txt")), call("Bash", command="python3 check.py"), say("Done.")]
    settings = {"permissions": {"allow": ["Bash(python3 *)"], "defaultMode": "default"}}
    rig.write(rig.claude_home / "settings.json", settings)

    def ask():
        return rig.ask("Check the note.", cwd=repo, answers=answers)

    without = as_sent(ask())

    # The yardstick: a hook that Claude Code has to wait for, so that it cannot lose an event.
    log = rig.home / "every-event.jsonl"
    keep = {"type": "command", "command": f"""p=$(cat); printf '%s\\n' "$p" >> {log}""", "timeout": 10}
    settings["hooks"] = {event: [{"hooks": [keep]}] for event in PASSIVE_EVENTS}
    rig.write(rig.claude_home / "settings.json", settings)
    assert "33 events" in rig.run("backtrail", "hooks", "install", "--claude", rig.binary).stdout

    runs = [ask() for _ in range(RUNS)]
    assert [as_sent(run) == without for run in runs] == [True] * RUNS

    state = rig.data_folder / "state"
    fired = Counter((seen["session_id"], seen["hook_event_name"]) for seen in records(log))
    each_run = ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"]
    assert [fired[run.session_id, event] for run in runs for event in each_run] == [1] * RUNS * len(each_run)
    wait_for(lambda: len(sink(state, "hook-events")) >= fired.total())
    assert Counter((seen["session"], seen["event"]) for seen in sink(state, "hook-events")) == fired
    assert [run["exit"] for run in sink(state, "hook-telemetry") if run.get("script") == "check.py"] == [1] * RUNS
    assert json.loads(rig.run("backtrail", "verify", "--format", "json").stdout)["verdict"] == "intact"
    print(f"{fired.total()} events in {RUNS} runs")


def test_the_documented_gate_blocks_and_everything_counts_once(rig):
    manual = (Path(__file__).parents[2] / "docs" / "hooks.md").read_text()
    gate = rig.write(rig.home / "gate.sh", re.search(r"#!/bin/sh\n.*?(?=```)", manual, re.DOTALL)[0])
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": f"sh {gate}"}]}
    permissions = {"allow": ["Bash", "Skill", "Agent"], "defaultMode": "default"}
    rig.write(rig.claude_home / "settings.json", {"permissions": permissions, "hooks": {"PreToolUse": [hook]}})
    rig.write(rig.claude_home / "skills/plan/SKILL.md", "---\nname: plan\ndescription: Plans.\n---\nPlan it.")
    rig.run("backtrail", "hooks", "install", "--claude", rig.binary)
    agent = call("Agent", subagent_type="Explore", description="Look", prompt="Look.", run_in_background=False)
    answers = [
        call("Bash", command="git push --force"),
        call("Bash", command="true"),
        call("Skill", skill="plan"),
        agent,
    ]
    rig.ask("Go.", cwd=rig.repo(), answers=answers)
    wait_for(lambda: len(sink(rig.data_folder / "state", "sessions")) == 2)
    rig.run("backtrail", "ingest")

    def rows(lens, *columns):
        report = json.loads(rig.run("backtrail", "lens", lens, "--format", "json").stdout)
        return [tuple(row[column] for column in columns) for row in report["rows"]]

    assert rows("gates", "hook", "passed", "blocked") == [("no-force-push", 1, 1)]
    assert rows("skill-usage", "skill", "invocations") == [("plan", 1)]
    assert rows("subagent-outcomes", "agent_type", "runs", "success") == [("Explore", 1, 1)]
    assert rows("workflow", "chain", "listed_not_invoked", "invoked_not_listed") == [("plan", None, None)]
