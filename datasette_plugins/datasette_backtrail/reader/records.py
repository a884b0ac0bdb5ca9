"""A JSON record laid out for reading: indented, with long text shown as its lines."""

import json
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from backtrail.lenses.terminal import printable

# Of the whole record, in characters. A single line can be many megabytes long.
BUDGET = 600_000
_FOLDED_FROM = 1500
_DEEPEST = 40


class Layout:
    def __init__(self, record: Any) -> None:
        self._left = BUDGET
        self.html = Markup().join(self._value(record, 0))

    @property
    def is_cut(self) -> bool:
        return self._left < 0

    def _value(self, value: Any, depth: int) -> Iterator[Markup]:
        if isinstance(value, str):
            yield self._text(value)
        elif not isinstance(value, dict | list) or not value:
            yield Markup('<span class="kc">{}</span>').format(json.dumps(value))
        elif depth > _DEEPEST:
            self._left = -1
        else:
            yield from self._members(value, depth)

    def _members(self, container: dict[str, Any] | list[Any], depth: int) -> Iterator[Markup]:
        is_object = isinstance(container, dict)
        members = container.items() if isinstance(container, dict) else ((None, item) for item in container)
        yield Markup('{}<div class="members">').format("{" if is_object else "[")
        for key, value in members:
            self._left -= 40 + len(key or "")
            if self.is_cut:
                yield Markup("<div>…</div>")
                break
            yield (
                Markup('<div><span class="nt">{}</span>: ').format(printable(key))
                if key is not None
                else Markup("<div>")
            )
            yield from self._value(value, depth + 1)
            yield Markup("</div>")
        yield Markup("</div>{}").format("}" if is_object else "]")

    def _text(self, text: str) -> Markup:
        shown = printable(text[: min(max(self._left, 0), BUDGET // 3)])
        self._left -= len(shown)
        if len(text) > len(shown):
            shown += "…"
        if len(text) > _FOLDED_FROM:
            return Markup(
                '<details><summary>{:,} characters: <span class="s">{}…</span></summary><pre>{}</pre></details>'
            ).format(len(text), " ".join(shown[:80].split()), "\n" + shown)
        if "\n" in text:
            return Markup("<pre>\n{}</pre>").format(shown)
        return Markup('<span class="s">"{}"</span>').format(shown)
