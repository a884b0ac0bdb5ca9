import click

from backtrail.cli._output import default_format, say, say_gaps, say_json

_LABELS = {
    "tool_errors": "tool calls failed or refused",
    "call_not_on_record": "with no call on record",
    "subagents": "subagents with a transcript",
    "started_by_claude_code": "started by Claude Code itself",
}


@click.command("summary")
@click.option("--format", "form", type=click.Choice(["table", "md", "json"]), default=default_format)
def command(form: str) -> None:
    """Print your totals: sessions, tokens, cost and tool calls.

    Example: backtrail summary --format json
    """
    from backtrail.index.database import get_meta, read_index
    from backtrail.lenses.display import age, heading, shown
    from backtrail.lenses.exports import markdown_gaps, markdown_table
    from backtrail.lenses.gaps import not_measured
    from backtrail.lenses.totals import TABLES_COUNTED, estimates, parts, totals
    from backtrail.places import DataFolder

    with read_index(DataFolder.default()) as db:
        figures, gaps, ingested_at = totals(db), not_measured(db, TABLES_COUNTED), get_meta(db, "ingested_at")
        estimated, split = estimates(db), parts(db)
    headings = ["total", "value", "grade"]
    rows = []
    lacks_usage = figures["api_calls"] and not any(figures[name] for name in figures if name.endswith("_tokens"))
    for name, value in figures.items():
        is_unknown = lacks_usage and name.endswith("_tokens")
        rows.append(
            [_LABELS.get(name) or heading(name), *(["unknown", ""] if is_unknown else [f"{value:,}", "measured"])]
        )
        for part, count in split.get(name, {}).items():
            if count:
                rows.append([f"of these, {_LABELS.get(part) or heading(part)}", f"{count:,}", "inferred"])
    if lacks_usage:
        estimated = dict.fromkeys(estimated)
    rows += [[heading(name), shown(name, value) or "unknown", "estimated"] for name, value in estimated.items()]
    freshness = f"Last ingest: {age(ingested_at)}."
    if form == "json":
        report = {"totals": figures, "parts": split, "estimated": estimated, "ingested_at": ingested_at}
        say_json(report | {"not_measured": [gap.as_json() for gap in gaps]})
    elif form == "md":
        say("\n\n".join(["# Summary", freshness, markdown_table(headings, rows), markdown_gaps(gaps)]))
    else:
        from backtrail.cli._tables import say_table

        say_table(headings, rows, right_aligned=[1])
        say(freshness + "\n")
        say_gaps(gaps)
