import json

from backtrail.index.database import read_index
from backtrail.sample.props import FAKE_KEY
from support.homes import Transcript
from support.sent import Sender, said

HOSTILE = '</pre></title>"><script>alert(1)</script><img src="http://127.0.0.1:9/x" onerror="alert(2)">'


def sample_call(site, where):
    with read_index(site.state.folder) as db:
        return db.execute(f"select call_id from api_calls where {where} order by timestamp desc").fetchone()[0]


def test_the_page_and_the_command_give_the_same_json(home, site):
    session = Sender()
    session.prompt(f"my key is {FAKE_KEY}")
    call = session.ask(said("user", f"my key is {FAKE_KEY}"))
    home.ingest(session)
    assert site.get(f"/-/request/{call}.json").json() == json.loads(
        home.run("request", call, "--format", "json").stdout
    )
    page = site.get(f"/-/request/{call}").text
    assert "my key is [masked" in page and FAKE_KEY not in page


def test_the_page_says_what_it_cannot_show(home, site):
    old, lossy = Transcript("old", version="2.0.31"), Sender()
    unrecorded, incomplete = old.answer()["message"]["id"], lossy.ask(said("user", "never written down"))
    unanswered = lossy.send(shapeHash="lost")["id"]
    home.ingest(old, lossy)
    assert "Claude Code 2.0.31 did not record" in site.get(f"/-/request/{unrecorded}").text
    assert "Recovered 0 of 1 message" in site.get(f"/-/request/{incomplete}").text
    page = site.get(f"/-/request/{unanswered}").text
    assert "no answer on record" in page and "The system prompt and tools are missing" in page
    assert "no API call with the id nothing" in site.get("/-/request/nothing", status=404).text


def test_hostile_text_stays_text(home, site, browse):
    session = Sender()
    session.ask(session.blob(said("user", HOSTILE + "before")))
    session.params = {"model": HOSTILE, HOSTILE: [HOSTILE]}
    session.shape = {"system": [{"text": HOSTILE}], "tools": [{"name": HOSTILE, "description": HOSTILE}]}
    session.attach(HOSTILE, HOSTILE)
    sources = {"type": "url", "url": "http://127.0.0.1:9/x"}, {"media_type": "image/svg+xml", "data": "AAAA"}
    images = [{"type": "image", "source": source} for source in sources]
    call = session.ask(session.blob(said(HOSTILE, HOSTILE, {"type": HOSTILE}, *images)))
    home.ingest(session)
    page = browse(site, f"/-/request/{call}")
    page.click("#unfold")
    assert HOSTILE in page.inner_text("#messages")
    assert page.locator("main :is(img, script)").count() == 0


def test_walking_a_request_of_the_sample(sample_site, browse):
    call = sample_call(sample_site, "cache_miss_reason = 'model_changed' and model like '%sonnet%'")
    page = browse(sample_site, f"/-/request/{call}", viewport={"width": 390, "height": 800})
    assert page.inner_text("#verdict").startswith("Verified.")
    assert '+"claude-sonnet-5-6"' in page.inner_text("#changes")

    page.get_by_role("button", name="Never shown to you").click()
    assert "skill_listing" in page.inner_text("#messages") and "Do the first." not in page.inner_text("#messages")
    page.get_by_role("button", name="New messages").click()
    assert "skill_listing" not in page.inner_text("#messages") and "Do the first." in page.inner_text("#messages")

    page.get_by_role("button", name="Everything").click()
    page.click("#unfold")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("a[rel=prev]")
    page.click("a[rel=next]")
    assert page.url.endswith(call)
    page.get_by_role("link", name="In the session").click()
    assert "/-/session/" in page.url


def test_a_stored_image_is_drawn(sample_site, browse):
    call = sample_call(sample_site, "session_id in (select session_id from messages where images)")
    page = browse(sample_site, f"/-/request/{call}#message-1")
    assert page.locator("#message-1 img").is_visible()
    assert page.locator("#message-1 img").evaluate("image => image.naturalWidth") == 360
