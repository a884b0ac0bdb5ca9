"""Running an ingest for someone who is watching."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.cli._output import say
from backtrail.ingest.one_pass import Outcome, Progress, Request, ingest
from backtrail.invocation import quoted
from backtrail.lenses.display import counted, size
from backtrail.places import DataFolder, claude_home_candidates, windows_homes_from_wsl

if TYPE_CHECKING:
    import rich.progress

# Less than this is done before a bar could be read.
_WORTH_A_BAR = 1 << 20
_HOMES_NAMED = 5


class Bar(Progress):
    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None

    def waiting_for_lock(self) -> None:
        say("Another ingest is running. Waiting for it to finish.", err=True)

    def expect(self, size: int) -> None:
        if size > _WORTH_A_BAR and sys.stderr.isatty():
            from rich import console, progress

            self.close()
            self._bar = progress.Progress(
                "Reading your history",
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True),
                transient=True,
            )
            self._bar.add_task("", total=size)
            self._bar.start()

    def advance(self, size: int) -> None:
        if self._bar:
            self._bar.advance(self._bar.task_ids[0], size)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def ingest_and_report(folder: DataFolder, request: Request) -> Outcome:
    with closing(Bar()) as bar:
        outcome = ingest(folder, request, bar)
    say_repairs(outcome.repaired)
    if not outcome.homes and not folder.working_copy_mark.exists():
        say(f"{where_we_looked()} Name one with --claude-home, or see the sample with `backtrail demo`.")
    is_first = outcome.first_run and outcome.files_read
    if is_first and (set(outcome.homes) - outcome.new_homes.keys() or not outcome.new_homes):
        say(f"Your history is now kept beyond Claude Code's 30-day cleanup, in {folder.archive}.")
    for home, program in outcome.new_homes.items():
        say(f"Found {program}'s history in {home}. It is now kept in {folder.archive}, also if you delete it there.")
    if is_first or outcome.new_homes:
        say("`backtrail forget` removes some of it; `backtrail ingest --exclude PROJECT` keeps a project out.")
    if outcome.homes or outcome.bytes_indexed:
        verb = "Rebuilt the index from" if outcome.rebuilt else "Read"
        work = f"{verb} {size(outcome.bytes_indexed)}" if outcome.bytes_indexed else "Nothing new"
        # Cowork has a home for each task.
        more = f" and {len(outcome.homes) - _HOMES_NAMED} more" if len(outcome.homes) > _HOMES_NAMED else ""
        homes = ", ".join(map(str, outcome.homes[:_HOMES_NAMED])) + more or "no Claude home"
        say(f"{work}. {counted(outcome.sessions, 'session')} from {homes}.")
        say(counted(outcome.problems, "problem") + (": `backtrail lens problems-found`." if outcome.problems else "."))
    if outcome.first_run or not outcome.homes:
        offer_windows_homes(outcome.homes)
    if outcome.prices_fault:
        say(outcome.prices_fault, err=True)
    return outcome


def offer_windows_homes(already_read: list[Path]) -> None:
    for home in windows_homes_from_wsl():
        if home not in already_read:
            say(f"Windows has a Claude home too. To read it: backtrail ingest --claude-home {quoted(str(home))}")


def say_repairs(paths: list[str]) -> None:
    for path in paths:
        say(f"The archive's copy of {path} was damaged, and is repaired from bytes that match its hash.")


def where_we_looked() -> str:
    return f"There is no Claude home at {' or '.join(map(str, claude_home_candidates()))}."
