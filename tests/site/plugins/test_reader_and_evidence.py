import hashlib
import html
import re
import shlex
import subprocess

import pytest

from support.credentials import github_token, private_key_lines
from support.homes import Transcript, as_lines
from support.pictures import PNG, SVG, image_block

MEMORY = "projects/-home-dev-app/memory/MEMORY.md"


def source_of(home, name, version=1):
    return home.sql("select id from sources where path like ? and version = ?", f"%/{name}", version)[0][0]


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def verdict(site, source_id, line=1):
    return re.search('data-disk="(.*?)"', site.get(f"/-/evidence/{source_id}/{line}").text)[1]


@pytest.fixture
def session():
    session = Transcript()
    session.prompt("first")
    session.answer("second", requestRef="r1", message={"id": "msg-1"}, tokens=(100, 20, 12_000, 0))
    session.prompt("third")
    return session


def test_a_turn_has_its_tokens_permalink_evidence_and_request(home, site, session):
    session.answer("no request was recorded", message={"stop_reason": None})
    home.ingest(session)
    source, page = source_of(home, "s1.jsonl"), site.get("/-/session/s1")
    assert "12.1k ctx · 20 out" in words(page) and "≥20 out" in words(page)
    assert f'"/-/turn/{source}/2"' in page.text and f'"/-/evidence/{source}/2"' in page.text
    ((call_id,),) = home.sql("select call_id from api_calls where message_id = 'msg-1'")
    assert re.findall('"/-/request/(.*?)"', page.text) == [call_id]
    assert site.get(f"/-/turn/{source}/2", 302).headers["location"] == f"/-/session/s1?at={source}-2#here"


def test_what_the_reader_leaves_out_is_counted_and_leads_to_evidence(home, site, session):
    session.state("novelty")
    home.write("projects/-home-dev-app/s1/subagents/agent-lost.meta.json", {"agentType": "Explore"})
    home.ingest(session)
    assert "Not shown: 1 record of a type that Backtrail does not know" in words(site.get("/-/session/s1"))
    meta = source_of(home, "agent-lost.meta.json")
    assert site.get(f"/-/turn/{meta}/1", 302).headers["location"] == f"/-/evidence/{meta}/1"


def test_a_deleted_session_offers_the_command_that_restores_it(home, site, session):
    home.ingest(session)
    assert "cd /home/dev/app && claude --resume s1" in words(site.get("/-/session/s1"))
    (home.path / session.name).unlink()
    home.ingest()
    page = words(site.get("/-/session/s1"))
    assert "no longer on disk" in page
    home.run(*shlex.split(re.search(r"backtrail (restore \S+ --session s1)", page)[1]))
    assert (home.path / session.name).read_bytes() == session.bytes


@pytest.mark.parametrize(
    ("tool", "given", "result", "line"),
    [
        (
            "Edit",
            {"file_path": "/home/dev/app/a.py", "old_string": "a\nb", "new_string": "a\nc\nd"},
            "ok",
            "a.py +2 −1",
        ),
        ("Read", {"file_path": "/home/dev/apple.py"}, "1→a\n2→b", "/home/dev/apple.py 2 lines"),
        ("Bash", {"command": "pytest -q"}, "3 passed", "pytest -q 3 passed"),
        ("TodoWrite", {"todos": [{"content": "Ship", "status": "in_progress"}]}, "ok", "Ship 0 of 1 done"),
        ("Edit", {"old_string": 1, "new_string": None, "file_path": []}, "ok", ""),
        ("MultiEdit", {"edits": ["x"]}, "ok", ""),
        ("Agent", ["not", "an", "object"], "ok", "ok"),
    ],
)
def test_a_tool_call_folds_to_one_line_and_unfolds(home, site, session, tool, given, result, line):
    tool_use_id = session.call(tool, given)
    session.result(tool_use_id, result)
    home.ingest(session)
    page = site.get("/-/session/s1")
    assert f"{tool} {line}".strip() + " 1.0 s" in words(page)
    (key,) = re.findall(f'key=({tool_use_id}~[0-9]+)"', page.text)
    assert "Result" in words(site.get(f"/-/part?kind=tool_call&key={key}"))


def test_only_raster_images_are_served_whatever_they_claim_to_be(home, site):
    session = Transcript()
    session.prompt([image_block(PNG, "text/html"), image_block(SVG, "image/png")])
    results = [
        {"type": "tool_result", "tool_use_id": name, "content": [image_block(PNG + name.encode())]} for name in "ab"
    ]
    session.prompt(results)
    home.ingest(session)
    address = f"/-/image/{source_of(home, 's1.jsonl')}"
    image = site.get(f"{address}/1/0")
    assert (image.content, image.headers["content-type"]) == (PNG, "image/png")
    assert image.headers["x-content-type-options"] == "nosniff"
    assert site.get(f"{address}/1/1", 204).content == b""
    assert site.get(f"{address}/2/0?result=b").content == PNG + b"b"


@pytest.mark.posix("sed and shasum")
def test_evidence_gives_the_offset_and_a_digest_that_its_command_reproduces(home, site, session):
    home.ingest(session)
    first, second, _ = session.bytes.splitlines()
    page = site.get(f"/-/evidence/{source_of(home, 's1.jsonl')}/2")
    digest = hashlib.sha256(second).hexdigest()
    assert all(text in words(page) for text in (digest, f"Offset {len(first) + 1};", "1 user first", "3 user third"))
    command = html.unescape(re.search('data-copy="(sed .*?)"', page.text)[1])
    assert subprocess.check_output(command, shell=True, text=True).startswith(digest)


