from typing import TYPE_CHECKING

import click

from backtrail.cli._output import default_format, say, say_gaps, say_heading, say_json

if TYPE_CHECKING:
    from backtrail.replay.calls import Replay


@click.command("request")
@click.argument("message_id")
@click.option("--full", is_flag=True, help="Print every text that was sent, not only its size. JSON always does.")
@click.option("--format", "form", type=click.Choice(["table", "md", "json"]), default=default_format)
def command(message_id: str, full: bool, form: str) -> None:
    """Show what the model was sent for one API call.

    The request is rebuilt from the transcript, and checked against the hashes recorded there.

    Example: backtrail request msg_01Ab3dEf --full
    """
    from backtrail.evidence import open_evidence
    from backtrail.index.database import read_index
    from backtrail.places import DataFolder
    from backtrail.replay import report
    from backtrail.replay.calls import replay

    folder = DataFolder.default()
    with read_index(folder) as db, open_evidence(folder) as evidence:
        replayed = replay(db, evidence, message_id)
        if form == "json":
            say_json(report.as_json(replayed))
        elif form == "md":
            say(report.as_markdown(replayed, full))
        else:
            _say_for_terminal(replayed, full)


def _say_for_terminal(replay: "Replay", full: bool) -> None:
    from backtrail.cli._tables import say_table
    from backtrail.replay import report

    say("\n".join(report.opening_lines(replay)) + "\n")
    if replay.request:
        say_table(report.HEADINGS, report.outline(replay.request), right_aligned=[2, 3])
        say_heading("Since the call before")
        say(report.change_summary(replay))
        for title, diff in report.listed_changes(replay, full):
            say("\n    ".join([title, *diff]))
        say()
        for title, text in report.texts(replay.request) if full else ():
            say_heading(title)
            # Indented, so that no text can pass for a title.
            say("    " + text.replace("\n", "\n    ") + "\n")
    say_gaps(replay.not_measured)
