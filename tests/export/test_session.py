import hashlib
import json
import shutil
import time

import pytest
from markdown_it import MarkdownIt

from support.homes import Transcript
from support.rollouts import Rollout

TOKEN = "ghp_" + "aB3dE5fG7h" * 3 + "Zz9Yy8"
HOSTILE = (
    "<img src=x onerror=alert(1)> ![a](http://127.0.0.1:9/a.png)\n```\n# Forged\n<script>alert(2)</script>\x1b[2J\u202e"
)


@pytest.fixture
def session(home):
    main, agent = Transcript(), Transcript(agent="a1")
    main.prompt(f"first words {HOSTILE}")
    main.attach("task_reminder", "mind the wren")
    main.result(main.call("Bash", {"command": "rm /home/dev/app/old.db"}), "printed heron")
    main.prompt(f"use {TOKEN}")
    spawn = main.call("Agent", {"prompt": "look around", "description": HOSTILE})
    agent.prompt("look around")
    agent.result(agent.call("Bash", {"command": "curl https://example.org"}), "printed stork")
    main.result(spawn, "seen", toolUseResult={"agentId": "a1"})
    main.prompt([{"type": "document", "source": {"type": "text", "data": "attached egret"}}, {"type": "novel"}])
    main.answer(f"**done** {HOSTILE}")
    home.ingest(main, agent)
    return main


def exported(home, name, *options):
    path = home.path.parent / name
    said = home.run("export", "session", "s1", "-o", path, *options).stdout
    assert said == f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}\n"
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["s.html", "s.md"])
def test_it_holds_the_whole_session_masked_and_cites_each_line_that_has_no_secret(home, session, name):
    lines = session.bytes.splitlines()
    session.records[2]["message"]["content"][0]["input"]["command"] = "ls"
    home.ingest(session)
    text = exported(home, name)
    for words in (
        *("mind the wren", "printed heron", "printed stork", "attached egret", "novel", "Deleted: old.db"),
        *(
            "Line edited after it was archived",
            "command: ls",
            "NOT measured",
            "-home-dev-app/s1.jsonl:5 of version 2 (masked",
        ),
    ):
        assert words in text
    assert TOKEN not in text and "\x1b" not in text and "\u202e" not in text
    assert [hashlib.sha256(line).hexdigest() in text for line in lines] == [
        TOKEN.encode() not in line for line in lines
    ]


def test_transcript_text_is_no_markup_in_markdown(home, session):
    page = MarkdownIt().render(exported(home, "s.md"))
    assert not any(tag in page for tag in ("<img", "<script", "<a ", "<h1>Forged"))


@pytest.mark.parametrize("name", ["s.html", "s.md"])
def test_what_is_left_out_is_nowhere_in_the_file(home, session, name):
    session.records[3]["message"]["content"][0]["content"] = "printed ibis"
    home.ingest(session)
    text = exported(home, name, "--no-tool-output", "--hide-home")
    assert "rm ~/app/old.db" in text and not any(
        gone in text for gone in ("printed heron", "ibis", "stork", "-dev", "/dev")
    )
    cut = exported(home, name, "--turns", "5-6")
    assert "example.org" in cut and not any(gone in cut for gone in ("first words", "old.db", "egret"))


@pytest.mark.parametrize(
    ("cwd", "text"),
    [
        ("/home/ada/app", "-I/home/ada/app /Users/bob.k/x -home-ada-app /home/ada"),
        ("/root/app", "/root/y /root -root-app /home/ada"),
        ("C:\\Users\\Ada King\\app", 'C:\\Users\\Ada King\\app "C:\\\\Users\\\\Ada King" C--Users-Ada-King-app'),
        ("/var/home/ada.king/app", "/var/home/ada.king/app -var-home-ada-king-app"),
    ],
)
def test_home_paths_of_every_system_are_hidden(home, cwd, text):
    session = Transcript(cwd=cwd)
    session.prompt(text)
    home.ingest(session)
    page = exported(home, "s.md", "--hide-home").lower()
    assert not any(name in page for name in ("ada/", "ada-", "/ada", "king", "bob", "/root", "-root"))


