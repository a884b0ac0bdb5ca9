import hashlib
import json
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise

import pytest

from backtrail.sample import write_sample
from backtrail.sample.props import FAKE_KEY
from backtrail.sample.story import STORY

NOW = datetime(2026, 3, 12, 15, 30, tzinfo=UTC)


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def transcripts_of(sample):
    return [
        [json.loads(line) for line in path.read_bytes().splitlines() if line.endswith(b"}")]
        for path in sample.claude_home.glob("projects/**/*.jsonl")
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sample")


@pytest.fixture(scope="module")
def sample(folder):
    return write_sample(folder, NOW)


def test_the_same_moment_gives_the_same_transcripts(sample, tmp_path):
    assert files_of(write_sample(tmp_path, NOW).claude_home) == files_of(sample.claude_home)


@pytest.mark.parametrize("now", [NOW, datetime(2026, 3, 15, 0, 5, tzinfo=timezone(timedelta(hours=13)))])
def test_it_spans_weeks_and_ends_just_before_now(tmp_path, now):
    records = [record for records in transcripts_of(write_sample(tmp_path, now)) for record in records]
    times = sorted(datetime.fromisoformat(record["timestamp"]) for record in records if "timestamp" in record)
    assert now - timedelta(minutes=10) < times[-1] <= now
    assert times[0] < now - timedelta(weeks=3)


def test_shapes_and_blobs_match_their_hashes(sample):
    def digest(value):
        text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return hashlib.sha256(text.encode()).hexdigest()

    records = [record for records in transcripts_of(sample) for record in records]
    claims = [(r["shapeHash"], r["shape"]) for r in records if r["type"] == "api-request-shape"]
    claims += [(r["hash"], r["message"]) for r in records if r["type"] == "api-request-blob"]
    assert len(claims) > 100
    assert all(claimed == digest(value) for claimed, value in claims)


def test_context_only_grows_between_compactions(sample):
    def context(record):
        return sum(count for name, count in record["message"]["usage"].items() if name.endswith("input_tokens"))

    for records in transcripts_of(sample):
        calls = [r for r in records if "requestRef" in r or r.get("subtype") == "compact_boundary"]
        for before, after in pairwise(calls):
            if before["type"] == after["type"] == "assistant":
                assert context(after) >= context(before)


def test_every_edit_in_the_story_applies_and_every_blank_is_filled(sample):
    everything = b"".join(files_of(sample.claude_home).values())
    assert b"<tool_use_error>" not in everything
    assert "«".encode() not in b"".join(path.read_bytes() for path in sample.claude_home.rglob("*.jsonl"))


def test_the_leaked_key_is_in_the_sample_but_not_in_the_source(sample):
    assert FAKE_KEY.encode() in b"".join(files_of(sample.claude_home).values())
    assert FAKE_KEY.encode() not in b"".join(files_of(STORY.parent).values())
