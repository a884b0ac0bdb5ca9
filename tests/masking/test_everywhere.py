"""A value that was masked once is masked in every place, whatever came first."""

import base64
import json
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import pytest

from backtrail.evidence import open_evidence
from backtrail.index.database import connect_for_writing, read_index
from backtrail.ingest import file_reader
from backtrail.masking import mask_text, rule
from backtrail.sample import write_sample
from support.credentials import noise, private_key_lines
from support.homes import Transcript, as_lines
from support.indexes import content_of
from support.leaks import archived_with, history_line, stores_with
from support.recorded import fire
from support.sent import Sender, said

VALUE = noise(18, seed=3)


def naming(value=VALUE, session="names"):
    transcript = Transcript(session)
    transcript.result(transcript.call("Bash", {"command": "cat .env"}), f"DB_PASSWORD='{value}'\n")
    return transcript


def using(home, value=VALUE):
    transcript = Transcript("uses", "/home/dev/shop")
    transcript.prompt(f"try {value} again")
    transcript.answer(f"パスワードは {value} です")
    call = transcript.call("Bash", {"command": f"./connect {'x' * 150} {value}"})
    transcript.result(call, "filler " * 3000 + f"\x1b[1m{value}\x1b[0m")
    transcript.attach("hook_additional_context", content=[f"remember {value}"])
    transcript.state("custom-title", customTitle=f"about {value}")
    home.write("history.jsonl", history_line(f"try {value}", "/home/dev/shop", "uses"))
    home.write("plans/a.md", f"# Use {value}")
    return transcript


def in_index(home, value=VALUE):
    # Search keeps words in lower case, less what they share with the word before.
    found = {name for part in (value[:12], value[-8:].lower()) for name in stores_with(home, part)}
    return {name for name in found if name.startswith("backtrail.db")}


@pytest.mark.parametrize("value", [VALUE, f'{VALUE}"/\\é<x'], ids=["plain", "escaped in JSON"])
@pytest.mark.parametrize("order", ["named first", "used first", "together"])
def test_any_order_gives_what_a_rebuild_gives(home, order, value):
    if order == "named first":
        home.ingest(naming(value))
    if order == "used first":
        home.ingest(using(home, value))
        assert in_index(home)
    home.ingest(using(home, value), naming(value))
    assert not in_index(home)
    (row,) = home.lens("secrets").rows
    assert (row["revoke"], row["places"], row["sessions"]) == ("DB_PASSWORD (password)", 9, 2)
    assert (f"try [masked: known-secret {row['fingerprint']}] again",) in home.sql("select text from messages")
    before = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == before


def test_a_late_secret_leaves_every_table_that_the_sample_fills(home, tmp_path):
    sample = write_sample(tmp_path / "sample", datetime(2026, 3, 2, tzinfo=UTC)).claude_home
    for path in filter(Path.is_file, sample.rglob("*")):
        home.write(path.relative_to(sample).as_posix(), path.read_bytes().replace(b" the ", f" {VALUE} ".encode()))
    home.ingest()
    assert len(home.sql("select 1 from messages where instr(text, ?)", VALUE)) > 20
    home.ingest(naming())
    before = content_of(home.folder)
    assert [table for table, rows in before.items() if VALUE[:8] in repr(rows)] == []
    assert not in_index(home)
    home.ingest(rebuild=True)
    after = content_of(home.folder)
    assert [table for table in before if before[table] != after[table]] == []


def test_only_files_that_hold_a_late_secret_are_parsed_again(home, monkeypatch):
    other = Transcript("other")
    other.prompt("nothing here")
    home.ingest(other, using(home))
    read, plain = [], file_reader.FileReader.read
    monkeypatch.setattr(file_reader.FileReader, "read", lambda self: (read.append(self.file.name), plain(self))[1])
    assert not home.ingest(naming()).rebuilt
    assert sorted(name.rpartition("/")[2] for name in read) == ["a.md", "history.jsonl", "names.jsonl", "uses.jsonl"]


def test_the_log_is_cleared_once_a_reader_lets_go(home):
    home.ingest(using(home))
    with closing(connect_for_writing(home.folder.index)):
        with read_index(home.folder) as reader:
            reader.execute("select * from messages").fetchall()
            home.ingest(naming())
        assert home.sql("select 1 from meta where name = 'traces'")
        home.ingest()
        assert not home.sql("select 1 from meta where name = 'traces'")
    assert not in_index(home)


def test_an_edited_line_loses_it_in_both_versions(home):
    transcript = using(home)
    home.ingest(transcript)
    home.write(transcript.name, transcript.bytes.replace(b" again", b" once more"))
    home.ingest()
    home.ingest(naming())
    assert not in_index(home)
    before = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == before


def test_forgetting_the_session_that_named_it_unmasks_nothing_and_keeps_no_value(home):
    home.ingest(naming())
    home.run("forget", "--session", "names", "--yes")
    assert not stores_with(home, VALUE[:9]) | stores_with(home, VALUE[9:]) | archived_with(home, VALUE)
    assert not stores_with(home, "DB_PASSWORD")
    assert not any(stores_with(home, VALUE[at : at + 6]) for at in range(len(VALUE) - 5))
    transcript = using(home)
    home.ingest(transcript, rebuild=True)
    assert not in_index(home)
    with open_evidence(home.folder) as evidence:
        for name in "uses.jsonl", "a.md":
            assert "[masked: known-secret" in (text := evidence.text(evidence.find(name))) and VALUE not in text


