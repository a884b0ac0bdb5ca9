"""Backtrail's status line: prints how full the usage limits are, and has the recorder write that down.

`backtrail statusline install` copies this file into the data folder, beside the recorder and under the same rules: it
imports the standard library only, and runs on Python 3.9. Claude Code waits until the line is printed, so up to there
it imports next to nothing.
"""

# The C half of `json`. The whole module takes as long to import as the interpreter takes to start.
import _json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SHORT_NAMES = {"five_hour": "5h", "seven_day": "week"}
_DAY = 86400
_LARGEST = 2**36


class _Decoding:
    strict, object_hook, object_pairs_hook = False, None, None
    parse_float = parse_int = parse_constant = float


def parse(received: bytes) -> "Any":
    try:
        return _json.make_scanner(_Decoding)(received.decode("utf-8-sig", "replace").strip(), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, ValueError, RecursionError, SystemError):  # the last, where the scanner misses `json`
        return None


def readings(payload: "Any") -> "dict[str, tuple[float, float]]":
    """For each limit, the percentage used and the second at which it resets."""
    limits = _field(payload, "rate_limits")
    found = {}
    for name in limits if isinstance(limits, dict) else ():
        used, resets = _number(limits, name, "used_percentage"), _number(limits, name, "resets_at")
        if used is not None and resets:
            found[name] = used, resets
    return found


def line(payload: "Any", now: float) -> str:
    model = _field(payload, "model", "display_name")
    parts = [model[:40]] if isinstance(model, str) and model else []
    if (context := _number(payload, "context_window", "used_percentage")) is not None:
        parts.append(f"context {context:.0f}%")
    for name, (used, resets) in readings(payload).items():
        if resets > now:
            when = time.strftime("%H:%M" if resets - now < _DAY else "%a %H:%M", time.localtime(resets))
            # Rounded down, so that 100% means that the limit is reached.
            parts.append(f"{_SHORT_NAMES.get(name, name[:40])} {int(used)}% until {when}")
    if cost := _number(payload, "cost", "total_cost_usd"):
        parts.append(f"${cost:,.2f}")
    return "".join(filter(str.isprintable, " · ".join(parts)))


def run(record: "Callable[[Any, dict[str, tuple[float, float]]], object]") -> None:
    """Print the line and end the process. A child, which Claude Code neither waits for nor kills, calls `record`."""
    try:
        payload = parse(sys.stdin.buffer.read())
        os.write(1, line(payload, time.time()).encode() + b"\n")
        if limits := readings(payload):
            if hasattr(os, "fork"):
                _detach()
            record(payload, limits)
    finally:
        os._exit(0)


def _detach() -> None:
    if os.getpgrp() != os.getpid():
        os.setsid()
    if os.fork():
        os._exit(0)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.closerange(3, 256)
    import signal

    signal.alarm(120)


def _field(value: "Any", *names: str) -> "Any":
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _number(value: "Any", *names: str) -> "float | None":
    found = _field(value, *names)
    return found if isinstance(found, float) and 0 <= found < _LARGEST else None


def record_in_data_folder(payload: "Any", limits: "dict[str, tuple[float, float]]") -> None:
    """For `backtrail statusline`, which has the package at hand."""
    from backtrail.hooks import recorder
    from backtrail.places import DataFolder

    if not recorder.disabled():
        folder = DataFolder.default()
        folder.create()
        recorder.record_limits(folder.state, payload, limits)


def _record_beside_this_file(payload: "Any", limits: "dict[str, tuple[float, float]]") -> None:
    import runpy
    from pathlib import Path

    recorder = runpy.run_path(str(Path(__file__).with_name("backtrail-recorder.py")))
    recorder["record_limits"](Path(__file__).with_name("state"), payload, limits)


if __name__ == "__main__":
    run(_record_beside_this_file)
