import asyncio
import json
import os
import subprocess
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from backtrail.daemon.on_demand import OnDemand
from backtrail.daemon.processes import MCP, running
from support.homes import Transcript
from support.mcp_clients import converse, text_of

LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def test_stdio_answers_from_what_is_on_disk_now_for_the_folder_it_runs_in(home, tmp_path):
    for session, folder in ("here", str(tmp_path.resolve())), ("there", "/home/dev/client"):
        transcript = Transcript(session, folder)
        transcript.prompt("needle")
        home.write(transcript.name, transcript.bytes)
    (tmp_path / "json.py").write_text("raise SystemExit('the working directory is on the import path')")
    server = StdioServerParameters(
        command=sys.executable, args=["-P", "-m", "backtrail", "mcp"], env=dict(os.environ), cwd=tmp_path
    )

    async def talk():
        async with Client(server) as client:
            assert [process.role for process in running(home.folder)] == [MCP]
            for _ in range(60):
                result = await client.call_tool("search", {"query": "needle"})
                if "still running" not in text_of(result):
                    return json.loads(text_of(result))
                await asyncio.sleep(1)
        raise TimeoutError

    assert [hit["session_id"] for hit in asyncio.run(talk())["data"]["hits"]] == ["here"]
    assert running(home.folder) == []


def test_an_ingest_that_waits_or_fails_is_told(home):
    impatient = OnDemand(home.folder, fresh_for=0, patience=0)
    with home.folder.lock():
        assert "still running" in impatient.refresh()
    impatient._child.wait()
    patient = OnDemand(home.folder, fresh_for=0, patience=60)
    assert patient.refresh() is None
    home.folder.archive.write_bytes(b"not a database" * 100)
    assert "a new one failed" in patient.refresh()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_site_answers_the_token_for_all_projects(home, site, mode):
    session = Transcript()
    session.prompt("needle")
    home.ingest(session)
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {site.token}"}, trust_env=False, timeout=60)
    transport = streamable_http_client(f"{site.url}/mcp", http_client=http)
    offered, (result,) = converse(transport, ("sql", {"query": "select text from messages"}), mode=mode)
    assert {"sql", "incidents", "blame"} <= {tool.name for tool in offered}
    assert json.loads(text_of(result))["data"]["rows"] == [{"text": "needle"}]


@pytest.mark.parametrize(("named", "sessions"), [("/home/dev/caf%C3%A9", ["here"]), ("", [])])
def test_the_site_keeps_to_the_project_that_the_headers_name(home, site, named, sessions):
    for session, folder in ("here", "/home/dev/café"), ("there", "/home/dev/client"):
        transcript = Transcript(session, folder)
        transcript.prompt("needle")
        home.ingest(transcript)
    headers = {"Authorization": f"Bearer {site.token}", "Backtrail-Project": named}
    http = httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60)
    transport = streamable_http_client(f"{site.url}/mcp", http_client=http)
    offered, (result,) = converse(transport, ("search", {"query": "needle"}))
    assert "sql" not in [tool.name for tool in offered]
    assert [hit["session_id"] for hit in json.loads(text_of(result))["data"]["hits"]] == sessions


def test_the_site_refuses_everything_but_the_token(site):
    site.stranger.get(site.login_url)
    assert site.stranger.get(f"{site.secret_path}/").status_code == 200
    token = {"Authorization": f"Bearer {site.token}"}
    for path in "/mcp", "/mcp/", "/mcp//":
        assert site.stranger.post(path, json=LIST_TOOLS).status_code == 401
        assert site.stranger.get(path).status_code == 401
    assert site.stranger.post("/mcp", json=LIST_TOOLS, headers=token | {"Origin": "http://a.test"}).status_code == 403
    site.get("/mcp", status=405)
    assert site.stranger.post("/%6dcp", json=LIST_TOOLS).status_code == 405


def test_the_sdk_is_loaded_only_when_asked_for():
    check = """
import sys, backtrail.cli._serving
from backtrail.cli import cli
cli(["--help"], standalone_mode=False)
assert "mcp" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", check], check=True, stdout=subprocess.DEVNULL)
