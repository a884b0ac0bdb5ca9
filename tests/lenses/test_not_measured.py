"""Each report carries the computed lines that bear on its figures, and no others."""

import pytest

from backtrail.lenses.definitions import Lens, built_in_lenses
from backtrail.lenses.metadata import bundled_metadata
from support.homes import Transcript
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
    assert naming == {"usage", "accounting", "agent-tree"}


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
