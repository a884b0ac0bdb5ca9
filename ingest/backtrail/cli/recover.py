import os
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from backtrail.cli._output import default_format, say_wrapped
from backtrail.errors import BacktrailError

if TYPE_CHECKING:
    from backtrail.files.contents import Contents
    from backtrail.files.history import History, Version
    from backtrail.files.recovery import Choice

_WIDE_ENOUGH_FOR_IDS = 130
_UNMASKED = "Secrets in what was written are not masked."


@click.command("recover")
@click.argument("typed", metavar="[PATH]", required=False)
@click.option("--before", metavar="CALL", help="The version in force before the tool call with this id.")
@click.option("--version", "number", type=click.IntRange(min=1), help="The version with this number in the list.")
@click.option("--session", metavar="ID", help="The files that this session changed. The start of its id is enough.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The file to write, or for many files a folder.")
@click.option("--best-effort", is_flag=True, help="If the file is not known whole, write NAME.older or NAME.partial.")
@click.option("--format", "form", type=click.Choice(["table", "md", "json"]), default=default_format)
def command(
    typed: str | None,
    before: str | None,
    number: int | None,
    session: str | None,
    output: Path | None,
    best_effort: bool,
    form: str,
) -> None:
    """Bring back a file that the agent changed or deleted.

    It lists the versions that the record holds, or writes one. It never overwrites.

    PATH is a file or a folder, and need not exist any more. Without -o, nothing is written. With it, you get the
    last version: for a file that was deleted, the one before that.

    Example: backtrail recover notes/plan.md -o plan.md
    """
    from backtrail.cli._files import find_history, open_contents, paths_meant
    from backtrail.conversation import Conversation
    from backtrail.files.events import below, paths_changed_by, paths_in
    from backtrail.files.listing import UnknownFile, is_named

    if not typed and not session:
        raise click.UsageError("Give the PATH of a file or folder, or --session.")
    if number and (before or session):
        raise click.UsageError("--version goes with neither --before nor --session.")
    if best_effort and not output:
        raise click.UsageError("--best-effort needs -o.")
    with open_contents() as contents:
        session = Conversation(contents.db, session).session_id if session else None
        job = _Job(contents, before, number, session, best_effort, form)
        folder, paths = None, []
        for folder in paths_meant(typed) if typed else ():
            if paths := paths_in(contents.db, folder):
                break
        if typed and not paths:
            history = find_history(contents, typed)
            if not is_named(history):
                raise UnknownFile(contents, typed, history.path)
            is_done = job.one_file(history, output)
        elif number:
            raise click.UsageError("--version is for one file, and this is a folder.")
        else:
            if session:
                paths = [path for path in paths_changed_by(contents.db, session) if not folder or below(folder, path)]
            is_done = job.many_files(paths, folder or _common_folder(paths), output)
    if not is_done:
        raise SystemExit(1)


def _common_folder(paths: list[str]) -> str | None:
    from backtrail.files.events import below
    from backtrail.projects import with_parents

    folders = with_parents(paths[0]) if paths else ()
    return next((folder for folder in folders if all(below(folder, path) for path in paths)), None)


