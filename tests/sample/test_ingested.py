from datetime import UTC, datetime

import pytest

from backtrail.evidence import open_evidence
from backtrail.index.database import read_index
from backtrail.lenses.metadata import DATABASE, bundled_metadata
from backtrail.replay.calls import replay
from backtrail.sample.store import ingest_sample
from support.homes import Home


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample").resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_TELEMETRY_DISABLED", "1")  # which must not cost the sample its books
        return Home(folder / "claude", ingest_sample(folder, datetime.now(UTC)))


@pytest.mark.parametrize("lens", bundled_metadata()["databases"][DATABASE]["queries"])
def test_every_lens_shows_rows(sample, lens):
    assert sample.lens(lens).rows


def test_every_request_is_verified_whole_and_all_its_text_is_attributed(sample):
    with read_index(sample.folder) as db, open_evidence(sample.folder) as evidence:
        replays = [replay(db, evidence, request_id) for (request_id,) in db.execute("select id from requests")]
        assert {(one.status, one.request.sizes["unknown"]) for one in replays} == {("verified", 0)}


def test_the_only_problems_are_the_torn_line_and_the_edited_trace(sample):
    assert sample.sql("select kind from problems order by 1") == [("damaged_line",), ("rewritten",)]


def test_the_archive_holds_what_the_disk_no_longer_does(sample):
    kinds = sample.sql("select distinct kind, state from sources where state in ('gone', 'replaced') order by 1")
    assert kinds == [("memory", "replaced"), ("task", "replaced"), ("trace", "replaced"), ("transcript", "gone")]


def test_a_built_in_command_is_not_written_as_a_skill(sample):
    assert sample.sql("select count(*) from messages where text = '/model sonnet'") == [(2,)]
    assert sample.sql("select * from skill_uses where skill = 'model'") == []


def test_the_clients_own_totals_agree_with_the_calls(sample):
    totals = sample.sql(
        """select sum(json_extract(value, '$.cacheReadInputTokens')), cache_read_tokens
           from reported_costs join sessions on sessions.id = session_id, json_each(model_usage) group by session_id"""
    )
    assert len(totals) > 20 and all(reported == counted for reported, counted in totals)


def test_our_book_is_intact_and_the_harness_book_is_broken(sample):
    assert sample.sql("select verdict, project is null from books order by 1") == [("broken", 0), ("intact", 1)]


def test_instructions_are_sent_once_at_each_start_and_after_each_compaction(sample):
    assert sample.sql("select count(*) from injections where kind = 'instructions'") == sample.sql(
        "select sum((fork_parent is null) + subagents + compactions) from sessions"
    )


def test_every_rule_for_anomalies_fires_once(sample):
    assert list(sample.lens("anomalies").totals.values()) == [1] * 5
