"""Each part of a conversation in words. The terminal, MCP, JSON and exports all lay out these."""

from collections.abc import Callable
from typing import Any, NamedTuple

from backtrail.conversation.parts import Part
from backtrail.conversation.thread import SourceLine
from backtrail.conversation.tool_calls import input_as_text
from backtrail.lenses.display import counted, duration

_FACTS = (
    *("timestamp", "name", "tool", "tool_use_id", "status", "refused_by", "event", "outcome", "error"),
    *("tokens_before", "other_session", "prompts"),
)
_FACTS_OF_CHANGES = ("change", "type", "fields", "noticed_at")
# What a prompt or an answer says needs no heading.
SPOKEN = ("prompt", "queued_prompt", "agent_prompt", "answer")
_HEADINGS = {
    "shell_input": "Shell command",
    "command_output": "Output",
    "shell_output": "Output",
    "stray_result": "Result without a call",
    "other_block": "Block of an unknown type",
}


class Passage(NamedTuple):
    kind: str
    heading: str
    # What the heading says, as values.
    facts: dict[str, Any]
    # By name: `text`, or a call's `input` and `result`, a hook's `output`, a change's `old_text` and `new_text`.
    texts: dict[str, str]
    # The archived lines that it comes from, its own first.
    lines: list[SourceLine]

    def as_row(self) -> dict[str, Any]:
        source_id, source_line = self.lines[0]
        return {"kind": self.kind, **self.facts, **self.texts, "source_id": source_id, "source_line": source_line}


def passage_of(part: Part) -> Passage:
    row, lines = part.row, [part.line]
    facts = {name: row.get(name) for name in _FACTS}
    texts = {name: row.get(name) for name in ("text", "output")}
    remarks = []
    if part.kind == "tool_call":
        texts = {"input": input_as_text(row["input"]), "result": row["result"]}
        lines += [(row["result_source_id"], row["result_source_line"])] if row["result"] is not None else []
    if part.kind == "line_change":
        facts |= {name: row[name] or None for name in _FACTS_OF_CHANGES}
        facts["differs_in_hidden_text"] = bool(row["partly_hidden"]) or None
        texts = {name: row[name] or None for name in ("old_text", "new_text")}
        remarks += ["also differs in masked or encoded text"] if row["partly_hidden"] else []
    elif row.get("superseded"):
        facts["no_longer_in_file"] = True
        remarks.append("no longer in the file")
    if images := row.get("images") or row.get("result_images"):
        facts["images"] = images
        remarks.append(f"{counted(images, 'image')} not shown")
    if row.get("spilled_file"):
        remarks.append(f"the model got this preview of {row['spilled_file']}")
    heading = " · ".join(filter(None, [_heading(part), *remarks]))
    return Passage(part.kind, heading, _known(facts), _known(texts), lines)


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _heading(part: Part) -> str:
    if part.kind in _WORDINGS:
        return _WORDINGS[part.kind](part.row)
    return "" if part.kind in SPOKEN else _HEADINGS.get(part.kind) or part.kind.replace("_", " ").capitalize()


def _tool_call(row: dict[str, Any]) -> str:
    status = f"refused ({row['refused_by']})" if row["status"] == "refused" else row["status"]
    return str(row["tool"]) + ("" if status == "ok" else f" · {status}")


def _injection(row: dict[str, Any]) -> str:
    size = "wording not stored" if row["chars"] is None else counted(row["chars"], "character")
    return " · ".join(filter(None, [f"Injected {row['kind'].replace('_', ' ')}", row["name"], size]))


def _compaction(row: dict[str, Any]) -> str:
    size = f" from {row['tokens_before']:,} tokens" if row["tokens_before"] else ""
    return f"Compacted{size}. The model goes on from a summary"


def _system_note(row: dict[str, Any]) -> str:
    if row["kind"] == "turn_duration":
        return f"Worked for {duration(row['took_ms'])}"
    return "Recap" if row["kind"] == "away_summary" else "Notice"


def _fork(wording: str) -> Callable[[dict[str, Any]], str]:
    return lambda row: wording.format(row["other_session"]) + ("" if row["basis"] == "recorded" else " (inferred)")


_WORDINGS: dict[str, Callable[[dict[str, Any]], str]] = {
    "tool_call": _tool_call,
    "injection": _injection,
    "compaction": _compaction,
    "system_note": _system_note,
    "hook": lambda row: " · ".join(filter(None, [f"{row['event']} hook {row['outcome']}", row["command"]])),
    "api_error": lambda row: f"API error{' ' + str(row['status']) if row['status'] else ''}, retried",
    "damage": lambda row: f"Line {row['source_line']} could not be read in full. {row['detail']}",
    "line_change": lambda row: (
        f"Line {row['change']} after it was archived · {row['type'] or 'damaged line'}"
        + (f" · {row['fields']}" if row["fields"] else "")
    ),
    "fork_point": _fork("Forked here. What came before is from session {}"),
    "forked_off": _fork("A fork leaves here: session {}"),
    "rewind": lambda row: f"Went back, leaving {counted(row['prompts'], 'prompt')} behind (inferred)",
}
