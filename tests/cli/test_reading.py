import csv
import io
import json
import os
import re
import subprocess
import sys

import pytest

from backtrail.daemon.on_demand import OnDemand
from support.homes import Transcript

ONE, TWIN = "0e7b2a37-1111-4549-a6fe-ba972ef8d6cd", "0e7b2a37-2222-4549-a6fe-ba972ef8d6cd"
REFRESH = OnDemand.refresh


@pytest.fixture(autouse=True)
def sessions(home, monkeypatch):
    one, twin, agent = Transcript(ONE), Transcript(TWIN, cwd="/home/dev/site"), Transcript(ONE, agent="a1b2c3d4e5")
    one.prompt("=feed the wren\x1b]0;title\x07")
    one.result(one.call("Bash", {"command": "seq 9"}), "\n".join(f"line {n}" for n in range(90)))
    one.answer("fed", tokens=(1_000_000, 0, 0, 0))
    agent.prompt("look for the heron")
    twin.wait(days=2)
    twin.prompt("paint the shed")
    twin.answer(message={"model": "unheard-of"})
    home.ingest(one, twin, agent)
    # A second process for each command would make these tests slow.
    monkeypatch.setattr(OnDemand, "refresh", lambda self: None)
    return one


def rows(home, *arguments):
    return json.loads(home.run(*arguments, "--format", "json").stdout)["rows"]


def test_they_catch_up_with_the_disk_and_keep_their_output_clean(home, monkeypatch):
    monkeypatch.setattr(OnDemand, "refresh", REFRESH)
    late = Transcript("late")
    late.prompt("a stork arrived")
    home.write(late.name, late.bytes)
    assert [hit["session_id"] for hit in rows(home, "search", "stork")] == ["late"]
    home.folder.index.unlink()
    assert len(rows(home, "sessions")) == 3


def test_sessions_are_filtered_and_an_unknown_price_is_not_zero(home):
    assert [row["id"] for row in rows(home, "sessions")] == [TWIN, ONE]
    for chosen in ("--project", "app"), ("--until", "2026-03-03"), ("--session", ONE[:10]):
        assert [row["id"] for row in rows(home, "sessions", *chosen)] == [ONE]
    table = home.run("sessions", "--format", "table").stdout
    assert re.search(r"0e7b2a37-2 .* unknown", table) and re.search(r"0e7b2a37-1 .* \$\d", table)
    assert "latest 1 of 2" in home.run("sessions", "--top", "1").stdout
    home.run("sessions", "--project", "nowhere", exit_code=1)


def test_every_id_opens_with_read_and_show(home):
    ((call, message, source, line),) = home.sql(
        "select tool_use_id, message_id, source_id, source_line from tool_calls"
    )
    assert "feed the wren" in home.run("read", "0e7b2a37-1").stdout
    assert "look for the heron" in home.run("read", "a1b2c3d4").stdout
    for given in call, message, f"{source}:{line}":
        text = home.run("read", given).stdout
        assert "1. User" not in text and "2. claude" in text
        assert "seq 9" in home.run("show", given).stdout
    assert "seq 9" in home.run("show", f"0e7b2a37-1:{line}").stdout
    assert TWIN in home.run("read", "0e7b2a37", exit_code=1).output
    assert "No session" in home.run("read", "ffff", exit_code=1).output


def test_an_incident_opens_at_its_call(home):
    session = Transcript("rash")
    session.prompt("tidy up")
    session.result(session.call("Bash", {"command": "git push --force origin main"}))
    home.ingest(session)
    incident = re.search(r"Incident (\w+)", home.run("read", "rash").stdout)[1]
    assert all("git push --force" in home.run(command, incident[:8]).stdout for command in ("read", "show"))


def test_read_folds_tools_says_so_and_gives_the_cost(home):
    folded, full = home.run("read", ONE).stdout, home.run("read", ONE, "--full").stdout
    assert "86 more lines" in folded and "--full" in folded and ". Task" not in folded
    assert "line 89" in full and ". Task" in full and re.search(r"List price: \$\d", full)
    assert "\x1b" not in full and "\x07" not in full
    for turns in "0", "3-2", "x", "-", "99":
        home.run("read", ONE, "--turns", turns, exit_code=1)


@pytest.mark.parametrize(
    "command", [["sessions"], ["search", "wren"], ["read", ONE], ["sql", "select * from messages"]]
)
def test_every_format_says_what_was_not_measured_and_csv_holds_no_formula(home, command):
    assert "## NOT measured" in home.run(*command, "--format", "md").stdout
    assert json.loads(home.run(*command, "--format", "json").stdout)["not_measured"]
    done = home.run(*command, "--format", "csv")
    cells = [cell for row in csv.reader(io.StringIO(done.stdout)) for cell in row if "feed the wren" in cell]
    assert cells and all(cell.startswith("'=") for cell in cells) and "NOT measured" in done.stderr


@pytest.mark.parametrize(
    "query",
    [
        "delete from messages",
        "attach '{}' as other",
        "vacuum into '{}'",
        "pragma query_only = off",
        "select 1; select 2",
        "",
    ],
)
def test_sql_only_reads(home, query, tmp_path):
    home.run("sql", query.format(tmp_path / "other.db"), exit_code=1)
    assert not (tmp_path / "other.db").exists()
    assert rows(home, "sql", "select count(*) as n from messages") == [{"n": 5}]


def test_sql_reads_its_query_from_standard_input(home):
    assert home.run("sql", "-", "--format", "csv", input="\ufeffselect 'é' as a;\r\n").stdout.split() == ["a", "é"]


def test_search_on_a_terminal_names_the_session_and_the_line_to_read(home):
    said = home.run("search", "wren", "zebra", "--format", "table").stdout
    assert "0e7b2a37-1  =feed the wren" in said and "lacks zebra" in said and "\x1b" not in said
    assert "feed the wren" in home.run("read", re.search(r"backtrail read (\d+:\d+)", said)[1]).stdout


def test_tab_completes_sessions_and_projects(home):
    assert "_BACKTRAIL_COMPLETE" in home.run("completion", "zsh").stdout
    for words, offered in ("read 0e7b2a37-2", TWIN), ("search --project si", "site"):
        env = {"_BACKTRAIL_COMPLETE": "bash_complete", "COMP_WORDS": f"backtrail {words}"}
        env["COMP_CWORD"] = str(len(words.split()))
        assert home.run(env=env, prog_name="backtrail").stdout.split() == [f"plain,{offered}"]


@pytest.mark.skipif(os.name == "nt", reason="It needs a pseudo-terminal.")
def test_long_output_on_a_terminal_goes_through_the_pager(home, tmp_path):
    ours, theirs = os.openpty()
    env = os.environ | {"PAGER": f"dd of={tmp_path / 'paged'}", "LINES": "24", "COLUMNS": "80"}
    subprocess.run([sys.executable, "-m", "backtrail", "read", ONE, "--full"], stdin=theirs, stdout=theirs, env=env)
    os.close(ours)
    os.close(theirs)
    assert "line 89" in (tmp_path / "paged").read_text()
