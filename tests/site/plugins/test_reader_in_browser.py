import pytest
from playwright.sync_api import expect

from support.homes import Transcript, as_lines
from support.pages import links
from support.pictures import PNG, SVG, image_block

HOSTILE = (
    "\"'></script></pre></title><img class=pwned src=x onerror=alert(1)><script>alert(2)</script>{{7*7}} "
    "![a](http://127.0.0.1:9/a.png) [b](javascript:alert(3)) <style class=pwned>*{display:none}</style>"
)
# For a file's name.
HOSTILE_NAME = "x\"'><img class=pwned src=x onerror=alert(1)>?#%41&"
PHONE = {"width": 390, "height": 800}

expect.set_options(timeout=20_000)


def write_hostile_home(home):
    session = Transcript(HOSTILE_NAME, cwd=f"/home/{HOSTILE_NAME}", version=HOSTILE)
    said = {"gitBranch": HOSTILE, HOSTILE: HOSTILE}
    session.prompt([{"type": "text", "text": HOSTILE}, image_block(PNG), image_block(SVG, "image/svg+xml")], **said)
    session.attach(HOSTILE, HOSTILE, filename=HOSTILE)
    session.attach("hook_blocking_error", hookEvent=HOSTILE, hookName=HOSTILE, command=HOSTILE, blockingError=HOSTILE)
    blocks = [
        {"type": "thinking", "thinking": HOSTILE},
        {"type": "text", "text": f"{HOSTILE}\n```{HOSTILE}\n{HOSTILE}"},
    ]
    session.answer(blocks, message={"id": HOSTILE, "model": HOSTILE}, requestRef=HOSTILE, **said)
    session.answer([{"type": "tool_use", "id": HOSTILE, "name": HOSTILE, "input": {HOSTILE: [HOSTILE]}}])
    session.result(HOSTILE, [{"type": "text", "text": f"wren {HOSTILE}"}, image_block(PNG)], is_error=True)
    for tool, given in {
        "Bash": {"command": HOSTILE},
        "Read": {"file_path": HOSTILE + ".html"},
        "Edit": {"file_path": HOSTILE, "old_string": HOSTILE, "new_string": HOSTILE * 2},
        "TodoWrite": {"todos": [{"content": HOSTILE, "status": HOSTILE}]},
        "Agent": {"prompt": HOSTILE, "description": HOSTILE, "subagent_type": HOSTILE},
    }.items():
        spawned = {"toolUseResult": {"agentId": f"a{HOSTILE_NAME}"}} if tool == "Agent" else {}
        session.result(session.call(tool, given), f"1→{HOSTILE}", **spawned)
    session.prompt(f"<bash-input>{HOSTILE}</bash-input>")
    session.prompt(f"<bash-stdout>{HOSTILE}</bash-stdout>")
    session.add("system", subtype="compact_boundary", compactMetadata={"trigger": HOSTILE, "preTokens": 9})
    session.add("system", subtype="api_error", error={"message": HOSTILE})
    session.add("system", subtype=HOSTILE, content=HOSTILE)
    session.state(HOSTILE)
    agent = Transcript(session.session, cwd=session.cwd, agent=f"a{HOSTILE_NAME}")
    agent.prompt(HOSTILE)
    agent.answer(f"nested {HOSTILE}", message={"model": HOSTILE})
    home.write("history.jsonl", as_lines([{"display": f"{HOSTILE}!", "sessionId": HOSTILE, "project": HOSTILE}]))
    for version in range(2):
        home.write(f"projects/p/memory/{HOSTILE_NAME}.md", f"heron {HOSTILE} {version}")
        home.ingest(session, agent)


def is_harmless(page):
    fits = page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return fits and not page.locator(".pwned, a[href^='javascript'], main a[href^='http']").count()


