import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from backtrail.sample.props import FAKE_KEY
from support.homes import Transcript
from support.sent import READ, Sender, digest, said

HELLO, DONE = said("user", "hello"), said("assistant", "Done.")


def replayed(home, call):
    return json.loads(home.run("request", call, "--format", "json").stdout)


def pieces(message):
    return [(piece["author"], piece["kind"], piece["chars"]) for piece in message["pieces"]]


def changes(report):
    return {(change["what"], change["subject"]): change["diff"] for change in report["changes"]["others"]}


def reminder(text):
    return f"<system-reminder>\n{text}\n</system-reminder>"


def use(number):
    return {"type": "tool_use", "id": f"t{number}", "name": "Read", "input": {}}


def result(number, text="ok"):
    return {"type": "tool_result", "tool_use_id": f"t{number}", "content": text}


def two_turns():
    session = Sender()
    session.prompt("hello")
    session.ask(HELLO)
    session.prompt("again")
    return session, [HELLO, DONE, said("user", "again")]


def test_messages_are_assembled_from_lines_that_interleave(home):
    session = Sender()
    session.prompt("hello")
    request = session.send(HELLO)
    for role, block in ("assistant", use(1)), ("user", result(1)), ("assistant", use(2)), ("user", result(2)):
        if role == "user":
            session.prompt([block])
        else:
            session.answer([block], message={"id": "m1"}, requestRef=request["id"])
    sent = [HELLO, said("assistant", use(1), use(2)), said("user", result(1), result(2))]
    call = session.ask(*sent, keep=1)
    home.ingest(session)
    report = replayed(home, call)
    assert [(m["hash"], m["verified"], m["message"]) for m in report["messages"]] == [
        (digest(m), True, m) for m in sent
    ]
    assert (report["system"], report["tools"], report["status"]) == (session.shape["system"], [READ], "verified")
    assert report["changes"] == {"kept": 1, "added": [2, 3], "others": []}
    assert replayed(home, report["call_before"])["message_id"] == "m1"


def test_a_message_that_was_edited_on_disk_is_missing_and_never_guessed(home):
    session, sent = two_turns()
    call = session.ask(*sent, keep=1)
    home.write(session.name, session.bytes.replace(b"again", b"other"))
    home.ingest()
    report = replayed(home, call)
    assert [(m["verified"], m["message"]) for m in report["messages"]] == [(True, HELLO), (True, DONE), (False, None)]
    assert report["status"] == "incomplete"
    assert "1 message that could not be recovered" in report["not_measured"][0]["text"]
    assert "| message 3 |  |  |  | MISSING |" in home.run("request", call).stdout


def test_the_archive_still_has_a_message_that_was_edited_after_it_was_read(home):
    session, sent = two_turns()
    call = session.ask(*sent, keep=1)
    home.ingest(session)
    home.write(session.name, session.bytes.replace(b"again", b"other"))
    home.ingest()
    assert [message["message"] for message in replayed(home, call)["messages"]] == sent


@pytest.mark.parametrize(
    ("was", "now", "status"),
    [
        (b"Be brief.", b"Be false.", "incomplete"),
        (b"the blob", b"the BLOB", "incomplete"),
        (b"adaptive", b"disabled", "digest differs"),
        (b"requestDigest", b"somethingElse", "parts verified"),
        (b'"keep"', b'"cacheControl":[{"path":["messages",9]}],"keep"', "digest differs"),
    ],
)
def test_no_record_is_taken_at_its_word(home, was, now, status):
    session = Sender()
    call = session.ask(session.blob(said("user", "the blob")))
    home.write(session.name, session.bytes.replace(was, now))
    home.ingest()
    report = replayed(home, call)
    assert report["status"] == status
    assert status != "incomplete" or now.decode() not in json.dumps(report)


@pytest.mark.parametrize("base", ["lost", "itself"])
def test_without_its_base_a_request_shows_its_own_tail_only(home, base):
    session, sent = two_turns()
    call = session.ask(*sent, keep=1, id="itself", base=base)
    home.ingest(session)
    report = replayed(home, call)
    assert [message["hash"] for message in report["messages"]] == [None, digest(DONE), digest(sent[2])]
    assert (report["status"], report["changes"]) == ("incomplete", None)


