"""Stored times as milliseconds since 1970, and back, in SQL."""

SECOND = 1000
MINUTE = 60 * SECOND


def as_ms(column: str) -> str:
    return f"cast(round((julianday({column}) - 2440587.5) * 86400000) as integer)"


def as_stored(milliseconds: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', {milliseconds} / 1000.0, 'unixepoch')"
