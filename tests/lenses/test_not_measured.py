"""Each report carries the computed lines that bear on its figures, and no others."""

import json

import pytest

from backtrail.lenses.definitions import Lens, built_in_lenses
from backtrail.lenses.gaps import Gap, fixed_gaps, folded
from backtrail.lenses.metadata import bundled_metadata
from support.homes import START, Transcript
from support.lenses import says, send, usage


@pytest.fixture
def placeholder(home):
    t = Transcript()
    t.answer(message={"stop_reason": None})
    t.answer()
    home.ingest(t)
    return home


def test_a_lower_bound_is_named_by_the_lenses_that_add_up_output_and_by_no_other(placeholder):
    naming = {name for name in built_in_lenses() if says(placeholder.lens(name), "1 of 2 calls has only")}
    assert naming == {"usage", "accounting", "limits"}


@pytest.mark.parametrize(
    "sql, tables",
    [
        ("select count(*) as sessions, api_calls from usage_rollup -- not from agents", {"usage_rollup"}),
        ('SELECT 1 FROM "Sessions" JOIN agents USING (id)', {"sessions", "agents"}),
        ("select 'from messages' from sessions as s, agents a, api_calls", {"sessions", "agents", "api_calls"}),
    ],
)
def test_a_lens_reads_the_tables_after_from_and_join(sql, tables):
    assert Lens("own", "Own?", sql).tables - {"as", "s", "a"} == tables


def test_the_heaviest_lines_lead_and_the_fixed_part_is_one_sentence():
    light = [Gap(f"light {n}", weight=n / 10) for n in range(1, 7)]
    leading, rest, fixed = folded([*fixed_gaps(), *light, Gap("capped")])
    assert [gap.text for gap in leading] == ["capped", "light 6", "light 5"]
    assert rest == light[3::-1]
    assert [gap.text.count(".") for gap in fixed] == [1]
    assert folded([Gap(str(n)) for n in range(9)]).rest == []


def test_a_line_about_few_of_the_rows_gives_way_to_one_about_most(home):
    t = Transcript()
    t.answer(message={"stop_reason": None})
    home.ingest(t)
    assert "1 of 1 calls has only a lower bound" in home.lens("usage").not_measured[0].text
    for _ in range(20):
        t.answer()
    home.ingest(t)
    assert "no cost figure" in home.lens("usage").not_measured[0].text


def test_people_get_a_few_lines_and_json_the_whole_list(placeholder):
    whole = json.loads(placeholder.run("lens", "states", "--format", "json").stdout)["not_measured"]
    lines = placeholder.run("lens", "states", "--format", "table").stdout.partition("NOT measured\n")[2].splitlines()
    assert lines[:3] == [f"- {gap['text']}" for gap in whole[:3]]
    assert lines[3:] == [f"- And {len(whole) - 4} more, which `--format json` lists.", f"- {whole[-1]['text']}"]


def test_days_that_pick_whole_sessions_count_their_caveats_whole(home):
    t = Transcript()
    t.answer(message={"stop_reason": None})
    t.wait(days=1)
    t.answer()
    home.ingest(t)
    assert says(home.lens("accounting", since="2026-03-03"), "1 of 2 calls has only")
    assert not says(home.lens("usage", since="2026-03-03"), "lower bound")


def test_a_damaged_line_is_named_only_where_its_file_is_in_view(home):
    whole, damaged = Transcript("whole"), Transcript("damaged", cwd="/home/dev/shop", start=START.replace(month=5))
    for t in whole, damaged:
        t.answer()
    home.write(damaged.name, damaged.bytes + b"{broken\n")
    home.ingest(whole)
    for filters, is_in_view in (
        *(
            ({name: value}, True)
            for name, value in {"project": "shop", "session": "dam", "since": "2026-05-01"}.items()
        ),
        *(
            ({name: value}, False)
            for name, value in {"project": "app", "session": "who", "until": "2026-04-01"}.items()
        ),
    ):
        assert says(home.lens("usage", **filters), "One line could not be read") == is_in_view
        assert len(home.lens("problems-found", **filters).rows) == is_in_view


def test_every_table_that_a_line_is_about_exists(placeholder):
    gaps = bundled_metadata()["plugins"]["backtrail"]["gaps"].values()
    named = {table for gap in gaps for table in gap.get("about", ())}
    named |= {table for lens in built_in_lenses().values() for table in lens.about}
    assert named <= {name for (name,) in placeholder.sql("select name from sqlite_master")}


def test_a_transcript_in_which_nobody_speaks_is_not_a_missing_one(home):
    silent, warm_up, orphan = Transcript(), Transcript(agent="a1"), Transcript("gone", agent="a2")
    silent.state("queue-operation", operation="dequeue")
    for agent in warm_up, orphan:
        agent.answer()
    home.ingest(silent, warm_up, orphan)
    assert says(home.lens("usage"), "One session is known only from its subagents")


def test_upgrades_name_the_requests_that_got_no_answer(home):
    t = Transcript()
    send(t)
    send(t)
    t.answer(**usage(fresh=10), **send(t))
    home.ingest(t)
    assert says(home.lens("upgrades"), "2 recorded requests have no answer")


def test_the_agent_tree_names_the_calls_of_a_subagent_whose_start_is_lost(home):
    t = Transcript(version="1.0.35")
    t.answer()
    t.prompt("Look.", isSidechain=True, parentUuid=None)
    t.answer(isSidechain=True)
    t.answer(isSidechain=True, parentUuid="lost")
    home.ingest(t)
    assert says(home.lens("agent-tree"), "One call was made by a subagent whose start is not on record")
