import json
import re
from collections import Counter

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
