import click

from backtrail.cli._output import say
from backtrail.cli._site_options import port_option
from backtrail.places import DataFolder


@click.group("service")
def command() -> None:
    """Keep the site, MCP and ingest running in the background.

    Example: backtrail service install
    """


@command.command()
@port_option
def install(port: int) -> None:
    """Start the daemon now and at every login, under systemd or launchd.

    Example: backtrail service install --port 8001
    """
    from backtrail.cli._service import by_hand, install_service
    from backtrail.daemon.managers import find_manager

    if manager := find_manager():
        install_service(manager, DataFolder.default(), port)
    else:
        say(by_hand(DataFolder.default(), port))


@command.command()
def uninstall() -> None:
    """Stop the daemon and remove its unit, and keep the archive.

    Example: backtrail service uninstall
    """
    from backtrail.cli._service import uninstall_service
    from backtrail.daemon.managers import installed_manager

    if manager := installed_manager():
        uninstall_service(manager)
    else:
        say("The service is not installed.")


@command.command()
def status() -> None:
    """Say whether the daemon runs, and exit with 1 if it does not.

    Example: backtrail service status
    """
    from backtrail.cli._service import say_checks
    from backtrail.daemon.health import check_service

    check = check_service(DataFolder.default())
    say_checks([check])
    if check.state != "ok":
        raise SystemExit(1)


@command.command()
@port_option
def run(port: int) -> None:
    """Run the service in the foreground, as systemd and launchd do.

    Example: nohup backtrail service run &
    """
    from backtrail.cli._serving import serve_as_daemon

    serve_as_daemon(port)
