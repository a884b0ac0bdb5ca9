import re
from contextlib import closing

import pytest

from backtrail.daemon.scheduler import Scheduler
from backtrail.index.database import connect_for_writing
from support.homes import Transcript
from support.pages import links, plain


@pytest.mark.parametrize(("path", "status"), [("/", 200), ("/backtrail/sessions", 200), ("/nowhere/at/all/x", 404)])
def test_every_page_says_what_it_did_not_measure(site, path, status):
    assert "what you were billed" in site.get(path, status).text


def test_the_sample_is_marked(sample_site, site):
    assert "This history is made up" in sample_site.get("/backtrail/sessions").text
    assert "This history is made up" not in site.get("/backtrail/sessions").text


def test_the_sample_offers_no_command_that_would_print_a_line_of_the_users_own(sample_site):
    page = sample_site.get("/-/evidence/2/1").text
    assert "shasum" in page and "backtrail show" not in page


def test_the_filters_go_along_to_every_turn_request_row_and_line(sample_site):
    chosen = "project=%2Fhome%2Fdev%2Fcode%2Fcheckout-api&since=2020-01-01"
    kinds = "/-/session/", "/-/turn/", "/-/request/", "/-/evidence/", "/backtrail/tool_calls/"
    waiting, followed = (
        [f"/{start}?{chosen}" for start in ("", "backtrail/tool_calls", "backtrail/cache-misses")],
        set(),
    )
    while waiting:
        for address, text in links(sample_site.get(waiting.pop(), follow_redirects=True).text):
            kind = next(filter(address.startswith, kinds), None)
            if kind and text not in ("all time", "JSON"):
                assert chosen in address, (address, text)
                waiting += [] if kind in followed else [address]
                followed.add(kind)
    assert followed == set(kinds)


def test_projects_of_one_name_are_told_apart_on_every_page(home, site):
    sessions = [Transcript(owner, cwd=f"/home/{owner}/shop") for owner in ("work", "play")]
    for session in sessions:
        session.prompt("hello")
        session.answer()
    home.ingest(*sessions)
    for path in "/", "/-/session/work", "/-/search?q=hello":
        # The list of projects to pick from names it in any case.
        page = re.sub(r"(?s)<select.*?</select>|<details class=\"picker.*?</details>", "", site.get(path).text)
        assert "play/shop" in plain(page), path


def test_search_is_a_key_away_and_the_theme_is_kept(sample_site, browse):
    page = browse(sample_site)
    page.keyboard.press("/")
    assert page.evaluate("document.activeElement.name") == "q"
    page.click(".theme-switch")
    page.reload()
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"


def test_an_index_of_an_earlier_release_is_waited_for(home, site):
    with closing(connect_for_writing(home.folder.index)) as db:
        db.executescript("drop table tool_calls; delete from meta where name = 'code_digest'")
    site.state.scheduler = Scheduler(home.folder)
    for path in "/", "/backtrail/tools":
        assert "being updated" in site.get(path, 503).text
    home.ingest(rebuild=True)
    site.get("/backtrail/tools")
