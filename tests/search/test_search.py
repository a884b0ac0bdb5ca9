import time
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from backtrail.errors import BacktrailError
from backtrail.index.database import read_index
from backtrail.search import AREAS, candidates, ranking, results, search
from support.homes import Transcript, as_lines


def find(home, text, **options):
    with read_index(home.folder) as db:
        return search(db, text, **options)


def texts(found):
    return [hit.snippet.text for hit in found.hits]


def marked(hit):
    return [text for text, is_match in hit.snippet.pieces() if is_match]


def say(home, *prompts):
    session = Transcript()
    for prompt in prompts:
        session.prompt(prompt)
    home.ingest(session)
    return session


@pytest.fixture(params=["few", "many"])
def either_plan(request, monkeypatch):
    if request.param == "many":
        monkeypatch.setattr(candidates, "FEW", 0)


def test_every_area_is_searched_and_names_its_line(home, either_plan):
    session = Transcript()
    session.prompt("heron asked")
    session.answer([{"type": "thinking", "thinking": "heron thought"}, {"type": "text", "text": "heron answered"}])
    session.result(session.call("Bash", {"command": "echo one\nheron"}), "heron printed")
    session.result(session.call("Bash"), "<persisted-output>\nSaved to: /x/tool-results/big.txt")
    session.attach("skill_listing", "heron injected")
    session.prompt([{"type": "document", "source": {"type": "text", "data": "heron attached"}}])
    session.add("system", subtype="away_summary", content="heron recapped")
    home.write("projects/-home-dev-app/s1/tool-results/big.txt", "heron spilled")
    home.write("projects/-home-dev-app/memory/MEMORY.md", "heron remembered")
    home.write("plans/plan.md", "heron planned")
    home.write("tasks/s1/1.json", {"subject": "Feed", "description": "heron tasked"})
    home.write("history.jsonl", as_lines([{"display": "heron typed", "timestamp": 1772445600000}]))
    home.ingest(session)

    found = find(home, "heron", order="newest")
    assert found.counts == {**dict.fromkeys(AREAS, 1), "tool_output": 2, "changes": 0}
    assert all(marked(hit) == ["heron"] for hit in found.hits)
    times = [hit.timestamp for hit in found.hits]
    assert len(times) == 13 and times == sorted(times, reverse=True)
    (hit,) = find(home, "heron", where=["tool_input"]).hits
    assert (hit.session_id, hit.session_title, hit.source_line) == ("s1", "heron asked", 3)
    assert hit.path.endswith("/s1.jsonl") and hit.snippet.text == "command: echo one heron"


@pytest.mark.parametrize(
    ("typed", "text", "match", "decoy"),
    [
        ("foo.bar()", "call foo.bar() now", "foo.bar()", "foo bar"),
        ("--flag", "pass --flag to it", "--flag", "a flag"),
        ("-rf", "rm -rf build", "-rf", "rf"),
        ("user_id", "the user_id column", "user_id", "a user id"),
        ("=>", "x => y", "=>", "x = y"),
        ("*", "2 * 3", "*", "2 x 3"),
        ("🎉", "done 🎉", "🎉", "done"),
        ('"unclosed', "an unclosed door", "unclosed", "a door"),
        ('"red fox"', "a red\nfox", "red fox", "a fox, red"),
        ("NOT", "it is not so", "not", "nothing"),
        ("zebra", "the Zebrafinch sings", "Zebrafinch", "a horse"),
        ("ze*", "the zebra", "zebra", "a maze"),
        ("*controller*", "a UserControllers b", "Controllers", "a control"),
        ("*args", "f(*args)", "*args", "the args"),
        ("cafe", "un café noir", "café", "un thé"),
        ("CAFÉ", "a cafe", "cafe", "a bar"),
        ("Việt", unicodedata.normalize("NFD", "tiếng Việt"), "Việt", "tiếng Anh"),
        ("duong", "con Đường dài", "Đường", "con sông"),
        ("привет", "Привет, мир", "Привет", "пока"),
        ("東京", "明日は東京都に行きます", "東京", "東、京"),
        ("猫", "我的猫很可爱", "猫", "我的狗"),
        ("API", "このAPIを呼ぶ", "API", "この関数"),
        ("APIを", "このAPIを呼ぶ", "APIを", "このAPIは"),
        ("ガイド", unicodedata.normalize("NFD", "利用ガイドです"), "ガイド", "カイト"),
        ("서울", "서울에서 만나요", "서울", "부산에서"),
        ("ภาษา", "เรียนภาษาไทย", "ภาษา", "เรียนไทย"),
        ("failed", "1 \x1b[31mfailed\x1b[0m", "failed", "passed"),
    ],
)
def test_whatever_people_type(home, typed, text, match, decoy):
    say(home, text, decoy)
    assert [marked(hit) for hit in find(home, typed).hits] == [[match]]


