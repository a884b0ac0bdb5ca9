"""The files of a session. Other parsers that want their records claim them too."""

from backtrail.parser import Change, Claim, Role, Unit

TRANSCRIPT = Claim("transcript", ("projects/*/*.jsonl",), precedence=0, role=Role.CONVERSATION)
SUBAGENT = Claim("subagent", ("projects/*/**/agent-*.jsonl",), precedence=1, role=Role.SUBAGENT)
SIDE_CALLS = Claim("side-calls", ("projects/*/*/**/*.jsonl.record",), precedence=2, role=Role.SIDE_CALLS)
AGENT_META = Claim("agent-meta", ("projects/*/**/agent-*.meta.json",), Change.SNAPSHOT, Unit.JSON)
TITLE = Claim("title", ("projects/*/*/custom-title.json",), Change.SNAPSHOT, Unit.JSON)
SPILLED_RESULT = Claim(
    "spilled-result",
    ("projects/*/*/tool-results/**/*.txt", "projects/*/*/tool-results/**/*.json"),
    Change.QUEUE,
    Unit.TEXT,
)
# Images, workflow scripts and journals: kept so that a restored session is whole.
SESSION_FILE = Claim("session-file", ("projects/*/*/**/*",), Change.QUEUE, Unit.BYTES)

CONVERSATIONS = (TRANSCRIPT, SUBAGENT, SIDE_CALLS)
