import html
import re
from datetime import UTC, date, datetime, timedelta

import pytest

from backtrail.index.database import read_index
from backtrail.lenses.definitions import Lens
from backtrail.lenses.worth_a_look import worth_a_look
from support.homes import Transcript
from support.pages import links, row_count

NARROWED = f"?project=checkout-api&since={date.today() - timedelta(days=10)}&until={date.today() - timedelta(days=2)}"


def usage_totals(site, address):
    return site.get(address.replace("/usage", "/usage.json")).json()["totals"]


def figure_in(text):
    return float(re.search(r"[\d,.]+", text)[0].replace(",", ""))


def bars_of(page):
    found = re.findall(r'<a class="bar[^"]*" href="([^"]+)"[^>]*aria-label="([^"]+): ([\d,]+) token', page)
    return [(html.unescape(address), label, figure_in(tokens)) for address, label, tokens in found]


@pytest.mark.parametrize("filters", ["", NARROWED])
def test_every_figure_agrees_with_its_rows(sample_site, filters):
    page = sample_site.get(f"/{filters}").text
    figures, details = links(page, 'class="value"'), links(page, 'class="detail"')
    days = re.findall(r'data-shade="\d" tabindex="-1" href="([^"]+)" title="[^"]*: ([\d,]+) call', page)
    counts = [*figures, *details, *links(page, 'class="num"')[:1], *((html.unescape(a), n) for a, n in days[-2:])]
    counts = [(address, text) for address, text in counts if not re.match("/backtrail/(usage|injected)", address)]
    assert len(counts) >= 8
    for address, text in counts:
        assert row_count(sample_site.get(address)) == figure_in(text), address
    (usage, output), (_, price) = (figure for figure in figures if "/usage" in figure[0])
    totals = usage_totals(sample_site, usage)
    assert (figure_in(output), figure_in(price)) == (totals["output_tokens"], round(totals["list_price_usd"], 2))
    bars = bars_of(page)
    assert sum(tokens for _, _, tokens in bars) == totals["output_tokens"]
    assert usage_totals(sample_site, bars[0][0])["output_tokens"] == bars[0][2]


def test_the_gravest_things_come_first_and_lead_somewhere(sample_site):
    items = links(sample_site.get("/").text, 'class="notable"')
    assert items[0][0] == "/-/chain"
    assert {"/backtrail/secrets", "/backtrail/limit-hits"} <= dict(items).keys()
    assert not [text for _, text in items if "could not be checked" in text]
    for address, _ in items:
        assert not re.search('class="empty"|class="lens-answer">Nothing', sample_site.get(address).text), address


def test_a_rewritten_file_is_worth_a_look(home, site):
    assert "No API call is recorded yet" in site.get("/").text
    for text in "as it was", "as it is":
        assert "Nothing stands out" in site.get("/").text
        session = Transcript()
        session.prompt(text)
        home.ingest(session)
    assert "One line was edited, removed or inserted" in links(site.get("/").text, 'class="notable"')[0][1]


def test_a_check_that_fails_is_not_taken_for_good_news(sample_site):
    lens = Lens("mine", "Mine?", "select nothing_such", worth_a_look={"level": "note", "text": "{n}"})
    with read_index(sample_site.state.folder) as db:
        assert any("mine could not be checked" in item.text for item in worth_a_look(db, [lens], {}))


@pytest.mark.parametrize(("days_apart", "unit"), [(300, "week"), (2000, "month")])
def test_a_long_history_is_drawn_in_longer_steps(home, site, days_apart, unit):
    session = Transcript(start=datetime.now(UTC) - timedelta(days=days_apart + 1))
    session.answer(tokens=(1, 20, 0, 0))
    session.wait(days=days_apart)
    session.answer(tokens=(1, 30, 0, 0))
    session.answer(tokens=(1, 5, 0, 0), timestamp="9999-01-01T00:00:00.000Z")
    home.ingest(session)
    page = site.get("/").text
    assert f"Tokens by {unit}" in page
    assert [usage_totals(site, address)["output_tokens"] for address, _, _ in bars_of(page)] == [20, 30]
    assert "are not drawn" in page
