import re

from support.homes import Transcript
from support.pages import links, plain


def hits(site, query):
    return [address for address, _ in links(site.get(f"/-/search?{query}").text) if "/-/turn/" in address]


def landed_on(site, address):
    """The session's address, and the first words of what is marked there."""
    page = site.get(address, follow_redirects=True)
    return page.url.path, plain(re.search(r'id="here"[^>]*>(.*?)</(summary|div|p)>', page.text, re.DOTALL)[1])


def test_a_hit_lands_on_its_own_item_of_a_line(home, site):
    session = Transcript()
    reminders = [f"<system-reminder>\nwren {word}\n</system-reminder>" for word in ("first", "second")]
    session.prompt([{"type": "text", "text": text} for text in (*reminders, "wren typed")])
    session.result(
        session.call("Bash", {"command": "ls"}),
        "wren printed\n\n" + reminders[0].replace("first", "third"),
        toolUseResult={"stdout": "wren printed"},
    )
    home.ingest(session)
    found = [landed_on(site, address)[1] for address in hits(site, "q=wren")]
    words = [re.search(r"wren (\w+)", text)[1] for text in found]
    assert sorted(words) == ["first", "printed", "second", "third", "typed"]
    rows = [address for address, _ in links(site.get("/backtrail/injections").text) if "/-/turn/" in address]
    assert {landed_on(site, address)[1] for address in rows} < set(found)
    assert len(set(rows)) == 3


def test_find_in_a_fork_covers_what_it_copied_and_no_more(home, site):
    original = Transcript()
    original.prompt("wren shared")
    original.answer("noted")
    fork = Transcript("s2", start=original.clock)
    fork.records = [{**record, "sessionId": "s2", "forkedFrom": {"sessionId": "s1"}} for record in original.records]
    original.prompt("wren only in the original")
    fork.prompt("wren only in the fork")
    home.ingest(original, fork)
    for session, own in ("s1", "original"), ("s2", "fork"):
        found = {landed_on(site, address) for address in hits(site, f"q=wren&session={session}")}
        assert found == {(f"/-/session/{session}", text) for text in ("wren shared", f"wren only in the {own}")}
