"""A compaction: the side call that writes the summary, the boundary, and the fresh start after it."""

from backtrail.sample.api import tokens_in
from backtrail.sample.briefing import brief
from backtrail.sample.conversation import Conversation
from backtrail.sample.transcript import Transcript

REQUEST = "Summarise the conversation so far, so that the work can go on from the summary alone."
PREAMBLE = "This session is being continued from a previous conversation that ran out of context.\n\nSummary:\n"


def compact(conversation: Conversation, trigger: str, summary: str) -> None:
    transcript, home = conversation.transcript, conversation.home
    conversation.fire("PreCompact", trigger=trigger)
    tokens_before = conversation.context_tokens
    side_calls = home.side_calls.setdefault(
        transcript.session_id, Transcript(transcript.script, transcript.clock, transcript.session_id, "model-calls")
    )
    side_calls.clock = transcript.clock
    call = {"type": "model_call", "source": "compact"}
    side_calls.add("attachment", attachment=call | {"sent": conversation.params})
    side_calls.add("user", message={"role": "user", "content": REQUEST}, isMeta=True)
    usage = conversation.meter(summary, conversation.model)
    duration = transcript.wait(24)
    side_calls.clock = transcript.clock
    came = {"requestId": side_calls.new_id("req_01"), "isAnswered": True, "stop_reason": "end_turn", "usage": usage}
    side_calls.add("attachment", attachment=call | {"came": came})

    logical_parent, transcript.last_uuid = transcript.last_uuid, None
    sizes = {"preTokens": tokens_before, "postTokens": tokens_in(PREAMBLE + summary)}
    transcript.add(
        "system",
        subtype="compact_boundary",
        content="Conversation compacted",
        level="info",
        logicalParentUuid=logical_parent,
        compactMetadata={"trigger": trigger, **sizes, "durationMs": duration},
    )
    conversation.wire.messages = []
    conversation.add_user(PREAMBLE + summary, isCompactSummary=True, isVisibleInTranscriptOnly=True)
    brief(conversation)
    conversation.fire("PostCompact", trigger=trigger)
