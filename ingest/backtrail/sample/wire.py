"""What goes to the API, and the `api-request` records that Claude Code keeps of it."""

from itertools import takewhile

from backtrail.replay.hashes import content_hash, with_cache_mark
from backtrail.sample.api import Part
from backtrail.sample.story import Json
from backtrail.sample.transcript import Transcript


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


class Wire:
    def __init__(self, transcript: Transcript, shape: Json, query_source: str) -> None:
        self.transcript = transcript
        self.shape = Part.of(shape)
        self.query_source = query_source
        self.messages: list[Part] = []
        self.needing_blobs: set[str] = set()
        self.written: set[str] = set()
        self.last_request: tuple[str, list[str]] | None = None
        self.user_contents: list[list[Json]] = []  # these two wait for the next request
        self.system_texts: list[str] = []
        self.has_reminders = False

    def add_reminder(self, text: str, role: str) -> None:
        if role == "system":
            self.system_texts.append(text)
        else:
            self.user_contents.append([text_block(f"<system-reminder>\n{text}\n</system-reminder>")])
            self.has_reminders = True

    def add_message(self, role: str, content: list[Json], needs_blob: bool = False) -> None:
        self.messages.append(Part.of({"role": role, "content": content}))
        if needs_blob:
            self.needing_blobs.add(self.messages[-1].hash)

    def parts(self) -> list[Part]:
        """The next request: its shape, then each message."""
        blocks = [block for content in self.user_contents for block in content]
        if blocks:
            # A message gets a blob only if the transcript's own lines do not spell it out.
            merged = len(self.user_contents) > 1 and any(block["type"] != "tool_result" for block in blocks)
            self.add_message("user", blocks, needs_blob=merged or self.has_reminders)
        if self.system_texts:
            self.add_message("system", [text_block("\n\n".join(self.system_texts))], needs_blob=True)
        self.user_contents, self.system_texts, self.has_reminders = [], [], False
        return [self.shape, *self.messages]

    def send(self, params: Json) -> str:
        """Record one attempt and return its id."""
        transcript = self.transcript
        shape_hash, *hashes = (part.hash for part in self.parts())
        stamp = {"timestamp": transcript.timestamp, "version": transcript.script.release["version"]}
        if shape_hash not in self.written:
            transcript.note("api-request-shape", shapeHash=shape_hash, **stamp, shape=self.shape.value)
        for message in self.messages:
            if message.hash in self.needing_blobs - self.written:
                transcript.note("api-request-blob", hash=message.hash, message=message.value)
        self.written.update(hashes, [shape_hash])

        base, earlier = self.last_request or ("", [])
        keep = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(earlier, hashes, strict=False))))
        request_id = transcript.uuid()
        transcript.note(
            "api-request",
            id=request_id,
            **stamp,
            querySource=self.query_source,
            shapeHash=shape_hash,
            params=params,
            **({"base": base} if keep else {}),
            keep=keep,
            tail=hashes[keep:],
            **self.seal(params),
        )
        self.last_request = (request_id, hashes)
        return request_id

    def seal(self, params: Json) -> Json:
        """The request's cache mark, and the digest of the whole."""
        body = params | self.shape.value | {"messages": [message.value for message in self.messages]}
        last_block = ["messages", len(self.messages) - 1, "content", len(self.messages[-1].value["content"]) - 1]
        mark = {"type": "ephemeral"}
        digest = content_hash(with_cache_mark(body, last_block, mark))
        return {"cacheControl": [{"path": last_block, "value": mark}], "requestDigest": digest}
