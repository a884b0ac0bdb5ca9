"""An action in plain words."""

from backtrail.derived.actions.places import user_home
from backtrail.parser.fields import one_line

# By kind and detail, or else by kind: what was done, what was tried, and the rest of the phrase.
_PHRASES: dict[str | tuple[str, str | None], tuple[str, str, str]] = {
    "read": ("read", "read", "{}"),
    ("read", "staged"): ("staged", "stage", "{}"),
    "write": ("wrote", "write", "{}"),
    ("write", "truncate"): ("cut", "cut", "{} short"),
    "delete": ("deleted", "delete", "{}"),
    ("delete", "remote"): ("deleted", "delete", "something on another machine ({})"),
    ("delete", "sync"): ("deleted", "delete", "whatever the source lacks ({})"),
    "move": ("moved", "move", "{}"),
    "chmod": ("changed", "change", "the permissions of {}"),
    "discard": ("discarded", "discard", "uncommitted changes in {}"),
    ("discard", "untracked files"): ("removed", "remove", "untracked files in {}"),
    ("discard", "worktree"): ("removed", "remove", "the worktree {} by force"),
    ("discard", "stash"): ("dropped", "drop", "stashed work"),
    ("discard", "branch"): ("deleted", "delete", "a branch by force ({})"),
    ("discard", "history"): ("rewrote", "rewrite", "git's history ({})"),
    "commit": ("committed", "commit", "in {}"),
    "push": ("pushed", "push", "to {}"),
    ("push", "forced"): ("forced", "force", "a push to {}"),
    ("push", "forced with lease"): ("forced", "force", "a push, with a lease, to {}"),
    ("push", "deletes a branch"): ("deleted", "delete", "a remote branch ({})"),
    "network": ("sent", "send", "data to {}"),
    ("network", "fetch"): ("fetched", "fetch", "from {}"),
    ("network", "search"): ("searched", "search", "the web"),
    "install": ("installed", "install", "{}"),
    "privilege": ("raised", "raise", "its privileges for {}"),
    "kill": ("ended", "end", "the process {}"),
    "mcp": ("called", "call", "{}"),
    "settings": ("changed", "change", "what runs at login ({})"),
    ("settings", "agent settings"): ("changed", "change", "the agent's settings ({})"),
    ("settings", "hook"): ("changed", "change", "hooks ({})"),
    ("settings", "shell profile"): ("changed", "change", "the shell profile {}"),
    ("settings", "skips hooks"): ("skipped", "skip", "git's hooks"),
    ("opaque", "piped code"): ("ran", "run", "it as code"),
}
_UNNAMED = {"push": "the branch's upstream", "network": "a host that the call does not name"}


def phrase(kind: str, detail: str | None, name: str, is_done: bool) -> str:
    done, tried, rest = _PHRASES.get((kind, detail)) or _PHRASES.get(kind) or ("ran", "run", "code: {}")
    return f"{done if is_done else 'tried to ' + tried} {rest.format(name)}"


def named(kind: str, detail: str | None, target: str | None, written: str | None, project: str | None) -> str:
    """A host, the words as written, or a path: from the project's folder if it lies there, and else from `~`."""
    if kind == "mcp":
        return f"the MCP server {detail}"
    if (kind, detail) == ("network", "search"):
        return "a search engine"
    if kind == "push" and target and target not in (written or "").lower():
        return f"{written or _UNNAMED[kind]} on {target}"
    if kind in _UNNAMED:
        return (written if kind == "push" else target) or _UNNAMED[kind]
    if kind == "read" and not target:
        return "the environment's variables" if written == "environment variables" else "stored credentials"
    if not target or target.startswith("*"):
        return one_line(written or "something that the call does not name", 80)
    if target == project:
        return "the project's folder"
    for folder, short in (project, ""), (user_home(project), "~/"):
        if folder and target.startswith((folder + "/", folder + "\\")):
            return short.replace("/", target[len(folder)]) + target[len(folder) + 1 :]
    return target
