"""A line that is changed after it was archived shows, wherever it is read."""

import copy
import html
import json
import random
import re

import pytest

from backtrail.index.database import read_index
from backtrail.search import search
from support.homes import Transcript, as_lines
from support.indexes import content_of
from support.mcp_clients import Asker


def every_kind():
    session = Transcript()
    session.prompt("tidy up")
    session.state("file-history-snapshot", messageId="m1", snapshot={"backups": {"a.txt": 1}})
    session.attach("skill_listing", "Skills: deploy", content="deploy")
    session.state("mode", mode="normal")
    session.answer([{"type": "thinking", "thinking": "which ledger"}])
    call = session.call("Bash", {"command": "shred ledgerbook"}, tokens=(100, 20, 300, 40))
    session.attach("hook_success", hookEvent="PreToolUse", hookName="guard", toolUseID=call, exitCode=0, stdout="fine")
    session.result(call, "wiped clean")
    session.state("mode", mode="normal")
    session.add("system", subtype="turn_duration", durationMs=900)
    session.answer("All tidy.")
    session.state("a-type-of-the-future", note="kept")
    session.state("cost-state", totalCostUSD=1.5)
    session.state("custom-title", customTitle="Spring cleaning")
    return session


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    else:
        yield path, value


def put(record, path, value):
    for key in path[:-1]:
        record = record[key]
    record[path[-1]] = value


def reader(site, address="/-/session/s1"):
    return html.unescape(re.sub("<[^>]*>", "", site.get(address).text))


def verdict(home, site, line, name="s1.jsonl"):
    ((source,),) = home.sql("select max(id) from sources where path like ?", f"%/{name}")
    return re.search(r'note (\w+) verdict" data-disk="(.*?)"', site.get(f"/-/evidence/{source}/{line}").text).groups()


def changes(home):
    return home.sql(
        "select change, earlier_line, later_line from line_changes order by later_source_id, source_line, 1"
    )


def found(home, words):
    with read_index(home.folder) as db:
        return {hit.area for hit in search(db, words).hits}


def figures(home):
    counted = ("messages", "api_calls", "tool_calls", "tool_results", "injections", "hook_runs", "titles")
    totals = {name: value for name, value in home.totals().items() if "token" in name or "calls" in name}
    return totals, [home.sql(f"select count(*) from {table}") for table in counted]


def assert_a_rebuild_agrees(home):
    incremental = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == incremental


@pytest.mark.parametrize("index", range(len(every_kind().records)))
def test_any_edit_to_an_archived_line_is_visible_in_the_reader(home, site, index):
    """Every value of every line is edited in a session of its own, so that one ingest serves them all."""
    fields = list(leaves(every_kind().records[index]))
    originals = {
        f"s{n}": json.loads(json.dumps(every_kind().records).replace("s1", f"s{n}")) for n in range(len(fields))
    }
    for name, records in originals.items():
        home.write(f"projects/p/{name}.jsonl", as_lines(records))
    home.ingest()
    before = figures(home)
    expected = {}
    for name, records in originals.items():
        path, value = list(leaves(records[index]))[int(name[1:])]
        forged = value + 7 if type(value) in (int, float) else "forgedword"
        put(records[index], path, forged)
        home.write(f"projects/p/{name}.jsonl", as_lines(records))
        field = ".".join(map(str, path))
        expected[name] = [
            rf'{field}: "?{re.escape(it if type(it) is str else json.dumps(it))}' for it in (value, forged)
        ]
    home.ingest()
    assert figures(home) == before
    assert changes(home) == [("edited", index + 1, index + 1)] * len(fields)
    for name, wordings in expected.items():
        page = reader(site, f"/-/session/{name}")
        assert "1 line edited" in page
        assert all(re.search(wording, page) for wording in wordings), wordings
    assert verdict(home, site, index + 1) == ("bad", "differs")


@pytest.mark.parametrize("seed", range(4))
def test_lines_that_are_removed_inserted_and_moved_in_any_mix_are_visible(home, site, seed):
    dice, session = random.Random(seed), every_kind()
    home.ingest(session)
    expected = []
    for step in range(4):
        gone = session.records.pop(dice.choice([n for n, it in enumerate(session.records[:-1]) if "uuid" in it]))
        planted = session.prompt(f"planted{step}")
        session.records.insert(dice.randrange(len(session.records) - 1), session.records.pop())
        session.state("mode", mode=f"appended{step}")
        home.ingest(session)
        expected += [f"−uuid: {gone['uuid']}", f"+message.content: planted{step}"]
        assert verdict(home, site, session.records.index(planted) + 1) == ("bad", "differs")
        assert verdict(home, site, len(session.records)) == ("good", "matches")
    session.records.insert(0, session.records.pop(5))
    home.ingest(session)
    page = reader(site)
    assert "4 lines removed, 4 lines inserted, 1 line moved" in page
    assert "inserted later" in page
    assert [text for text in expected if text not in page] == []
    assert_a_rebuild_agrees(home)


