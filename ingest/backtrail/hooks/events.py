"""Claude Code's hook events, and which of them the installed Claude Code knows."""

import mmap
import re
import shutil
from pathlib import Path

# The events that neo records, by the short name in its log.
NEO_EVENTS = {
    "pretool": "PreToolUse",
    "posttool": "PostToolUse",
    "posttool_fail": "PostToolUseFailure",
    "notification": "Notification",
    "session_start": "SessionStart",
    "session_end": "SessionEnd",
    "stop": "Stop",
    "subagent_start": "SubagentStart",
    "subagent_stop": "SubagentStop",
    "pre_compact": "PreCompact",
    "post_compact": "PostCompact",
    "user_prompt": "UserPromptSubmit",
    "instructions_loaded": "InstructionsLoaded",
    "perm_request": "PermissionRequest",
    "perm_denied": "PermissionDenied",
    "task_created": "TaskCreated",
    "task_completed": "TaskCompleted",
    "file_changed": "FileChanged",
    "cwd_changed": "CwdChanged",
    "config_change": "ConfigChange",
}
BASE_EVENTS = tuple(NEO_EVENTS.values())

# Never WorktreeCreate, whose hook has to make the worktree, nor MessageDisplay, which holds up every piece of text.
PASSIVE_EVENTS = (
    *BASE_EVENTS,
    "UserPromptExpansion",
    "PostToolBatch",
    "PreSkillShellCommand",
    "StopFailure",
    "Interrupt",
    "Setup",
    "PreModelSwitch",
    "PostModelSwitch",
    "Elicitation",
    "ElicitationResult",
    "DirectoryAdded",
    "TeammateIdle",
    "WorktreeRemove",
)

_SOURCE_LIST = re.compile(rb'\["PreToolUse","PostToolUse"(?:,"\w+")+\]')
# These names are ordinary words too, so in a compiled program each is judged by a distinctive one of its time.
_STAND_INS = {
    "Setup": "TeammateIdle",
    "Elicitation": "PostCompact",
    "PermissionDenied": "TaskCreated",
    "Interrupt": "PreSkillShellCommand",
}


def known_events(claude: Path | None = None) -> tuple[str, ...] | None:
    """The passive events that the Claude Code program names, or None if it is not found. It is read, never run."""
    usual = [shutil.which("claude"), "~/.local/bin/claude", "~/.claude/local/node_modules/.bin/claude"]
    for program in [claude] if claude else [Path(path).expanduser() for path in usual if path]:
        try:
            with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                named = _named_in(content)
        except (OSError, ValueError):
            continue
        if "PreToolUse" in named:  # otherwise it is a launcher
            return named
    return None


def _named_in(program: mmap.mmap) -> tuple[str, ...]:
    # Releases that ship JavaScript hold the list itself. Later ones hold bytecode and a table of strings.
    if listed := b"".join(_SOURCE_LIST.findall(program)).decode():
        return tuple(event for event in PASSIVE_EVENTS if f'"{event}"' in listed)
    return tuple(event for event in PASSIVE_EVENTS if program.find(_STAND_INS.get(event, event).encode()) >= 0)
