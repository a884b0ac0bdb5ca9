import click

from backtrail.cli._output import say, say_json


@click.command("status")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def command(form: str) -> None:
    """Check that Backtrail works, and say how to fix what does not.

    Example: backtrail status
    """
    from dataclasses import asdict

    from backtrail import __version__
    from backtrail.cli._service import say_checks
    from backtrail.daemon.health import check_health, check_registration
    from backtrail.places import DataFolder

    folder = DataFolder.default()
    checks = [*check_health(folder), check_registration(folder)]
    if form == "json":
        say_json({"version": __version__, "checks": [asdict(check) for check in checks]})
    else:
        say(f"Backtrail {__version__}\n")
        say_checks(checks)
    if any(check.state == "fault" for check in checks):
        raise SystemExit(1)
