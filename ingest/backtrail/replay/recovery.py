"""Finding a request's messages and shape in the archived transcript. Nothing counts unless it has the wanted hash."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from backtrail.evidence import DamagedChunk, Evidence
from backtrail.parser.fields import Fields
from backtrail.replay.hashes import WrittenNumber, content_hash
from backtrail.replay.origins import Json, Origins, SourceLine, blocks_of


class Found(NamedTuple):
    value: Json
    line: SourceLine


class Answer(NamedTuple):
    message_id: str | None
    request_ref: str | None


class Recovery:
    def __init__(self, evidence: Evidence, request_id: str, wanted: Iterable[str]) -> None:
        self.evidence = evidence
        self.request_id = request_id
        self.wanted = set(wanted)
        self.found: dict[str, Found] = {}
        self.request = Fields({}, [])
        self.call_before: Answer | None = None
        self.answered = False
        self.origins = Origins()
        self.damage: set[str] = set()
        # Claude Code writes a line for each block of an answer, and for each tool result, in the order they finish.
        self._answer: Answer | None = None
        self._growing: dict[str, tuple[list[Json], SourceLine]] = {}

    @property
    def missing(self) -> set[str]:
        return self.wanted - self.found.keys()

    def read(self, source_id: int, first: int, enough: Callable[[], bool]) -> None:
        """Take what is wanted from an archived file, from line `first` until there is `enough`."""
        self._answer, self._growing = None, {}
        file = self.evidence.file(source_id)
        try:
            for number, _, raw in self.evidence.exact_lines(file, first) if file else ():
                with suppress(ValueError, RecursionError):  # such a line has a `problems` row already
                    self._take(raw, SourceLine(source_id, number))
                if enough():
                    return
        except DamagedChunk as error:
            self.damage.add(str(error))

    def _take(self, raw: bytes, line: SourceLine) -> None:
        # The index's decoder repairs text and respells numbers, either of which would change a hash.
        decoded = json.loads(raw, parse_float=WrittenNumber)
        record = Fields(decoded if isinstance(decoded, dict) else {}, [])
        message = record.object("message")
        blocks = blocks_of(message.raw.get("content"))
        match record.text("type"):
            case "api-request" if record.text("id") == self.request_id and not self.request:
                self.request, self.call_before = record, self._answer
            case "api-request-shape" if record.text("shapeHash") in self.wanted:
                self._offer(record.object("shape").raw, line)
            case "api-request-blob" if record.text("hash") in self.wanted:
                self._offer(message.raw | {"content": blocks}, line)
            case "attachment":
                self.origins.learn_attachment(record, line)
            case "assistant" if message.text("model") == "<synthetic>":  # an error notice, which answers no call
                self._offer({"role": "assistant", "content": blocks}, line)
            case "assistant":
                self.answered = bool(self.request)
                # A gateway can give every answer the same id.
                if (answer := Answer(message.text("id"), record.text("requestRef"))) != self._answer:
                    self._answer, self._growing = answer, {}
                self._grow("assistant", blocks, line)
            case "user":
                self.origins.learn_user(record, blocks, line)
                if "user" in self._growing:
                    self._offer({"role": "user", "content": blocks}, line)
                self._grow("user", blocks, line)

    def _grow(self, role: str, blocks: list[Json], line: SourceLine) -> None:
        earlier, start = self._growing.get(role, ([], line))
        self._growing[role] = (earlier + blocks, start)
        self._offer({"role": role, "content": earlier + blocks}, start)

    def _offer(self, value: Json, line: SourceLine) -> None:
        value_hash = content_hash(value)
        if value_hash in self.wanted:
            self.found[value_hash] = Found(value, line)
