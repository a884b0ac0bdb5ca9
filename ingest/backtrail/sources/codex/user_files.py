"""What a rollout holds of the user's files: patches, and the shell commands that show a file's text."""

import re
import shlex
from collections.abc import Iterator

from backtrail.parser import Fields
from backtrail.parser.file_facts import FileFact
from backtrail.sources.codex import patches
from backtrail.sources.codex.claims import opened
from backtrail.sources.codex.scripts import shell_code
from backtrail.sources.codex.tools import tool_and_input, unwrapped
from backtrail.sources.shell_text import shell_facts

_SAYS_CUT = re.compile(r"\d \w+ (?:truncated|omitted)|omitted \d+ of|truncated output|output truncated|output lines:")
# Without a word, the first versions cut output at 256 lines or 10 KiB, and later ones at 1 MiB.
_FIRST_LIMITS, _LATER_LIMITS = (256, 10_000), (1_000_000, 1_000_000)


def file_facts(call: Fields, result: Fields, tool_use_id: str | None) -> Iterator[FileFact]:
    asked, answered = (opened(record)[1] for record in (call, result))
    for body in asked, answered:
        if changes := (body.object_if_any("item") or body).object_if_any("changes"):
            yield from (patches.applied(path, changes.object(path)) for path in changes.raw)
            return
    # A command inside a script has an event, which holds both the command and its output.
    if event := asked.object_if_any("item"):
        tool, given, said = "", event, event.text("aggregated_output") or ""
        exit_code, printed = event.whole("exit_code"), said
    else:
        tool, arguments = tool_and_input(asked, asked.text("type") or "")
        given, said = Fields(arguments, []), answered.text("output") or ""
        exit_code, printed, _ = unwrapped(said)
    words = given.texts("command")
    code = (shell_code(words) or shlex.join(words)) if words else given.text("cmd") or given.text("command") or ""
    if tool == "apply_patch" or words[:1] == ["apply_patch"]:
        yield from patches.asked_for(words[-1] if words else given.text("input") or "")
    # A shell would expand what stands in a here-document, but Codex takes such a command for a patch and runs no shell.
    elif re.match(r"\s*(?:cd [^\n]*&& *)?apply_?patch *<<", code):
        yield from patches.asked_for(code)
    elif exit_code == 0:
        lines, size = _FIRST_LIMITS if not event and said.startswith("{") else _LATER_LIMITS
        is_short = printed.count("\n") < lines and len(printed.encode(errors="replace")) < size
        # A terminal changes line ends, and PowerShell's `cat` also accents. Often only a CR gives either away.
        is_altered = given.flag("tty") or "\r" in printed
        yield from shell_facts(code, printed, is_all=is_short and not is_altered and not _SAYS_CUT.search(said))
