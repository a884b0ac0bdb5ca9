"""Who put each stretch of a message there. The transcript's records tell, since anyone can write a tag."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from backtrail.masking import mask_json, may_hold_secret
from backtrail.parser.decoding import decode_record
from backtrail.parser.fields import Fields
from backtrail.replay.hashes import content_hash
from backtrail.sources.transcripts.prompts import marked_as_harness, split_added, wrapped_kind

OPENING_TAG, CLOSING_TAG = "<system-reminder>", "</system-reminder>"
Json = dict[str, Any]


class SourceLine(NamedTuple):
    source_id: int
    source_line: int


class Author(StrEnum):
    USER = "user"
    MODEL = "model"
    TOOL = "tool"
    HARNESS = "harness"  # what the user never saw
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Piece:
    author: Author
    label: str
    text: str
    line: SourceLine | None = None
    image: Json | None = None
    layout: int = 0  # characters of `text` that were not sent: the spacing that makes JSON readable

    @property
    def chars(self) -> int:
        return len(self.text) - self.layout


class Origins:
    """The texts that a transcript's records hold, by which a message as sent is taken apart again."""

    def __init__(self) -> None:
        self._by_first_line: defaultdict[str, dict[str, Piece]] = defaultdict(dict)
        self._results: defaultdict[str | None, list[Piece]] = defaultdict(list)
        self._images: dict[str, Piece] = {}
        self._tool_names: dict[str | None, str] = {}

    def learn_attachment(self, record: Fields, line: SourceLine) -> None:
        attachment = record.object("attachment")
        label = attachment.text("type") or "attachment"
        typed = attachment.text("prompt") if attachment.object("origin").text("kind") == "human" else None
        for block in (block for one in record.objects("rendered") for block in blocks_of(one.raw.get("content"))):
            self._learn_image(block, Piece(Author.HARNESS, label, "", line))
            tagged = (Fields(block, []).text("text") or "").strip()
            for text in tagged, tagged.removeprefix(OPENING_TAG).removesuffix(CLOSING_TAG):
                # A prompt typed in mid-turn is the user's, though the words around it are not.
                before, prompt, after = text.partition(f"\n{typed}\n") if typed else (text, "", "")
                self._learn(Piece(Author.HARNESS, label, before, line))
                self._learn(Piece(Author.USER, "queued prompt", prompt, line))
                self._learn(Piece(Author.HARNESS, label, after, line))

    def learn_user(self, record: Fields, blocks: list[Json], line: SourceLine) -> None:
        for block in (Fields(block, []) for block in blocks):
            text = block.text("text") or ""
            whole = marked_as_harness(record, text)
            text, added = ("", [whole]) if whole else split_added(record, text, len(blocks))
            for note in added:
                self._learn(Piece(Author.HARNESS, note.kind, note.text, line))
            piece = Piece(*((Author.HARNESS, whole.kind) if whole else _author_of(record, text)), text, line)
            self._learn(piece)
            self._learn_image(block.raw, piece)
            for part in blocks_of(block.raw.get("content")):
                result = Piece(Author.TOOL, "", Fields(part, []).text("text") or "", line)
                self._results[block.text("tool_use_id")].append(result)

    def _learn(self, piece: Piece) -> None:
        if text := _as_shown(piece.text):
            known = self._by_first_line[text.partition("\n")[0].rstrip()]
            if text not in known or known[text].author is not Author.USER:
                known[text] = replace(piece, text=text)

    def _learn_image(self, block: Json, piece: Piece) -> None:
        if block.get("type") == "image":
            self._images[content_hash(block)] = piece

    def pieces(self, message: Json, line: SourceLine) -> list[Piece]:
        """Take apart a message that is fit to show. Call this for a request's messages in order."""
        role = message.get("role")
        pieces = [piece for block in blocks_of(message.get("content")) for piece in self._of_block(block, role, line)]
        if settings := {key: value for key, value in message.items() if key not in ("role", "content")}:
            pieces.append(_structured(settings, Author.HARNESS, "settings", line))
        return pieces

    def _of_block(self, raw: Json, role: object, line: SourceLine) -> Iterator[Piece]:
        block = Fields(raw, [])
        kind = block.text("type") or "block"
        if role == "assistant" and kind == "tool_use":
            name = self._tool_names[block.text("id")] = block.text("name") or "tool"
            yield _structured(raw.get("input"), Author.MODEL, f"{name} call", line)
        elif role == "assistant" and kind in ("text", "thinking"):
            yield Piece(Author.MODEL, "answer" if kind == "text" else kind, block.text(kind) or "", line)
        elif role == "assistant":
            yield _structured(raw, Author.MODEL, kind, line)
        elif kind == "tool_result":
            yield from self._of_result(block, line)
        elif kind == "text":
            # Nobody but the harness can write a system message.
            rest = (Author.HARNESS, "system message") if role == "system" else (Author.UNKNOWN, "text")
            yield from _with_wrappers_joined(list(self._split(block.text("text") or "", Piece(*rest, "", line), [])))
        elif kind == "image" and (known := self._images.get(content_hash(raw))):
            yield _opaque(raw, known.author, known.label, known.line or line)
        else:
            yield _opaque(raw, Author.HARNESS if role == "system" else Author.UNKNOWN, kind, line)

    def _of_result(self, block: Fields, line: SourceLine) -> Iterator[Piece]:
        call = block.text("tool_use_id")
        label = f"{self._tool_names.get(call, 'tool')} {'error' if block.flag('is_error') else 'result'}"
        recorded = [replace(piece, label=label, text=_as_shown(piece.text)) for piece in self._results[call]]
        for part in blocks_of(block.raw.get("content")) or blocks_of(""):
            text = Fields(part, []).text("text")
            if text is None:
                yield _opaque(part, Author.TOOL, label, line)
            elif recorded and text.strip():
                rest = Piece(Author.UNKNOWN, f"text in {label}", "", line)
                yield from _with_wrappers_joined(list(self._split(text, rest, recorded)))
            else:
                yield Piece(Author.TOOL, label, text, line)

    def _split(self, text: str, rest: Piece, openings: list[Piece]) -> Iterator[Piece]:
        """Cut `text` wherever a record's text begins a line. What no record holds becomes a piece like `rest`.

        `openings` are the texts that it is expected to begin with.
        """
        position = unclaimed = 0
        while position < len(text):
            line_end = text.find("\n", position) + 1 or len(text)
            start = line_end - len(text[position:line_end].lstrip())
            known = self._by_first_line.get(text[start:line_end].rstrip(), {}).values()
            match = _longest_at(text, start, [] if unclaimed else openings) or _longest_at(text, start, known)
            if not match:
                position = line_end
                continue
            if text[unclaimed:start].strip():
                yield replace(rest, text=text[unclaimed:start].strip())
            yield match
            position = unclaimed = start + len(match.text)
        if text[unclaimed:].strip():
            yield replace(rest, text=text[unclaimed:].strip())


