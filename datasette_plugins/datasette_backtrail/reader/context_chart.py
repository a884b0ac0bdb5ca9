"""The chart of context size along the top of a conversation."""

import bisect
from typing import NamedTuple

from backtrail.conversation import Conversation, Page
from backtrail.conversation.pages import Landmark

MOST_BARS = 200


class Bar(NamedTuple):
    # The call with the largest context among those that the bar stands for.
    call: Landmark
    calls: int
    height_pct: float
    is_on_page: bool
    follows_compaction: bool


def context_bars(conversation: Conversation, page: Page) -> list[Bar]:
    calls = conversation.calls
    if not calls:
        return []
    peak = max(call.value for call in calls) or 1
    width = -(-len(calls) // MOST_BARS)
    positions = [call.position for call in calls]
    compacted = {bisect.bisect(positions, compaction.position) // width for compaction in conversation.compactions}
    bars = []
    for number, start in enumerate(range(0, len(calls), width)):
        group = calls[start : start + width]
        tallest = max(group, key=lambda call: call.value)
        is_on_page = group[0].position < page.end and group[-1].position >= page.start
        bars.append(Bar(tallest, len(group), round(100 * tallest.value / peak, 1), is_on_page, number in compacted))
    return bars