@pytest.mark.parametrize("word", ["postgres", "postgres15", "shop_dev", "123456", "db.shop.internal", "rm -rf /srv"])
def test_a_common_word_is_not_spread(home, word):
    home.ingest(naming(word), using(home, word))
    assert [row["places"] for row in home.lens("secrets").rows] == [1]


def test_a_chosen_password_is_spread_as_a_word_only():
    masked = mask_text("PASSWORD=hunter2 hunter2 tool -phunter2 hunter25 headhunter2")
    assert (
        masked.replace("[masked: known-secret]", "*") == "PASSWORD=[masked: password] * tool -p* hunter25 headhunter2"
    )


def test_other_spellings_and_the_middle_of_a_key_are_masked():
    value, key = f"{VALUE}@/&", private_key_lines()
    masked = mask_text("\n".join([f"PASSWORD='{value}'", quote(value, safe=""), *key, "and later", key[3]]))
    assert VALUE not in masked and key[3] not in masked


def test_a_secret_that_equals_an_id_does_not_cut_a_call_from_its_result(home):
    transcript = Transcript("uses")
    transcript.result(call := transcript.call("Bash", {"command": "ls"}))
    home.ingest(transcript, naming(call))
    assert home.sql("select status from tool_calls where tool_use_id = ?", call) == [("ok",)]


def test_the_calls_that_carried_a_secret_can_be_told(home):
    home.ingest(naming(), using(home))
    assert home.sql(
        """select tool_calls.session_id from secret_sightings join tool_calls using (source_id, source_line)
           where instr(input, fingerprint)"""
    ) == [("uses",)]


def test_a_secret_in_a_file_that_is_not_parsed_is_counted_and_spread(home):
    home.write("projects/-home-dev-shop/uses/workflows/run.js", f"const unindexed = 1; const apiKey = '{VALUE}';")
    home.ingest(using(home))
    assert not in_index(home) and not in_index(home, "unindexed")
    (row,) = home.lens("secrets").rows
    assert (row["revoke"], row["places"]) == ("apiKey", 9)


def test_a_secret_in_a_torn_line_is_spread(home):
    home.write("projects/-home-dev-app/torn.jsonl", json.dumps({"text": f"a\nPASSWORD={VALUE}\nb"})[:-3] + "\n")
    home.ingest(using(home))
    assert not in_index(home)


def test_text_that_a_parser_decodes_loses_it_too(home):
    details = base64.b64encode(json.dumps({"note": VALUE}).encode()).decode()
    event = {"event_data": {"event_name": "noted", "additional_metadata": details}}
    home.write("telemetry/1p_failed_events.uses.1.json", as_lines([event]))
    home.ingest()
    assert in_index(home)
    home.ingest(naming())
    assert not in_index(home)


def test_a_secret_that_only_decoded_text_names_is_counted_and_spread(home):
    home.ingest(using(home))
    details = base64.b64encode(json.dumps({"db_password": VALUE}).encode()).decode()
    home.write("telemetry/1p_failed_events.uses.1.json", as_lines([{"event_data": {"additional_metadata": details}}]))
    home.ingest()
    assert not in_index(home)
    assert [(row["revoke"], row["places"]) for row in home.lens("secrets").rows] == [("db_password (password)", 9)]
    before = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == before


@pytest.mark.parametrize("filler", ["token=1 ", f"{VALUE} ", "Bearer abcdefgh "])
def test_a_text_that_is_too_dense_to_mask_is_withheld_and_the_rest_is_read(home, monkeypatch, filler):
    monkeypatch.setattr(rule, "_PLACES_AT_FIRST", 50)
    home.ingest(naming())
    dense = Transcript("dense")
    dense.prompt(f"{filler * 200} {VALUE}")
    dense.answer(f"{filler}{'and so on ' * 12}" * 200)
    home.write("plans/dense.md", f"{filler * 200}\n{VALUE}")
    home.ingest(dense)
    assert home.sql("select kind, source_line from problems") == [("too_dense", 1)] * 2
    assert home.sql("select kind, text like 'Not shown%' from messages where session_id = 'dense' order by 1") == [
        ("answer", 0),
        ("prompt", 1),
    ]
    assert not in_index(home) and len(home.lens("secrets").rows) == 1
    for place in "dense.jsonl:1", "dense.md:2":
        assert "Not shown" in (printed := home.run("show", place).output) and VALUE not in printed


def test_replay_tail_and_findings_lose_it(home):
    sender = Sender()
    sender.prompt(f"try {VALUE}")
    call = sender.ask(said("user", f"try {VALUE}"))
    home.folder.create()
    for _ in range(2):
        fire(home.folder.state, "PreToolUse", "uses", tool_name="Skill", tool_input={"skill": VALUE})
    home.ingest(sender)
    for book in (home.folder.state / "trace").glob("*.jsonl"):
        book.write_bytes(book.read_bytes().replace(b"PreToolUse", b"PostToolUse", 1))
    home.ingest()
    home.ingest(naming())
    for command in ["request", call, "--full"], ["tail", "--no-follow"]:
        assert "[masked: known-secret" in (printed := home.run(*command).output) and VALUE not in printed
    assert VALUE not in home.run("verify", "--format", "json", exit_code=1).output
    assert not in_index(home)
