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


def test_the_only_damage_is_the_planted_line(sample):
    assert sample.sql("select kind from problems") == [("damaged_line",)]


def test_the_clients_own_totals_agree_with_the_calls(sample):
    totals = sample.sql(
        """select sum(json_extract(value, '$.cacheReadInputTokens')), cache_read_tokens
           from reported_costs join sessions on sessions.id = session_id, json_each(model_usage) group by session_id"""
    )
    assert len(totals) > 20 and all(reported == counted for reported, counted in totals)
