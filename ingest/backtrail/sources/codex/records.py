"""From a rollout's line to its rows."""

from collections.abc import Callable, Iterable, Iterator

from backtrail.parser import Fields, Row, Source, identity
from backtrail.sources.codex import messages, tools, usage
from backtrail.sources.codex.claims import parent_of
from backtrail.sources.codex.lines import RolloutLine

_SPEEDS = {"priority": "fast", "fast": "fast", "flex": "flex"}
# What a line is in the conversation, by the first of these tables that it has a row in.
_TYPES = {
    **dict.fromkeys(("compactions", "notices"), "system"),
    **dict.fromkeys(("tool_calls", "api_calls"), "assistant"),
    "tool_results": "user",
    "injections": "attachment",
}
# A subagent's replay leaves lines out and adds some, so only these rows have the keys that the parent's have.
_KEPT_OF_SUBAGENT_REPLAY = ("api_calls", "tool_calls", "tool_results", "inner_calls", "compactions")


def record_rows(record: Fields, source: Source) -> Iterator[Row]:
    line = RolloutLine(record, source)
    read = _ROWS_BY_KIND.get((line.envelope, line.kind))
    if read is None and line.envelope == "response_item":
        read = (
            tools.call_rows
            if line.kind.endswith("_call")
            else tools.result_rows
            if "call_id" in line.body.raw
            else None
        )
    rows = list(read(line)) if read else []
    shown_as, copied_from = _type_of(rows), line.original and line.original.session
    if line.kind == "session_meta" and not line.original and not source.agent_id:
        # A recent fork copies nothing, and only its header says where it came from.
        copied_from = line.body.text("forked_from_id")
        shown_as = "system" if copied_from and line.body.object("history_base") else shown_as
    if copied_from and line.timestamp:
        source.copied_until = max(source.copied_until or "", line.timestamp)
    if line.original and source.agent_id:
        rows = [row for row in rows if row[0] in _KEPT_OF_SUBAGENT_REPLAY]
        shown_as = copied_from = line.uuid = None
    subtype = line.body.object_if_any("item").text("type") or line.kind
    described = {"type": shown_as or line.envelope, "subtype": subtype, "timestamp": line.timestamp}
    if subtype == "compacted":
        described["subtype"] = "compact_boundary"
    elif line.changes_mode and not line.original:
        described = {"type": "permission-mode", "subtype": source.memory["mode"], "timestamp": None}
    yield (
        "records",
        {
            **described,
            "understood": int(read is not None or line.kind in _REPEATS_OR_BOOKKEEPING),
            "agent_id": source.agent_id,
            "uuid": line.uuid if shown_as else None,
            "copied_from": copied_from,
            "version": source.memory.get("version"),
            "branch": source.memory.get("branch") if shown_as else None,
        },
    )
    yield from rows


def _type_of(rows: list[Row]) -> str | None:
    if roles := [values["role"] for table, values in rows if table == "messages"]:
        return {"client": "system"}.get(roles[0], str(roles[0]))
    return next((shown_as for table, shown_as in _TYPES.items() if any(row[0] == table for row in rows)), None)


def _header_rows(line: RolloutLine) -> Iterator[Row]:
    header, source = line.body, line.source
    if line.original:
        return
    line.memory.update(version=header.text("cli_version"), branch=header.object("git").text("branch"))
    line.memory.setdefault("cwd", header.text("cwd"))
    if source.agent_id:
        subagent, parent = header.object_if_any("source").raw.get("subagent"), parent_of(header)
        agent = {
            "session_id": source.session_id,
            "agent_id": source.agent_id,
            "agent_type": subagent if type(subagent) is str else header.text("agent_role"),
            "description": header.text("agent_path"),
            "parent_agent_id": parent if parent != source.session_id else None,
        }
        yield "agent_metadata", agent
    elif header.object("history_base") and "_" in source.name.rpartition("/")[2]:
        yield _rewind(line, "an earlier prompt")


