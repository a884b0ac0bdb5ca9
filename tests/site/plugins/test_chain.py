import re
from datetime import date, timedelta
from pathlib import Path

import pytest

from support.books import CASES, chained, events, harness_book, jsonl, lay, written_book

HOSTILE = "</span><img src=//x.invalid onerror=alert(1)><script>alert(1)</script>\u202e"


@pytest.fixture
def seen(home, tmp_path):
    def ingest(*books, name="shop"):
        for book in books:
            folder = lay(tmp_path / name / "state", harness_book(book) if isinstance(book, str) else book)
            home.run("ingest", "--harness", folder)

    return ingest


def long_book(day_count):
    days = [f"{date(2026, 1, 1) + timedelta(days=n):%Y%m%d}" for n in range(day_count)]
    return written_book({day: events(day, 2) for day in days})


def test_with_no_book_it_says_what_would_make_one(site):
    assert "backtrail hooks install" in site.get("/-/chain").text
    site.get("/-/chain?book=nowhere", status=404)


def test_every_kind_of_book_is_shown_with_its_verdict_and_every_finding(home, site, tmp_path):
    for case in CASES:
        lay(tmp_path / case / "state", harness_book(case))
    home.run("ingest", *(f"--harness={tmp_path / case}" for case in CASES))
    text = site.get("/-/chain").text
    verdicts = dict(re.findall(r'<h2>(\S+) is <span class="verdict">(\w+)', text))
    assert verdicts == {
        Path(path).parent.name: verdict for path, verdict in home.sql("select path, verdict from books")
    }
    assert len(verdicts) == len(CASES)
    assert set(re.findall(r'id="finding-(\w+)"', text)) == {id for (id,) in home.sql("select id from findings")}
    assert "self-reported" in text


def test_the_overview_sounds_the_alarm_until_the_break_is_acknowledged(home, site, seen, tmp_path):
    seen("intact")
    assert 'role="alert"' not in site.get("/").text
    seen("truncated-tail")
    assert re.search(r'role="alert".*one trace book is broken', site.get("/").text)
    home.run("acknowledge", "--all", tmp_path / "shop", "--reason", "A test")
    text = site.get("/").text
    assert 'role="alert"' not in text and "a break that was acknowledged" in text


def test_an_excluded_book_has_no_verdict_that_could_pass_for_current(home, site, seen, tmp_path):
    seen("intact")
    home.run("ingest", "--exclude", tmp_path / "shop")
    text = site.get("/-/chain").text
    assert "No trace book yet" in text and "One project is excluded" in text


def test_findings_are_paged_and_the_strip_reaches_every_one(site, seen):
    book = long_book(30)
    seen(book, {name: data.replace(b"n1", b"n2") for name, data in book.items()})
    first = site.get("/-/chain").text
    address, id = re.findall(r'href="(/-/chain\?[^"#]+)#(finding-\w+)"', first)[-1]
    second = site.get(address.replace("&amp;", "&")).text
    assert f'id="{id}"' in second
    assert [text.count('class="finding"') for text in (first, second)] == [25, 5]


def test_a_long_book_folds_to_its_break_which_opens_with_the_diff(site, seen, browse):
    book, name = long_book(120), "trace/trace-20260210.jsonl"
    edited = {name: book[name].replace(b"n1", b"forged"), "trace/trace-20260101.jsonl": b""}
    seen(book, book | edited)
    page = browse(site, "/-/chain", viewport={"width": 390, "height": 800})
    assert page.locator(".strip li").count() == 17
    page.locator('.strip a[data-verdict="broken"]').last.click()
    finding = page.locator(".finding:target")
    assert finding.locator(".was mark").inner_text() == "n1"
    assert finding.locator(".now mark").inner_text() == "forged"
    assert finding.get_by_text("Expected hash").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_books_text_stays_text(home, site, seen, browse):
    records = chained([record | {"event": HOSTILE, HOSTILE: HOSTILE} for record in events("20260302", 3)])
    name = "trace/trace-20260302-<img src=x>.jsonl"
    forged = jsonl([records[0], records[1] | {HOSTILE: "half"}, records[2]]).replace(b"half", b"\\ud800")
    seen({name: jsonl(records)}, {name: forged}, name="<b>shop")
    home.run("acknowledge", home.sql("select id from findings")[0][0], "--reason", HOSTILE)
    page = browse(site, "/-/chain")
    page.locator(".strip .session").click()
    assert page.locator("main :is(img, script)").count() == 0
    assert "<script>alert(1)</script>\\u202e" in page.locator(".was").inner_text()
    assert "<script>" in page.locator(".finding q").inner_text()
