import json
import os
import signal
import socket
import sqlite3
import subprocess
import webbrowser
from contextlib import contextmanager, suppress

import httpx
import pytest

from backtrail.archive.store import read_archive
from backtrail.daemon.managers import daemon_command
from backtrail.daemon.processes import running, running_site
from backtrail.errors import BacktrailError
from backtrail.places import DataFolder
from support.homes import Home, Transcript
from support.indexes import content_of
from support.recorded import wait_for

pytestmark = pytest.mark.posix("process groups")


@contextmanager
def daemon(port=0):
    process = subprocess.Popen(
        daemon_command(port), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


def titles(home):
    with suppress(BacktrailError):
        return home.sql("select title from sessions")
    return None


def test_it_waits_for_its_port_follows_changes_and_is_what_backtrail_opens(home, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    assert "not running" in home.run("mcp", "--headers", exit_code=1).output
    squatter = socket.create_server(("127.0.0.1", 0))
    port = squatter.getsockname()[1]
    with squatter, daemon(port) as process:
        wait_for(lambda: running(home.folder), 90)
        assert "Waiting for its port" in home.run("service", "status", exit_code=1).output
        squatter.close()
        wait_for(lambda: running_site(home.folder), 90)
        session = Transcript()
        session.prompt("hello")
        home.write(session.name, session.bytes)
        wait_for(lambda: titles(home) == [("hello",)], 90)

        assert "already running" in home.run("serve", "--port", port, exit_code=1).output
        assert "already running" in home.run().output
        assert httpx.get(*opened, follow_redirects=True, trust_env=False, timeout=60).status_code == 200
        token = home.folder.token.read_text().strip()
        bearer = {"Authorization": f"Bearer {token}"}
        assert json.loads(home.run("mcp", "--headers", "--all-projects").output) == bearer
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/srv/my shop")
        assert json.loads(home.run("mcp", "--headers").output) == bearer | {"Backtrail-Project": "/srv/my%20shop"}
        monkeypatch.setenv("CLAUDE_CODE_MCP_SERVER_URL", f"http://127.0.0.1:{port}/mcp")
        assert token in home.run("mcp", "--headers").output
        monkeypatch.setenv("CLAUDE_CODE_MCP_SERVER_URL", f"http://127.0.0.1:{port + 1}/mcp")
        assert "gets no token" in home.run("mcp", "--headers", exit_code=1).output
        process.terminate()
        log = process.communicate()[0]
    assert (process.returncode, running(home.folder)) == (0, [])
    assert f"http://127.0.0.1:{port}/" in log
    assert token not in log
    assert "ticket" not in log


def test_another_process_finishes_the_ingest_of_a_daemon_that_was_killed(home, tmp_path):
    for number in range(20):
        session = Transcript(f"s{number}")
        for step in range(60):
            session.prompt(f"step {step}")
            session.result(session.call("Bash", {"command": f"make {number}"}))
        home.write(session.name, session.bytes)

    def is_archived():
        """Indexing comes next, and takes many times as long."""
        with suppress(BacktrailError, sqlite3.Error), read_archive(home.folder) as archive:
            return bool(archive.files())

    with daemon():
        wait_for(is_archived, 90)
    assert home.sql("select count(*) from meta where name = 'ingested_at'") == [(0,)], "the ingest had finished"
    assert running(home.folder) == []

    home.ingest()
    undisturbed = Home(home.path, DataFolder(tmp_path / "undisturbed"))
    undisturbed.ingest()
    assert home.totals()["tool_calls"] == 1200
    assert content_of(home.folder) == content_of(undisturbed.folder)
    home.run("restore", tmp_path / "back")
    for file in home.path.rglob("*.jsonl"):
        assert (tmp_path / "back" / file.relative_to(home.path)).read_bytes() == file.read_bytes()
