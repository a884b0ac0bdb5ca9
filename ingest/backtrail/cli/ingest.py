from pathlib import Path

import click

from backtrail.errors import BacktrailError

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("ingest")
@click.option("--claude-home", "homes", type=FOLDER, multiple=True, help="Another Claude home to read. Remembered.")
@click.option("--harness", "books", type=FOLDER, multiple=True, help="A project or folder with books. Remembered.")
@click.option("--exclude", metavar="PROJECT", multiple=True, help="Keep this folder's sessions out. Remembered.")
@click.option("--rebuild", is_flag=True, help="Make the index anew from the archive.")
@click.option("--stepwise", is_flag=True, help="Let a first index be read while it is made, which is slower.")
@click.option("--thorough", is_flag=True, help="Also compare the whole of large transcripts that only grew.")
@click.option("--defer", is_flag=True, hidden=True, help="For the site: leave long sessions for a later pass.")
def command(
    homes: tuple[Path, ...],
    books: tuple[Path, ...],
    exclude: tuple[str, ...],
    rebuild: bool,
    stepwise: bool,
    thorough: bool,
    defer: bool,
) -> None:
    """Read what is new in your history.

    Files are copied byte for byte into the archive, which outlasts their deletion. The index, which searches and lenses
    read, is then brought up to date from it.

    Example: backtrail ingest --claude-home ~/backups/laptop/.claude
    """
    from backtrail.books.folders import BOOKS, folders_under, holds_books
    from backtrail.cli._progress import ingest_and_report
    from backtrail.cli._projects import archived_projects, project_path
    from backtrail.ingest.one_pass import Request
    from backtrail.parser.claims import CLAUDE_HOME, Root
    from backtrail.places import DataFolder

    for home in homes:
        if not (home / "projects").exists() and not (home / "history.jsonl").exists():
            raise BacktrailError(f"{home} is not a Claude home: name the folder that holds `projects`.")
    for folder in books:
        if not any(map(holds_books, folders_under(folder.resolve()))):
            raise BacktrailError(f"{folder} holds no books: name a project, or a folder that has `state` or `trace`.")
    named = (*(Root(CLAUDE_HOME, home) for home in homes), *(Root(BOOKS, folder) for folder in books))
    data = DataFolder.default()
    excluded = tuple(project_path(typed, archived_projects(data)) for typed in exclude)
    ingest_and_report(data, Request(named, rebuild, thorough, stepwise, defer, exclude=excluded))
    if excluded:
        from backtrail.cli._projects import exclusions_of, say_exclusion
        from backtrail.projects import path_key

        for exclusion in exclusions_of(data):
            if path_key(exclusion.project) in map(path_key, excluded):
                say_exclusion(data, exclusion)
