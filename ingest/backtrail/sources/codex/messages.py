"""What was said, and what Codex put in front of the model in the user's or the developer's name."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from backtrail.parser import Fields, Row, identity
from backtrail.parser.fields import between, one_line
from backtrail.sources.codex.lines import RolloutLine
from backtrail.sources.codex.usage import join_response

_OPENING_TAG = re.compile(r"\s*<([a-z]+(?:[_ ][a-z]+)*)[ >]")
_IMAGE_WRAPPER = re.compile(r"<image(?: [^\n]*)?>|</image>")
# Where the other agents' injections have a name for the same thing.
_KINDS = {"user_instructions": "instructions", "skills_instructions": "skill_listing", "skill": "skill_body"}
_ROLES = {"answer": "assistant", "thinking": "assistant", "notice": "client"}
_HARNESS_OPENINGS = (
    ("# AGENTS.md instructions", "instructions"),
    ("Warning: apply_patch was requested", "warning"),
    ("Warning: The maximum number of unified exec", "warning"),
)


def text_of(blocks: list[Fields]) -> str:
    texts = ("[encrypted]" if "encrypted_content" in block.raw else block.text("text") for block in blocks)
    return "\n".join(filter(None, texts))


def permission_mode(sandbox: str | None, approval: object) -> str | None:
    """With no sandbox and no questions, it has the name that the shared tables know."""
    if (sandbox, approval) == ("danger-full-access", "never"):
        return "bypassPermissions"
    return ", ".join(filter(None, [sandbox, f"approval {approval}" if type(approval) is str else None])) or None


def count_images(blocks: list[Fields]) -> int:
    return sum(block.raw.get("type") == "input_image" for block in blocks)


def _message(line: RolloutLine, kind: str, text: str, block: int = 0, images: int = 0) -> Row:
    role = _ROLES.get(kind, "user")
    return "messages", {
        **line.columns,
        "role": role,
        "kind": kind,
        "chars": len(text),
        "images": images,
        "block": block,
        "uuid": line.uuid,
        "message_id": join_response(line) if role == "assistant" else None,
        "permission_mode": line.memory.get("mode") if kind == "prompt" else None,
        "identity": identity(line.uuid, block, text),
        "text": text,
    }


def injection(
    line: RolloutLine, kind: str, carrier: str, text: str, block: int = 0, name: str | None = None
) -> Iterator[Row]:
    digest = identity(text)
    yield "injected_texts", {"digest": digest, "chars": len(text), "text": text}
    values = {"kind": kind, "name": name, "carrier": carrier, "basis": "stored", "chars": len(text), "block": block}
    values |= {"preview": one_line(text, 160), "uuid": line.uuid, "digest": digest}
    yield "injections", {**line.columns, **values, "identity": identity(line.uuid, block, digest)}


def message_rows(line: RolloutLine) -> Iterator[Row]:
    role, blocks = line.body.text("role"), line.body.objects("content")
    said = text_of(blocks)
    line.name(role, said, may_repeat=True)
    if role == "assistant":
        yield from [_message(line, "answer", said)] if said else ()
        return
    labels = line.body.object("internal_chat_message_metadata_passthrough").texts("content_item_kinds")
    typed = []
    for number, (block, label) in enumerate(zip_longest(blocks, labels[: len(blocks)])):
        text = block.text("text")
        if not text or _IMAGE_WRAPPER.fullmatch(text):
            continue
        if role == "user" and (label or "").startswith("user."):
            typed.append(text)
        elif role == "user" and text.startswith("<user_shell_command>"):
            yield _message(line, "shell_input", between(text, "command") or "", 2 * number)
            yield _message(line, "shell_output", between(text, "result") or "", 2 * number + 1)
        elif kind := _injected_kind(text, is_certain=role != "user" or bool(label)):
            if line.is_bare and kind == "environment_context":
                line.memory["mode"] = permission_mode(between(text, "sandbox_mode"), between(text, "approval_policy"))
            skill = between(text, "name") if kind == "skill_body" else None
            name = _instruction_files(text) if kind == "instructions" else skill
            yield from injection(line, kind, f"{role} message", text, number, name)
            if skill:
                use = {"skill": skill, "via": "typed", "identity": identity(line.uuid, number)}
                yield "skill_uses", {**line.columns, **use}
        else:
            typed.append(text)
    # The event that goes with a prompt has no images.
    images = count_images(blocks)
    if role == "user" and (images or (typed and (labels or line.is_bare))):
        yield from _prompt_rows(line, "\n".join(typed), images)
    elif typed:
        # Unlabelled text may be Codex's own. It stands as injected until an event says that it was typed: see links.py.
        yield from injection(line, "untyped_user_text", "user message", "\n".join(typed), len(blocks))


def _instruction_files(text: str) -> str:
    """One text joins the user's own file and those on the way down to a folder, and names only that folder."""
    folder = re.match(r"# AGENTS\.md instructions( for [^\n]+)", text)
    return f"AGENTS.md{folder[1] if folder else ''}"