def test_evidence_compares_with_the_disk_as_it_is_now(home, site, session):
    home.ingest(session)
    source, path = source_of(home, "s1.jsonl"), home.path / session.name
    assert verdict(site, source) == "matches"
    path.write_bytes(session.bytes + b"{}\n")
    assert verdict(site, source) == "grown"
    path.write_bytes(session.bytes.replace(b"third", b"THIRD"))
    assert (verdict(site, source, 1), verdict(site, source, 3)) == ("line matches", "changed")
    path.unlink()
    assert verdict(site, source) == "gone"
    path.mkdir()
    assert verdict(site, source) == "unreadable"


def test_a_forgotten_line_is_not_said_to_match(home, site, session):
    home.write("history.jsonl", as_lines([{"display": "typed", "sessionId": name} for name in ("s1", "s2")]))
    home.ingest(session)
    home.run("forget", "--session", "s1", "--yes")
    assert [verdict(site, source_of(home, "history.jsonl"), line) for line in (1, 2)] == ["withheld", "matches"]


def test_versions_are_shown_as_a_diff(home, site, session):
    for text in "# Notes\ntabs\n", "# Notes\nspaces\n", "# Notes\nspaces\nmore\n":
        home.write(MEMORY, text)
        home.ingest(session)
        session.records[0]["message"]["content"] = "reworded"
    oldest, latest = source_of(home, "MEMORY.md"), source_of(home, "MEMORY.md", 3)
    assert verdict(site, oldest) == "changed"
    assert "From version 2 to version 3 +1 −0" in words(site.get(f"/-/evidence/{latest}/1"))
    assert "From version 1 to version 3 +2 −1" in words(site.get(f"/-/evidence/{latest}/1?against=1"))
    transcript = site.get(f"/-/evidence/{source_of(home, 's1.jsonl')}/1").text
    assert "<b>first</b>" in transcript and "<b>reworded</b>" in transcript


def test_no_page_shows_a_secret(home, site, session):
    token, key = github_token(), private_key_lines()
    session.result(session.call("Bash", {"command": f"echo {token}"}), token)
    for extra in "", "changed":
        session.records[-1]["extra"] = extra
        home.write(MEMORY, "\n".join([extra, token, *key]))
        home.ingest(session)
    transcript, memory = source_of(home, "s1.jsonl", 2), source_of(home, "MEMORY.md", 2)
    for path in f"session/s1?at={transcript}-5", f"evidence/{transcript}/5", f"evidence/{memory}/4", "search?q=echo":
        page = site.get(f"/-/{path}").text
        assert "masked:" in page and token[4:] not in page and key[2] not in page


def test_damaged_empty_binary_and_deep_evidence_opens(home, site, session):
    deep = b'{"a":' * 300 + b"1" + b"}" * 300
    home.write(session.name, session.bytes + b"{torn \xff\n\n" + deep + b"\n")
    home.write(MEMORY, "")
    home.write("projects/-home-dev-app/s1/tool-results/image-1.png", PNG)
    home.ingest()
    source = source_of(home, "s1.jsonl")
    for line, text in (4, "not a JSON object"), (5, "Line 5 blank"), (6, "too large to show whole"):
        assert text in words(site.get(f"/-/evidence/{source}/{line}"))
    assert "The file is empty" in words(site.get(f"/-/evidence/{source_of(home, 'MEMORY.md')}/1"))
    assert "The archived image" in site.get(f"/-/evidence/{source_of(home, 'image-1.png')}/1").text


def test_a_wrong_address_says_what_is_wrong(home, site, session):
    assert "No sessions to read" in words(site.get("/-/session"))
    home.ingest(session)
    assert site.get("/-/session", 302).headers["location"] == "/-/session/s1"
    for path, status, text in [
        ("session/nobody", 404, "no session nobody"),
        ("session/s1?agent=a9", 404, "subagent a9"),
        ("session/s1?page=7", 404, "no page 7"),
        ("session/s1?at=x", 400, "a source and a line"),
        ("evidence/99/1", 404, "no source 99"),
        (f"evidence/{source_of(home, 's1.jsonl')}/0", 404, "no line 0"),
        (f"evidence/{source_of(home, 's1.jsonl')}/99", 404, "no line 99"),
        ("search?q=a&since=March", 400, "must be a day"),
        ("search?q=" + "a" * 2000, 400, "characters long at most"),
    ]:
        assert text in words(site.get(f"/-/{path}", status))


def test_a_session_is_found_by_its_title_or_id_and_a_memory_hit_opens_the_file(home, site):
    session = Transcript("0e7b2a37-0015")
    session.prompt("go")
    session.state("custom-title", customTitle="Café menu")
    home.write(MEMORY, "# Notes\nthe wren sings\n")
    home.ingest(session)
    for text in "cafe", "0e7b2a37":
        assert "session Café menu" in words(site.get(f"/-/search?q={text}"))
    link = re.search('class="hit" href="(.*?)"', site.get("/-/search?q=wren").text)[1]
    assert "<mark>wren</mark>" in site.get(link, follow_redirects=True).text


def test_every_session_and_subagent_of_the_sample_opens(sample_site):
    threads = "select id, '' from sessions union all select session_id, agent_id from agents"
    rows = sample_site.get("/backtrail.json", params={"sql": threads, "_shape": "arrays"}).json()["rows"]
    assert len(rows) > 20
    for session_id, agent_id in rows:
        assert 'class="turn ' in sample_site.get(f"/-/session/{session_id}?agent={agent_id}").text


def test_a_pasted_log_is_clipped_until_it_is_asked_for(home, site):
    session = Transcript()
    session.prompt("ok\n" * 100)
    home.ingest(session)
    assert "Show all" in site.get("/-/session/s1").text
    assert "Show all" not in site.get("/-/turn/1/1", follow_redirects=True).text
