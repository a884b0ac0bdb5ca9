import shutil
import sys
import textwrap
from typing import TYPE_CHECKING, Any

import click

from backtrail.cli._output import say_gaps, say_json
from backtrail.cli._reading import complete_session, current_index, paged, say_rows

if TYPE_CHECKING:
    from backtrail.export.as_text import StyledLine

_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True},
    "user": {"fg": "green", "bold": True},
    "assistant": {"fg": "blue", "bold": True},
    "harness": {"fg": "magenta"},
    "event": {"fg": "yellow"},
    "label": {"fg": "cyan"},
    "aside": {"dim": True},
    "warning": {"fg": "red", "bold": True},
    "old_text": {"fg": "red"},
    "new_text": {"fg": "green"},
}


@click.command("read")
@click.argument("given", metavar="ID", shell_complete=complete_session)
@click.option("--turns", metavar="FIRST-LAST", help="These turns only, such as 12-40 or 12-.")
@click.option("--full", is_flag=True, help="Unfold tools' input and output, injections and subagents.")
@click.option("--format", "form", type=click.Choice(["text", "md", "json", "csv"]), default="text")
def command(given: str, turns: str | None, full: bool, form: str) -> None:
    """Print a conversation, and what it cost.

    ID is that of a session or a subagent, or the start of it. With the id of a tool call, a response or an
    incident, or with evidence such as 12:345, reading starts at that turn.

    Example: backtrail read 0e7b2a37 --turns 12-40
    """
    from backtrail.conversation.ids import locate
    from backtrail.export.as_text import as_json, as_lines
    from backtrail.export.files import exported
    from backtrail.export.session import Wishes, parse_turns, session_text
    from backtrail.lenses.gaps import Gap
    from backtrail.places import DataFolder

    full = full or form != "text"
    wishes = Wishes(*parse_turns(turns or "1-"), subagents=full, local=True)
    with paged(), current_index() as (db, gaps):
        if not full:
            gaps.append(Gap("Tools' text, thinking, injections and subagents are folded. `--full` prints them whole."))
        text = session_text(db, locate(db, given), wishes)
        text.not_measured[:0] = gaps
        if form == "md":
            click.echo(exported(db, DataFolder.default(), text, form).decode(), nl=False)
        elif form == "text":
            width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
            click.echo("\n".join(_laid_out(line, width) for line in as_lines(text, full)) + "\n")
            say_gaps(text.not_measured)
        elif form == "json":
            say_json(as_json(text))
        else:
            rows = as_json(text)["rows"]
            say_rows(form, list(dict.fromkeys(name for row in rows for name in row)), rows, text.not_measured)


def _laid_out(line: "StyledLine", width: int | None) -> str:
    """Off a terminal each line stays whole, for grep."""
    indent = " " * line.indent
    if width is None:
        return (indent + line.text).rstrip()
    pieces = [line.text]
    if line.indent + len(line.text) > width:
        pieces = textwrap.wrap(line.text, max(width - line.indent, 20), break_on_hyphens=False)
    return "\n".join(indent + click.style(piece, **_STYLES.get(line.style, {})) for piece in pieces)
