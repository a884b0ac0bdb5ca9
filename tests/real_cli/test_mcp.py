import json

from real_cli.rig import call, say, sent_text
from support.recorded import wait_for

ALLOWED = ("--allowedTools", "mcp__backtrail")


def with_claude_on_path(rig):
    return {"PATH": f"{rig.binary.parent}:{rig.env['PATH']}"}


def test_setup_registers_a_server_that_answers_for_the_calling_project(rig):
    shop, other, env = rig.repo("shop"), rig.repo("other"), with_claude_on_path(rig)
    rig.ask("Remember the otter password.", cwd=shop)
    rig.ask("Remember the zebra password.", cwd=other)
    rig.run("backtrail", "setup", "--yes", "--skip", "service", env=env)
    assert "Registered over stdio." in rig.run("backtrail", "status", env=env, check=False).stdout
    assert "Already registered" in rig.run("backtrail", "setup", "--dry-run", "--skip", "service", env=env).stdout

    rig.run("backtrail", "ingest")
    answers = [call("mcp__backtrail__search", query="remember password", where=["prompts"]), say("Done.")]
    run = rig.ask("What did I say?", *ALLOWED, cwd=shop, answers=answers)
    # The server may still be connecting when the first request goes out.
    offered = json.dumps(run.requests[-1]["tools"]) + sent_text(run.requests[-1])
    assert all(f"mcp__backtrail__{name}" in offered for name in ("status", "state_model", "run_lens"))
    assert "mcp__backtrail__sql" not in offered
    answer = json.JSONDecoder().raw_decode(run.tool_results[-1])[0]
    assert [hit["text"] for hit in answer["data"]["hits"]] == ["Remember the otter password."]

    rig.run("backtrail", "setup", "--undo", "--yes", env=env)
    assert rig.claude("mcp", "get", "backtrail", check=False).returncode == 1


def test_a_session_reaches_the_daemon_with_no_token_in_its_settings(rig):
    repo = rig.repo()
    daemon = rig.start("backtrail", "service", "run", "--port", "8123")
    wait_for(lambda: list(rig.data_folder.glob("running/*.json")), 90)
    server = {"type": "http", "url": "http://127.0.0.1:8123/mcp", "headersHelper": "backtrail mcp --headers"}
    for_all = server | {"headersHelper": "backtrail mcp --headers --all-projects"}
    rig.claude("mcp", "add-json", "--scope", "user", "backtrail", json.dumps(for_all))
    wait_for(lambda: "Connected" in rig.claude("mcp", "get", "backtrail").stdout, 90)
    run = rig.ask("Count.", *ALLOWED, cwd=repo, answers=[call("mcp__backtrail__sql", query="select 6 * 7 as n")])
    assert '"rows":[{"n":42}]' in run.tool_results[-1]
    token = (rig.data_folder / "token").read_text().strip()
    assert token not in (rig.home / ".claude.json").read_text()
    assert daemon.poll() is None

    # Claude Code runs a project's own helper only in a folder that the user has trusted.
    settings = json.loads((rig.home / ".claude.json").read_text())
    settings.setdefault("projects", {}).setdefault(str(repo), {})["hasTrustDialogAccepted"] = True
    (rig.home / ".claude.json").write_text(json.dumps(settings))
    rig.claude("mcp", "add-json", "--scope", "local", "backtrail", json.dumps(server), cwd=repo)
    run = rig.ask("Look.", *ALLOWED, cwd=repo, answers=[call("mcp__backtrail__summary")])
    assert f"Text comes only from {repo}," in run.tool_results[-1]

    # The same site, under a name that could as well lead to another program on ::1.
    elsewhere = server | {"url": "http://localhost:8123/mcp"}
    rig.claude("mcp", "add-json", "--scope", "user", "elsewhere", json.dumps(elsewhere))
    assert "Connected" not in rig.claude("mcp", "get", "elsewhere").stdout
