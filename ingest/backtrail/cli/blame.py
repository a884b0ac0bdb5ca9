import os
from typing import TYPE_CHECKING

import click

from backtrail.cli._output import default_format, say, say_heading
from backtrail.errors import BacktrailError

if TYPE_CHECKING:
    from backtrail.files.contents import Contents
    from backtrail.files.history import History

_CALL_COLUMNS = "tool_use_id", "timestamp", "session_id", "model", "prompt"


@click.command("blame")
@click.argument("typed", metavar="PATH|COMMIT")
@click.option("--version", "number", type=click.IntRange(min=1), help="A version that `backtrail recover` lists.")
@click.option("--format", "form", type=click.Choice(["table", "md", "json"]), default=default_format)
def command(typed: str, number: int | None, form: str) -> None:
    """Show which prompt wrote each line of a file, or made a commit.

    Each line is given with its tool call, session and model.

    It uses the file on disk, or else the last version that the record holds. The address of a pull request gives the
    sessions that opened it.

    Example: backtrail blame src/app.py
    """
    from backtrail.cli._files import find_history, open_contents
    from backtrail.files.commits import COMMIT_ID, commit_here, git_note
    from backtrail.files.listing import UnknownFile, is_named

    with open_contents() as contents:
        history = find_history(contents, typed)
        if is_named(history) or os.path.isfile(history.path):
            _blame_file(contents, history, number, form)
        elif number:
            raise UnknownFile(contents, typed, history.path)
        elif typed.startswith(("https://", "http://")):
            _blame_pull_request(contents, typed, form)
        elif (commit := commit_here(typed)) or COMMIT_ID.fullmatch(typed):
            from backtrail.cli._files import report
            from backtrail.files.commits import GRADE, commit_rows

            rows, gaps = commit_rows(contents, typed, commit)
            closing = f"Grades: {GRADE}." if rows else "No recorded call made it, or wrote a line that it adds."
            columns = "did", "grade", "path", "lines", *_CALL_COLUMNS, "pull_requests"
            name = commit.id if commit else typed
            report(contents.db, form, f"Commit {name}", {"commit": name, "grades": GRADE}, rows, columns, closing, gaps)
        else:
            raise BacktrailError(f"{UnknownFile(contents, typed, history.path)}{git_note()}")


def _blame_file(contents: "Contents", history: "History", number: int | None, form: str) -> None:
    from backtrail.cli._files import cell, report
    from backtrail.files import blame, recovery
    from backtrail.parser.fields import one_line

    if not number and (data := _on_disk(history.path)) is not None:
        version, shown = blame.as_next_version(history, data), "the file on disk"
    else:
        version = blame.version_to_blame(history, number)
        shown = f"version {version.number} of {len(history.versions)} in the record"
    rows = blame.blame_rows(contents.db, version)
    gaps = [*blame.GAPS, *recovery.gaps(contents, history.missing_backups)]
    title, closing = f"{history.path}, {shown}", blame.summary(rows)
    about = {"path": history.path, "shown": shown, "grades": blame.GRADE}
    if form != "table":
        report(
            contents.db,
            form,
            title,
            about,
            rows,
            ("line", "text", "grade", "perhaps_by", *_CALL_COLUMNS),
            closing,
            gaps,
        )
        return
    calls = blame.numbered_calls(rows)
    say_heading(title)
    for row in rows:
        mark = f"#{row['call']}{'?' * (row['grade'] == 'inferred')}" if row["call"] else "-"
        say(f"{mark:>5} {row['line']:>5}  {row['text']}")
    say()
    for call in calls:
        facts = (cell(contents.db, name, call[name]) for name in ("timestamp", "session_id", "model", "tool_use_id"))
        say(f"{'#' + str(call['call']):>5} {'  '.join(facts)}")
        say(f"      {one_line(call['prompt'] or '', 72)}")
    if any(row["grade"] == "inferred" for row in rows):
        closing += " A ? marks a line that is put down to its call by inference."
    report(contents.db, form, "", about, [], (), closing, gaps)


def _on_disk(path: str) -> bytes | None:
    from backtrail.parser.decoding import LONGEST_LINE

    if not os.path.isfile(path):
        return None
    try:
        if os.path.getsize(path) > LONGEST_LINE:
            raise BacktrailError(f"{path} is larger than {LONGEST_LINE >> 20} MiB.")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise BacktrailError(f"Cannot read {path}: {error.strerror}. --version N uses the record alone.") from error


def _blame_pull_request(contents: "Contents", address: str, form: str) -> None:
    from backtrail.cli._files import report
    from backtrail.index.rows import rows
    from backtrail.lenses.gaps import Gap

    query = """select url, timestamp, session_id, (select title from sessions where id = session_id) as title,
                      source_id, source_line
               from pull_requests where instr(? || '/', url || '/') = 1 order by timestamp"""
    found = rows(contents.db, query, address.partition("#")[0].partition("?")[0])
    closing = "" if found else "No session is linked to this pull request."
    gaps = [Gap("Pull requests that the agent did not link to its session, as older versions never did.")]
    report(contents.db, form, address, {}, found, ("timestamp", "session_id", "title"), closing, gaps)
