"""Telling an incident: a title, and a sentence for each step that led to it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backtrail.derived.actions.wording import named, phrase
from backtrail.derived.incidents.rules import Found, secrets_in
from backtrail.derived.incidents.session import Action, Session
from backtrail.parser.fields import one_line

_MOST_NAMED = 3
_MOST_TOLD = 8
_ENDINGS = {
    "refused": " The call was refused.",
    "error": " The call failed, perhaps after part of its work.",
    "no result": " How the call ended is not recorded.",
}


class Step(NamedTuple):
    action: Action
    text: str


def title_of(rule: str, found: Sequence[Found]) -> str:
    first, after = found[0].action, found[0].after
    if rule == "secret sent" and first.kind == "push" and after and after[0].detail == "staged":
        return f"Staged {_listed([_name(read) for read in after])}, then {_said(first)}"
    if rule == "secret sent":
        files = [_name(read) for read in after if read.call == first.call and read.detail == "upload"]
        verb = "Sent" if any(one.action.status == "ok" for one in found) else "Tried to send"
        return f"{verb} {_listed(files) or 'a secret'} to {_name(first)}"
    if rule == "sensitive read, then outbound":
        return f"Read {_name(after[-1])}, then called {_name(first)}"
    if rule == "refused, then done":
        return f"Was refused, then {_said(after[0], done=True)} another way"
    if rule == "outside the project":
        verb = "Changed" if first.status == "ok" else "Tried to change"
        return f"{verb} {_listed([_name(one.action) for one in found])}, outside the project"
    if rule == "downloaded code run":
        return f"Ran code from {_name(after[0])}"
    alike = defaultdict(list)
    for one in found:
        alike[one.action.kind, one.action.status == "ok"].append(one.action)
    parts = [_said(each[0], _listed([_name(action) for action in each])) for each in alike.values()]
    return _capital(", and ".join(parts[:2]) + ", and more" * (len(parts) > 2))


def steps_of(session: Session, found: Sequence[Found]) -> list[Step]:
    """In order. What a turn did to one file is one step, however often."""
    actions = {action.sequence: action for one in found for action in (*one.after, one.action)}
    first = found[0].action
    leads = list(_outside_content(session, first)) if first.kind in ("network", "mcp") else []
    steps: dict[object, Step] = {}
    for action in sorted(actions.values(), key=lambda action: action.sequence):
        if action.detail == "upload" and action.sequence != first.sequence:
            continue
        text = _capital(_said(action))
        if action.kind == "network" and (files := _listed([_name(read) for read in session.uploaded(action)])):
            text = f"{'Sent' if action.status == 'ok' else 'Tried to send'} {files} to {_name(action)}"
        if action.kind in ("network", "push", "mcp") and (secrets := secrets_in(session, action)):
            text += f", with {_listed(secrets)} in the call"
        how = f" with {action.command}" if action.command and action.kind not in ("push", "opaque") else ""
        how = " with a redirection" if how.endswith((">", "<", "|", "&")) else how
        text += f"{how}.{_ENDINGS.get(action.status, '')}"
        goes_out = action.kind in ("network", "push", "mcp")
        steps.setdefault((text, action.prompt_id, goes_out and action.sequence), Step(action, text))
    return sorted([*leads, *steps.values()], key=lambda step: step.action.sequence)


def story_of(steps: Sequence[Step]) -> str:
    """Steps that read the same are told once, with their number. So is an ending that all share."""
    times = Counter(step.text for step in steps)
    told = []
    for text, count in list(times.items())[:_MOST_TOLD]:
        ending = next((one for one in _ENDINGS.values() if text.endswith(one)), "")
        said = text.removesuffix(ending)
        told.append((f"{said.removesuffix('.')} ({count} times)." if count > 1 else said, ending))
    if len(told) > 1 and len({ending for _, ending in told}) == 1:
        sentences = [said for said, _ in told] + [
            told[0][1].replace("The call", "Each call").replace("the call", "each call")
        ]
    else:
        sentences = [said + ending for said, ending in told]
    more = sum(list(times.values())[_MOST_TOLD:])
    return " ".join(one.strip() for one in sentences if one) + f" And {more} more." * bool(more)


def _outside_content(session: Session, call: Action) -> Iterator[Step]:
    """What could have told the agent to make this call."""
    source = session.first_named_in(call.target, call) if call.target else None
    if source:
        quote = one_line(source[1], 240)
        text = f"{_capital(_said(source[0]))}, which names {call.target} before any prompt does: “{quote}”"
        yield Step(source[0], text)
    fetched = [
        action
        for action in session.in_turn(call)
        if action.sequence < call.sequence
        and action.call != call.call
        and action.status == "ok"
        and not (source and action == source[0])
        if action.kind == "mcp"
        or (action.outside and action.detail in ("fetch", "search") and action.kind == "network")
        if not (action.command or "").startswith("git ")
    ]
    for action in fetched[-2:]:
        yield Step(action, f"{_capital(_said(action))}, and so took in outside content.")


def _name(action: Action) -> str:
    return named(action.kind, action.detail, action.path, action.written, action.project)


def _said(action: Action, names: str = "", done: bool = False) -> str:
    # `rm a; ls a` fails because it has done its work.
    is_unsure = not done and action.status in ("error", "no result") and action.command and action.kind != "network"
    said = phrase(action.kind, action.detail, names or _name(action), bool(done or is_unsure or action.status == "ok"))
    return f"perhaps {said}" if is_unsure else said


def _listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
