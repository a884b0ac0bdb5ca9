"""The inboxes of agent teams. One belongs to the sessions that name its team."""

import re

from backtrail.parser import Change, Claim, Mentions, Role, Unit
from backtrail.sources.transcripts.claims import SUBAGENT, TRANSCRIPT

# A member's records have `teamName`. The call that makes the team has `team_name`.
_TEAM_NAME = re.compile(rb'"team(?:Name|_name)"\s*:\s*"([^"]+)"')


def _team_key(team: str) -> str:
    """The folder's name may differ from the team's in case and punctuation."""
    return "teams/" + re.sub("[^a-z0-9]+", "-", team.lower())


def _teams_in(line: bytes) -> set[str]:
    return {_team_key(team.decode(errors="replace")) for team in _TEAM_NAME.findall(line)}


_TEAMS = Mentions((TRANSCRIPT, SUBAGENT), _teams_in, lambda name: _team_key(name.split("/")[1]))
INBOX = Claim("inbox", ("teams/*/inboxes/*.json",), Change.SNAPSHOT, Unit.BYTES, role=Role.ATTACHMENT, mentions=_TEAMS)
