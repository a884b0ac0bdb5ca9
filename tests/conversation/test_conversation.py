import copy
from contextlib import contextmanager

import pytest

from backtrail.conversation import Conversation, location_of
from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from support.homes import Home, Transcript, as_lines


@contextmanager
def reading(home, session="s1", agent=None, **options):
    with read_index(home.folder) as db:
        yield Conversation(db, session, agent, **options)


def story(home, session="s1", agent=None, **options):
    with reading(home, session, agent, **options) as conversation:
        turns = [turn for number in range(conversation.pages) for turn in conversation.page(number + 1).turns]
    return [part.text or part.kind for turn in turns for part in turn.parts]


def exchange(session, *texts):
    for text in texts:
        session.prompt(f"{text}?")
        session.answer(f"{text}!")
    return session


def fork_of(original, name="s2"):
    """As `--fork-session` writes it: only the responses name their session."""
    fork = Transcript(name, start=original.clock)
    for record in copy.deepcopy(original.records):
        marks = {"requestSessionId": original.session} if record["type"] == "assistant" else {}
        fork.records.append({**record, "sessionId": name, **marks})
    return fork


def source_of(home, name):
    return home.sql("select max(id) from sources where path like ?", f"%/{name}")[0][0]


def test_a_response_is_one_turn_with_its_results_and_tokens(home):
    session = Transcript()
    session.prompt("go")
    same = {"id": "msg-1"}
    session.result(session.call("Read", message={**same, "stop_reason": None}, tokens=(10, 1, 900, 0)), "first")
    session.attach("hook_additional_context", "careful")
    session.result(session.call("Bash", message=same, tokens=(10, 50, 900, 0)), "second")
    home.ingest(session)
    with reading(home) as conversation:
        user, response, harness = conversation.page().turns
    assert (user.role, response.role, harness.role) == ("user", "assistant", "harness")
    assert [part.row["result"] for part in response.parts] == ["first", "second"]
    assert (response.call["context_tokens"], response.call["output_tokens"], response.duration_ms) == (910, 50, 4000)


def test_the_order_is_that_of_the_lines_when_time_runs_backwards(home):
    session = exchange(Transcript(), "a")
    session.prompt("b?")
    session.wait(hours=-3)
    session.answer("b!")
    home.ingest(session)
    assert story(home) == ["a?", "a!", "b?", "b!"]
    with reading(home) as conversation:
        assert conversation.page().turns[-1].duration_ms is None


def test_pages_hold_each_part_once_and_every_line_finds_its_own(home):
    session = Transcript()
    for number in range(12):
        session.prompt(f"p{number}")
        session.result(session.call("Bash", {"command": f"c{number}"}))
        session.state("last-prompt")
        session.answer(f"a{number}")
    home.ingest(session)
    assert story(home, page_records=5) == story(home)
    source = source_of(home, "s1.jsonl")
    with reading(home, page_records=5) as conversation:
        assert conversation.pages > 5
        for number in range(12):
            targets = [conversation.page_at(source, 5 * number + line).target for line in (1, 2, 3, 5)]
            assert [t.text or t.row["summary"] for t in targets] == [f"{letter}{number}" for letter in "pcca"]
        with pytest.raises(BacktrailError, match="no page 99"):
            conversation.page(99)


def test_a_fork_shows_its_copied_history_and_both_sides_mark_the_point(home):
    original = exchange(Transcript(), "a")
    fork = exchange(fork_of(original), "fork")
    home.ingest(exchange(original, "b"), fork)
    assert story(home) == ["a?", "a!", "forked_off", "b?", "b!"]
    assert story(home, "s2") == ["a?", "a!", "fork_point", "fork?", "fork!"]
    with reading(home, "s2") as conversation:
        assert [turn.copied_from for turn in conversation.page().turns] == ["s1", "s1", None, None, None]
        assert len(conversation.calls) == 2
        assert conversation.page_at(source_of(home, "s2.jsonl"), 2).target.text == "a!"


def test_an_absent_original_is_read_from_its_fork(home):
    original = Transcript()
    exchange(original, "a")
    home.ingest(exchange(fork_of(original), "fork"))
    assert story(home, "s2") == ["a?", "a!", "fork_point", "fork?", "fork!"]
    assert story(home) == ["a?", "a!", "forked_off"]


def test_a_session_known_only_from_its_subagent(home):
    home.ingest(exchange(Transcript(agent="a1"), "sub"))
    assert (story(home), story(home, agent="a1")) == ([], ["sub?", "sub!"])
    with reading(home) as conversation:
        assert [agent["agent_id"] for agent in conversation.agents] == ["a1"]
        assert location_of(conversation.db, source_of(home, "agent-a1.jsonl"), 2)[:2] == ("s1", "a1")


