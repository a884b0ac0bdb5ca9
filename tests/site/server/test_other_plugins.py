"""Another Datasette plugin, installed beside ours."""

import pytest
from datasette.plugins import pm
from playwright.sync_api import expect

from support import guest_plugin
from support.homes import Transcript
from support.pages import csv_rows, links, row_count
from support.sites import running_site

# Each kind of page, and the table that hooks are told of.
PAGES = {
    "/backtrail/tool_calls": "tool_calls",
    "/backtrail/tool_calls/1": "tool_calls",
    "/backtrail/tools": None,
    "/backtrail?sql=select+tool,tool+from+tool_calls": None,
    "/backtrail/named_tool?name=Bash": None,
}


@pytest.fixture
def site(home):
    t = Transcript()
    t.result(t.call("Bash", {"command": "ls"}))
    home.ingest(t)
    pm.register(guest_plugin)
    try:
        with running_site(home.folder) as running:
            yield running
    finally:
        pm.unregister(guest_plugin)


def test_its_cells_menu_and_actions_are_on_every_kind_of_page(site):
    for address, table in PAGES.items():
        page = site.get(address).text
        assert f"<mark>Bash in backtrail.{table}</mark>" in page, address
        offered = [label for target, label in links(page) if target == "/-/guest"]
        assert offered == ["Guest <page>", f"Act on {table or 'backtrail'}"], address
    assert "Act on backtrail" in site.get("/backtrail").text
    assert "&lt;i&gt;text" in site.get("/backtrail?sql=select+1+as+unsafe").text


def test_its_scripts_and_styles_run_within_the_policy(site, browse):
    page = browse(site)
    for address, table in PAGES.items():
        page.goto(address)
        assert page.evaluate("window.told") == ["backtrail", table, True]
        assert page.evaluate("window.loaded") == f"{site.url}{site.secret_path}/-/guest.js"
        expect(page.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Guest <page>").click()
    expect(page.locator("main")).to_contain_text("Got 200")


def test_its_script_from_another_origin_is_not_fetched(site, browse, faults):
    browse(site, "/backtrail/tools?_foreign=1")
    assert "CSP: script-src" in " ".join(faults) and "outside request" not in " ".join(faults)
    faults.clear()


def test_its_queries_are_listed_and_served_with_all_that_is_not_measured(site):
    listed = dict(links(site.get("/backtrail").text, 'class="tile"'))
    assert listed["/backtrail/named_tool"] == "One tool"
    assert not {"/backtrail/wipe", "/backtrail/private", "/backtrail/tools"} & set(listed)
    assert row_count(site.get("/backtrail/named_tool?name=Bash")) == 1
    answer = site.get("/backtrail/named_tool.json?name=Bash").json()
    assert answer["rows"] == [["Bash", "BASH"]]
    assert answer["not_measured"] == site.get("/backtrail.json?sql=select+1").json()["not_measured"]
    assert "capped" in site.get("/backtrail/many.json").json()["not_measured"][0]["text"]
    assert len(csv_rows(site.get("/backtrail/many.csv"))) == 1500


@pytest.mark.parametrize("ending", ["", ".json", ".csv"])
def test_its_queries_neither_write_nor_escape_their_permissions(site, ending):
    assert "only reads" in site.get(f"/backtrail/wipe{ending}", 400).text
    site.get(f"/backtrail/private{ending}", 403)


def test_its_functions_work_in_csv(site):
    assert csv_rows(site.get("/backtrail.csv?sql=select+shout('a')+as+loud")) == [{"loud": "A"}]
    assert csv_rows(site.get("/backtrail/named_tool.csv?name=Bash")) == [{"tool": "Bash", "loud": "BASH"}]
    assert len(csv_rows(site.get("/backtrail/tool_calls.csv?_where=shout(tool)='BASH'"))) == 1