def test_both_wordings_are_found_and_the_first_counts(home, site):
    session = every_kind()
    home.ingest(session)
    home.write(session.name, session.bytes.replace(b"shred ledgerbook", b"listing").replace(b"wiped clean", b"nothing"))
    home.ingest()
    assert (found(home, "ledgerbook"), found(home, "wiped")) == ({"tool_input", "changes"}, {"tool_output", "changes"})
    assert found(home, "listing") == {"changes"}
    assert home.sql("select summary, status, superseded from tool_calls") == [("shred ledgerbook", "ok", 1)]
    assert "2 lines were edited, removed or inserted" in reader(site, "/")
    assert verdict(home, site, 1) == ("good", "matches")


def test_the_reading_tools_of_mcp_say_what_was_changed(home):
    session = every_kind()
    home.ingest(session)
    home.write(session.name, session.bytes.replace(b"shred ledgerbook", b"ls"))
    home.ingest()
    ask = Asker(home.folder, session.cwd)
    read = ask("read_session", session_id="s1")["data"]
    assert "1 edited" in read["warning"]
    by_kind = {row["kind"]: row for row in read["rows"]}
    assert by_kind["tool_call"]["no_longer_in_file"]
    assert by_kind["line_change"]["new_text"] == "message.content.0.input.command: ls"
    hits = {hit["label"]: hit for hit in ask("search", query="ledgerbook")["data"]["hits"]}
    assert hits["Bash input"]["no_longer_in_file"]
    assert "line edited after it was archived" in hits
    assert "ledgerbook" not in Asker(home.folder, "/elsewhere").text("search", query="shred")


def test_an_edit_stays_marked_through_later_versions_and_may_be_undone(home, site):
    session = every_kind()
    home.ingest(session)
    forged = session.bytes.replace(b"shred", b"list")
    for content in forged, forged.replace(b"\n", b"\r\n"):
        home.write(session.name, content)
        home.ingest()
        assert verdict(home, site, 6) == ("bad", "differs")
        assert home.sql("select summary, superseded from tool_calls") == [("shred ledgerbook", 1)]
    home.ingest(session)
    assert home.sql("select summary, superseded from tool_calls") == [("shred ledgerbook", 0)]
    assert changes(home) == [("edited", 6, 6)] * 2
    assert_a_rebuild_agrees(home)


def test_a_line_that_is_removed_and_comes_back_otherwise_is_an_edit(home):
    session = every_kind()
    home.ingest(session)
    call = session.records.pop(5)
    home.ingest(session)
    call["message"]["content"][0]["input"]["command"] = "ls"
    session.records.append(call)
    home.write(session.name, session.bytes.replace(b"\n", b"\r\n"))
    home.ingest()
    assert changes(home) == [("removed", 6, None), ("edited", 6, 14)]
    assert home.sql("select summary from tool_calls") == [("shred ledgerbook",)]
    assert_a_rebuild_agrees(home)


def test_the_result_of_a_removed_call_counts_once(home):
    session = every_kind()
    home.ingest(session)
    before = figures(home)
    for _ in range(2):
        del session.records[5]
        home.ingest(session)
        assert figures(home) == before
    assert home.sql("select status, superseded from tool_calls") == [("ok", 1)]


def test_an_inserted_twin_does_not_take_the_place_of_the_real_result(home, site):
    session = every_kind()
    home.ingest(session)
    twin = {**copy.deepcopy(session.records[7]), "uuid": "planted"}
    twin["message"]["content"][0]["content"] = "nothing happened"
    session.records.insert(6, twin)
    home.ingest(session)
    assert home.sql("select text from tool_results") == [("wiped clean",)]
    assert "nothing happened" in reader(site)


@pytest.mark.parametrize(
    "saved",
    [
        lambda records: as_lines(records).replace(b"\n", b"\r\n"),
        lambda records: b"\xef\xbb\xbf" + as_lines(records).replace(b"\n", b"\n\n").rstrip(),
        lambda records: "".join(json.dumps(record, sort_keys=True) + " \n" for record in records),
    ],
)
def test_a_harmless_save_is_no_change(home, site, saved):
    session = every_kind()
    session.prompt("café")
    home.ingest(session)
    before, warnings = figures(home), site.get("/").text.count('class="notable"')
    home.write(session.name, saved(session.records))
    home.ingest()
    assert (changes(home), figures(home)) == ([], before)
    assert "data-changed" not in site.get("/-/session/s1").text
    assert site.get("/").text.count('class="notable"') == warnings
    assert verdict(home, site, 1) == ("good", "matches")


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_was_read_half_written_shows_a_loss_only_until_it_is_whole(home, site, share):
    session = every_kind()
    home.ingest(session)
    home.write(session.name, session.bytes[: int(len(session.bytes) * share)])
    home.ingest()
    assert "lines removed" in reader(site)
    assert found(home, "Spring") == {"changes"}
    assert_a_rebuild_agrees(home)
    home.ingest(session)
    assert (changes(home), found(home, "Spring")) == ([], {"titles"})
    assert_a_rebuild_agrees(home)