@pytest.mark.posix("< and > in a file name")
def test_hostile_markup_stays_text_from_search_to_turn_to_evidence(home, site, browse):
    write_hostile_home(home)
    page = browse(site, "/-/search", viewport=PHONE)
    page.locator("main [name=q]").fill("onerror=alert(1)")
    page.keyboard.press("Enter")
    expect(page.locator(".snippet mark").first).to_have_text("onerror=alert(1)")
    assert is_harmless(page)

    page.locator(".hit", has_text="wren").click()
    expect(page.locator("#here pre").last).to_contain_text(HOSTILE)
    expect(page.locator("#here mark").first).to_have_text("onerror=alert(1)")
    page.get_by_role("button", name="Unfold").click()
    page.locator(".subagent > summary").click()
    expect(page.locator(".subagent .turn.assistant")).to_contain_text("nested")
    expect(page.locator("[data-load]")).to_have_count(0)
    expect(page.get_by_text("Loading…")).to_have_count(0)
    page.locator(".turn.user").first.scroll_into_view_if_needed()
    expect(page.locator(".turn.user img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".turn.user .images .badge")).to_contain_text("not stored as PNG")
    assert is_harmless(page)

    page.locator(".turn.user").first.get_by_role("link", name="evidence").click()
    expect(page.locator(".record")).to_contain_text(HOSTILE)
    assert is_harmless(page)
    page.get_by_role("link", name="Open in the conversation").click()
    expect(page.locator(".turn.user #here")).to_be_in_viewport()

    page.goto("/-/search?q=heron")
    page.locator(".hit").first.click()
    expect(page.locator(".diff .added")).to_contain_text(HOSTILE)
    assert is_harmless(page)


@pytest.mark.posix("< and > in a file name")
def test_hostile_markup_is_escaped_in_every_lens_and_table(home, site):
    write_hostile_home(home)
    pages = links(site.get("/-/lenses").text, 'class="tile"') + links(site.get("/backtrail").text, 'class="tile"')
    texts = {address: site.get(f"{address}?_all=1").text for address, _ in pages}
    assert not [address for address, text in texts.items() if "<img class=pwned" in text]
    assert sum("&lt;img class=pwned" in text for text in texts.values()) > 20


def long_session():
    session = Transcript()
    for number in range(130):
        session.prompt(f"question {number}")
        session.attach("date", f"injected {number}")
        session.result(session.call("Bash", {"command": f"step {number}"}), "filler\n" * 200 + f"needle{number}x")
        session.answer(f"answer {number}", tokens=(1000 * number, 5, 0, 0))
    return session


def test_a_hit_on_a_later_page_opens_at_the_match_and_the_chart_jumps(home, site, browse):
    home.ingest(long_session())
    page = browse(site, "/-/session/s1")
    page.keyboard.press("/")
    page.keyboard.type("needle111x\n")
    page.wait_for_url("**/search?*")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url("**/session/*")
    expect(page.locator("#here mark")).to_be_in_viewport()
    expect(page.locator(".pager")).to_contain_text("Page 2 of 2")

    page.locator(".bars a").last.click()
    expect(page.locator(".is-jumped-to")).to_contain_text("answer 129")
    expect(page.locator(".is-jumped-to")).to_be_in_viewport()
    page.locator(".bars a").nth(30).click()
    page.wait_for_url("**?at=1-155#here")
    expect(page.locator("#here")).to_have_text("answer 30")
    expect(page.locator("#here")).to_be_in_viewport()
    expect(page.locator(".session-list [aria-current]")).to_be_in_viewport()


def test_views_and_sessions_by_keyboard(home, site, browse):
    older, newer = Transcript("older"), Transcript("newer")
    newer.wait(days=1)
    for session in older, newer:
        session.prompt(f"the {session.session} one")
        session.attach("date", "whispered")
        session.add("system", subtype="api_error", error={"message": "overloaded"})
        session.result(session.call("Bash", {"command": "ls"}), "one\nprinted")
    home.ingest(older, newer)
    page = browse(site, "/-/session")

    def seen():
        return [page.get_by_text(text).is_visible() for text in ("whispered", "overloaded")]

    assert seen() == [True, True]
    page.get_by_role("button", name="What the model saw").click()
    assert seen() == [True, False]
    page.keyboard.press("v")
    page.keyboard.press("v")
    assert seen() == [False, True]

    page.keyboard.press("]")
    expect(page.locator("h1")).to_have_text("the older one")
    page.wait_for_load_state()
    assert seen() == [False, True]
    page.keyboard.type("jjjo")
    expect(page.locator(".turn:focus")).to_contain_text("printed")
    page.keyboard.press("e")
    expect(page.locator("h1")).to_contain_text("Line 4")
    page.wait_for_load_state()
    page.keyboard.press("j")
    expect(page.locator("h1")).to_contain_text("Line 5")


def test_on_a_phone_lines_and_file_names_stay_and_back_returns_to_the_place(home, site, browse):
    session = Transcript()
    session.prompt("go")
    session.attach(
        "hook_blocking_error", hookEvent="Stop", hookName="Stop", blockingError={"blockingError": "one\ntwo\nthree"}
    )
    for number in range(30):
        session.result(session.call("Read", {"file_path": f"/{'deep/' * 20}name{number}.py"}), "text\n" * 20)
    home.ingest(session)
    page = browse(site, "/-/session/s1", viewport=PHONE)
    assert "one\ntwo\nthree" in page.locator(".remark").inner_text()
    box, text = page.locator(".path").first.bounding_box(), page.locator(".path bdi").first.bounding_box()
    assert text["x"] < box["x"] and abs(text["x"] + text["width"] - box["x"] - box["width"]) < 2

    for name in "name3.py", "name20.py":
        page.locator(".tool > summary", has_text=name).click()
    expect(page.locator(".tool[open] .boxed")).to_have_count(2)
    link = page.locator(".tool[open] .block-head a").last
    link.scroll_into_view_if_needed()
    place = link.bounding_box()["y"]
    link.click()
    page.wait_for_url("**/-/evidence/**")
    page.go_back()
    expect(page.locator(".tool[open] .boxed")).to_have_count(2)
    expect(page.locator(".turn:focus")).to_contain_text("name20.py")
    assert abs(link.bounding_box()["y"] - place) < 2
