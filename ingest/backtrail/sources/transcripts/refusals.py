"""Who refused a tool call, if anyone did."""

import re

from backtrail.parser import Fields

# Permission was needed and nobody could be asked, as under `claude -p`.
NOBODY_TO_ASK = "nobody to ask"

_WORDINGS = (
    (
        "person",
        r"The user doesn't want to (?:proceed|take this action)|User rejected|\[Request interrupted by user for",
    ),
    ("hook", r"PreToolUse:\S+ hook (?:error|blocking error)|Hook PreToolUse:\S+ denied|\S+ operation blocked by hook"),
    ("classifier", r"Permission for this action (?:has been|was) denied"),
    ("rule", r"Permission to (?:use|read|edit|write) (?s:.*) has been denied|[^\n]{1,300} was blocked\. For security"),
    ("rule", r"File is in a directory that is denied by your permission settings"),
    (NOBODY_TO_ASK, r"Claude requested permissions to |This (?:Bash )?command [^\n]{0,80}requires? approval"),
)
_WORDING = re.compile("(?:<tool_use_error>)?(?:" + "|".join(f"({pattern})" for _, pattern in _WORDINGS) + ")")


def refusal_of(record: Fields, text: str) -> tuple[str | None, str | None]:
    """For a result that is an error: who refused, and whether that is `recorded` or read from the `wording`."""
    decision = record.object("permissionDecision")
    source = decision.text("source") or ""
    denial = record.text("toolDenialKind") or ""
    if record.flag("toolDenialByPerson"):
        return "person", "recorded"
    if denial or decision.text("decision") == "reject":
        # `toolDenialKind` alone misleads: it calls a hook's block a rule, and an unanswered prompt a user's refusal.
        if source == "hook":
            return "hook", "recorded"
        if decision.text("reasonType") == "classifier" or denial.startswith("automode"):
            return "classifier", "recorded"
        if denial == "permission-rule" and source:
            return "rule", "recorded"
        return _by_wording(text) or "unknown", "wording"
    if decision.text("decision") == "accept":
        return None, None
    refused_by = _by_wording(text)
    return refused_by, refused_by and "wording"


def _by_wording(text: str) -> str | None:
    found = _WORDING.match(text)
    return _WORDINGS[found.lastindex - 1][0] if found and found.lastindex else None