def test_work_that_follows_a_cut_counts(home):
    session = every_kind()
    home.ingest(session)
    del session.records[5:]
    for number in range(40):
        session.call("Bash", {"command": f"echo {number}"})
    session.state("custom-title", customTitle="Spring cleaning")
    home.ingest(session)
    assert home.totals()["tool_calls"] == 41
    assert home.sql("select change, count(*) from line_changes group by 1") == [("inserted", 9), ("removed", 9)]


def test_an_edit_to_a_masked_secret_alone_shows_and_leaks_nothing(home, site):
    first, second = ("ghp_" + text * 4 for text in ("aB3dE6gH9", "zY8xW5vU2"))
    session = Transcript()
    session.prompt(f"use {first}")
    home.ingest(session)
    home.write(session.name, session.bytes.replace(first.encode(), second.encode()))
    home.ingest()
    assert home.sql("select change, fields from line_changes") == [("edited", "message.content")]
    assert "1 line edited" in reader(site)
    assert verdict(home, site, 1) == ("bad", "differs")
    held = repr(content_of(home.folder)) + reader(site)
    assert first[4:] not in held
    assert second[4:] not in held


def test_a_secret_that_is_named_later_is_masked_in_the_changes_too(home):
    value, session, other = "Zq8vT3kLm9Xw2Rb7", Transcript(), Transcript("s2")
    session.prompt(f"try {value} first")
    session.prompt(f"then {value} again")
    home.ingest(session)
    session.records[0]["message"]["content"] = "try nothing"
    del session.records[1]
    home.ingest(session)
    assert value in repr(home.sql("select old_text from line_changes"))
    other.result(other.call("Bash", {"command": "cat .env"}), f"DB_PASSWORD={value}")
    home.ingest(other)
    assert changes(home) == [("edited", 1, 1), ("removed", 2, None)]
    assert value.lower() not in repr(content_of(home.folder)).lower()


def typed(*sessions):
    return [
        {"display": f"typed in {it}", "timestamp": 1772445600000 + n, "sessionId": it} for n, it in enumerate(sessions)
    ]


def test_lines_that_forget_blanked_are_no_change_and_spaces_on_the_disk_are(home):
    home.write("history.jsonl", as_lines(typed("s1", "s2", "s1")))
    other = Transcript("s2")
    other.prompt("hi")
    home.ingest(every_kind(), other)
    home.run("forget", "--session", "s2", "--yes")
    lines = as_lines(typed("s1", "s2", "s1")).splitlines()
    home.write("history.jsonl", b"\r\n".join(lines) + b"\r\n")
    home.ingest()
    assert changes(home) == []
    home.write(every_kind().name, re.sub(rb".*Spring.*", lambda line: b" " * len(line[0]), every_kind().bytes))
    home.ingest()
    assert changes(home) == [("removed", 14, None)]


def test_changes_to_the_other_files_of_a_session_show_in_it(home, site):
    session, agent = every_kind(), Transcript(agent="a1")
    agent.prompt("look around")
    files = {
        agent.name: agent.bytes,
        "history.jsonl": as_lines(typed("s1")),
        session.name.replace(".jsonl", "/tool-results/out.txt"): b"12 tests failed\n",
    }
    for name, content in files.items():
        home.write(name, content)
    home.ingest(session)
    for name, content in files.items():
        home.write(name, content.replace(b"around", b"away").replace(b"typed", b"said").replace(b"failed", b"pass"))
    home.ingest()
    page = reader(site)
    for text in "3 lines edited", "In subagent", "typed in s1", "said in s1", "12 tests failed", "12 tests pass":
        assert text in page
    assert "+message.content: look away" in reader(site, "/-/session/s1?agent=a1")
    assert {verdict(home, site, 1, name.rpartition("/")[2]) for name in files} == {("bad", "differs")}


def test_a_title_that_was_replaced_keeps_its_first_wording_and_is_never_green(home, site):
    session = every_kind()
    name = session.name.replace(".jsonl", "/custom-title.json")
    for title in "Ledger purge", "Tidying":
        home.write(name, {"customTitle": title})
        home.ingest(session)
    ((latest,),) = home.sql("select id from sources where kind = 'title' and version = 2")
    page = site.get(f"/-/evidence/{latest}/1").text
    assert "Differs from an earlier version" in page and "Ledger" in page and "Matches the disk" not in page
