import os
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from backtrail.cli._output import say, say_heading, say_json
from backtrail.errors import BacktrailError
from backtrail.lenses.display import printable

COLOURS = {"intact": "green", "broken": "red", "discontinuous": "yellow"}
LONGEST_ANCHOR_FILE = 1 << 20
MOST_PRINTED = 20


@click.command("verify")
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
@click.option("--anchor", metavar="TEXT|FILE", help="Also check against an anchor kept earlier, ours or the harness's.")
@click.option("--allow-acknowledged", is_flag=True, help="Also exit 0 if every finding is acknowledged.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def command(folder: Path | None, anchor: str | None, allow_acknowledged: bool, form: str) -> None:
    """Check that the trace books were not changed.

    A trace book is a log of hook events, kept by the recorder or by a harness, in which each record carries a hash of
    the one before. This archives the books in DIR, or all known ones, and checks those hashes. It exits 0 only if they
    are intact.

    Example: backtrail verify ~/code/shop
    """
    from backtrail.books.anchors import read_anchors
    from backtrail.books.commands import verify
    from backtrail.books.report import latest_verdicts
    from backtrail.cli._progress import Bar
    from backtrail.index.database import read_index
    from backtrail.places import DataFolder

    data_folder = DataFolder.default()
    anchors = [] if anchor is None else read_anchors(_text_of(anchor))
    with closing(Bar()) as progress:
        paths = verify(data_folder, folder, anchors, progress)
    with read_index(data_folder) as db:
        report = latest_verdicts(db, paths)
    if form == "json":
        say_json(report)
    else:
        _say_report(report, folder)
    if report["verdict"] != "intact" and not (allow_acknowledged and _all_acknowledged(report)):
        raise SystemExit(1)


def _text_of(anchor: str) -> str:
    if not os.path.exists(anchor):
        return anchor
    try:
        with open(anchor, encoding="utf-8-sig", errors="replace") as file:
            return file.read(LONGEST_ANCHOR_FILE)
    except OSError as error:
        raise BacktrailError(f"Cannot read {anchor}: {error.strerror}.") from error


def _all_acknowledged(report: dict[str, Any]) -> bool:
    findings = report["findings"]
    return bool(findings) and all(finding["reason"] for finding in findings) and not report["archive"]["damaged"]


def _say_report(report: dict[str, Any], folder: Path | None) -> None:
    for book in report["books"]:
        _say_book(book, [finding for finding in report["findings"] if finding["book"] == book["path"]])
    if not report["books"]:
        say(f"There is no trace book in {folder}." if folder else "Backtrail knows of no trace book.")
        say("Name a harness's project with `backtrail verify DIR`, or start a book with `backtrail hooks install`.\n")
    for path in report["archive"]["damaged"]:
        say(f"The archive's copy of {path} fails its own hashes.")
    if not report["archive"]["damaged"]:
        say("The archive's own hashes hold.")
    _say_verdict(report["verdict"], report["meaning"])
    if any(book["unacknowledged"] for book in report["books"]):
        say('If you know the cause of a finding: backtrail acknowledge ID --reason "..."')
    say_heading("\nNOT measured")
    for gap in report["not_measured"]:
        say(f"- {gap['text']}")


def _say_verdict(verdict: str, text: str) -> None:
    click.echo(click.style(verdict, fg=COLOURS.get(verdict), bold=True) + ": " + printable(text))


def _say_book(book: dict[str, Any], findings: list[dict[str, Any]]) -> None:
    from backtrail.lenses.display import counted, local_time

    _say_verdict(book["verdict"], book["path"])
    size = f"{counted(book['records'], 'record')} in {counted(book['files'], 'file')}"
    say(f"  {size}, first archived {local_time(book['first_seen'])}.")
    if book["from_archive"]:
        say("  Its project is gone from the disk, so it was verified from the archive.")
    if book["anchor"] and not any(finding["basis"] == "anchor" for finding in findings):
        say(f"  It matched the anchor {book['anchor']} on {local_time(book['anchor_checked_at'])}.")
    # Whatever is left out should be what matters least.
    ranked = sorted(findings, key=lambda finding: (bool(finding["reason"]), finding["verdict"] != "broken"))
    for finding in ranked[:MOST_PRINTED]:
        _say_finding(finding)
    if len(findings) > MOST_PRINTED:
        say(f"\n  And {len(findings) - MOST_PRINTED:,} more. `--format json` and the site's chain view show them all.")
    say()


def _say_finding(finding: dict[str, Any]) -> None:
    from backtrail.books.report import changed_fields
    from backtrail.lenses.display import local_time

    say_heading(f"\n  {finding['file']}:{finding['line']}  {finding['title']}  [{finding['id']}]")
    since = "been put back" if finding["undone"] else "changed again" if finding["changed_again"] else None
    say(f"    {finding['detail']}" + (f" It has since {since}." if since else ""))
    if finding["reason"]:
        when, reason = local_time(finding["acknowledged_at"]), " ".join(finding["reason"].split())
        say(f"    Acknowledged by {finding['acknowledged_by']} on {when}: {reason}")
        return
    for name, was, now in changed_fields(finding):
        say(f"    {name}: {was} -> {now}")
    if finding["expected_hash"]:
        say(f"    expected  {finding['expected_hash']}\n    stored    {finding['stored_hash'] or 'none'}")
    if finding["kind"] == "rehashed":
        return
    for part, colour in ("was", "red"), ("now", "green" if finding["was"] else None):
        label = "then" if since and part == "now" else part
        for line in finding[part][:3]:
            click.secho(printable(f"    {label:4}{line['line']:>4}  {line['text']}"), fg=colour)
