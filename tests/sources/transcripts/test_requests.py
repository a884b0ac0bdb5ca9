from support.sent import READ, Sender, said


def test_a_request_row_counts_kept_and_new_messages(home):
    session = Sender()
    session.ask(said("user", "one"))
    first = session.last["id"]
    call = session.ask(said("user", "one"), said("assistant", "Done."), said("user", "two"), keep=1)
    home.ingest(session)
    assert home.sql(
        """select base, keep, messages, requests.model, thinking, requests.session_id, requests.project
           from api_calls join requests on requests.id = request_ref where message_id = ?""",
        call,
    ) == [(first, 1, 3, "claude-sonnet-4-5", "adaptive", "s1", "/home/dev/app")]


def test_each_prompt_and_tool_is_stored_once_however_many_shapes_hold_it(home):
    sessions = [Sender(name) for name in ("s1", "s2", "s3")]
    sessions[2].shape = {**sessions[2].shape, "tools": [READ, {"name": "Bash", "defer_loading": True}]}
    for session in sessions:
        session.ask(said("user", "hello"))
    home.ingest(*sessions)
    assert home.sql("select system_chars, tools_chars, tools from request_shapes order by tools") == [
        (9, 77, 1),
        (9, 77 + 36, 2),
    ]
    assert home.sql(
        """select t.name, count(*), max(deferred) from request_texts t join request_parts on text_id = t.id
           group by t.id order by 1"""
    ) == [("Bash", 1, 1), ("Read", 2, 0), ("block 1", 2, 0)]


def test_fields_of_the_wrong_type_are_reported_and_cost_nothing_else(home):
    session = Sender()
    session.state("api-request", id="r", keep=-1, tail=["a", 7], params=[])
    session.state("api-request-shape", shapeHash="h", shape={"system": "x", "tools": [3, {"name": 4}]})
    home.ingest(session)
    assert home.sql("select kind from problems") == [("wrong_type",)] * 2
    assert home.sql("select messages from requests") == [(1,)]
