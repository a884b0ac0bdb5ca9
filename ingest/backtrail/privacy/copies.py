"""What a conversation that stays holds of forgotten ones: copied records, summaries, and echoes of their text."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from backtrail.parser.claims import Lineage
from backtrail.privacy.tombstones import Span, Tombstones

# The kinds of `Tombstones.parts`. A forgotten session's own record, and its title:
RECORD, TITLE = "record", "title"
# A record that it had copied from a session that stays:
INHERITED = "inherited"
# A home all of whose files were examined. A copy that turns up there was made afterwards, so it is not the original.
EXAMINED = "examined"

# An echo may be cut short, and have other line breaks.
_COMPARED_CHARS = 80


class TracedLine(NamedTuple):
    span: Span
    lineage: Lineage
    # The session that it was copied from, where the records prove that.
    origin: str | None


def traced_lines(lines: Iterable[tuple[int, bytes, Lineage]]) -> list[TracedLine]:
    """`lines` are a whole file's, each after its offset. What comes before a copied record was copied with it."""
    found = []
    for offset, line, lineage in lines:
        texts = tuple(" ".join(text[: _COMPARED_CHARS * 4].split())[:_COMPARED_CHARS] for text in lineage.texts)
        found.append(((offset, offset + len(line)), lineage._replace(texts=tuple(filter(None, texts)))))
    origins: dict[str | None, str] = {}
    traced = []
    for span, lineage in reversed(found):
        origin = lineage.copied_from or origins.get(lineage.id)
        if origin and lineage.follows:
            origins.setdefault(lineage.follows, origin)
        traced.append(TracedLine(span, lineage, origin))
    return traced[::-1]


def points_to_forgotten(lineage: Lineage, tombstones: Tombstones) -> bool:
    """Whether a file with this record is worth tracing."""
    return lineage.copied_from in tombstones.sessions or any(
        tombstones.have_part(RECORD, id) for id in (lineage.id, lineage.depends_on)
    )


def forgotten_lines(
    lines: list[TracedLine], session: str | None, tombstones: Tombstones, is_later: bool, also: Collection[str] = ()
) -> Iterator[TracedLine]:
    """`is_later` says that the file cannot be the original of what it shares. Records with the ids in `also` go too."""
    is_proven = is_later or any(line.origin in tombstones.sessions for line in lines)
    own_until = tombstones.until.get(session or "")
    resumed_at = next((line.span for line in lines if (line.lineage.time or "") > (own_until or "")), None)
    present = {line.lineage.id for line in lines}
    gone_ids: set[str] = set()
    gone: set[Span] = set()
    for span, lineage, origin in lines:
        id, basis = lineage.id, lineage.depends_on
        if (
            (own_until and (resumed_at is None or span < resumed_at))
            or id in also
            or ((is_proven or own_until) and tombstones.have_part(RECORD, id))
            or (tombstones.have_work(origin, lineage.time) and not tombstones.have_part(INHERITED, id))
            or basis in gone_ids
            or (basis not in present and tombstones.have_part(RECORD, basis))
        ):
            gone.add(span)
            gone_ids.update([id] if id else [])
    own_texts = {text for line in lines if line.span not in gone and line.lineage.id for text in line.lineage.texts}
    gone_texts = {
        text
        for span, lineage, _ in lines
        if span in gone and (lineage.id or lineage.is_title)
        for text in lineage.texts
    } - own_texts
    for line in lines:
        texts = () if line.lineage.id or not gone_ids else line.lineage.texts
        is_title = line.lineage.is_title and any(tombstones.have_part(TITLE, text) for text in texts)
        if line.span in gone or is_title or not gone_texts.isdisjoint(texts):
            yield line
