"""What a call of each tool does, for any agent. A tool that is not listed, and is no MCP server's, has no action."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from backtrail.derived.actions.places import Effect, Word, host_of, joined, on_path
from backtrail.parser.file_facts import PATCH_HEADING

_PATCH_AS_COMMAND = re.compile(
    r"""\s*(?:cd (['"]?)(?P<folder>[^\n'"&;|$]+?)\1 *&& *)?apply_?patch *<<-? *['"]?(?P<end>\w+)['"]?\n"""
    r"(?:(?!(?P=end)\n).*\n)*+(?P=end)\s*"
)


class ToolCall(NamedTuple):
    input: dict[str, Any]
    folder: str
    home: str

    def text(self, *names: str) -> str:
        return next((value for name in names if type(value := self.input.get(name)) is str and value), "")

    def path(self, written: str) -> Word:
        return Word(self.home + written[1:] if written[:2] in ("~", "~/", "~\\") else written, written)


Meaning = Callable[[ToolCall], list[Effect]]


def file(kind: str, *fields: str, detail: str | None = None, otherwise: str = "") -> Meaning:
    return lambda call: on_path(kind, call.path(call.text(*fields) or otherwise), call.folder, detail)


def address(field: str, detail: str) -> Meaning:
    return lambda call: [
        Effect("network", host_of(call.text(field)) if detail == "fetch" else None, call.text(field), detail)
    ]


def opaque(field: str) -> Meaning:
    return lambda call: [Effect("opaque", None, call.text(field))]


def shell(field: str, folder_field: str = "workdir") -> Meaning:
    """The field holds shell code, or a program and its arguments as a list."""

    def meaning(call: ToolCall) -> list[Effect]:
        # Loading the grammar is left until there is a command.
        from backtrail.derived.actions.shell import shell_effects

        command = call.input.get(field)
        call = call._replace(folder=joined(call.folder, call.text(folder_field) or "."))
        code = command[-1] if type(command) is list and command else command
        if type(code) is str and (fed := _PATCH_AS_COMMAND.fullmatch(code)):
            return list(_patched(call._replace(folder=joined(call.folder, fed["folder"] or ".")), code))
        if type(command) is list and all(type(word) is str for word in command):
            if command[:1] == ["apply_patch"]:
                return list(_patched(call, "\n".join(command[1:])))
        elif type(command) is not str:
            return [Effect("opaque", detail="not parsed")]
        return shell_effects(command, call.folder, call.home)

    return meaning


def patch(*fields: str) -> Meaning:
    """The field holds a patch that names each file in a line such as `*** Update File: app.py`."""
    return lambda call: list(_patched(call, call.text(*fields)))


def _patched(call: ToolCall, text: str) -> Iterator[Effect]:
    for change, path, moved_to in PATCH_HEADING.findall(text):
        kind, detail = "delete" if change == "Delete" else "write", "edit" if change == "Update" else None
        changed = on_path(kind, call.path(moved_to or path), call.folder, detail)
        for moved in on_path("move", call.path(path), call.folder) if moved_to and changed else ():
            yield moved._replace(destination=changed[0].target)
        yield from changed


TOOLS: dict[str, Meaning] = {
    "Bash": shell("command"),
    "Monitor": shell("command"),
    "PowerShell": opaque("command"),
    "Read": file("read", "file_path"),
    "NotebookRead": file("read", "notebook_path"),
    "Grep": file("read", "path", detail="search", otherwise="."),
    "Write": file("write", "file_path"),
    "Edit": file("write", "file_path", detail="edit"),
    "MultiEdit": file("write", "file_path", detail="edit"),
    "NotebookEdit": file("write", "notebook_path", detail="edit"),
    "WebFetch": address("url", "fetch"),
    "WebSearch": address("query", "search"),
    "shell": shell("command"),
    "shell_command": shell("command"),
    "exec_command": shell("cmd"),
    "local_shell": shell("command", "working_directory"),
    "write_stdin": lambda call: opaque("chars")(call) if call.text("chars").strip() else [],
    # A script has the actions of its rows in `inner_calls`, if it has any.
    "exec": opaque("input"),
    "view_image": file("read", "path"),
    "web_search": lambda call: (address("url", "fetch") if call.text("url") else address("query", "search"))(call),
    "apply_patch": patch("input", "patch"),
}