def _with_wrappers_joined(pieces: list[Piece]) -> list[Piece]:
    """The harness wraps some of its own records in a reminder as it sends them. The wrapper goes with the record."""
    joined: list[Piece] = []
    for piece in pieces:
        joined.append(piece)
        match joined[-3:]:
            case [Piece(Author.UNKNOWN) as opening, Piece(Author.HARNESS) as inner, Piece(Author.UNKNOWN) as closing]:
                if opening.text.startswith(OPENING_TAG) and closing.text.endswith(CLOSING_TAG):
                    joined[-3:] = [replace(inner, text="\n".join([opening.text, inner.text, closing.text]))]
    return joined


def _longest_at(text: str, start: int, pieces: Iterable[Piece]) -> Piece | None:
    fitting = (piece for piece in pieces if piece.text and text.startswith(piece.text, start))
    return max(fitting, key=lambda piece: len(piece.text), default=None)


def _author_of(record: Fields, text: str) -> tuple[Author, str]:
    if record.flag("isSidechain"):
        return Author.MODEL, "task from the parent agent"
    return Author.USER, wrapped_kind(record, text) or "prompt"


def _opaque(block: Json, author: Author, label: str, line: SourceLine) -> Piece:
    if block.get("type") == "image":
        return Piece(author, label, "", line, image=Fields(block, []).object("source").raw)
    return _structured(block, author, label, line)


def _as_shown(text: str) -> str:
    return str(fit_to_show({"text": text})["text"]).strip() if text else ""


def _structured(value: object, author: Author, label: str, line: SourceLine) -> Piece:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    compact = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return Piece(author, label, text, line, layout=len(text) - len(compact))


def blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def fit_to_show(value: Json) -> Json:
    """The value as the index would hold it: secrets masked, NULs and halves of surrogate pairs replaced."""
    raw = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    repaired, faults = decode_record(raw)
    shown: Json = (mask_json(repaired) if faults or may_hold_secret(raw) else repaired) or {}
    return shown
