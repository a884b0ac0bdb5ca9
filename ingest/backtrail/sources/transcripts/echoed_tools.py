"""A subagent's tool calls as early 2.1 repeats them in `progress` records, which may outlast the subagent's file."""

from collections.abc import Iterator
from copy import copy

from backtrail.parser import Fields, Row, identity
from backtrail.parser.fields import server_of
from backtrail.sources.transcripts.blocks import full_text_of
from backtrail.sources.transcripts.content import blocks_of
from backtrail.sources.transcripts.context import Context
from backtrail.sources.transcripts.repeated_ids import call_occurrence, result_occurrence, running_occurrence
from backtrail.sources.transcripts.tools import refusal_of, summary_of

# Rules read what git and the like report, which stands at an output's start or end.
_OUTPUT_ENDS = 1000


def echoed_tool_rows(data: Fields, context: Context) -> Iterator[Row]:
    """A call and its result are on two lines, whose rows merge."""
    inner, parent = data.object_if_any("message"), context.record.text("parentToolUseID")
    if not parent:
        return
    echo = copy(context)
    echo.record, echo.uuid = inner, inner.text("uuid") or context.uuid
    echo.timestamp, echo.agent_id = inner.time("timestamp") or context.timestamp, data.text("agentId") or "unnamed"
    shared = {**echo.columns, "tool_use_id": parent, "occurrence": running_occurrence(context, parent)}
    for block in blocks_of(inner.object_if_any("message")):
        values: dict[str, object]
        if block.text("type") == "tool_use" and (own_id := block.text("id")):
            occurrence, tool = call_occurrence(echo, own_id), block.text("name") or "unnamed"
            values = {
                "tool": tool,
                "summary": summary_of(block.object_if_any("input").raw),
                "mcp_server": server_of(tool),
                "cwd": context.record.text("cwd"),
                "input": block.json("input") or "{}",
                "status": "no result",
                "has_result": 0,
            }
        elif own_id := block.text("tool_use_id"):
            occurrence, text = result_occurrence(echo, own_id), full_text_of(blocks_of(block))
            refused_by = refusal_of(inner, text)[0] if block.flag("is_error") else None
            values = {
                "tool": "",
                "input": "{}",
                "status": "refused" if refused_by else "error" if block.flag("is_error") else "ok",
                "has_result": 1,
                "refused_by": refused_by,
                "output": f"{text[:_OUTPUT_ENDS]}\n…\n{text[-_OUTPUT_ENDS:]}" if len(text) > 2 * _OUTPUT_ENDS else text,
            }
        else:
            continue
        yield "inner_calls", {**shared, **values, "own_id": own_id, "identity": identity(own_id, occurrence)}
