"""A session as lines for a terminal, as Markdown, and as JSON."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from backtrail.conversation.passages import SPOKEN, Passage
from backtrail.conversation.thread import SourceLine
from backtrail.export.citations import Citation
from backtrail.export.session import NumberedTurn, SessionText, Subagent
from backtrail.index.word_breaks import as_read
from backtrail.lenses.display import counted, printable
from backtrail.lenses.exports import markdown_gaps, markdown_text

# An export opens with this line, so that a later one may replace it.
MARK = "<!-- Exported by Backtrail -->"
LABELS = {"input": "Input", "result": "Result", "old_text": "Was", "new_text": "Now"}
NO_CALL = "Subagents with no call in the transcript"
_SHOWN_WHOLE = (*SPOKEN, "command", "shell_input", "line_change")
_FOLDED_LINES, _FOLDED_WIDTH = 4, 200
_SIGNS = {"result": "> ", "old_text": "- ", "new_text": "+ "}


class StyledLine(NamedTuple):
    indent: int
    text: str
    # A role, or `title`, `label`, `aside`, `warning`, `old_text` or `new_text`.
    style: str = ""


def legible(text: str) -> str:
    return printable(as_read(text).replace("\r\n", "\n")).strip("\n")


def on_one_line(text: str) -> str:
    return " ".join(legible(text).split())


def turn_heading(turn: NumberedTurn) -> str:
    return on_one_line(" · ".join(filter(None, [f"{turn.number}. {turn.speaker}", turn.time])))


def as_lines(text: SessionText, full: bool) -> Iterator[StyledLine]:
    """Whatever is quoted is indented, so that it cannot pass for a heading. Without `full`, tools' text is folded."""
    yield StyledLine(0, on_one_line(text.title), "title")
    yield from (StyledLine(2, f"{name + ':':12}{on_one_line(fact)}") for name, fact in text.facts.items())
    yield from (StyledLine(2, warning, "warning") for warning in text.warnings)
    if text.what_it_did:
        yield from (StyledLine(0, ""), StyledLine(0, "What it did", "title"))
        yield from (StyledLine(2, on_one_line(deed)) for deed in text.what_it_did)
    yield from _turn_lines(text.turns, 0, full)
    if text.other_subagents:
        yield from (StyledLine(0, ""), StyledLine(0, NO_CALL, "title"))
        yield from _subagent_lines(text.other_subagents, 2, full)


def _turn_lines(turns: list[NumberedTurn], indent: int, full: bool) -> Iterator[StyledLine]:
    for turn in turns:
        source_id, line = turn.passages[0].lines[0]
        yield from (StyledLine(0, ""), StyledLine(indent, f"{turn_heading(turn)} · {source_id}:{line}", turn.role))
        for passage in turn.passages:
            yield from _passage_lines(passage, indent + 2, full or passage.kind in _SHOWN_WHOLE)
        yield from _subagent_lines(turn.subagents, indent + 2, full)


def _subagent_lines(agents: list[Subagent], indent: int, full: bool) -> Iterator[StyledLine]:
    for agent in agents:
        yield StyledLine(indent, f"▸ {on_one_line(agent.heading)}", "label")
        yield from _turn_lines(agent.turns, indent + 4, full)


def _passage_lines(passage: Passage, indent: int, whole: bool) -> Iterator[StyledLine]:
    if passage.heading:
        style = {"line_change": "warning", "damage": "warning", "injection": "aside"}.get(passage.kind, "label")
        yield StyledLine(indent, f"▸ {on_one_line(passage.heading)}", style)
        indent += 2
    for name, words in passage.texts.items() if whole or passage.kind != "injection" else ():
        lines = legible(words).split("\n") if words.strip() else []
        style = name if name.endswith("_text") else "aside" if name == "result" or passage.kind == "thinking" else ""
        for line in lines if whole else lines[:_FOLDED_LINES]:
            shown = line if whole or len(line) <= _FOLDED_WIDTH else line[:_FOLDED_WIDTH] + "…"
            yield StyledLine(indent, _SIGNS.get(name, "") + shown, style)
        if not whole and len(lines) > _FOLDED_LINES:
            yield StyledLine(indent, f"… {counted(len(lines) - _FOLDED_LINES, 'more line')}", "aside")


def as_json(text: SessionText) -> dict[str, Any]:
    rows = [
        {"turn": turn.number, "agent_id": agent_id, "role": turn.role, "heading": passage.heading} | passage.as_row()
        for agent_id, turn in text.every_turn()
        for passage in turn.passages
    ]
    about = {name: getattr(text, name) for name in ("session_id", "title", "facts", "warnings", "what_it_did")}
    return about | {"rows": rows, "not_measured": [gap.as_json() for gap in text.not_measured]}


def as_markdown(text: SessionText, cited: Mapping[SourceLine, Citation]) -> str:
    """Whatever is quoted stands in a code block, where it can be no link, image or heading."""

    def turns(numbered: list[NumberedTurn], within: str = "") -> Iterator[str]:
        for turn in numbered:
            yield f"{'####' if within else '###'} {_inline(within + turn_heading(turn))}"
            for passage in turn.passages:
                yield from [f"**{_inline(passage.heading)}**"] if passage.heading else []
                for name, words in passage.texts.items():
                    yield from [f"{LABELS[name]}:"] if name in LABELS else []
                    yield _fenced(legible(words))
            lines = dict.fromkeys(line for passage in turn.passages for line in passage.lines)
            yield "\n".join(f"- <sub>{_inline(str(cited[line]))}</sub>" for line in lines)
            yield from subagents(turn.subagents)

    def subagents(agents: list[Subagent]) -> Iterator[str]:
        for agent in agents:
            yield f"#### {_inline(agent.heading)}"
            yield from turns(agent.turns, f"Subagent {agent.id}, turn ")

    blocks = [MARK, f"# {_inline(text.title)}"]
    blocks.append("\n".join(f"- {name}: {_inline(fact)}" for name, fact in text.facts.items()))
    blocks += [f"> **{warning}**" for warning in text.warnings]
    if text.what_it_did:
        blocks += ["## What it did", "\n".join(f"- {_inline(deed)}" for deed in text.what_it_did)]
    blocks += ["## Conversation", *turns(text.turns)]
    blocks += [f"## {NO_CALL}", *subagents(text.other_subagents)] if text.other_subagents else []
    return "\n\n".join([*blocks, printable(markdown_gaps(text.not_measured))]) + "\n"


def _inline(text: str) -> str:
    return markdown_text(legible(text))


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
