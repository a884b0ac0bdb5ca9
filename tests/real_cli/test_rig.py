from real_cli.rig import call, say, sent_text


def test_commands_see_loopback_only_and_nothing_of_our_environment(rig, monkeypatch):
    monkeypatch.setenv("LEFT_OUTSIDE", "1")
    probe = "import os, socket; print([name for _, name in socket.if_nameindex()], 'LEFT_OUTSIDE' in os.environ)"
    assert rig.run("python", "-c", probe).stdout == "['lo'] False\n"
    assert "Usage: backtrail" in rig.run("backtrail", "--help").stdout


def test_the_cli_follows_the_script(rig):
    repo = rig.repo(files={"note.txt": "forty-two"})
    answers = [call("Read", file_path=str(repo / "note.txt")), say("Read it.")]
    run = rig.ask("What is in the note?", cwd=repo, answers=answers)
    assert run.result["result"] == "Read it."
    assert "What is in the note?" in sent_text(run.requests[0])
    assert "forty-two" in run.tool_results[0]
    assert list(rig.claude_home.glob(f"projects/*/{run.session_id}.jsonl"))
