"""What users come for, through real processes, on a history that was written on Windows. It runs on every system."""

import asyncio
import csv
import io
import json
import os
import re
import subprocess
import sys

import httpx
import pytest
from mcp import Client, StdioServerParameters

from support.homes import Transcript

BACKTRAIL = [sys.executable, "-m", "backtrail"]
PROJECT = r"C:\Users\Zoë\shop"
NOTES = PROJECT + r"\docs\notes.md"
CONTENT = "Größe → 大\r\nsecond line\r\n"


def run(*arguments, exit_code=0):
    done = subprocess.run([*BACKTRAIL, *map(str, arguments)], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == exit_code, done.stderr.decode()
    return done.stdout.decode()


def report(*arguments):
    return json.loads(run(*arguments, "--format", "json"))


@pytest.fixture
def history(home):
    """A file is written from the terminal, and deleted from VS Code, which spells the drive in lower case."""
    terminal = Transcript("terminal", cwd=PROJECT)
    terminal.prompt("Note the Größe → please")
    call = terminal.call("Write", {"file_path": NOTES, "content": CONTENT})
    written = {"type": "create", "filePath": NOTES, "content": CONTENT, "structuredPatch": [], "originalFile": None}
    terminal.result(call, f"File created successfully at: {NOTES}", toolUseResult=written)
    terminal.answer("Noted.")
    editor = Transcript("editor", cwd="c" + PROJECT[1:], start=terminal.clock)
    editor.prompt("Tidy up, walrus")
    editor.result(editor.call("Bash", {"command": "rm docs/notes.md"}))
    editor.answer("Tidied.")
    for transcript in terminal, editor:
        home.write(transcript.name, transcript.bytes)
    assert "2 sessions" in run("ingest")
    return terminal, editor


def test_from_the_terminal(home, history, tmp_path):
    terminal, editor = history
    assert home.sql("select count(distinct project), count(*) from sessions") == [(1, 2)]
    assert home.sql("select kind from problems") == []
    actions = home.sql("select kind, lower(target) from actions order by timestamp")
    assert actions == [("write", NOTES.lower()), ("delete", NOTES.lower())]
    assert {hit["session_id"] for hit in report("search", "walr*")["rows"]} == {"editor"}
    assert "Größe → please" in run("read", "terminal")
    assert '"type":"user"' in run("show", f"{home.path / terminal.name}:1").replace(" ", "")

    table = run("lens", "usage", "--by", "session", "--project", "c:/users/zoë/SHOP", "--format", "csv")
    assert "\r\r" not in table
    assert {"terminal", "editor"} <= {cell for row in csv.reader(io.StringIO(table)) for cell in row}
    assert len(report("lens", "all")["lenses"]) > 20

    run("recover", NOTES, "-o", tmp_path / "notes.md")
    assert (tmp_path / "notes.md").read_bytes() == CONTENT.encode()
    assert [row["tool_use_id"] for row in report("blame", NOTES)["rows"]] == ["toolu-terminal-2"] * 2
    run("export", "session", "terminal", "-o", tmp_path / "session.html")
    assert "Größe → please" in (tmp_path / "session.html").read_text(encoding="utf-8")

    # Claude Code still has one transcript open, and its cleanup took the other.
    (home.path / terminal.name).unlink()
    with (home.path / editor.name).open("ab") as file:
        editor.prompt("One more thing")
        file.write(editor.bytes[file.tell() :])
        file.flush()
        run("ingest")
    run("restore", tmp_path / "restored")
    assert [(tmp_path / "restored" / each.name).read_bytes() for each in history] == [terminal.bytes, editor.bytes]

    for event in "gate_pass", "gate_block":
        run("record", event, "--hook", "Größe")
    assert report("verify")["verdict"] == "intact"
    (trace,) = home.folder.state.glob("trace/*.jsonl")
    trace.write_bytes(trace.read_bytes().replace(b"gate_block", b"gate_pass"))
    assert json.loads(run("verify", "--format", "json", exit_code=1))["verdict"] == "broken"

    run("forget", "--session", "editor", "--yes")
    run("ingest")
    assert home.sql("select id from sessions") == [("terminal",)]
    assert not any(b"walrus" in path.read_bytes() for path in home.folder.path.glob("*.db*"))


def test_on_the_site(home, history):
    with subprocess.Popen([*BACKTRAIL, "serve", "--port", "0", "--no-open"], stdout=subprocess.PIPE) as site:
        try:
            login = re.search(r"http://\S+", site.stdout.readline().decode())[0]
            with httpx.Client(follow_redirects=True, timeout=120, trust_env=False) as browser:
                overview = browser.get(login)
                assert overview.status_code == 200 and "shop" in overview.text
                top = str(overview.url).rstrip("/")
                for path in "/-/session/terminal", "/-/search?q=please", "/backtrail/messages.csv":
                    assert "Größe →" in browser.get(top + path).text
                for path in "/-/evidence/1/1", "/-/chain", "/backtrail/incidents", "/backtrail/usage?since=1900-01-01":
                    assert browser.get(top + path).status_code == 200
        finally:
            site.terminate()


def test_over_mcp(history):
    async def ask():
        server = StdioServerParameters(
            command=sys.executable, args=[*BACKTRAIL[1:], "mcp", "--all-projects"], env=dict(os.environ)
        )
        async with Client(server) as client:
            return await client.call_tool("search", {"query": "please"})

    assert "Größe →" in asyncio.run(ask()).content[0].text


@pytest.mark.skipif(os.name != "nt", reason="about Windows")
def test_windows_is_told_what_is_not_installed_there(home):
    for part in "hooks", "statusline":
        assert "POSIX shell" in home.run(part, "install", exit_code=1).output
    assert "$env:BACKTRAIL_HOME" in home.run("service", "install").output
    assert "Nothing was changed" in home.run("setup", "--skip", "mcp", "--yes").output
    assert not (home.path / "settings.json").exists()


@pytest.mark.skipif(os.name != "nt", reason="about Windows")
def test_windows_takes_no_program_from_the_current_folder(history, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    (tmp_path / "claude.bat").touch()
    assert "`claude` was not found" in run("status")
