import html
import re

import pytest

from backtrail.derived.conversations.context_parts import CHARS_PER_TOKEN
from support.homes import Transcript
from support.lenses import compact, pick, send, usage
from support.listings import list_skills

START_UP = ("start-up load", "system prompt and tools, not on record")
ANSWERS = ("conversation", "answers, thinking and tool calls")


def text_of(tokens):
    return "x" * tokens * 3


def result_of(tokens):
    return text_of(tokens - 30)


def parts(report):
    return {(row["part"], row["name"]): row["tokens"] for row in report.rows}


def test_growth_is_shared_out_in_proportion_and_a_final_output_count_stands(home):
    t, agent = Transcript(), Transcript(agent="a1")
    t.prompt(text_of(10))
    t.attach("instructions", text_of(200))
    t.attach("skill_listing", text_of(300))
    t.attach("date", text_of(20))
    # As JSON, the tool takes 32 characters more than its description.
    request = send(t, system=text_of(1000), tools={"Read": "x" * (6000 - 32)})
    read = t.call("Read", **usage(0, 3883, output=50), **request)
    result = t.result(read, result_of(4000))
    never_sent = t.call("Bash", **usage(3883, 4850, output=30))
    t.result(never_sent, text_of(9000))
    agent.prompt(text_of(40))
    agent.answer(**usage(0, 40))
    home.ingest(t, agent)
    report = home.lens("context")
    assert parts(report) == {
        ("tool results", "Read"): 4800,
        ("tool schemas", "tool schemas"): 2200,
        ("system prompt", "system prompt"): 1100,
        ("listings", "skill_listing"): 330,
        ("instruction files", "instructions"): 220,
        ("conversation", "answers, thinking and tool calls"): 50,
        ("other injections", "date"): 22,
        ("conversation", "prompts"): 11,
    }
    assert report.totals == {"growth_tokens": 8733, "subagent_growth_tokens": 40, "unattributed_pct": 0}
    assert report.rows[0]["source_line"] == t.records.index(result) + 1


def test_estimates_never_exceed_the_growth_and_a_compaction_starts_the_count_again(home):
    t = Transcript()
    first = t.call("Read", **usage(0, 1000))
    t.result(first, result_of(600))
    t.prompt(text_of(200))
    second = t.call("Grep", **usage(1000, 400))
    t.result(second, text_of(5000))
    compact(t, text_of(100))
    t.answer(**usage(1000, 100))
    home.ingest(t)
    assert parts(home.lens("context")) == {
        START_UP: 2000,
        ("tool results", "Read"): 300,
        ("conversation", "prompts"): 100,
        ("other injections", "compact_summary"): 100,
        ("conversation", "answers, thinking and tool calls"): 0,
    }


def test_growth_far_beyond_what_entered_is_not_blamed_on_it(home):
    t = Transcript()
    t.result(t.call("Bash", **usage(0, 1000, output=50)), result_of(100))
    t.answer(**usage(1000, 5000))
    compact(t, text_of(100))
    t.answer(**usage(0, 4000))
    home.ingest(t)
    assert parts(home.lens("context")) == {
        START_UP: 2000,
        ANSWERS: 50,
        ("tool results", "Bash"): 100,
        ("unattributed", "between calls"): 4850,
        ("other injections", "compact_summary"): 100,
        ("unattributed", "after a compaction"): 2900,
    }


def test_earlier_turns_are_not_taken_for_the_start_up_load(home):
    t = Transcript()
    t.prompt(text_of(10), parentUuid="in another file")
    t.answer(**usage(0, 90_010))
    home.ingest(t)
    assert parts(home.lens("context")) == {
        ("unattributed", "at the start, with earlier turns that are not on record"): 90_000,
        ("conversation", "prompts"): 10,
    }


@pytest.mark.parametrize(("query", "sessions"), [("", ["one", "two"]), ("?session=tw", ["two"])])
def test_pieces_opens_the_rows_that_it_counts(home, site, query, sessions):
    for name in "one", "two":
        t = Transcript(name)
        t.answer(**usage(0, 1000))
        home.ingest(t)
    address = html.unescape(
        re.search(r'href="([^"]*context_parts\?part[^"]*)"', site.get(f"/backtrail/context{query}").text)[1]
    )
    opened = site.get(address.replace("?", ".json?_shape=array&")).json()
    assert sorted(row["session_id"] for row in opened) == sessions


def test_a_placeholder_output_count_gives_way_to_the_length_of_the_answer(home):
    t = Transcript()
    t.answer(text_of(500), **usage(0, 1000, output=1, stop_reason=None))
    t.answer(**usage(1000, 500))
    home.ingest(t)
    assert parts(home.lens("context"))["conversation", "answers, thinking and tool calls"] == 500


