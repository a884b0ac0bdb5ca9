"""Prompts typed while Claude was working, in versions that write them only to the queue.

A prompt that waits for the turn's end is dequeued, and gets a `user` record. One that is handed to the model in
mid-turn is removed, by a record that does not repeat it. Later versions also write an attachment for it.
"""

import re
from collections.abc import Iterator

from backtrail.parser import Fields, Row
from backtrail.sources.transcripts.content import ATTACHMENTS_SINCE, blocks_of, count_images, text_of
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.prompts import split_added
from backtrail.sources.transcripts.text_rows import message

_MOST_WAITING = 20
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


def note_version(context: Context) -> None:
    """The queue's records name no version, so it is taken from the `user` record before."""
    context.source.memory["writes_only_queue"] = () < context.version < ATTACHMENTS_SINCE


def queue_rows(record: Fields, context: Context) -> Iterator[Row]:
    if not context.source.memory.get("writes_only_queue"):
        return
    waiting = context.source.memory.setdefault("queued", [])
    operation = record.text("operation")
    if operation == "enqueue":
        blocks = blocks_of(record)
        text, images = split_added(record, text_of(blocks), 1)[0], count_images(blocks)
        # Notes about background tasks, as JSON, wait there too, and may never leave it.
        if not text.startswith('{"task_id"'):
            waiting.append([text, images])
            del waiting[:-_MOST_WAITING]
    elif operation == "popAll":
        # The person took them back, to edit them.
        waiting.clear()
    elif operation in ("dequeue", "remove") and waiting:
        text, images = waiting.pop(0)
        if operation == "remove" and (text or images) and not _COMMAND.match(text):
            yield message(context, "queued_prompt", text, images=images)