def _injected_kind(text: str, is_certain: bool) -> str | None:
    if tag := _OPENING_TAG.match(text):
        name = tag[1].replace(" ", "_")
        # A person's own tags, such as <task>, are seldom named as Codex's are.
        if is_certain or ((name in _KINDS or "_" in name) and text.rstrip().endswith(f"</{tag[1]}>")):
            return _KINDS.get(name, name)
    known = (kind for opening, kind in _HARNESS_OPENINGS if text.startswith(opening))
    return next(known, "harness_note" if is_certain else None)


def typed_rows(line: RolloutLine, text: str) -> Iterator[Row]:
    line.name("prompt", text, may_repeat=True)
    return _prompt_rows(line, text, 0)


def _prompt_rows(line: RolloutLine, text: str, images: int) -> Iterator[Row]:
    """A prompt is written twice, as an item and as an event. The first that is sure to be one counts."""
    if line.memory.pop("prompt_from", line.envelope) == line.envelope:
        line.memory.update(prompt_from=line.envelope, is_unanswered=True)
        line.memory.pop("counted_ahead", None)
        yield _message(line, "agent_prompt" if line.agent_id else "prompt", text, images=images)


def reasoning_rows(line: RolloutLine) -> Iterator[Row]:
    if text := text_of([*line.body.objects("summary"), *line.body.objects("content")]):
        line.name("thinking", text, may_repeat=True)
        yield _message(line, "thinking", text)
    else:
        join_response(line)


def agent_message_rows(line: RolloutLine) -> Iterator[Row]:
    text, author = text_of(line.body.objects("content")), line.body.text("author")
    line.name(author, text, may_repeat=True)
    if line.agent_id and text.startswith("Message Type: NEW_TASK"):
        yield _message(line, "agent_prompt", text)
    else:
        yield from injection(line, "teammate_message", "agent message", text, name=author)


def interruption_rows(line: RolloutLine) -> Iterator[Row]:
    reason = line.body.text("reason") or "interrupted"
    line.name("aborted", may_repeat=True)
    yield _message(line, "interruption" if reason == "interrupted" else "notice", f"[Turn aborted: {reason}]")


def failure_rows(line: RolloutLine, error: Fields) -> Iterator[Row]:
    if not (text := error.text("message")):
        return
    # The cause is a name, or an object with the name as its one key. A turn's end repeats the error that ended it.
    cause = error.raw.get("codex_error_info")
    name = next(iter(cause), None) if type(cause) is dict else cause if type(cause) is str else None
    key = identity(line.name("error", text, may_repeat="turn" not in line.memory))
    failure = {
        "kind": "failed",
        "error": name,
        "status": error.object_if_any("codex_error_info").object_if_any(name or "").count("http_status_code"),
        "version": line.memory.get("version"),
    }
    if name == "usage_limit_exceeded" or "hit your usage limit" in text:
        failure["kind"] = "limit"
        full = [(resets, limit) for limit, (used, resets) in line.memory.get("limits", {}).items() if used >= 100]
        if pending := [each for each in full if (each[0] or "") > (line.timestamp or "")]:
            failure |= dict(zip(("resets_at", "limit_type"), max(pending), strict=True), reset_basis="recorded")
    yield _message(line, "notice", text)
    yield "api_errors", {**line.columns, **failure, "identity": key, "text": text}
