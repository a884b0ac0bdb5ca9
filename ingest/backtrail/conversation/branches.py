"""Where a conversation is not a straight line: forks and rewinds."""

import bisect
from collections.abc import Iterator
from typing import Any

from backtrail.conversation.parts import Part
from backtrail.conversation.thread import Thread
from backtrail.index.rows import rows


def fork_point(thread: Thread) -> Part | None:
    """The last record of the history that this session copied."""
    forks = rows(
        thread.db,
        """select fork.fork_parent as other_session, fork.fork_basis as basis, parent.title
           from sessions as fork left join sessions as parent on parent.id = fork.fork_parent
           where fork.id = ? and fork.fork_parent is not null""",
        thread.session_id,
    )
    if not forks or thread.agent_id:
        return None
    marked = [position for position, entry in enumerate(thread.entries) if entry.copied_from]
    last = max([*marked, thread.last_shared_with(forks[0]["other_session"]) or 0])
    return _mark(thread, "fork_point", last, {**forks[0], "has_copies": last > 0 or thread.entries[0].type != "system"})


def forks_taken(thread: Thread) -> Iterator[Part]:
    query = "select id as other_session, fork_basis as basis, title from sessions where fork_parent = ? order by id"
    for fork in () if thread.agent_id else rows(thread.db, query, thread.session_id):
        if (position := thread.last_shared_with(fork["other_session"])) is not None:
            yield _mark(thread, "forked_off", position, fork)


def rewinds(thread: Thread, prompts: list[int], start: int, end: int) -> Iterator[Part]:
    """Records whose parent lies before a prompt that came in between. `prompts` is their positions, in order.

    Parallel tool calls branch too, but never across a prompt.
    """
    # A prompt that only the queue holds is no link of the chain.
    prompts = [position for position in prompts if thread.entries[position].uuid]
    for position, entry in enumerate(thread.entries[start:end], start):
        parent = thread.positions.get(entry.parent_uuid or "")
        if parent is None and entry.parent_uuid is None and _restarts(thread, prompts, position):
            parent = -1
        if parent is None:
            continue
        skipped = prompts[bisect.bisect_right(prompts, parent) : bisect.bisect_left(prompts, position)]
        if skipped and not _is_command_caveat(thread, entry.parent_uuid):
            first = thread.entries[skipped[0]]
            yield _mark(thread, "rewind", position, {"prompts": len(skipped), "back_to": first[:2]})


def _restarts(thread: Thread, prompts: list[int], position: int) -> bool:
    """A second prompt with no parent, after an answer, is a rewind to the very start."""
    return position in prompts and any(entry.parent_uuid for entry in thread.entries[:position])


def _is_command_caveat(thread: Thread, uuid: str | None) -> bool:
    """Version 1 hangs every local command from the one caveat that it wrote, however much came since."""
    query = """select 1 from records cross join injections using (source_id, source_line)
               where records.uuid = ? and +kind = 'command_caveat'"""
    return thread.db.execute(query, [uuid]).fetchone() is not None


def _mark(thread: Thread, kind: str, position: int, facts: dict[str, Any]) -> Part:
    entry = thread.entries[position]
    return Part(kind, position, {"source_id": entry.source_id, "source_line": entry.source_line, **facts})