@pytest.mark.parametrize("user_home", ["/home/ada", "/root"])
def test_a_subagent_s_name_is_not_taken_for_a_home_path(home, user_home):
    session = Rollout(cwd=f"{user_home}/app").prompt(f"Ask /root/cart_0 about <root>{user_home}/app</root>").save()
    source = {"subagent": {"thread_spawn": {"parent_thread_id": session.id}}}
    Rollout(cwd=session.cwd, source=source, agent_path="/root/cart_0").prompt("Look").answer("Done").save()
    home.ingest()
    home.run("export", "session", session.id, "-o", home.path / "s.md", "--hide-home")
    assert "Ask /root/cart_0 about <root>~/app</root>" in (home.path / "s.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["s.html", "s.md"])
def test_the_same_archive_gives_the_same_bytes_later_elsewhere_and_on_the_site(home, session, site, monkeypatch, name):
    first = exported(home, name)
    assert site.get(f"/-/session/s1/export?format={name[2:]}").text == first
    elsewhere = home.path.parent / "elsewhere"
    elsewhere.mkdir()
    home.run("backup", elsewhere / "archive.db")
    (elsewhere / "prices.yml").write_text("aliases: {claude-sonnet-4-5: claude-opus-4-1}")
    shutil.rmtree(home.path / "projects")
    monkeypatch.setenv("BACKTRAIL_HOME", str(elsewhere))
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    assert exported(home, name) == first


def test_it_replaces_only_an_earlier_export(home, session):
    notes = home.write("notes.md", "mine")
    assert "not an earlier export" in home.run("export", "session", "s1", "-o", notes, exit_code=1).output
    assert notes.read_text() == "mine"
    assert "Cannot write" in home.run("export", "session", "s1", "-o", home.path / "no" / "s.md", exit_code=1).output
    home.run("export", "session", "s1", "-o", home.path / "s.txt", exit_code=2)


def test_the_reader_gives_the_json_that_read_prints(home, session, site):
    answer = site.get("/-/session/s1.json?turns=5-6").json()
    assert answer == json.loads(home.run("read", "s1", "--turns", "5-6", "--format", "json").stdout)
    assert {row["agent_id"] for row in answer["rows"]} == {None, "a1"}
    assert site.get("/-/search.json?q=stork").json()["rows"][0]["agent_id"] == "a1"
    site.get("/-/session/nobody.json", status=404)


def test_the_readers_button_saves_a_page_that_opens_from_disk_alone(home, session, site, browse, chromium, tmp_path):
    reader = browse(site, "/-/session/s1")
    reader.locator(".menu > summary", has_text="Export").click()
    reader.get_by_label("Hide home paths").check()
    with reader.expect_download() as saved:
        reader.get_by_role("button", name="Save as HTML").click()
    saved.value.save_as(file := tmp_path / saved.value.suggested_filename)
    assert file.read_text(encoding="utf-8") == exported(home, "s.html", "--hide-home")
    backgrounds, events = set(), []
    for scheme in "light", "dark":
        page = chromium.new_page(color_scheme=scheme, viewport={"width": 390, "height": 800})
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda request: request.url == file.as_uri() or events.append(request.url))
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((fold) => { fold.open = true; })")
        assert "printed stork" in page.inner_text("main") and page.inner_text(".prose strong") == "done"
        assert page.locator("script, img").count() == 0 and page.evaluate("document.documentElement.scrollWidth") <= 390
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        page.close()
    assert events == [] and len(backgrounds) == 2


def test_a_title_that_sums_up_later_turns_is_not_in_a_file_of_the_first(home, session):
    session.state("ai-title", aiTitle="Removing the ptarmigan")
    home.ingest(session)
    assert "ptarmigan" in exported(home, "s.md")
    assert "ptarmigan" not in exported(home, "s.md", "--turns", "1-2")