def test_an_inline_subagent_is_a_conversation_of_its_own(home):
    session = exchange(Transcript(version="1.0.17"), "a")
    root = session.prompt("sub?", isSidechain=True, parentUuid=None)
    session.answer("sub!", isSidechain=True)
    home.ingest(session)
    assert (story(home), story(home, agent=f"inline-{root['uuid']}")) == (["a?", "a!"], ["sub?", "sub!"])


def test_what_a_rewrite_removed_or_changed_stays_in_place(home):
    session = exchange(Transcript(), "a", "b", "c")
    home.ingest(session)
    del session.records[2:4]
    session.records[-1]["message"]["content"][0]["text"] = "edited"
    home.ingest(session)
    with reading(home) as conversation:
        rows = [part.row for turn in conversation.page().turns for part in turn.parts]
    assert [row.get("change") or (row["text"], row["superseded"]) for row in rows] == [
        *(("a?", 0), ("a!", 0), ("b?", 1), "removed", ("b!", 1), "removed", ("c?", 0), ("c!", 1), "edited")
    ]
    assert rows[-1]["new_text"] == "message.content.0.text: edited"


@pytest.mark.parametrize("other_name", ["a-copy", "z-copy"])
def test_a_session_in_two_homes_is_read_once(home, other_name):
    session = exchange(Transcript(), "a")
    other = Home(home.path.parent / other_name)
    other.write(session.name, session.bytes)
    home.ingest(exchange(session, "b"))
    home.run("ingest", "--claude-home", other.path, "--claude-home", home.path)
    assert home.sql("select count(*) from sources where kind = 'transcript'") == [(2,)]
    assert story(home) == ["a?", "a!", "b?", "b!"]


def test_a_rewind_is_marked_but_parallel_calls_and_local_commands_are_not(home):
    session = Transcript()
    caveat = session.prompt("Caveat: The messages below were generated by the user", isMeta=True)
    kept = exchange(session, "a").records[-1]
    exchange(session, "b", "c")
    session.prompt("again?", parentUuid=kept["uuid"])
    first, second = session.call("Read"), session.call("Read")
    session.result(first, parentUuid=session.records[-2]["uuid"])
    session.result(second)
    session.prompt("<bash-input>ls</bash-input>", parentUuid=caveat["uuid"])
    home.ingest(session)
    assert story(home)[6:] == ["c!", "rewind", "again?", "tool_call", "tool_call", "ls"]
    with reading(home) as conversation:
        (rewind,) = [turn.first for turn in conversation.page().turns if turn.first.kind == "rewind"]
    assert (rewind.row["prompts"], rewind.row["back_to"][1]) == (2, 4)


def test_a_damaged_line_and_a_result_without_its_call_are_shown(home):
    session = exchange(Transcript(), "a")
    session.result("toolu-lost", "stray")
    home.write(session.name, as_lines(session.records[:1]) + b"{torn\n" + as_lines(session.records[1:]))
    home.ingest()
    assert story(home) == ["a?", "damage", "a!", "stray"]


def test_spilled_output_and_typed_history_lead_to_their_turn(home):
    session = exchange(Transcript(), "a", "b")
    session.result(session.call("Bash"), "<persisted-output>\nSaved to: /x/tool-results/big.txt")
    home.write("projects/-home-dev-app/s1/tool-results/big.txt", "long")
    home.write("projects/-home-dev-app/memory/MEMORY.md", "note")
    home.write("history.jsonl", as_lines([{"display": "b?", "sessionId": "s1"}, {"display": "x", "sessionId": "gone"}]))
    home.ingest(session)
    transcript = source_of(home, "s1.jsonl")
    with read_index(home.folder) as db:
        assert location_of(db, source_of(home, "big.txt"), 1).line == (transcript, 6)
        assert location_of(db, source_of(home, "history.jsonl"), 1).line == (transcript, 3)
        assert location_of(db, source_of(home, "history.jsonl"), 2) is None
        assert location_of(db, source_of(home, "MEMORY.md"), 1) is None


def test_the_start_of_an_id_is_enough_if_it_names_one_session(home):
    home.ingest(exchange(Transcript("abc1"), "a"), exchange(Transcript("abd2"), "b"))
    assert story(home, "abd") == ["b?", "b!"]
    with pytest.raises(BacktrailError, match="Several"):
        story(home, "ab")