def test_the_digest_covers_cache_marks(home):
    session, mark = Sender(), {"type": "ephemeral"}
    session.prompt("hello")
    marked = said("user", {"type": "text", "text": "hello", "cache_control": mark})
    whole = digest({**session.params, **session.shape, "messages": [marked]})
    call = session.ask(
        HELLO, cacheControl=[{"path": ["messages", 0, "content", 0], "value": mark}], requestDigest=whole
    )
    home.ingest(session)
    report = replayed(home, call)
    assert (report["status"], report["messages"][0]["message"]) == ("verified", HELLO)


def test_hashes_are_of_the_text_that_javascript_wrote(home):
    written = '{"a":0.000001,"b":1e-7,"c":"\\ud83d \\u0000 \u2028","\U0001f600":1,"\uff5e":100000000000000000000}'
    block = '{"id":"t1","input":' + written + ',"name":"Read","type":"tool_use"}'
    session = Sender()
    session.answer(["BLOCK"])
    call = session.ask(tail=[hashlib.sha256(f'{{"content":[{block}],"role":"assistant"}}'.encode()).hexdigest()])
    home.write(session.name, session.bytes.replace(b'"BLOCK"', block.encode()))
    home.ingest()
    assert replayed(home, call)["messages"][0]["verified"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: "\n".join(json.dumps(json.loads(line), sort_keys=True) for line in data.splitlines()).encode(),
    ],
)
def test_a_transcript_that_was_saved_again_still_verifies(home, resave):
    session = Sender()
    session.prompt("thé 玉露")
    call = session.ask(said("user", "thé 玉露"))
    home.write(session.name, resave(session.bytes))
    home.ingest()
    assert replayed(home, call)["status"] == "verified"


@pytest.mark.parametrize("form", ["json", "md", "table"])
def test_secrets_are_masked_after_the_hash_is_checked(home, form):
    session = Sender()
    session.shape["system"][0]["text"] = f"Use {FAKE_KEY}"
    session.params["extra"] = FAKE_KEY
    session.prompt(f"old {FAKE_KEY}")
    session.ask(said("user", f"old {FAKE_KEY}"))
    session.prompt(f"new {FAKE_KEY} \x1b[2J")
    call = session.ask(said("user", f"new {FAKE_KEY} \x1b[2J"))
    home.ingest(session)
    printed = home.run("request", call, "--full", "--format", form).stdout
    assert FAKE_KEY not in printed and "\x1b" not in printed and "new [masked" in printed
    report = replayed(home, call)
    (message,) = report["messages"]
    assert (report["status"], message["masked"], message["pieces"][0]["author"]) == ("verified", True, "user")


def test_records_and_not_tags_tell_what_the_user_never_saw(home):
    session, typed, output = Sender(), reminder("I typed this"), f"a file with\n{reminder('today')}"
    session.prompt(typed, promptSource="typed")
    session.attach("instructions", [{"type": "text", "text": reminder("rules")}])
    session.attach("date", reminder("today"))
    session.attach(
        "queued_command", reminder("The user wrote:\nstop\n\nHeed it."), prompt="stop", origin={"kind": "human"}
    )
    session.prompt("a skill", isMeta=True)
    session.answer([use(1)])
    session.prompt([result(1, output)])
    sent = [
        said("user", reminder("rules"), typed, reminder("a skill"), "in no record"),
        said("system", "today\n\nThe user wrote:\nstop\n\nHeed it.\n\nmore") | {"effort": "low"},
        said("assistant", use(1)),
        said("user", result(1, f"{output}\n\n{reminder('today')}")),
    ]
    call = session.ask(*map(session.blob, sent))
    home.ingest(session)
    assert [pieces(message) for message in replayed(home, call)["messages"]] == [
        [("harness", "instructions", 42), ("user", "prompt", 49), ("harness", "meta", 44), ("unknown", "text", 12)],
        [
            ("harness", "date", 5),
            ("harness", "queued_command", 15),
            ("user", "queued prompt", 4),
            ("harness", "queued_command", 8),
            ("harness", "system message", 4),
            ("harness", "settings", len('{"effort":"low"}')),
        ],
        [("model", "Read call", 2)],
        [("tool", "Read result", len(output)), ("harness", "date", 42)],
    ]


