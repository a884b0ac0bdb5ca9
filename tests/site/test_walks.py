"""The site as people use it, in Chromium."""

import csv
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import Error, expect

from backtrail.lenses.catalog import all_lenses
from support.homes import Transcript

HOSTILE = "\"'></script></textarea><img src=/planted onerror=alert(1)><script>alert(2)</script>{{7*7}}"
DRAWN = ".chart svg .role-mark > *"


def test_overview_to_lens_to_session_to_evidence(sample_site, browse):
    page = browse(sample_site)
    page.get_by_text("All projects").first.click()
    page.locator(".picker-list").get_by_text("storefront").click()
    page.get_by_role("link", name="30 days").click()
    page.get_by_role("link", name="How many tokens did I use").click()
    page.get_by_role("link", name="Out of sight").click()
    expect(page.locator(".picker > .chosen")).to_have_text("storefront")
    expect(page.locator(".segments [aria-current]")).to_have_text("30 days")
    expect(page.locator(DRAWN).first).to_be_attached()
    page.locator(".grid").get_by_role("link", name="Accessibility audit of the shop").click()
    expect(page.locator("h1")).to_contain_text("Accessibility audit of the shop")
    page.locator('main a[href^="/-/evidence/"]:visible').first.click()
    expect(page.locator("main")).to_contain_text("SHA-256")
    page.get_by_role("link", name="Open in the conversation").click()
    page.get_by_role("link", name="request", exact=True).first.click()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".picker > .chosen")).to_have_text("storefront")
    expect(page.locator(".segments [aria-current]").first).to_have_text("30 days")


def test_search_to_turn_to_a_lens_on_that_session(sample_site, browse):
    page = browse(sample_site)
    page.keyboard.press("Control+k")
    page.keyboard.type("slow mail server\n")
    hit = page.locator("li .hit").first
    title, snippet = page.locator(".hits h2 a").first.bounding_box(), hit.locator(".snippet").bounding_box()
    assert snippet["x"] == title["x"] and snippet["y"] >= title["y"] + title["height"]
    hit.click()
    expect(page.locator("#here mark").first).to_be_in_viewport()
    session = page.locator("h1").inner_text()
    page.locator(".menu > summary", has_text="Lenses").click()
    page.get_by_role("link", name="Where did each session's time go?").click()
    expect(page.locator(".row-count")).to_have_text("1 row")
    expect(page.locator(".parameters a")).to_have_text(session)


def test_a_walk_notices_what_must_not_happen(site, browse, faults):
    page = browse(site)
    with page.expect_console_message(lambda message: message.text.startswith("CSP")):
        page.evaluate("""document.body.insertAdjacentHTML("beforeend", "<img src=/favicon.ico onload=alert(1)>")""")
    with page.expect_event("pageerror"):
        page.evaluate("setTimeout(() => { throw new Error('thrown'); })")
    with pytest.raises(Error):
        page.goto(f"http://localhost:{site.port}/")
    for sign in "CSP: script-src", "thrown", "outside request":
        assert sign in " ".join(faults)
    faults.clear()


def test_facet_to_export(sample_site, browse):
    page = browse(sample_site, "/backtrail/tool_calls")
    page.locator("#facet-tool").get_by_role("link", name="Bash").click()
    page.locator("#facet-status").get_by_role("link", name="error").click()
    page.wait_for_url("**status=error")
    with page.expect_download() as saved:
        page.get_by_role("link", name="CSV").click()
    with open(saved.value.path(), newline="") as file:
        rows = list(csv.DictReader(file))
    assert {(row["tool"], row["status"]) for row in rows} == {("Bash", "error")}
    expect(page.locator(".row-count")).to_have_text(f"{len(rows)} rows")


def test_every_chart_is_drawn_and_fits_a_phone(sample_site, browse):
    page = browse(sample_site, viewport={"width": 390, "height": 800}, color_scheme="dark")
    charted = [f"/backtrail/{name}" for name, lens in all_lenses(sample_site.state.folder).items() if lens.chart]
    drawn = 0
    for path in "/", "/-/lenses", "/backtrail", "/backtrail/messages", "/backtrail/tool_calls/1", *charted:
        page.goto(path)
        if page.locator(".chart").count():
            expect(page.locator(f"{DRAWN}:visible").first, path).to_be_visible(timeout=30_000)
            drawn += 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    assert drawn > 10


