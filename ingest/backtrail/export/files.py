"""A session as one file that needs no Backtrail and no network. The same archive gives the same bytes."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

from backtrail.conversation.thread import SourceLine
from backtrail.evidence import open_evidence
from backtrail.export import as_text
from backtrail.export.citations import Citation, citations
from backtrail.export.session import SessionText
from backtrail.places import DataFolder

# Longer text is shown as it was written, since laying it out takes long.
_LONGEST_MARKDOWN = 100_000


def exported(db: sqlite3.Connection, folder: DataFolder, text: SessionText, form: str) -> bytes:
    """`form` is `html` or `md`."""
    with open_evidence(folder) as evidence:
        cited = citations(db, evidence, text)
    return (as_text.as_markdown(text, cited) if form == "md" else _as_html(text, cited)).encode()


def _as_html(text: SessionText, cited: Mapping[SourceLine, Citation]) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    from backtrail.conversation.markup import markdown

    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(legible=as_text.legible, on_one_line=as_text.on_one_line, markdown=markdown)
    return pages.get_template("session.html").render(
        text=text, cited=cited, as_text=as_text, LONGEST_MARKDOWN=_LONGEST_MARKDOWN
    )