def test_the_diff_names_each_part_that_changed(home):
    session = Sender()
    session.ask(*map(session.blob, [HELLO, said("assistant", use(1)), said("user", result(1, "long")), DONE, HELLO]))
    session.params = session.params | {"model": "claude-opus-5-6"}
    session.shape = {"system": [{"type": "text", "text": "Be thorough."}], "tools": [{"name": "Bash"}]}
    cleared = session.blob(said("user", result(1, "cleared")))
    call = session.ask(HELLO, said("assistant", use(1)), cleared, keep=2)
    home.ingest(session)
    report = replayed(home, call)
    found = changes(report)
    assert (report["changes"]["kept"], report["changes"]["added"]) == (2, [3])
    assert list(found) == [
        ("changed", "parameter model"),
        ("changed", "system block 1"),
        ("removed", "tool Read"),
        ("added", "tool Bash"),
        ("changed", "message 3 (user)"),
        ("removed", "messages 4 to 5"),
    ]
    assert found["changed", "system block 1"][1:] == ["-Be brief.", "+Be thorough."]
    assert found["changed", "message 3 (user)"][1:] == ["-long", "+cleared"]


def test_parts_that_were_stored_several_compactions_ago_are_found(home):
    session = Sender()
    opening = session.blob(said("system", "opening"))
    session.prompt("hello")
    session.ask(opening, HELLO)
    for _ in range(3):
        session.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    call = session.ask(opening, HELLO)
    home.ingest(session)
    assert replayed(home, call)["status"] == "verified"


def test_a_retry_is_replayed_by_its_own_id_and_is_not_the_call_before(home):
    session, sent = two_turns()
    failed = session.send(*sent, keep=1)
    session.answer("API Error", message={"model": "<synthetic>"}, isApiErrorMessage=True)
    call = session.ask(*sent, keep=3)
    home.ingest(session)
    attempt, answered = replayed(home, failed["id"]), replayed(home, call)
    assert (attempt["message_id"], attempt["status"]) == (None, "verified")
    assert answered["changes"]["added"] == [2, 3]


def test_an_older_version_is_said_not_to_have_recorded_it(home):
    session = Transcript(version="2.0.31")
    call = session.answer()["message"]["id"]
    home.ingest(session)
    report = replayed(home, call)
    assert (report["status"], report["system"], report["messages"]) == ("not recorded", None, [])
    assert "Claude Code 2.0.31 did not record" in home.run("request", call).stdout


def test_a_damaged_archive_is_named(home):
    session = Sender()
    call = session.ask(session.blob(HELLO))
    home.ingest(session)
    with closing(sqlite3.connect(home.folder.archive)) as db, db:
        db.execute("update chunks set zstd = x'00'")
    report = replayed(home, call)
    assert report["status"] == "incomplete" and "is damaged" in report["not_measured"][0]["text"]


def test_an_unknown_id_and_an_absurd_request_are_refused(home):
    session = Sender()
    session.send()
    session.state("api-request", id="huge", keep=10**11, tail=[])
    home.ingest(session)
    assert "no API call with the id nothing" in home.run("request", "nothing", exit_code=1).stderr
    assert "the limit is 100,000" in home.run("request", "huge", exit_code=1).stderr


def test_a_long_diff_is_printed_on_request_and_stays_inside_its_fence(home):
    session = Sender()
    session.ask(session.blob(said("user", "```\n" * 30 + "# the end")))
    call = session.ask(session.blob(HELLO))
    home.ingest(session)
    short, full = home.run("request", call).stdout, home.run("request", call, "--full").stdout
    assert "--full prints its 33 lines of diff" in short and "the end" not in short
    assert "-# the end\n````\n" in full