def test_no_query_is_an_error(home):
    say(home, "a plain prompt")

    @given(st.text(st.one_of(st.sampled_from('"*():^-+ {}\\d\0'), st.characters()), max_size=12))
    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    def check(typed):
        assert all(hit.snippet.text == "a plain prompt" for hit in find(home, typed).hits)

    check()


def test_punctuation_is_dropped_only_when_nothing_has_it(home):
    say(home, "foo.bar(1)", "foo.bar(2)")
    first = find(home, "foo.bar()", limit=1)
    assert first.loosened and texts(first) == ["foo.bar(2)"]
    assert texts(find(home, "foo.bar()", after=first.next)) == ["foo.bar(1)"]
    assert not find(home, "foo.bar(1)").loosened


def test_history_that_a_transcript_holds_too_is_found_once(home, either_plan):
    typed = [{"display": text, "sessionId": "s1", "timestamp": 1772445600500} for text in ("wren sent ", "wren lost")]
    home.write("history.jsonl", as_lines(typed))
    say(home, "wren sent")
    assert [(hit.area, hit.snippet.text) for hit in find(home, "wren").hits] == [
        ("prompts", "wren sent"),
        ("history", "wren lost"),
    ]


def test_input_is_matched_without_json_escapes(home):
    session = Transcript()
    session.call("Write", {"content": 'print("C:\\new")'})
    home.ingest(session)
    found = find(home, 'print("C:\\new")')
    assert not found.loosened and marked(found.hits[0]) == ['print("C:\\new")']


@pytest.mark.parametrize("order", results.ORDERS)
def test_pages_hold_every_hit_once(home, either_plan, order):
    session = Transcript()
    for number in range(7):
        session.prompt(f"wren {number}", timestamp="2026-03-02T10:00:00Z" if number % 3 else None)
        session.answer(f"wren answer {number}", timestamp="2026-03-02T10:00:00Z")
    home.ingest(session)
    seen, after = [], ""
    while after is not None:
        page = find(home, "wren", limit=3, after=after, order=order)
        seen, after = seen + texts(page), page.next
    assert len(seen) == len(set(seen)) == 14


def test_filters_use_the_viewers_days(home, either_plan, monkeypatch):
    late, other = Transcript("late"), Transcript("other", cwd="/home/dev/site")
    late.wait(hours=6)
    for session in late, other:
        session.prompt(f"wren {session.session}")
        session.attach("date", "wren injected")
    home.ingest(late, other)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    assert texts(find(home, "wren", since="2026-03-03", order="newest")) == ["wren injected", "wren late"]
    for chosen in {"until": "2026-03-02"}, {"project": "site"}, {"session": "other"}:
        assert [(hit.session_id, hit.occurrences) for hit in find(home, "wren", **chosen).hits] == [("other", 1)] * 2


def test_a_repeated_injection_is_one_hit(home):
    session = Transcript()
    session.prompt("go")
    for _ in range(3):
        session.attach("task_reminder", "mind the wren")
    home.ingest(session)
    assert [(hit.source_line, hit.occurrences) for hit in find(home, "wren").hits] == [(4, 3)]


def test_reading_that_runs_out_of_time_says_so_and_goes_on(home, monkeypatch):
    say(home, "--flag", "flag")
    monkeypatch.setattr(results, "READING_SECONDS", -1)
    first = find(home, "--flag", where=["prompts"])
    assert (first.hits, first.counts, first.searched_back_to) == ([], None, "2026-03-02T10:00:02.000Z")
    assert texts(find(home, "--flag", where=["prompts"], after=first.next)) == ["--flag"]