def _rewind(line: RolloutLine, where_to: str) -> Row:
    text = f"The conversation was rewound to {where_to}. The model no longer saw the turns that were taken back."
    key = identity(line.name("rewind", line.body.json(), may_repeat=True))
    return "notices", {**line.columns, "kind": "rewind", "text": text, "identity": key}


def _rollback_rows(line: RolloutLine) -> Iterator[Row]:
    turns = line.body.count("num_turns") or 1
    yield _rewind(line, "before the last prompt" if turns == 1 else f"before the last {turns} prompts")


def _settings_rows(line: RolloutLine) -> Iterable[Row]:
    settings, memory = line.body.object("thread_settings") or line.body, line.memory
    for name in "model", "cwd":
        memory[name] = settings.text(name) or memory.get(name)
    if "service_tier" in settings.raw or settings is not line.body:
        memory["speed"] = _SPEEDS.get(settings.text("service_tier") or "")
    if line.kind == "turn_context":
        sandbox, approval = settings.object_if_any("sandbox_policy"), settings.raw.get("approval_policy")
        mode = messages.permission_mode(sandbox.text("type") or sandbox.text("mode"), approval)
        # Older versions write this line after the prompt, whose mode it therefore corrects.
        line.changes_mode = memory.get("is_unanswered", False) and mode != memory.get("mode")
        memory.update(effort=settings.text("effort"), mode=mode)
        memory.pop("counted_ahead", None)
    return ()


def _turn_rows(line: RolloutLine) -> Iterable[Row]:
    for name in "response", "counted_ahead", "prompt_from", "is_unanswered":
        line.memory.pop(name, None)
    return ()


def _item_rows(line: RolloutLine) -> Iterable[Row]:
    item = line.body.object("item")
    if item.text("type") == "UserMessage":
        return messages.typed_rows(line, messages.text_of(item.objects("content")))
    return tools.event_rows(line, item, item.text("type"), item.text("id"))


def _compaction_rows(line: RolloutLine) -> Iterator[Row]:
    uuid = line.name(line.body.json())
    compaction = {"uuid": line.body.text("compaction_response_id") or uuid, "has_boundary": 1}
    yield "compactions", {**line.columns, **compaction, "tokens_before": line.memory.pop("context", None)}
    yield from _turn_rows(line)
    if summary := line.body.text("message"):
        yield from messages.injection(line, "compact_summary", "user message", summary)


_ROWS_BY_KIND: dict[tuple[str, str], Callable[[RolloutLine], Iterable[Row]]] = {
    ("session_meta", "session_meta"): _header_rows,
    ("turn_context", "turn_context"): _settings_rows,
    ("compacted", "compacted"): _compaction_rows,
    ("token_usage_record", "token_usage_record"): usage.record_rows,
    ("response_item", "message"): messages.message_rows,
    ("response_item", "reasoning"): messages.reasoning_rows,
    ("response_item", "agent_message"): messages.agent_message_rows,
    ("event_msg", "task_started"): _turn_rows,
    ("event_msg", "thread_settings_applied"): _settings_rows,
    ("event_msg", "thread_rolled_back"): _rollback_rows,
    ("event_msg", "item_completed"): _item_rows,
    ("event_msg", "user_message"): lambda line: messages.typed_rows(line, line.body.text("message") or ""),
    ("event_msg", "patch_apply_end"): lambda line: tools.event_rows(
        line, line.body, "FileChange", line.body.text("call_id")
    ),
    ("event_msg", "token_count"): usage.count_rows,
    ("event_msg", "turn_aborted"): messages.interruption_rows,
    ("event_msg", "task_complete"): lambda line: messages.failure_rows(line, line.body.object_if_any("error")),
    ("event_msg", "error"): lambda line: messages.failure_rows(line, line.body),
}
_REPEATS_OR_BOOKKEEPING = frozenset(
    {
        *("additional_tools", "agent_message", "agent_reasoning", "agent_reasoning_raw_content", "context_compacted"),
        *("exec_command_end", "ghost_snapshot", "inter_agent_communication_metadata", "mcp_tool_call_end", "state"),
        *("thread_name_updated", "web_search_end", "world_state"),
    }
)