def test_a_days_bar_shows_its_figures(sample_site, browse):
    page = browse(sample_site, "/backtrail/usage")
    page.locator(f"{DRAWN}:visible").first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("output tokens")


def test_a_model_has_the_overviews_colour_and_a_count_has_no_halves(sample_site, browse):
    page = browse(sample_site)
    models = page.locator(".legend .key", has_not_text="estimated").all_text_contents()
    page.goto("/backtrail/usage")
    expect(page.locator(".role-legend-label")).to_have_text(models)
    page.goto("/backtrail/risk-flags")
    expect(page.locator(".role-axis-label text", has_text=re.compile(r"^[\d.]+$"))).to_have_text(["0", "1"])


def test_a_headline_number_stays_on_one_line_and_a_path_keeps_its_end(sample_site, browse):
    page = browse(sample_site, "/backtrail/usage")
    figure = page.locator(".figure strong").first
    figure.evaluate("figure => { figure.innerHTML = '<small>≥</small>$12,345.67' }")
    for width in 1280, 1100, 390:
        page.set_viewport_size({"width": width, "height": 800})
        assert figure.bounding_box()["height"] < 36
    page.goto(f"/backtrail?sql=select '/{'deep/' * 20}name.py' as summary")
    fold, text = (page.locator(part).bounding_box() for part in (".fold > summary", ".fold bdi"))
    assert text["x"] < fold["x"] < text["x"] + text["width"] <= fold["x"] + fold["width"]


def test_a_query_of_ones_own_can_be_charted(sample_site, browse):
    sql = "select tool, 'json' as word, count(t.id) from tool_calls as t group by tool"
    page = browse(sample_site, f"/backtrail?sql={sql}", color_scheme="dark")
    page.get_by_role("link", name="Chart this").click()
    canvas = page.locator(".vega-embed canvas")
    expect(canvas).to_have_css("filter", re.compile("invert"), timeout=30_000)
    # Axes and their labels are grey.
    has_bars = """() => {
        const canvas = document.querySelector(".vega-embed canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((red, at) => at % 4 === 0 && Math.abs(red - data[at + 2]) > 30).length > 1000;
    }"""
    page.wait_for_function(has_bars)


def test_markup_in_every_field_stays_text(home, site, browse):
    session = Transcript(cwd=f"/home/{HOSTILE.replace('/', '')}", version=HOSTILE)
    session.prompt(HOSTILE * 3, gitBranch=HOSTILE)
    session.state("custom-title", customTitle=HOSTILE)
    call = session.call(HOSTILE, {HOSTILE: HOSTILE, "file_path": HOSTILE}, message={"model": HOSTILE, "id": HOSTILE})
    session.result(call, "javascript:alert(3)", is_error=True)
    session.result(session.call("Agent", {"description": HOSTILE, "prompt": HOSTILE}), "http://elsewhere.invalid/")
    session.attach(HOSTILE, HOSTILE)
    session.add(HOSTILE, subtype=HOSTILE)
    agent = Transcript(cwd=session.cwd, agent="a1", start=session.clock)
    agent.prompt(HOSTILE)
    agent.answer(HOSTILE)
    home.ingest(session, agent)
    tables = "sessions", "messages", "api_calls", "tool_calls", "tool_results", "injections", "agents", "records"
    lenses = "usage", "accounting", "tools", "injected", "agent-tree"
    rows = "sessions/s1", "tool_calls/1", "messages/1"
    page = browse(site)
    for path in (
        "/",
        *(f"/backtrail/{name}" for name in (*tables, *lenses, *rows)),
        "/backtrail?sql=select+*+from+messages",
    ):
        page.goto(path)
        if page.locator(".chart").count():
            page.locator(DRAWN).first.dispatch_event("pointermove")
        assert "onerror=alert(1)" in page.locator("main").text_content(), path
        assert not page.locator('img[src="/planted"], a[href^="javascript"], a[href*="//elsewhere"]').count(), path


def test_an_open_page_hears_of_new_activity_and_of_a_failure(home, site, browse):
    page = browse(site, "/backtrail/sessions")
    page.clock.install()
    page.reload()
    session = Transcript()
    session.prompt("something new")
    home.ingest(session)
    site.state.scheduler = SimpleNamespace(is_running=False, error="The disk is full.", catch_up=lambda: None)
    page.clock.fast_forward(4000)
    expect(page.get_by_text("The disk is full.")).to_be_visible()
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator(".grid")).to_contain_text("something new")
