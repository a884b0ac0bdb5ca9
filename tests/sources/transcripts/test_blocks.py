import base64

import pytest

from support.homes import Transcript


def encoded(kind, media_type, **fields):
    data = base64.b64encode(b"%PDF" + b"." * 996).decode()
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}, **fields}


PDF = encoded("document", "application/pdf", title="Pruning")
PDF_LABEL = "[Document: Pruning, application/pdf, 1,000 bytes]"
LEAFLET = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Cut in winter."}}


def test_a_document_is_a_message_wherever_it_stands(home):
    t = Transcript()
    t.prompt([PDF, {"type": "text", "text": "Sum it up."}])
    t.prompt([LEAFLET])
    t.prompt([PDF], isMeta=True)
    t.result(t.call("Read"), [PDF])
    home.ingest(t)
    assert home.sql("select kind, text from messages order by source_line, block") == [
        ("prompt", "Sum it up."),
        ("document", PDF_LABEL),
        ("prompt", ""),
        ("document", "[Document: text/plain]\nCut in winter."),
        ("document", PDF_LABEL),
        ("document", PDF_LABEL),
    ]
    assert home.sql("select text from tool_results") == [(PDF_LABEL,)]
    assert home.sql("select count(*) from injections") == [(0,)]


def test_an_image_that_the_harness_sent_has_a_label(home):
    t = Transcript()
    t.prompt([encoded("image", "image/png")], isMeta=True)
    home.ingest(t)
    assert home.sql("select preview from injections") == [("[Image: image/png, 1,000 bytes]",)]


SERVER_RESULTS = [
    ("advisor", {"type": "advisor_result", "text": "Net them."}, "ok", "Net them."),
    ("advisor", {"type": "advisor_redacted_result"}, "ok", "[Advice, which the provider encrypted]"),
    ("advisor", {"type": "advisor_tool_result_error", "error_code": "overloaded"}, "error", "overloaded"),
    ("web_search", [{"type": "web_search_result", "title": "T", "url": "u", "encrypted_content": "A"}], "ok", "T\nu"),
    ("web_fetch", {"type": "web_fetch_result", "url": "u", "content": PDF}, "ok", f"u\n{PDF_LABEL}"),
    ("code_execution", {"type": "code_execution_result", "stdout": "4", "stderr": "", "content": []}, "ok", "4"),
]


@pytest.mark.parametrize("on_one_line", [True, False])
def test_a_call_that_the_provider_ran_is_a_tool_call(home, on_one_line):
    t = Transcript()
    for number, (tool, content, _, _) in enumerate(SERVER_RESULTS):
        call = {"type": "server_tool_use", "id": f"srv{number}", "name": tool, "input": {}}
        result = {"type": f"{tool}_tool_result", "tool_use_id": f"srv{number}", "content": content}
        for blocks in [[call, result]] if on_one_line else [[call], [result]]:
            t.answer(blocks, message={"id": f"msg{number}"})
    home.ingest(t)
    query = "select tool, status, text from tool_calls c join tool_results r on r.id = result_id order by c.source_line"
    assert home.sql(query) == [(tool, status, text) for tool, _, status, text in SERVER_RESULTS]


def test_an_unknown_block_leaves_a_placeholder(home):
    t, hologram = Transcript(), {"type": "hologram", "text": "a pear", "content": {"deep": [1]}}
    t.prompt([hologram])
    t.answer([hologram, {"type": "redacted_thinking", "data": "AAAA"}])
    t.result(t.call("Scan"), [hologram])
    home.ingest(t)
    placeholder = "[Block of type hologram: see the evidence]\na pear"
    assert home.sql("select role, kind, text from messages order by source_line, block") == [
        ("user", "other_block", placeholder),
        ("assistant", "other_block", placeholder),
        ("assistant", "other_block", "[Thinking, which the provider encrypted]"),
    ]
    assert home.sql("select text from tool_results") == [(placeholder,)]
    assert home.sql("select count(*) from problems") == [(0,)]


def test_a_pull_request_counts_once_for_its_session(home):
    t, fork = Transcript(), Transcript("a-fork")
    t.prompt("Open a pull request.")
    link = {"prNumber": 7, "prUrl": "https://example.com/ada/orchard/pull/7", "prRepository": "ada/orchard"}
    for hour in 12, 11:
        fork.records.append(t.state("pr-link", timestamp=f"2026-03-02T{hour}:00:00.000Z", **link))
    home.ingest(t, fork)
    assert home.sql("select session_id, repository, number, timestamp, project from pull_requests") == [
        ("s1", "ada/orchard", 7, "2026-03-02T11:00:00.000Z", "/home/dev/app")
    ]


def test_a_web_search_says_how_often_it_searched(home):
    t = Transcript()
    for output in {"results": [{"tool_use_id": "a"}, "words"]}, {"results": [], "searchCount": 3}, {}:
        t.result(t.call("WebSearch"), toolUseResult={"query": "quince", **output})
    home.ingest(t)
    assert home.sql("select web_searches from tool_results order by position") == [(1,), (3,), (None,)]
