from contextlib import closing

import pytest

from backtrail.index.database import connect_for_writing
from backtrail.upkeep.keeper import Keeper


@pytest.mark.parametrize(("path", "status"), [("/", 200), ("/backtrail/sessions", 200), ("/nowhere/at/all/x", 404)])
def test_every_page_says_what_it_did_not_measure(site, path, status):
    assert "What you were billed" in site.get(path, status).text


def test_the_sample_is_marked(sample_site, site):
    assert "This history is made up" in sample_site.get("/backtrail/sessions").text
    assert "This history is made up" not in site.get("/backtrail/sessions").text


def test_search_is_a_key_away_and_the_theme_is_kept(sample_site, browse):
    page = browse(sample_site)
    page.keyboard.press("/")
    assert page.evaluate("document.activeElement.name") == "q"
    page.click(".theme-switch")
    page.reload()
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"


def test_an_index_of_an_earlier_release_is_waited_for(home, site):
    with closing(connect_for_writing(home.folder.index)) as db:
        db.execute("drop table tool_calls")
    site.state.keeper = Keeper(home.folder)
    for path in "/", "/backtrail/tools":
        assert "being rebuilt" in site.get(path, 503).text
    home.ingest(rebuild=True)
    site.get("/backtrail/tools")
