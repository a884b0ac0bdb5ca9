"""The login in Chromium, beside another server on the same host."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from support.homes import Transcript
from support.sites import running_site

BOOKMARK = "/backtrail/messages?role=user#not-measured"
LOOKS_LIKE_A_LINK = 'See <a href="/backtrail/messages"> and src="/-/chain"'


@pytest.fixture
def neighbour():
    """A user's own development server. `seen` holds every request, with its headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(f"{self.path}\n{self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>Neighbour</h1>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def page(chromium, home):
    session = Transcript()
    session.prompt(LOOKS_LIKE_A_LINK)
    home.ingest(session)
    with chromium.new_context() as context:
        yield context.new_page()


def expect_bookmarked_page(page, site):
    expect(page).to_have_url(site.url + site.secret_path + BOOKMARK)
    expect(page.locator("main")).to_contain_text(LOOKS_LIKE_A_LINK)


def test_another_local_server_is_sent_neither_the_cookie_nor_the_secret_path(page, site, neighbour):
    page.goto(site.login_url)
    page.get_by_role("link", name="Tables").click()
    expect(page).to_have_url(f"{site.url}{site.secret_path}/backtrail")
    page.evaluate("address => { location.href = address }", f"{neighbour.url}/from-a-link")
    expect(page.locator("h1")).to_have_text("Neighbour")
    assert page.evaluate("[document.referrer, document.cookie, localStorage.length]") == ["", "", 0]
    for path in "/", "/s/", "/-/login", "/backtrail":
        page.goto(neighbour.url + path)
    (cookie,) = page.context.cookies()
    seen = "\n".join(neighbour.seen)
    assert "/from-a-link" in seen
    assert cookie["value"] not in seen and site.secret_path not in seen


def test_a_bookmark_survives_a_restart_with_or_without_the_secret_path(page, home):
    with running_site(home.folder) as first:
        page.goto(first.login_url)
    with running_site(home.folder, first.port) as site:
        for bookmark in site.secret_path + BOOKMARK, BOOKMARK:
            page.goto("about:blank")
            page.goto(site.url + bookmark, wait_until="commit")
            expect_bookmarked_page(page, site)


def test_login_returns_to_the_page_asked_for_even_after_the_token_changed(page, home):
    with running_site(home.folder) as first:
        page.goto(first.login_url)
    home.folder.token.unlink()
    with running_site(home.folder, first.port) as site:
        page.goto(site.url + first.secret_path + BOOKMARK)
        expect(page.locator("p")).to_contain_text("You are not logged in")
        tab = page.context.new_page()
        tab.goto(site.login_url, wait_until="commit")
        expect_bookmarked_page(tab, site)
        tab.goto(site.login_url)
        expect(tab.locator("a[aria-current=page]")).to_have_text("Overview")


def test_a_script_needs_no_word_of_the_secret_path_even_at_an_address_too_long_for_a_referer(site, browse):
    page = browse(site, "/backtrail?" + urlencode({"sql": f"select 1 as a -- {'x' * 5000}"}))
    assert page.evaluate("fetch('/-/freshness').then((answer) => answer.status)") == 200
    page.evaluate("history.replaceState(null, '', '/-/lenses?a=1#b')")
    assert page.url == f"{site.url}{site.secret_path}/-/lenses?a=1#b"
