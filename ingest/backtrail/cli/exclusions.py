import click


@click.command("exclusions")
@click.option("--lift", metavar="PROJECT", help="End an exclusion, and archive what is still on disk of the project.")
def command(lift: str | None) -> None:
    """List the projects kept out of the archive, or let one back in.

    `backtrail ingest --exclude PROJECT` keeps one out.

    Example: backtrail exclusions --lift ~/code/shop
    """
    from backtrail.cli._output import say
    from backtrail.cli._progress import ingest_and_report
    from backtrail.cli._projects import exclusions_of, project_path, say_exclusion
    from backtrail.ingest.one_pass import Request
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    if lift is not None:
        project = project_path(lift, {exclusion.project for exclusion in exclusions_of(folder)})
        ingest_and_report(folder, Request(lift=(project,)))
        say(f"The exclusion of {project} is lifted.")
    exclusions = exclusions_of(folder)
    for exclusion in exclusions:
        say_exclusion(folder, exclusion)
    if not exclusions:
        say("No project is excluded. `backtrail ingest --exclude PROJECT` keeps one out.")
