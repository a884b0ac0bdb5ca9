"""Where a search looks."""

from dataclasses import dataclass

AREAS = {
    "prompts": "Prompts",
    "answers": "Answers",
    "thinking": "Thinking",
    "tool_input": "Tool input",
    "tool_output": "Tool output",
    "documents": "Documents",
    "injections": "Injections",
    "notices": "Notices",
    "memory": "Memory",
    "plans": "Plans",
    "tasks": "Tasks",
    "history": "Only in history",
    "changes": "Changed lines",
}


@dataclass(frozen=True)
class AreaTable:
    """Rows of one table that belong to one area. All but the first two fields are SQL over that table."""

    area: str
    table: str
    label: str
    text: str = "text"
    size: str = "chars"
    only: str = ""
    timestamp: str = "timestamp"
    session_id: str = "session_id"
    agent_id: str = "agent_id"
    project: str = "project"
    # The line of a transcript with which the reader shows the row.
    line: str = "source_id || '-' || source_line"
    # The table whose full-text index serves this one, if it is another.
    texts: str = ""

    @property
    def rows(self) -> str:
        return f"""(
            select *, {self.timestamp} as at, {self.session_id} as session, {self.agent_id} as agent,
                   {self.project} as in_project, {self.label} as label, {self.text} as searched,
                   {self.line} as on_line
            from {self.table}
        )"""


def _of_its_result(column: str) -> str:
    return f"""(
        select {column} from tool_results as result
        where result.spilled_file = spilled_results.name and +result.session_id = spilled_results.session_id
    )"""


# Most of the prompt history is in a transcript too, and would be found twice.
_NOT_IN_A_TRANSCRIPT = """(pasted_text is not null or not exists (
    select 1 from messages where session_id = session and timestamp between
        strftime('%Y-%m-%dT%H:%M', at, '-1 minute') and strftime('%Y-%m-%dT%H:%M', at, '+2 minutes')
    and +role = 'user' and text = trim(searched, ' ' || char(10))
))"""
_MESSAGE_KIND = "replace(kind, '_', ' ')"
AREA_TABLES = (
    AreaTable(
        "prompts",
        "messages",
        _MESSAGE_KIND,
        only="kind in ('prompt', 'queued_prompt', 'agent_prompt', 'command', 'shell_input', 'interruption')",
    ),
    AreaTable("answers", "messages", _MESSAGE_KIND, only="kind in ('answer', 'notice')"),
    AreaTable("thinking", "messages", _MESSAGE_KIND, only="kind = 'thinking'"),
    AreaTable("tool_input", "tool_calls", "tool || ' input'", text="input", size="input_chars"),
    AreaTable(
        "tool_output",
        "tool_results",
        "coalesce((select tool from tool_calls where result_id = tool_results.id), 'tool') || ' output'",
    ),
    AreaTable("tool_output", "messages", _MESSAGE_KIND, only="kind in ('command_output', 'shell_output')"),
    AreaTable(
        "tool_output",
        "spilled_results",
        "'output saved to ' || name",
        timestamp=_of_its_result("timestamp"),
        agent_id=_of_its_result("agent_id"),
        line=_of_its_result("source_id || '-' || source_line"),
    ),
    AreaTable(
        "injections",
        "injections",
        "'injected ' || replace(kind, '_', ' ')",
        text="(select text from injected_texts where id = text_id)",
        texts="injected_texts",
    ),
    AreaTable("documents", "messages", _MESSAGE_KIND, only="kind in ('document', 'other_block')"),
    AreaTable(
        "notices",
        "notices",
        f"case kind when 'away_summary' then 'recap' when 'informational' then 'notice' else {_MESSAGE_KIND} end",
        size="length(searched)",
        only="kind != 'side_call'",
    ),
    AreaTable("memory", "memory_files", "'memory ' || name", session_id="null", agent_id="null"),
    AreaTable("plans", "plans", "'plan ' || name", session_id="null", agent_id="null", project="null"),
    AreaTable(
        "tasks",
        "tasks",
        "'task ' || task_id",
        text="coalesce(subject, '') || char(10) || coalesce(description, '')",
        size="length(searched)",
        agent_id="null",
    ),
    AreaTable(
        "history",
        "prompt_history",
        "'prompt history'",
        text="coalesce(text, '') || char(10) || coalesce(pasted_text, '')",
        size="length(searched)",
        only=_NOT_IN_A_TRANSCRIPT,
        agent_id="null",
    ),
    AreaTable(
        "changes",
        "line_changes",
        "'line ' || change || ' after it was archived'",
        text="""case change when 'edited' then 'Was ' || old_text || char(10) || 'Now ' || new_text
                else old_text || new_text end""",
        size="length(searched)",
        # The spaced index still offers rows that were deleted.
        only="id is not null",
    ),
)
