"""Short forms that only the site uses. The rest are in `backtrail.lenses.display`."""

import re

from markupsafe import Markup, escape

from backtrail import invocation
from backtrail.lenses.display import local_time

OWN_COMMAND = re.compile(r"(?<=<code>)backtrail(?=[ <])")


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def compact(value: float | None) -> str:
    """1234567 as 1.23M."""
    if value is None:
        return ""
    rounded = float(f"{value:.3g}")
    for unit, length in ("T", 10**12), ("B", 10**9), ("M", 10**6), ("k", 10**3):
        if abs(rounded) >= length:
            return f"{rounded / length:g}{unit}"
    return f"{rounded:g}"


def last_name(path: str | None) -> str:
    return re.split(r"[/\\]", (path or "").rstrip("/\\"))[-1] or path or ""


def time_tag(stored: str | None) -> Markup:
    """Local time, with the stored UTC time on hover."""
    if not stored:
        return Markup()
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(stored, local_time(stored))


def grade_tag(grade: str) -> Markup:
    """`estimated: its formula` as a badge, with the formula on hover."""
    name = grade.partition(":")[0].strip()
    return Markup('<span class="grade" data-grade="{0}" title="{1}">{0}</span>').format(name, grade)


def with_code(text: str) -> Markup:
    """Our own sentences set commands in backticks. Backtrail's are given as the user must type them."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))
    return Markup(OWN_COMMAND.sub(lambda _: str(escape(invocation.command())), marked))
