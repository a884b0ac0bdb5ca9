import pytest

from support.homes import Transcript

# Transcripts start at 10:00 UTC on 2 March 2026. This is 13:00.
RESET = 1772456400


def turn_away(t, text, **fields):
    t.answer(text, message={"model": "<synthetic>"}, isApiErrorMessage=True, **fields)


def quota(limit_type, resets=RESET):
    return {"quotaLimits": {"status": "rejected", "rateLimitType": limit_type, "resetsAt": resets}}


KINDS = [
    ("API Error: Server is temporarily limiting requests (not your usage limit)", 429, "throttled"),
    ('API Error: 429 {"type":"error","error":{"type":"rate_limit_error"}}', None, "throttled"),
    ("API Error: Rate limit reached", 429, "throttled"),
    ("Context limit reached · /compact or /clear to continue", None, "failed"),
    ("Opus weekly limit reached ∙ resets 9am", None, "limit"),
    ("You've hit your 5-hour limit", None, "limit"),
    ("A wording from the future", 429, "limit"),
]


def test_only_a_usage_limit_is_a_limit(home):
    t = Transcript()
    for text, status, _ in KINDS:
        turn_away(t, text, apiErrorStatus=status)
    home.ingest(t)
    assert home.sql("select text, status, kind from api_errors order by source_line") == KINDS


@pytest.mark.parametrize(
    "text, fields, opened, basis",
    [
        ("You've hit your limit", quota("five_hour"), "2026-03-02T08:00", "recorded"),
        ("You've hit your limit", quota("seven_day"), "2026-02-23T13:00", "recorded"),
        ("You've hit your limit", quota("five_hour", 10**14), "2026-03-02T05:00", "assumed"),
        (f"Claude AI usage limit reached|{RESET}", {}, "2026-03-02T08:00", "wording"),
        ("You've hit your session limit · resets 9:30pm (Asia/Tokyo)", {}, "2026-03-02T07:30", "wording"),
        ("You've hit your weekly limit · resets 9am (UTC)", {}, "2026-02-24T09:00", "wording"),
        ("You're out of extra usage · resets Mar 4 at 12pm (America/New_York)", {}, "2026-02-25T17:00", "wording"),
        ("You've hit your session limit · resets 9am (UTC)", {}, "2026-03-02T05:00", "assumed"),
        ("You've hit your weekly limit · resets 1pm (Middle/Earth)", {}, "2026-02-23T10:00", "assumed"),
    ],
)
def test_the_window_is_worked_out_from_its_reset(home, text, fields, opened, basis):
    t = Transcript()
    turn_away(t, text, **fields)
    home.ingest(t)
    assert home.sql("select substr(opened_at, 1, 16), window_basis from limits_reached") == [(opened, basis)]


def test_refusals_are_one_hit_if_they_name_the_same_reset(home):
    t = Transcript()
    for hours, resets in (0, RESET), (0, RESET + 86400), (20, RESET + 86400):
        t.wait(hours=hours)
        turn_away(t, "You've hit your limit", **quota("seven_day", resets))
    home.ingest(t)
    assert home.sql("select calls_refused from limits_reached order by timestamp") == [(1,), (2,)]


def test_only_calls_within_the_window_and_of_its_model_burned_a_limit(home):
    early, sonnet, opus = Transcript("early"), Transcript("sonnet"), Transcript("opus")
    early.wait(days=-7)
    for t, model in (early, "claude-opus-4-6"), (sonnet, "claude-sonnet-4-5"), (opus, "claude-opus-4-6"):
        t.answer(message={"model": model})
    turn_away(opus, "You've hit your limit", **quota("seven_day_opus"))
    home.ingest(early, sonnet, opus)

    def blamed(**filters):
        return {row["session_id"] for row in home.lens("limit-hits", **filters).rows}

    assert blamed() == {"opus"}
    assert blamed(hours="200") == {"opus", "early"}