class _Job:
    def __init__(
        self,
        contents: "Contents",
        before: str | None,
        number: int | None,
        session: str | None,
        best_effort: bool,
        form: str,
    ) -> None:
        self.contents, self.before, self.number, self.session = contents, before, number, session
        self.best_effort, self.form = best_effort, form

    def choose(self, path: str, history: "History | None" = None) -> "tuple[History, Choice]":
        from backtrail.files import recovery
        from backtrail.files.events import find_call
        from backtrail.files.history import history_of

        db = self.contents.db
        if self.before:
            call = find_call(db, self.before, path if history else "")
            history = history_of(self.contents, path, call)
            return history, recovery.before(db, history, call)
        history = history or history_of(self.contents, path)
        if self.number:
            return history, recovery.by_number(history, self.number)
        return history, recovery.latest(db, history, self.session)

    def write(self, choice: "Choice", target: Path) -> Path | None:
        """What is not the file never gets the file's name."""
        from backtrail.files.writing import write_new

        if choice.version:
            write_new(target, choice.version.data)
            return target
        if self.best_effort and choice.nearest:
            target = Path(f"{target}.{'older' if choice.nearest.is_whole else 'partial'}")
            write_new(target, choice.nearest.data)
            return target
        return None

    def one_file(self, history: "History", output: Path | None) -> bool:
        from backtrail.cli._files import report
        from backtrail.files import listing, recovery

        history, choice = self.choose(history.path, history)
        written = self.write(choice, output) if output else None
        verdict = " ".join([_headline(choice, written, bool(output)), *choice.notes, *_way_out(choice, written)])
        if output and self.form != "json":
            if not written:
                raise BacktrailError(verdict)
            say_wrapped(f"{verdict} {_UNMASKED}")
            return True
        rows = listing.version_rows(history)
        about = {"path": history.path, **_outcome(choice, written), "timeline": listing.step_rows(history)}
        columns = ["version", "timestamp", "from", "fidelity", "bytes", "session_id", "then", "ended_by"]
        if self.form == "table":
            # Ids of calls leave a terminal no room for the rest.
            is_narrow = shutil.get_terminal_size().columns < _WIDE_ENOUGH_FOR_IDS
            columns = [column for column in columns if not is_narrow or column not in ("bytes", "ended_by")]
        closing = verdict + (" Add -o FILE to write it." if choice.version else "")
        gaps = recovery.gaps(self.contents, history.missing_backups)
        report(self.contents.db, self.form, history.path, about, rows, columns, closing, gaps)
        return bool(written) or not output

    def many_files(self, paths: list[str], folder: str | None, output: Path | None) -> bool:
        from backtrail.cli._files import report
        from backtrail.files import recovery
        from backtrail.files.events import CHANGES, below
        from backtrail.files.writing import place_in
        from backtrail.lenses.display import counted

        if output and output.exists() and not output.is_dir():
            raise BacktrailError(f"{output} is a file. For many files, -o names a folder.")
        rows, missing_backups = [], 0
        for path in paths:
            history, choice = self.choose(path)
            # What was only searched or listed may be a folder, and has come to no harm.
            if not history.versions and not any(step.event.kind in CHANGES for step in history.steps):
                continue
            missing_backups += history.missing_backups
            name = re.sub(r"^[/\\]+", "", (folder and below(folder, path)) or path)
            try:
                written = self.write(choice, place_in(output, name)) if output else None
            except BacktrailError as error:
                choice, written = recovery.Choice(None, [str(error)]), None
            rows.append({"path": path, "file": name, **_outcome(choice, written), "note": _brief(choice)})
        whole = sum(row["version"] is not None for row in rows)
        closing = f"{whole:,} of {counted(len(rows), 'file')} "
        closing += f"written whole to {output}. {_UNMASKED}" if output else "can be brought back whole, with -o FOLDER."
        if whole:
            closing += (
                " Each is as it was last seen; `backtrail recover FILE` says what may have changed it after that."
            )
        if whole < len(rows) and not self.best_effort:
            closing += " For the rest, --best-effort writes an older version or a part, if there is one."
        columns = "file", "version", "fidelity", "note"
        gaps = recovery.gaps(self.contents, missing_backups)
        report(self.contents.db, self.form, folder or "", {"folder": folder}, rows, columns, closing, gaps)
        return not output or whole > 0 or any(row["written"] for row in rows)


def _outcome(choice: "Choice", written: Path | None) -> dict[str, Any]:
    return {
        "version": choice.version and choice.version.number,
        "fidelity": choice.version and choice.version.fidelity.value,
        "nearest_version": choice.nearest and choice.nearest.number,
        "notes": choice.notes,
        "written": written and os.fspath(written),
    }


def _brief(choice: "Choice") -> str:
    from backtrail.lenses.display import counted

    if not choice.version:
        return " ".join(choice.notes)
    return f"{counted(choice.suspects, 'later call')} may have changed it" if choice.suspects else ""


def _headline(choice: "Choice", written: Path | None, was_to_write: bool) -> str:
    version: Version | None = choice.version or choice.nearest
    if written and version:
        return f"Wrote version {version.number} to {written}" + ("." if choice.version else ", for want of the file.")
    if choice.version:
        return f"Version {choice.version.number} is the one to bring back."
    return "Nothing was written." if was_to_write else "The file is not known whole at that point."


def _way_out(choice: "Choice", written: Path | None) -> list[str]:
    if written or not choice.nearest:
        return []
    if choice.nearest.is_whole:
        return [f"--version {choice.nearest.number} gives an older version."]
    return [f"--best-effort writes the part that is known, version {choice.nearest.number}."]