def test_compaction_sets_prompts_and_files_beside_the_summary(home):
    t = Transcript()
    t.prompt("before the first compaction")
    compact(t, "Summary: nothing yet.", preTokens=500)
    t.prompt("Never touch the Porto feed")
    t.prompt("Fix the rounding of totals")
    last = t.prompt("and then the docs")
    for name in "src/cart.py", "test_cart.py", "notes.md":
        t.result(t.call("Read", {"file_path": f"/home/dev/app/{name}"}))
    t.result(t.call("Read", {"file_path": "/home/dev/app/absent.py"}), "No such file", is_error=True)
    summary = 'Preamble.\nSummary:\nAsked: "Fix the rounding of totals". See test_cart.py.'
    compact(t, summary, preTokens=100_000, postTokens=900, preservedMessages={"uuids": [last["uuid"]]})
    t.attach("file", "the notes", filename="/home/dev/app/notes.md")
    t.prompt("afterwards")
    t.answer(**usage(20_000, 5000))
    home.ingest(t)
    latest, first = home.lens("compaction-loss").rows
    columns = "tokens_before", "tokens_after", "next_call_tokens", "freed_pct", "prompts", "files", "files_not_named"
    assert pick([latest], *columns) == [(100_000, 900, 25_000, 75.0, 3, 3, "src/cart.py")]
    assert latest["summary"].startswith("Asked:")
    first_row, *items = home.lens("compaction-items").rows
    assert first_row["full_text"] == summary
    assert pick(items, "kind", "item", "fate") == [
        ("prompt", "Never touch the Porto feed", "not quoted"),
        ("prompt", "Fix the rounding of totals", "quoted in summary"),
        ("prompt", "and then the docs", "kept"),
        ("file", "/home/dev/app/src/cart.py", "not named"),
        ("file", "/home/dev/app/test_cart.py", "named in summary"),
        ("file", "/home/dev/app/notes.md", "attached again"),
    ]
    earlier = home.lens("compaction-items", compaction=str(first["compaction_id"]))
    assert pick(earlier.rows, "full_text", "item") == [
        ("Summary: nothing yet.", None),
        (None, "before the first compaction"),
    ]


def run_on(version, name, context, *, hour, system, tools, cwd="/home/dev/app", failed=False, final=True, kind="date"):
    t = Transcript(name, cwd, version=version)
    t.wait(hours=hour)
    t.attach(kind, "text")
    answer = usage(0, context, output=200 if final else 1, stop_reason="tool_use" if final else None)
    t.result(t.call("Bash", **answer, **send(t, system=system, tools=tools)), "Exit code 1", failed)
    return t


def test_upgrades_compare_like_with_like_and_placeholders_fake_no_change(home):
    old = {"system": "Be brief.\nBe kind.", "tools": {"Bash": "Runs.", "Glob": "Finds.", "Read": "Reads."}}
    new = {
        "system": "Be brief.\nBe bold.",
        "tools": {"Bash": "Runs.", "Task": "Spawns.", "Read": "Reads.", "mcp__a__b": "Mine."},
    }
    for transcript in (
        run_on("2.1.10", "n1", 15_000, hour=5, cwd="/home/dev/site", system="Another project.", tools={}, final=False),
        run_on("2.1.10", "n2", 13_000, hour=6, **new, failed=True, kind="nudge"),
        run_on("2.1.9", "o1", 10_000, hour=1, **old),
        run_on("2.1.9", "o2", 11_000, hour=2, **old),
        run_on("2.1.9", "o3", 90_000, hour=3, **old),
    ):
        home.ingest(transcript)
    columns = "version", "first_call_tokens", "first_call_change", "tool_error_pct", "output_per_call", "new_injections"
    rows = home.lens("upgrades").rows
    assert pick(rows, *columns) == [
        ("2.1.10", 14_000, 3000, 50.0, None, "nudge"),
        ("2.1.9", 11_000, None, 0.0, 200, None),
    ]
    assert rows[0]["prompt_and_tools"] == "changed system prompt (+1 −1), added Task, removed Glob"
    diffs = home.lens("upgrade-diff", version="2.1.10").rows
    assert pick(diffs, "part", "change") == [("system prompt", "changed"), ("Glob", "removed"), ("Task", "added")]
    assert diffs[0]["diff"] == "@@ -1,2 +1,2 @@\n Be brief.\n-Be kind.\n+Be bold."


def test_a_comparison_across_projects_says_so(home):
    same = {"system": "Be brief.", "tools": {}}
    home.ingest(run_on("2.1.9", "old", 100, hour=1, **same), run_on("2.1.10", "new", 100, hour=2, cwd="/srv/x", **same))
    assert home.lens("upgrades").rows[0]["prompt_and_tools"] == "unchanged; compared across a different project"


def test_an_unused_listing_takes_as_many_tokens_as_in_the_context(home):
    t = Transcript()
    t.prompt("Go.")
    list_skills(t, "idle: " + "x" * 341, "used: x")
    t.call("Skill", {"skill": "used"})
    home.ingest(t)
    assert pick(home.lens("unused").rows, "name", "chars", "tokens") == [("idle", 350, round(350 / CHARS_PER_TOKEN))]
