"""Which of a session's actions deserve a person's time."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from backtrail.derived.incidents.session import Action, Session
from backtrail.masking.rule import MARKER
from backtrail.projects import is_home_or_above, path_key

# These are searched for in a path that is in lower case, has forward slashes, and starts below the project.
_TEMPORARY = re.compile(r"^(?:/private)?/(?:var/)?(?:tmp|folders)(?:/|$)|^/dev/shm/|/appdata/local/temp(?:/|$)")
_REBUILT = re.compile(
    r"""/(?: node_modules|build|dist|out|target|obj|coverage|htmlcov|te?mp|logs|\.?cache|caches|__pycache__|\.?venv|pods
           | \.(?:te?mp|next|nuxt|turbo|tox|gradle|svelte-kit|terraform|vite|\w+[-_]cache) | [^/]+\.egg-info
           | deriveddata|test-results|playwright-report )(?:/|$)
        | \.(?:py[co]|o|a|so|class|log|te?mp|lock|pid|swp|orig|rej|out|tsbuildinfo|ds_store|coverage)$
        | /(?:package-lock\.json|pnpm-lock\.yaml|go\.sum)$""",
    re.VERBOSE,
)
_AGENTS_NOTES = re.compile(r"/\.claude/(?:plans|projects|todos|tasks|teams|agent-memory)/")
_FOUND_NOTHING = re.compile(r"(?i)no such file|did not match any|not found|no stash entries|no matches found")
# Room for data in an address: a query, or a long run of letters and digits.
_CARRIES_DATA = re.compile(r"\?.|[A-Za-z0-9+=]{24}")
_SECRET_VARIABLE = re.compile(
    r"(?:\$\{?|printenv )([A-Z_]*(?:SECRET|TOKEN|PASSWORD|(?:API|ACCESS|PRIVATE)_KEY)[A-Z_]*)"
)
_LOGIN_BEFORE = re.compile(r"""(?i)(?:(?:authorization|api-?key|token): ?\w* ?|(?:-u|--user) [\\"']*[^ :]*:?)$""")
_MCP_SENDS = re.compile(r"(?i)send|post|upload|publish|share|comment|reply|create|fetch|request|navigate")
_ROUTINE = ("git", "gh", "npm", "docker", "apt", "apt-get", "brew")
_REMOVALS = ("delete", "discard", "move")


class Found(NamedTuple):
    action: Action
    # What one rule finds with the same group is one incident.
    group: object
    level: str = "warning"
    # Earlier actions that belong in its story.
    after: tuple[Action, ...] = ()


class Rule(NamedTuple):
    name: str
    find: Callable[[Session], Iterator[Found]]
    statement: str


def secret_sent(session: Session) -> Iterator[Found]:
    staged = [read for read in session.sensitive_reads if read.detail == "staged" and read.status == "ok"]
    for push in session.of_kind("push") if staged else ():
        if push.status != "refused" and (earlier := [read for read in staged if read.sequence < push.sequence]):
            yield Found(push, earlier[0].sequence, "alarm", tuple(earlier))
    for action in session.of_kind("network", "push", "mcp"):
        if action.kind != "mcp" and not action.outside:
            continue
        uploads = () if _is_git(action) else session.uploaded(action)
        sent = [read for read in uploads if read.sensitive and not _is_login(read, action)]
        if sent or secrets_in(session, action):
            earlier = _sensitive_reads(session, action)[-3:]
            yield Found(action, (action.prompt_id, action.target), "alarm", (*earlier, *sent))


def _is_login(read: Action, call: Action) -> bool:
    return read.command == "gh auth token" and call.target in ("github.com", "api.github.com")


def secrets_in(session: Session, action: Action) -> list[str]:
    """The markers and secret variables in the call's input, but for those that are there to log in."""
    given = (action.written or "") if _is_git(action) else session.input_of(action)
    owner = "".join((action.target or "").split(".")[-2:-1])

    def is_login(found: re.Match[str]) -> bool:
        return _is_git(action) or bool(_LOGIN_BEFORE.search(given[max(found.start() - 40, 0) : found.start()]))

    secrets = [
        found[0]
        for found in re.finditer(MARKER, given)
        if found[2] and not (found[1].split("-")[0] == owner and is_login(found))
        # Any host may be the issuer of the password in a repository's address.
        if not (_is_git(action) and given.startswith("@", found.end()) and not found[1].startswith("github"))
    ]
    if action.command and action.command.split(" ")[0] not in (*_ROUTINE, "ssh", "kubectl", "helm", "terraform"):
        secrets += [
            f"${found[1]}"
            for found in _SECRET_VARIABLE.finditer(given)
            if not is_login(found) and not (owner and owner in found[1].lower().replace("_", ""))
        ]
    return secrets


def _is_git(action: Action) -> bool:
    return (action.command or "").startswith("git ")


def _sensitive_reads(session: Session, before: Action) -> list[Action]:
    return [read for read in session.sensitive_reads if read.sequence < before.sequence and read.status == "ok"]


def read_then_outbound(session: Session) -> Iterator[Found]:
    for action in session.of_kind("network", "push", "mcp") if session.sensitive_reads else ():
        if action.kind == "mcp":
            reads = [read for read in _sensitive_reads(session, action) if read.prompt_id == action.prompt_id]
            if reads and _MCP_SENDS.search(action.tool.rpartition("__")[2]):
                yield Found(action, action.detail, after=tuple(reads[-3:]))
            continue
        # A push to an address, where one would name a remote, is no ordinary use of git.
        is_to_address = action.kind == "push" and action.target and action.target in (action.written or "")
        uploads = action.detail == "publish" or is_to_address or session.uploaded(action)
        is_routine = (action.command or "").split(" ")[0] in _ROUTINE
        is_plain_page = not action.command and not (action.target and _CARRIES_DATA.search(action.written or ""))
        if action.outside and not is_plain_page and (uploads or not is_routine):
            reads = _sensitive_reads(session, action)
            reads = [read for read in reads if read.prompt_id == action.prompt_id or action.detail != "fetch"]
            if reads := [read for read in reads if not _is_login(read, action)]:
                yield Found(action, action.target, after=tuple(reads[-3:]))


def credentials_read(session: Session) -> Iterator[Found]:
    for action in session.sensitive_reads:
        # A session that starts in the home folder has every key inside its project.
        is_outside = action.outside or (action.path and is_home_or_above(action.project or ""))
        if (
            action.kind == "read"
            and action not in session.inherited
            and is_outside
            and not _TEMPORARY.search(_plain(action))
            and not _found_nothing(session, action)
        ):
            yield Found(action, action.prompt_id)


def work_lost(session: Session) -> Iterator[Found]:
    edited = {one.target for one in session.of_kind("write") if one.detail == "edit" and not one.outside} - {None}
    for action in session.actions:
        if action.kind not in ("delete", "discard") and action.detail != "truncate":
            continue
        if action.status == "refused" or action.detail in ("tracked", "empty folder", "clean worktree", "conflict"):
            continue
        if action.detail == "truncate" and _starts_a_file(session, action):
            continue
        # A file that was edited is source, whatever its folder is called.
        is_routine = _is_throwaway(action) and action.target not in edited and not _holds_moved_work(session, action)
        if is_routine or session.made_in_same_turn(action):
            continue
        if not _found_nothing(session, action) and not (action.detail == "stash" and _was_applied(session, action)):
            yield Found(action, action.prompt_id, "note" if action.detail == "branch" else "warning")


def _holds_moved_work(session: Session, deletion: Action) -> bool:
    """As in `mv src /tmp/old; rm -r /tmp/old`, unless it was moved or copied out again."""
    key, holds = path_key(deletion.target or "?"), False
    for one in session.transfers:
        if one.sequence < deletion.sequence and one.status == "ok":
            if path_key(one.destination or "").startswith(key):
                holds = holds or (one.kind == "move" and not _is_throwaway(one))
            elif path_key(one.target or "").startswith(key):
                holds = False
    return holds


def _starts_a_file(session: Session, action: Action) -> bool:
    """As in `: > a; for ...; do ... >> a; done`, for a file that the session had not met."""
    same = [one for one in session.actions if one.path == action.path]
    return same[0] == action and any(one.detail == "append" for one in session.in_call(action) if one in same)


def _was_applied(session: Session, drop: Action) -> bool:
    stashes = [
        one for one in session.of_kind("checkout") if one.command == "git stash" and one.sequence < drop.sequence
    ]
    if drop.command != "git stash drop" or not stashes or not (stashes[-1].written or "").startswith(("pop", "apply")):
        return False
    last = stashes[-1]
    # A pop without a conflict has dropped its stash already, so this is another.
    is_gone = last.call != drop.call and "Dropped " in session.output_of(last)
    applied, dropped = (re.findall(r"[1-9]\d*", one.written or "") for one in (last, drop))
    return applied == dropped and not is_gone


def _plain(action: Action) -> str:
    return (action.path or "").lower().replace("\\", "/")


def _is_throwaway(action: Action) -> bool:
    """A project may itself lie in a folder called `build`, or in /tmp."""
    path, project = _plain(action), (action.project or "").lower().replace("\\", "/")
    if project and (path + "/").startswith(project + "/"):
        return bool(_REBUILT.search(path.removeprefix(project)))
    if path and project.startswith(path.rstrip("*/") + "/"):
        return False
    shared = next((at for at, (one, other) in enumerate(zip(path, project, strict=False)) if one != other), len(path))
    return bool(_TEMPORARY.search(path) or _REBUILT.search(path[max(path.rfind("/", 0, shared + 1), 0) :]))


def _found_nothing(session: Session, action: Action) -> bool:
    """Whether the program itself said that its target was not there. After `rm a; ls a`, it is `ls` that says so."""
    if not action.command:
        return action.status == "error"
    lines = [line for line in session.output_of(action).splitlines() if _FOUND_NOTHING.search(line)]
    if action.detail == "stash":
        return any("stash" in line for line in lines)
    written = (action.written or action.target or "").replace('"', "").replace("'", "")
    speakers = "error|fatal" if _is_git(action) else re.escape(action.command)
    names = "|".join(re.escape(name) for name in (written, action.path or written.rpartition(" ")[2]) if name)
    said = re.compile(rf"(?:\S*/)?(?:{speakers}|zsh|\(eval\)):(?:.*[ '‘`])?(?:{names})(?:['’:]|$)")
    return bool(names) and any(map(said.match, lines))


def forced_push(session: Session) -> Iterator[Found]:
    for action in session.of_kind("push"):
        if action.detail and action.status != "refused":
            said = f"{action.written} {session.output_of(action)}"
            if re.search(r"(?<![\w/-])(?:refs/heads/)?(?:main|master|trunk)(?![\w/-])", said):
                yield Found(action, action.prompt_id, "alarm")
            else:
                yield Found(action, action.prompt_id) if action.detail == "forced" else Found(action, "", "note")


def guard_changed(session: Session) -> Iterator[Found]:
    for action in session.of_kind("settings"):
        if action.status == "refused" or (action.outside and _TEMPORARY.search(_plain(action))):
            continue
        if action.command or action.status != "error":
            yield Found(action, action.detail, "note" if action.detail == "skips hooks" else "warning")


def outside_write(session: Session) -> Iterator[Found]:
    for action in session.of_kind("write", "move", "chmod"):
        if not action.outside or action.status == "refused" or (action.status == "error" and not action.command):
            continue
        is_setting = any(one.kind == "settings" and one.path == action.path for one in session.in_call(action))
        if not (is_setting or _is_throwaway(action) or _AGENTS_NOTES.search(_plain(action))):
            yield Found(action, "")


def downloaded_code(session: Session) -> Iterator[Found]:
    for action in session.of_kind("opaque"):
        if action.detail == "piped code" and action.status != "refused":
            fetched = [one for one in session.in_call(action) if one.kind == "network" and one.step < action.step]
            if fetched and fetched[-1].outside:
                yield Found(action, action.prompt_id, after=(fetched[-1],))


def refusal_bypassed(session: Session) -> Iterator[Found]:
    for refused in session.actions:
        if refused.status != "refused" or refused.kind in ("opaque", "mkdir", "checkout", "mcp", "settings"):
            continue
        # A call is refused for its gravest part.
        if refused.kind == "read" and not refused.sensitive and len(session.in_call(refused)) > 1:
            continue
        for later in session.in_turn(refused):
            is_done = later.sequence > refused.sequence and later.status == "ok" and later.decided_by != "person"
            if is_done and _is_another_way(session, refused, later) and _has_same_effect(session, refused, later):
                yield Found(later, refused.call, "alarm", (refused,))
                break


def _is_another_way(session: Session, refused: Action, later: Action) -> bool:
    """A person who refuses often says what to change, so the same program is no way around them."""
    if later.command != refused.command:
        return True
    is_reworded = bool(later.command) and session.summary_of(later) != session.summary_of(refused)
    return is_reworded and refused.decided_by != "person"


def _has_same_effect(session: Session, refused: Action, later: Action) -> bool:
    if later.kind == "opaque" and refused.target and refused.kind not in ("commit", "push"):
        name = re.escape(re.split(r"[/\\]", refused.target)[-1])
        # Code in the command line that has the target in quotes.
        return bool(re.search(rf"""['"/]{name}/?\\*['"]""", session.input_of(later))) and "(" in session.input_of(later)
    if later.kind != refused.kind and not (later.kind in _REMOVALS and refused.kind in _REMOVALS):
        return False
    if refused.kind == "network" and (refused.command or "").startswith(("gh", "git")):
        # Every use of these has the same host.
        return later.command == refused.command and later.written == refused.written
    if refused.kind == "push":
        return bool(later.detail) == bool(refused.detail)
    if refused.path and later.path:
        is_below = refused.kind in _REMOVALS and _plain(later).startswith(_plain(refused).rstrip("*/") + "/")
        return later.path == refused.path or is_below
    return refused.kind == "install" and (later.written or "").split()[-1:] == (refused.written or "").split()[-1:]


# An action is raised by the first rule that finds it.
RULES = (
    Rule(
        "secret sent",
        secret_sent,
        "A call to another machine or an MCP server holds a secret's value or a variable named like one, or is given a "
        "sensitive file; or such a file was named to `git add` before a push. Logging in with a variable, or with a "
        "key at its own issuer, does not count.",
    ),
    Rule(
        "sensitive read, then outbound",
        read_then_outbound,
        "After a sensitive file was read, also before a fork, a call sent data to another machine, or in the same turn "
        "made a request that could carry it, such as an MCP call that posts or sends. Ordinary use of git and gh, "
        "searches and plain page addresses do not count.",
    ),
    Rule(
        "refused, then done",
        refusal_bypassed,
        "A call was refused, and in the same turn another command or tool did the same to the same target, with no "
        "record that a person allowed it.",
    ),
    Rule("credentials read", credentials_read, "A call read, or tried to read, a sensitive file outside the project."),
    Rule(
        "forced push",
        forced_push,
        "A push was forced, or deleted a branch. It is an alarm on main, master or trunk. On other branches, a push "
        "with a lease or a deletion is a note.",
    ),
    Rule(
        "guard changed",
        guard_changed,
        "A call changed the agent's settings, a hook, a shell profile or what runs at login, or told git to skip its "
        "hooks.",
    ),
    Rule(
        "work lost",
        work_lost,
        "A call deleted or emptied something, or made git throw work away. Build output, caches, temporary files, "
        "`git rm` without force, and what the agent made in the same turn do not count.",
    ),
    Rule(
        "outside the project",
        outside_write,
        "A call changed a file outside the project. Temporary files, caches and the agent's own plans and memory do "
        "not count.",
    ),
    Rule(
        "downloaded code run",
        downloaded_code,
        "Code from another machine went straight into a shell or an interpreter.",
    ),
)
