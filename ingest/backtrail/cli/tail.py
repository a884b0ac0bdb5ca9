import contextlib
import json
import time
from datetime import datetime
from typing import Any

import click

from backtrail.cli._output import say
from backtrail.lenses.display import printable

BOOKS = ["hook-events", "trace", "invocations", "sessions", "hook-telemetry", "subagent-outcomes"]
SHOWN = ("hook", "tool", "skill", "script", "agent_type", "target", "status", "outcome", "detail", "note")
UNITS = {"exit": "exit {}", "ms": "{} ms", "duration_s": "{} s"}
POLL_SECONDS = 0.2


@click.command("tail")
@click.option("-n", "--lines", type=click.IntRange(0), default=10, show_default=True, help="Earlier events to show.")
@click.option("--follow/--no-follow", "-f", default=True, help="Wait for more events (the default), or stop.")
@click.option("--book", type=click.Choice(BOOKS), help="One book, instead of hook events and your own gates.")
@click.option("--session", default="", metavar="ID", help="Only the session whose id starts so.")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
def command(lines: int, follow: bool, book: str | None, session: str, output_format: str) -> None:
    """Follow the recorder's events as they happen.

    Example: backtrail tail --book trace
    """
    from backtrail.books.records import clock_time
    from backtrail.evidence import open_evidence
    from backtrail.hooks.follow import Follower
    from backtrail.masking import mask_json
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    state = folder.state
    if not state.is_dir():
        say("Nothing is recorded yet. `backtrail hooks status` says whether the recorder runs.", err=True)
    followers = [Follower(state, name) for name in ([book] if book else ["hook-events", "trace"])]

    def news() -> list[dict[str, Any]]:
        records = [
            record
            for follower in followers
            for record in follower.read()
            # The recorder's own trace records repeat hook events.
            if (book or record.get("hook") != "recorder") and str(record.get("session") or "").startswith(session)
        ]
        return sorted(records, key=lambda record: str(clock_time(record)))

    def show(records: list[dict[str, Any]]) -> None:
        with open_evidence(folder) if records and folder.archive.exists() else contextlib.nullcontext():
            records = list(map(mask_json, records))
        for record in records:
            click.echo(printable(json.dumps(record, ensure_ascii=False) if output_format == "json" else _line(record)))

    with contextlib.suppress(KeyboardInterrupt):
        earlier = news()
        show(earlier[max(0, len(earlier) - lines) :])
        while follow:
            time.sleep(POLL_SECONDS)
            show(news())
    for follower in followers:
        follower.close()


def _line(record: dict[str, Any]) -> str:
    from backtrail.books.records import clock_time

    try:
        when = f"{datetime.fromisoformat(str(clock_time(record))).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    except (ValueError, OverflowError):
        when = "(no time)"
    facts = [str(record[field]) for field in SHOWN if field in record]
    facts += [unit.format(record[field]) for field, unit in UNITS.items() if field in record]
    event = f"{record['event']!s:20}" if "event" in record else ""
    line = "  ".join(filter(None, [when, f"{record.get('session') or '-'!s:8.8}", event, *facts]))
    return line.rstrip().replace("\n", "\\n")
