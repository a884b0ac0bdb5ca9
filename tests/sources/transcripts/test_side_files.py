import base64
import json

from support.homes import Transcript, as_lines


def test_memory_tasks_and_plans_keep_their_earlier_versions(home):
    t = Transcript()
    t.prompt("hello")
    for text, status in ("# Draft", "pending"), ("# Draft\nand more", "completed"):
        home.write("projects/-home-dev-app/memory/MEMORY.md", text)
        home.write("plans/bold-plan.md", text)
        home.write("tasks/s1/1.json", {"subject": "Fix it", "status": status})
        home.ingest(t)
    assert home.sql("select text, superseded, project from memory_files order by version") == [
        ("# Draft", 1, "/home/dev/app"),
        ("# Draft\nand more", 0, "/home/dev/app"),
    ]
    assert home.sql("select title, superseded from plans order by version") == [("Draft", 1), ("Draft", 0)]
    assert home.sql("select status, superseded, project from tasks order by version") == [
        ("pending", 1, "/home/dev/app"),
        ("completed", 0, "/home/dev/app"),
    ]
    assert home.sql("select count(*) from problems") == [(0,)]


def test_a_prompt_gets_its_pasted_text_whenever_that_arrives(home):
    pastes = {"1": {"content": "short paste"}, "2": {"contentHash": "f699"}}
    home.write("history.jsonl", as_lines([{"display": "look", "pastedContents": pastes, "timestamp": 1772445600000}]))
    home.ingest()
    assert home.sql("select timestamp, pasted_text, pastes_missing from prompt_history") == [
        ("2026-03-02T10:00:00.000Z", "short paste", 1)
    ]
    home.write("paste-cache/f699.txt", "zebrafinch")
    home.ingest()
    assert home.sql("select pasted_text, pastes_missing from prompt_history") == [("short paste\nzebrafinch", 0)]
    assert home.sql("select count(*) from prompt_history_fts('zebrafinch')") == [(1,)]


def test_retained_telemetry_counts_each_event_once_across_retries(home):
    def event(number, details):
        return {"event_data": {"event_name": "tengu_x", "event_id": number, "additional_metadata": details}}

    packed = base64.b64encode(json.dumps({"n": 1}).encode()).decode()
    name = "telemetry/1p_failed_events.s1.a.json"
    home.write(name, as_lines([event(1, packed), event(2, '{"n": 2}')]))
    home.ingest()
    home.write(name, as_lines([event(2, '{"n": 2}'), event(3, {"n": 3})]))
    home.ingest()
    assert home.sql("select details from client_telemetry order by 1") == [('{"n":1}',), ('{"n":2}',), ('{"n":3}',)]
    assert home.sql("select count(*) from problems") == [(0,)]


def test_a_spilled_result_is_searchable_and_named_by_its_call(home):
    t = Transcript()
    t.result(t.call("Bash"), "<persisted-output>\nSaved to: /x/s1/tool-results/b6a.txt\nPreview")
    for content in "first", "first zebrafinch":
        home.write("projects/-home-dev-app/s1/tool-results/b6a.txt", content)
        home.ingest(t)
    query = "select s.text from tool_results join spilled_results s on s.name = spilled_file"
    assert home.sql(query) == [("first zebrafinch",)]
    assert home.sql("select count(*) from spilled_results_fts('zebrafinch')") == [(1,)]
