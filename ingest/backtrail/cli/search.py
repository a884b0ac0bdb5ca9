import itertools
import shutil
import sqlite3
import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from backtrail import invocation
from backtrail.cli._output import say, say_gaps, say_wrapped
from backtrail.cli._reading import chosen_filters, current_index, filter_options, format_option, paged, say_rows
from backtrail.lenses.display import counted, local_time, printable, short_project_names

if TYPE_CHECKING:
    from backtrail.search import Hit, Results

_MARKDOWN_COLUMNS = ("session_id", "session_title", "timestamp", "label", "text", "evidence")
# Stand around a match while its line is wrapped. `printable` leaves none in the text.
_OPEN, _CLOSE = "\x01", "\x02"


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option("--newest", is_flag=True, help="Every hit, the newest first, instead of the best sessions first.")
@click.option("--where", metavar="AREAS", default="", help="Only here, such as prompts,answers or tool_output.")
@filter_options
@click.option("--top", metavar="N", type=click.IntRange(1, 100_000), default=25, help="How many hits. 25 by default.")
@format_option
def command(words: tuple[str, ...], newest: bool, where: str, top: int, form: str, **given: str | None) -> None:
    """Find the sessions in which something was said or run.

    Put -- before words that start with a hyphen.

    Example: backtrail search retry timeout --project shop
    """
    if not (text := " ".join(words).strip()):
        raise click.UsageError("Give the words to look for.")
    with paged(), current_index() as (db, gaps):
        from backtrail.conversation.sessions import TEXT_TABLES
        from backtrail.lenses.gaps import Gap, not_measured
        from backtrail.search import HIT_COLUMNS, NOT_SEARCHED

        filters = chosen_filters(db, given)
        areas = [area.strip() for area in where.split(",") if area.strip()]
        found = _found(db, text, top, where=areas, order="newest" if newest else "relevance", **filters)
        if found.next:
            gaps.append(Gap(f"More hits follow these {len(found.hits):,}. `--top` sets how many."))
        gaps += [*found.gaps, NOT_SEARCHED, *not_measured(db, TEXT_TABLES, filters)]
        if form == "table":
            _say_hits(db, found, text)
            say_gaps(gaps)
            return
        answer = found.as_json()
        rows = answer.pop("rows")
        del answer["next"], answer["searched_back_to"]
        if found.remark:
            gaps.insert(0, Gap(found.remark))
        say_rows(form, _MARKDOWN_COLUMNS if form == "md" else HIT_COLUMNS, rows, gaps, **answer)


def _found(db: sqlite3.Connection, text: str, top: int, **options: Any) -> "Results":
    """A page of the site stops reading after a moment. Here it goes on to the end."""
    from backtrail.search import search

    found = search(db, text, limit=top, **options)
    while found.next and found.searched_back_to is not None and len(found.hits) < top:
        more = search(db, text, limit=top - len(found.hits), after=found.next, **options)
        found = replace(more, hits=found.hits + more.hits)
    return found


def _say_hits(db: sqlite3.Connection, found: "Results", text: str) -> None:
    from backtrail.conversation.ids import short_id

    counts = ", ".join(f"{count:,} in {area}" for area, count in (found.counts or {}).items() if count)
    if not found.hits:
        say_wrapped(f"No hit there. Elsewhere: {counts}.\n" if counts else "Nothing holds these words.\n")
        return
    if found.remark:
        say_wrapped(found.remark + "\n")
    projects = short_project_names({hit.project for hit in found.hits if hit.project})
    for session_id, group in itertools.groupby(found.hits, lambda hit: hit.session_id):
        hits = list(group)
        first, short = hits[0], short_id(db, session_id) if session_id else ""
        name = first.session_title or ("(no transcript)" if session_id else "Files of no session")
        project = printable(f"  {projects.get(first.project or '', '')}")
        title, room = printable(f"{short}  {' '.join(name.split())}".strip()), max(_width() - len(project), 30)
        click.secho(title if len(title) <= room else title[: room - 1] + "…", bold=True, nl=False)
        click.secho(project, dim=True)
        for hit in hits:
            _say_hit(hit)
        if session_id and (more := (first.session_hits or 0) - len(hits)) > 0:
            words = "-- " * text.startswith("-") + invocation.quoted(text)
            again = f"{invocation.command()} search --session {invocation.quoted(short)} {words}"
            click.secho(printable(f"  {counted(more, 'more hit')}: {again}"), dim=True)
        say()
    if counts:
        say_wrapped(f"Hits: {counts}.", dim=True)
    if example := next((hit for hit in found.hits if hit.session_id and hit.session_title), None):
        whole, at = short_id(db, example.session_id or ""), example.evidence
        say_wrapped(f"To read a session: backtrail read {whole}. To start at a hit: backtrail read {at}", dim=True)
    say()


def _width() -> int:
    return max(shutil.get_terminal_size().columns, 30)


def _say_hit(hit: "Hit") -> None:
    about = [hit.label, "subagent" if hit.agent_id else "", "earlier version" if hit.superseded else ""]
    about += [f"lacks {', '.join(hit.lacks)}" if hit.lacks else "", local_time(hit.timestamp or "")[:16], hit.evidence]
    click.secho("  " + printable(" ".join(" · ".join(filter(None, about)).split())), fg="cyan")
    marked = "".join(
        _OPEN + printable(piece) + _CLOSE if is_match else printable(piece) for piece, is_match in hit.snippet.pieces()
    )
    lines = textwrap.fill(marked, _width(), initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
    click.echo(lines.replace(_OPEN, click.style("", "yellow", bold=True, reset=False)).replace(_CLOSE, click.style("")))