def test_a_row_that_is_reworded_later_is_found_by_both_wordings(home):
    session = Transcript()
    session.result(session.call("Bash"), "古い出力です")
    home.ingest(session)
    session.records[-1]["message"]["content"][0]["content"] = "新しい出力です"
    home.ingest(session)
    assert [hit.area for hit in find(home, "新しい").hits] == ["changes"]
    assert {hit.area for hit in find(home, "古い").hits} == {"tool_output", "changes"}


def test_of_words_far_apart_the_snippet_shows_the_rarer(home):
    session = Transcript()
    session.prompt("wren " * 5 + "filler " * 100 + "heron")
    home.ingest(session)
    assert marked(find(home, "wren heron").hits[0]) == ["heron"]


def test_the_snippet_is_where_most_terms_are(home):
    say(home, "wren " + "filler " * 200 + "a wren and a heron " + "filler " * 200)
    (hit,) = find(home, "wren heron").hits
    assert marked(hit) == ["wren", "heron"] and hit.snippet.text[0] == hit.snippet.text[-1] == "…"


@pytest.mark.parametrize(
    "options",
    [
        {"where": ["attic"]},
        {"after": "x"},
        {"after": "~~~3"},
        {"order": "best"},
        {"since": "March"},
        {"project": "none"},
    ],
)
def test_a_wrong_filter_is_refused(home, options):
    say(home, "wren")
    with pytest.raises(BacktrailError):
        find(home, "wren", **options)


def test_the_first_and_last_days_of_the_calendar_leave_nothing_out(home):
    say(home, "wren")
    assert texts(find(home, "wren", since="0001-01-01", until="9999-12-31")) == ["wren"]


def sessions_of(found):
    return [hit.session_id for hit in found.hits]


def test_what_was_said_comes_before_newer_and_more_tool_output_and_a_session_stays_together(home):
    asked, answered, printed, titled = (Transcript(name) for name in ("asked", "answered", "printed", "titled"))
    for day, session in enumerate([titled, asked, answered, printed]):
        session.wait(days=day)
        session.prompt("go")
    titled.state("custom-title", customTitle="The wren")
    asked.prompt("where is the wren?")
    asked.result(asked.call("Bash"), "wren.py")
    answered.answer("a wren " + "filler " * 2000)
    for number in range(30):
        printed.result(printed.call("Bash"), f"wren {number}")
    home.ingest(asked, answered, printed, titled)

    found = find(home, "wren", limit=8)
    assert sessions_of(found) == ["titled", "asked", "asked", "answered", *["printed"] * 3]
    assert [hit.session_hits for hit in found.hits[-2:]] == [30, 30] and found.next is None
    assert len(find(home, "wren", session="printed", limit=50).hits) == 30
    assert set(sessions_of(find(home, "wren", order="newest"))) == {"printed"}
    assert sessions_of(find(home, "answer"))[0] == "answered"


@pytest.mark.parametrize("most", [2000, 1])
def test_words_in_the_order_typed_come_first_even_among_too_many_to_rank(home, monkeypatch, most):
    monkeypatch.setattr(ranking, "MOST_SCORED", most)
    say(home, "go", "feed the wren at dawn", "the wren needs feed", "wren feed, the best")
    found = find(home, "feed the wren")
    assert texts(found)[0] == "feed the wren at dawn"
    assert bool(found.gaps) == (most == 1)


def test_when_no_row_has_every_word_the_nearest_are_offered_and_say_what_they_lack(home, either_plan):
    other = Transcript("other", cwd="/home/dev/site")
    other.prompt("the flaky wren test at midnight")
    home.ingest(other)
    say(home, "go", "a flaky wren test", "another test at midnight", "the end")
    found = find(home, "the flaky wren test at midnight", project="app")
    assert found.nearest and [(hit.snippet.text, hit.lacks) for hit in found.hits] == [
        ("a flaky wren test", ("midnight",))
    ]
    assert texts(find(home, '"wren flaky"', project="app")) == ["a flaky wren test"]
    assert not find(home, "flaky wren").nearest
    assert not find(home, "the zebra").hits and not find(home, "wren zebra okapi").hits


def test_a_title_of_another_project_is_not_found_among_these(home):
    say(home, "wren")
    assert not find(home, "wren", among=["/home/dev/site"]).hits
