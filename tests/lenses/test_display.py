import time

import pytest

from backtrail.lenses.display import shown


@pytest.mark.posix("a time zone set through TZ")
@pytest.mark.parametrize("column", ["timestamp", "at", "counting_since", "ended_at", "first_seen"])
def test_every_time_is_shown_in_the_viewers_zone(monkeypatch, column):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    assert shown(column, "2026-03-02T20:00:00.000Z") == "2026-03-03 05:00:00"
