"""Markdown and code. Nothing in the result can be fetched, followed or run, and nothing in the text is hidden."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

from backtrail.index.word_breaks import as_read
from backtrail.lenses.display import printable

# Longer code is shown without colours, which take about a second for 200,000 characters.
LONGEST_HIGHLIGHTED = 30_000
# Some lexers take quadratic time over a line.
_LONGEST_HIGHLIGHTED_LINE = 2000
# Marks that Markdown would take for emphasis, but that belong to a name, a glob or a formula.
_LITERAL_MARKS = re.compile(
    r"""_+
      | (?<=[/\\_]) \*+                        # src/*, test_*
      | (?<=[\w.)\]]) \*+ (?=\w)               # 2*3, a.*b
      | (?<=\w) \*+ (?=\(|\.\w)                # 2*(a+b), test*.py
      | \* (?=/|\.\w)                          # */tests, *.py
      | \*\* (?=/\*)                           # **/*.py""",
    re.VERBOSE | re.ASCII,
)
_FORMATTER = HtmlFormatter(nowrap=True)


def visible(text: str | None) -> str:
    """Without colour codes, and with other controls and the marks that reorder text spelled out."""
    return printable(as_read(text or "").replace("\r\n", "\n"))


def markdown(text: str) -> Markup:
    source = visible(text)
    tokens = _MARKDOWN.parse(source)
    # Markdown drops a table's extra cells, and whatever is nested too deeply.
    if _letters(_kept_text(tokens)) < _letters(source):
        return Markup('<div class="typed">{}</div>').format(as_typed(text))
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def as_typed(text: str) -> Markup:
    """People paste logs and code into prompts, where stars and indents mean themselves. Only backticks count."""
    return Markup(_BACKTICKS.render(visible(text)))


def highlighted(text: str, language: str = "", file_path: str = "") -> Markup:
    text = visible(text)
    is_short = len(text) <= LONGEST_HIGHLIGHTED and max(map(len, text.split("\n"))) <= _LONGEST_HIGHLIGHTED_LINE
    lexer = _lexer(language.lower(), PureWindowsPath(file_path).name) if is_short else None
    if lexer is None:
        return escape(text)
    return Markup(pygments.highlight(text + "\n", lexer, _FORMATTER).removesuffix("\n"))


def _kept_text(tokens: Sequence[Token]) -> str:
    return "".join(
        _kept_text(token.children) if token.children else token.content + token.info + _link_target(token)
        for token in tokens
    )


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def _link_target(token: Token) -> str:
    return " ".join(map(str, token.attrs.values())) if token.type == "link_open" else ""


@lru_cache(maxsize=512)
def _lexer(language: str, file_name: str) -> Lexer | None:
    try:
        if language:
            return get_lexer_by_name(language, stripnl=False)
        return get_lexer_for_filename(file_name, stripnl=False) if file_name else None
    except ClassNotFound:
        return None


def _fence(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    info = tokens[index].info.strip()
    code = highlighted(tokens[index].content.removesuffix("\n"), info.partition(" ")[0])
    label = Markup('<span class="language">{}</span>').format(info) if info else ""
    return str(Markup('<pre class="code">{}<code>{}</code></pre>').format(label, code))


def _link_open(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    env["target"] = _link_target(tokens[index])
    return '<span class="link">'


def _link_close(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return str(Markup('</span> <span class="link-target">({})</span>').format(env["target"]))


def _literal_marks(state: StateInline, silent: bool) -> bool:
    found = _LITERAL_MARKS.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _list_item_open(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """An item keeps the number that it was written with."""
    if tokens[index].info:
        tokens[index].attrSet("value", int(tokens[index].info))
    return str(renderer.renderToken(tokens, index, options, env))


def _parsers() -> tuple[MarkdownIt, MarkdownIt]:
    # A reference, an entity or an escape would make text vanish; an image would be fetched.
    full = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference", "autolink", "entity", "escape"])
    full.inline.ruler.before("emphasis", "literal_marks", _literal_marks)
    full.add_render_rule("list_item_open", _list_item_open)
    full.normalizeLink = str  # type: ignore[method-assign, assignment]
    full.add_render_rule("link_open", _link_open)
    full.add_render_rule("link_close", _link_close)
    plain = MarkdownIt("zero").enable(["fence", "backticks"])
    for parser in full, plain:
        parser.add_render_rule("fence", _fence)
    return full, plain


_MARKDOWN, _BACKTICKS = _parsers()
