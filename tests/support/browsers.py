"""Fixtures for the site: `site`, `sample_site`, and `browse` for either in Chromium."""

import os
import shutil
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error(`CSP: ${event.violatedDirective} ${event.blockedURI}`))"""


@pytest.fixture
def site(home):
    """The site of `home`. What the test ingests later shows at once."""
    from support.sites import running_site

    home.ingest()
    with running_site(home.folder) as running:
        yield running


@pytest.fixture(scope="session")
def sample_site(tmp_path_factory):
    from backtrail.sample.store import ingest_sample
    from support.sites import running_site

    folder = ingest_sample(tmp_path_factory.mktemp("sample").resolve(), datetime.now(UTC))
    with running_site(folder, is_sample=True) as running:
        yield running


@pytest.fixture(scope="module")
def chromium():
    """For one module only, since Playwright's event loop stands in the way of other tests' own."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def faults():
    """What `browse` has seen go wrong."""
    return []


@pytest.fixture
def browse(chromium, faults):
    """`browse(site, path)` gives a logged-in page. A console error, CSP violation or outside request fails the test."""

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def open_page(site, path="/", **options):
        context = contexts.enter_context(chromium.new_context(base_url=site.url, **options))
        context.route(lambda url: not url.startswith(f"{site.url}/"), refuse)
        context.add_init_script(REPORT_VIOLATIONS)
        context.request.get(site.login_url, max_redirects=0)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(f"{page.url}: {message.text}"))
        page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
        page.on("dialog", lambda dialog: (faults.append(f"a script ran: {dialog.message}"), dialog.dismiss()))
        # A plain address works too, but by way of a 401, which the console reports.
        goto = page.goto
        page.goto = lambda address: goto(site.secret_path + address if address.startswith("/") else address)
        page.goto(path)
        return page

    with ExitStack() as contexts:
        yield open_page
    assert not faults
