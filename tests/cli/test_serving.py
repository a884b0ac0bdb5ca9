"""The real command, in a process of its own."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest

from backtrail.cli import _serving
from backtrail.errors import BacktrailError
from datasette_backtrail.server.app import listen
from support.homes import Transcript


@contextmanager
def running(*arguments, **environment):
    """Gives a logged-in client, and what the command printed up to its address."""
    command = [sys.executable, "-m", "backtrail", *arguments, "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            said = ""
            for line in process.stdout:
                said += line
                if "http://" in line:
                    break
            address = re.search(r"(http://[^/]+)\S+", said)
            with httpx.Client(base_url=address[1], trust_env=False, timeout=90) as client:
                client.base_url = address[1] + client.get(address[0]).headers["location"]
                yield client, said
        finally:
            process.terminate()
    # On Windows, `terminate` kills.
    assert process.returncode == 0 or os.name == "nt"


def test_the_bare_command_ingests_serves_and_stays_current(home):
    def wait_for(count):
        deadline = time.monotonic() + 90
        while len(client.get("/backtrail/messages.json?_shape=array").json()) != count:
            assert time.monotonic() < deadline
            time.sleep(0.3)

    session = Transcript()
    session.prompt("first")
    home.write(session.name, session.bytes)
    with running() as (client, said):
        wait_for(1)
        session.prompt("second")
        home.write(session.name, session.bytes)
        wait_for(2)
    assert home.folder.token.read_text().strip() not in said


@pytest.mark.posix("a signal that asks a process to stop")
def test_without_a_claude_home_it_shows_the_sample_and_keeps_nothing(scratch_home, tmp_path):
    with running(TMPDIR=str(tmp_path)) as (client, said):
        assert f"no Claude home at {scratch_home / '.claude'}" in said
        assert "This history is made up" in client.get("/").text
    assert not [*scratch_home.iterdir(), *tmp_path.iterdir()]


def test_a_taken_port_is_named(home):
    with listen(0) as other:
        port = other.getsockname()[1]
        done = subprocess.run(
            [sys.executable, "-m", "backtrail", "serve", "--port", str(port)], capture_output=True, text=True
        )
    assert (done.returncode, f"Port {port} is taken by another program" in done.stderr) == (1, True)


def test_a_claude_home_with_no_history_opens_the_sample(home, monkeypatch, capsys):
    served = []
    monkeypatch.setattr(_serving, "serve_history", lambda *_: served.append("history"))
    monkeypatch.setattr(_serving, "serve_sample", lambda listener, _: (listener.close(), served.append("sample")))
    home.write("settings.json", "{}")
    _serving.serve_history_or_sample(0, open_browser=False)
    assert f"There is no history yet in {home.path}" in capsys.readouterr().out
    home.write("history.jsonl", '{"display": "hello"}\n')
    _serving.serve_history_or_sample(0, open_browser=False)
    assert served == ["sample", "history"]


def test_the_sample_is_not_in_the_way_on_the_usual_port_and_is_named_on_another(sample_site, site, monkeypatch):
    with pytest.raises(BacktrailError, match="taken by Backtrail's sample"):
        _serving.listen_or_explain(sample_site.port)
    with pytest.raises(BacktrailError, match="taken by a Backtrail with another data folder"):
        _serving.listen_or_explain(site.port)
    monkeypatch.setattr(_serving, "DEFAULT_PORT", sample_site.port)
    with _serving.listen_or_explain(sample_site.port) as listener:
        assert listener.getsockname()[1] != sample_site.port
