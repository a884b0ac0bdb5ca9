"""A gateway's ids repeat. No call may vanish, no result may stray, and a copy still counts once."""

import copy

import pytest

from backtrail.conversation import Conversation
from backtrail.conversation.parts import read_part
from backtrail.index.database import read_index
from support.homes import Transcript
from support.indexes import content_of

ANTHROPIC_ID = "msg_01" + "Ab3" * 7 + "Z"


def use(command, tool="Bash", **more):
    return {"type": "tool_use", "id": "call_0", "name": tool, "input": {"command": command, **more}}


def said(session, content, tokens=(10, 20, 0, 0), stop="tool_use", id="relay", **fields):
    return session.answer(content, tokens=tokens, message={"id": id, "stop_reason": stop}, **fields)


def busy_session(name="s1"):
    """Three responses under one message id, and four calls under one tool id."""
    session = Transcript(name)
    session.prompt("go")
    said(session, [use("a"), use("b")], (100, 1, 0, 0))
    third = said(session, [use("c")], (100, 1, 0, 0))
    session.result("call_0", "of c", sourceToolAssistantUUID=third["uuid"])
    session.result("call_0", "of a", is_error=True)
    session.result("call_0", "of b")
    said(session, [use("d")], (200, 2, 0, 0))
    session.result("call_0", "of d")
    said(session, "Done.", (300, 4, 0, 0), "end_turn")
    return session


def results(home):
    return home.sql("""select summary, text from tool_calls left join tool_results on tool_results.id = result_id
                       order by tool_calls.session_id, tool_calls.position, block""")


PAIRS = [(name, f"of {name}") for name in "abcd"]


def test_each_result_lands_on_its_call_within_a_turn_and_across_turns(home):
    home.ingest(busy_session())
    assert results(home) == PAIRS
    assert home.sql("select api_calls, input_tokens, tool_calls, tool_errors from sessions") == [(3, 600, 4, 1)]
    with read_index(home.folder) as db:
        turns = Conversation(db, "s1").page().turns[1:]
        assert [(turn.call["input_tokens"], len(turn.parts)) for turn in turns] == [(100, 3), (200, 1), (300, 1)]
        opened = [read_part(db, "tool_call", part.key) for turn in turns[:2] for part in turn.parts]
        assert [(part.row["summary"], part.row["result"]) for part in opened] == PAIRS


def test_a_file_that_arrives_in_pieces_gives_the_same_rows(home):
    session = busy_session()
    for end in (at for at, byte in enumerate(session.bytes) if byte == ord("\n")):
        # Without its LF, the last line is read a second time.
        home.write(session.name, session.bytes[:end])
        home.ingest()
    assert results(home) == PAIRS
    in_pieces = content_of(home.folder)
    home.ingest(rebuild=True)
    assert content_of(home.folder) == in_pieces


@pytest.mark.parametrize("route", ["fork", "fork with new uuids", "written again", "rewritten"])
def test_a_copy_counts_once(home, route):
    session = busy_session()
    home.ingest(session)
    other = Transcript("s2" if "fork" in route else "s1")
    other.records = [{**copy.deepcopy(record), "sessionId": other.session} for record in session.records]
    if route == "fork with new uuids":
        for record in other.records:
            record["forkedFrom"] = {"sessionId": "s1", "messageUuid": record["uuid"]}
            for name in {"uuid", "parentUuid", "sourceToolAssistantUUID"} & record.keys():
                record[name] = record[name] and "new-" + record[name]
    elif route == "written again":
        other.records *= 2
    elif route == "rewritten":
        del other.records[0]
    home.ingest(other)
    assert results(home) == PAIRS
    assert home.sql("select count(*), sum(input_tokens) from api_calls") == [(3, 600)]
    assert home.sql("select count(*) from tool_results") == [(4,)]


def test_a_call_that_was_never_answered_does_not_take_a_later_result(home):
    session = Transcript()
    said(session, [use("lost")])
    session.prompt("try again")
    said(session, [use("found")])
    session.result("call_0", "here")
    home.ingest(session)
    assert results(home) == [("lost", None), ("found", "here")]


