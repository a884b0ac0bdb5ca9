"""API calls, and readings of the usage limits.

Recent versions write a `token_usage_record` for each response. All but the oldest write `token_count` events, which
name no response and are repeated: with each new reading of the limits, after a resume, and in forks.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from backtrail.parser import Fields, Row, identity
from backtrail.sources.codex.claims import seconds_as_time
from backtrail.sources.codex.lines import RolloutLine
from backtrail.times import stored_time

_REMEMBERED_COUNTS = 8
_LIMIT_TYPES = {5: "five_hour", 168: "seven_day"}


def join_response(line: RolloutLine, calls_tool: bool = False) -> str | None:
    """Note a line of the model's. Its call is known only if the count came first; otherwise links.py finds it."""
    line.memory.pop("prompt_from", None)
    line.memory.pop("is_unanswered", None)
    if call_id := line.memory.get("counted_ahead"):
        return str(call_id)
    response = line.memory.setdefault("response", {"line": line.source.line, "timestamp": line.timestamp})
    response["calls_tool"] = calls_tool or response.get("calls_tool", False)
    return None


def record_rows(line: RolloutLine) -> Iterator[Row]:
    usage, response_id = line.body.object("usage"), line.body.text("response_id")
    if usage:
        _is_new(line, "recorded", _figures(usage))
        yield _call(line, response_id or line.name(line.body.json()), usage, response_id)


def count_rows(line: RolloutLine) -> Iterator[Row]:
    if not line.original:
        yield from _reading_rows(line, line.body.object("rate_limits"))
    info, memory = line.body.object("info"), line.memory
    usage = info.object("last_token_usage")
    last = _figures(usage)
    if not any(last):
        return
    has_response, is_first = "response" in memory, "counts" not in memory
    both = [*last, *_figures(info.object("total_token_usage"))]
    if not _is_new(line, "counts", both) or last in memory.get("recorded", ()):
        return
    if is_first and memory.get("inherits") and not has_response and not line.original:
        # It repeats the last count of the file that this one continues.
        return
    # Without turn ids it is not certain where a replay ends, so the key must not depend on that.
    call_id = f"count-{identity(line.thread if 'turn' in memory else line.family, *both) % 2**64:016x}"
    yield _call(line, call_id, usage, None)
    if not has_response and "turn" not in memory:
        memory["counted_ahead"] = call_id


def _figures(usage: Fields) -> list[int]:
    return [usage.count(name) or 0 for name in ("input_tokens", "cached_input_tokens", "output_tokens")]


def _is_new(line: RolloutLine, among: str, figures: list[int]) -> bool:
    latest = line.memory.setdefault(among, [])
    if figures in latest:
        return False
    latest[:] = [*latest, figures][-_REMEMBERED_COUNTS:]
    return True


def _call(line: RolloutLine, call_id: str, usage: Fields, response_id: str | None) -> Row:
    memory = line.memory
    line.name(call_id)
    response = memory.pop("response", {})
    # The input includes what was read from the cache and written to it, and the output includes reasoning.
    sent, cached, output = _figures(usage)
    written = usage.count("cache_write_input_tokens") or 0
    memory["context"] = sent
    return "api_calls", {
        **line.columns,
        "timestamp": response.get("timestamp") or line.timestamp,
        "ended_at": None if line.original else line.timestamp,
        "call_id": call_id,
        "message_id": response_id,
        "purpose": "turn",
        "model": line.body.text("model") or memory.get("model"),
        "effort": memory.get("effort"),
        "speed": memory.get("speed"),
        "version": memory.get("version"),
        "input_tokens": max(sent - cached - written, 0),
        "cache_read_tokens": cached,
        "cache_creation_tokens": written,
        "output_tokens": output,
        "thinking_tokens": usage.count("reasoning_output_tokens"),
        "stop_reason": "tool_use" if response.get("calls_tool") else "end_turn",
        "lines_before": line.source.line - response.get("line", line.source.line),
        "usage_recorded": 1,
        "output_on_line": output,
        "echoed": 0,
    }


def _reading_rows(line: RolloutLine, limits: Fields) -> Iterator[Row]:
    """A window is known by its length, since `primary` can be either. Some models have limits of their own."""
    pool = limits.text("limit_id") or "codex"
    for window in limits.object("primary"), limits.object("secondary"):
        used, minutes = window.number("used_percent"), window.count("window_minutes")
        if used is None or not minutes:
            continue
        limit_type = _LIMIT_TYPES.get(round(minutes / 60), f"{minutes}_minutes")
        limit_type = limit_type if pool == "codex" else f"{pool}_{limit_type}"
        resets_at, wait = seconds_as_time(window, "resets_at"), window.count("resets_in_seconds")
        if not resets_at and wait is not None and wait < 10**9 and line.timestamp:
            resets_at = stored_time(datetime.fromisoformat(line.timestamp) + timedelta(seconds=wait))
        known = line.memory.setdefault("limits", {})
        if known.get(limit_type) != [used, resets_at]:
            known[limit_type] = [used, resets_at]
            reading = {"limit_type": limit_type, "used_pct": used, "resets_at": resets_at, "window_minutes": minutes}
            reading |= {"timestamp": line.timestamp, "session_id": line.session_id}
            yield "limit_readings", {**reading, "identity": identity(*reading.values())}
