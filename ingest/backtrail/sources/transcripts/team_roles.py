"""Agent teams. Each teammate has a transcript of its own, which names its team but not the session that leads it."""

from collections.abc import Iterator
from typing import Any

from backtrail.parser import Fields, Row, identity
from backtrail.sources.transcripts.context import Context

_LEAD_NAME = "team-lead"
_ROLE_OF_CALLER = {"TeamCreate": "created", "Teammate": "created", "Agent": "spawned", "Task": "spawned"}


def member_rows(record: Fields, context: Context) -> Iterator[Row]:
    if (team := record.text("teamName")) and not context.agent_id:
        name = record.text("agentName")
        yield _row(context, "lead" if name in (None, _LEAD_NAME) else "teammate", team, name)


def team_call_rows(tool: str, given: dict[str, Any], context: Context) -> Iterator[Row]:
    """`given` is the input or the output of a call that may have made a team or added a teammate."""
    fields = Fields(given, [])
    if tool in _ROLE_OF_CALLER and (team := fields.text("team_name")):
        yield _row(context, _ROLE_OF_CALLER[tool], team, fields.text("name"), context.uuid)


def _row(context: Context, role: str, team: str, name: str | None, uuid: str | None = None) -> Row:
    values = {"session_id": context.session_id, "role": role, "team": team, "name": name}
    return "team_roles", {**values, "timestamp": context.timestamp, "identity": identity(*values.values(), uuid)}