@pytest.mark.parametrize(
    ("id", "first", "second", "calls"),
    [
        ("relay", ((100, 9, 0, 0), "tool_use"), ((100, 9, 0, 0), "tool_use"), 1),
        ("relay", ((0, 0, 0, 0), None), ((100, 9, 0, 0), "tool_use"), 1),
        ("relay", ((100, 0, 0, 0), None), ((10, 9, 90, 0), "tool_use"), 1),
        ("relay", ((100, 1, 0, 0), None), ((200, 1, 0, 0), None), 2),
        ("relay", ((200, 1, 0, 0), None), ((100, 1, 0, 0), None), 2),
        ("relay", ((0, 0, 0, 0), "tool_use"), ((0, 0, 0, 0), "tool_use"), 2),
        (ANTHROPIC_ID, ((100, 1, 0, 0), None), ((100, 9, 0, 0), "tool_use"), 1),
        (ANTHROPIC_ID, ((100, 9, 0, 0), "tool_use"), ((200, 9, 0, 0), "tool_use"), 2),
    ],
)
def test_lines_with_a_result_between_them_are_told_apart_by_their_usage(home, id, first, second, calls):
    session = Transcript()
    for name, (tokens, stop) in zip("ab", (first, second), strict=True):
        said(session, [use(name)], tokens, stop, id, **({"requestId": "req_1"} if id == ANTHROPIC_ID else {}))
        session.result("call_0", f"of {name}")
    home.ingest(session)
    assert home.sql("select count(*) from api_calls") == [(calls,)]
    assert results(home) == PAIRS[:2]


def test_a_fixed_id_that_looks_like_anthropics_is_two_calls_in_two_sessions(home):
    sessions = [Transcript(name) for name in "ab"]
    for session in sessions:
        said(session, "Done.", id=ANTHROPIC_ID)
    home.ingest(*sessions)
    assert home.sql("select api_calls from sessions") == [(1,), (1,)]


def test_usage_is_that_of_the_correction_also_when_a_zeroed_copy_owns_the_call(home):
    session, twin = Transcript("b"), Transcript("a")
    said(session, "Hm", (10000, 50, 0, 0), None)
    said(session, "So", (1000, 50, 8000, 0), None)
    twin.records = [{**copy.deepcopy(record), "sessionId": "a"} for record in session.records]
    for record in twin.records:
        record["message"]["usage"] = dict.fromkeys(record["message"]["usage"], 0)
    home.ingest(session, twin)
    assert home.sql("select input_tokens, cache_read_tokens, context_tokens from api_calls") == [(1000, 8000, 9000)]


def test_patches_skills_and_subagents_go_with_their_own_call(home):
    session, agents = Transcript(), [Transcript(agent=name) for name in "xy"]
    for number, agent in enumerate(agents, 1):
        session.prompt(f"round {number}")
        said(session, [use("", "Edit", file_path=f"/f{number}")])
        patch = [{"oldStart": 1, "oldLines": 0, "newStart": 1, "newLines": number, "lines": ["+x"] * number}]
        session.result("call_0", toolUseResult={"structuredPatch": patch})
        said(session, [use("", "Skill", skill=f"s{number}")], (20, 1, 0, 0))
        session.result("call_0", is_error=number == 1)
        said(session, [use("", "Agent", prompt=f"task {number}", description=f"d{number}")], (30, 1, 0, 0))
        agent.prompt(f"task {number}")
        home.write(agent.name.replace(".jsonl", ".meta.json"), {"toolUseId": "call_0"})
    home.ingest(session, *agents)
    changes = "select file_path, lines_added, prompt from file_changes order by 1"
    assert home.sql(changes) == [("/f1", 1, "round 1"), ("/f2", 2, "round 2")]
    assert home.sql("select skill, status from skill_uses order by 1") == [("s1", "error"), ("s2", "ok")]
    assert home.sql("select agent_id, description from agents order by 1") == [("x", "d1"), ("y", "d2")]


def test_an_echo_gives_way_to_the_response_itself(home):
    session, agent = Transcript(), Transcript(agent="x")
    said(session, "The parent's own response has the same id.")
    said(agent, "Hm", stop=None)
    session.add("progress", data={"type": "agent_progress", "agentId": "x", "message": said(agent, [use("a")])})
    home.ingest(session)
    assert home.sql("select echoed from api_calls where agent_id = 'x'") == [(1,)]
    home.ingest(agent)
    assert home.sql("select echoed from api_calls where agent_id = 'x'") == [(0,)]
    assert home.sql("select api_calls from sessions") == [(2,)]


def test_request_will_not_guess_among_calls_with_one_id(home):
    home.ingest(busy_session())
    (call_id,) = home.sql("select call_id from api_calls")[0]
    assert call_id in home.run("request", "relay", exit_code=1).output
