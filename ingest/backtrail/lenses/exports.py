"""A report as Markdown or CSV. Text from a transcript stays text in both."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from backtrail.lenses.display import age, shown
from backtrail.lenses.gaps import Gap, by_weight, folded
from backtrail.lenses.reports import Report

# An underscore inside a word is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def spreadsheet_safe(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def as_csv(report: Report) -> str:
    return csv_text(report.columns, (row.values() for row in report.rows))


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    lines = [columns, *rows]
    csv.writer(out).writerows([spreadsheet_safe(v) if isinstance(v, str) else v for v in line] for line in lines)
    return out.getvalue()


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(markdown_text, line)) + " |" for line in lines)


def markdown_gaps(gaps: Iterable[Gap]) -> str:
    leading, rest, fixed = ([f"- {markdown_text(gap.text)}" for gap in part] for part in folded(gaps))
    fold = ["", f"<details><summary>{len(rest)} more</summary>", "", *rest, "", "</details>"] if rest else []
    return "\n".join(["## NOT measured", "", *leading, *fixed, *fold])


def markdown_section(report: Report) -> str:
    lens = report.lens
    parts = [f"## {markdown_text(lens.title)} ({lens.name})", *map(markdown_text, (report.answer, scope_line(report)))]
    if report.totals:
        parts.append("\n".join(f"- {markdown_text(f'{name}: {value}')}" for name, value in shown_totals(report)))
    if not report.empty:
        cells = ([shown(column, value) for column, value in row.items()] for row in report.rows)
        parts.append(markdown_table(list(map(lens.heading, report.columns)), cells))
        parts += map(markdown_text, filter(None, [lens.description, *grade_lines(report)]))
    return "\n\n".join(parts)


def scope_line(report: Report) -> str:
    narrowed = [f"{name} {value}" for name, value in report.filters.items() if name not in ("top", "by")]
    scope = ", ".join(narrowed) or "all time, all projects"
    return f"Covers {scope}. Times are in {report.time_zone}. Last ingest: {age(report.ingested_at)}."


def shown_totals(report: Report) -> list[tuple[str, str]]:
    return [
        (
            report.lens.heading(name),
            "unknown" if value is None else "≥ " * (name in report.lower_bounds) + shown(name, value),
        )
        for name, value in report.totals.items()
    ]


def grade_lines(report: Report) -> list[str]:
    columns_by_grade: dict[str, list[str]] = {}
    for column, grade in report.lens.grades.items():
        columns_by_grade.setdefault(grade, []).append(report.lens.heading(column))
    lines = (f"{', '.join(dict.fromkeys(names))}: {grade.rstrip('.')}." for grade, names in columns_by_grade.items())
    return [line[0].upper() + line[1:] for line in lines]


def merged_gaps(reports: Sequence[Report]) -> list[Gap]:
    """For several lenses at once: each line once, with its lens named if it is that lens's alone."""
    owners: dict[Gap, list[str]] = {}
    for report in reports:
        for gap in report.not_measured:
            owners.setdefault(gap, []).append(report.lens.name)
    own = [gap._replace(text=f"{names[0]}: {gap.text}") for gap, names in owners.items() if len(names) == 1]
    return by_weight(own + [gap for gap, names in owners.items() if len(names) > 1])
