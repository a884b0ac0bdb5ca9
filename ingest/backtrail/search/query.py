"""From whatever was typed to a full-text query, and to patterns that find the same words in a text."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from backtrail.errors import BacktrailError
from backtrail.index.word_breaks import UNSPACED, as_read, has_unspaced, spaced

LONGEST_QUERY = 1000
# A shorter word is the start of too many others.
SHORTEST_STEM = 4
_MOST_NEAR_WORDS = 12
# A row is no nearer for holding one of these.
_FILLER = re.compile("(?i)a|an|and|are|as|at|be|but|by|for|i|in|is|it|of|on|or|that|the|this|to|was|we|with|you")

_LETTER = rf"[^\W_{UNSPACED}]"
_WORD = re.compile(rf"{_LETTER}+|[{UNSPACED}]")
_TERM = re.compile(r'["“]([^"“”]+)["”](?!\S)|(\S+)')
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_OPENING_D = re.compile(rf"(?<!{_LETTER})[dD]")


@dataclass(frozen=True)
class Term:
    text: str
    # Whether its last word may be the start of a longer one.
    is_stem: bool
    # Whether its punctuation must be there too.
    is_literal: bool = True
    # Whether it may start in the middle of a word, where the index cannot find it.
    is_inside: bool = False

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall(self.text)

    @cached_property
    def punctuation(self) -> list[str]:
        return _WORD.sub(" ", self.text).split()

    def is_in(self, text: str) -> bool:
        # Plain substrings rule out most texts far sooner than the pattern does.
        if self.is_literal and not all(marks in text for marks in self.punctuation):
            return False
        if text.isascii() and self.text.isascii() and self.words and self.words[0].lower() not in text.lower():
            return False
        return self.pattern.search(text) is not None

    @property
    def phrase(self) -> str:
        """For FTS5. Its tokenizer drops accents but takes Vietnamese đ for a letter of its own, so both are tried."""
        first, *rest = _OPENING_D.split(spaced(self.text).replace('"', " "), maxsplit=3)
        spellings = (
            first + "".join(letter + piece for letter, piece in zip(letters, rest, strict=True))
            for letters in itertools.product("dđ", repeat=len(rest))
        )
        return "(" + " OR ".join(f'"{spelling}"{"*" * self.is_stem}' for spelling in spellings) + ")"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        pieces = self.text.split() if self.is_literal else self.words
        gap = r"\s+" if self.is_literal and self.punctuation else r"[\W_]*"
        body = gap.join("".join(map(_any_accent, piece)) for piece in pieces)
        opening = f"(?<!{_LETTER})" if re.match(_LETTER, pieces[0]) and not self.is_inside else ""
        closing = f"{_LETTER}*" if self.is_stem else f"(?!{_LETTER})"
        return re.compile(opening + body + (closing if re.match(_LETTER, pieces[-1][-1]) else ""), re.IGNORECASE)


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...]
    # How many of the terms a row must hold. 0 stands for all.
    least: int = 0
    # Stretches of the words as they were typed, each with what it adds to the score of a row that holds it.
    runs: tuple[tuple[Term, int], ...] = ()

    @property
    def full_text(self) -> str:
        """Empty if no term has a word for the index to look up."""
        indexed = (term for term in self.terms if any(map(str.isalnum, term.text)) and not term.is_inside)
        return " AND ".join(term.phrase for term in indexed)

    @cached_property
    def needs_reading(self) -> bool:
        """Whether the index gives only candidates, each of which must be read."""
        return not self.least and any(
            term.is_inside or (term.is_literal and (term.punctuation or has_unspaced(term.text))) for term in self.terms
        )

    def matches(self, text: str) -> bool:
        if self.least:
            return len(self.terms) - len(self.lacking(text)) >= self.least
        return all(term.is_in(text) for term in self.terms)

    def lacking(self, text: str) -> tuple[str, ...]:
        return tuple(term.text for term in self.terms if not term.is_in(text))

    def found_in(self, text: str) -> set[str]:
        """The stretches of a text that match, as they are spelled there."""
        text = as_read(text)
        return {found.group() for term in self.terms for found in itertools.islice(term.pattern.finditer(text), 50)}

    def loosened(self) -> "Query":
        """The same words without their punctuation."""
        worded = (term for term in self.terms if term.words)
        return replace(self, terms=tuple(replace(term, is_literal=not term.punctuation) for term in worded))

    def nearer(self) -> Iterator["Query"]:
        """Queries for ever fewer of the words, in any order, down to half of them."""
        if any(term.is_inside for term in self.terms):
            return
        pieces = [piece for term in self.terms for piece in term.text.split() if any(map(str.isalnum, piece))]
        words = [Term(piece, _ends_in_long_word(piece), is_literal=False) for piece in pieces]
        if len(words) < 2:
            return
        telling = [word for word in dict.fromkeys(words) if not _FILLER.fullmatch(word.text)]
        longest = sorted(telling, key=lambda word: -len(word.text))[:_MOST_NEAR_WORDS]
        terms = tuple(word for word in telling if word in longest)
        pairs = [pair for pair in itertools.pairwise(words) if any(word in terms for word in pair)]
        runs = tuple((_run(pair), 1) for pair in pairs[:_MOST_NEAR_WORDS])
        for least in range(len(terms), max((len(terms) - 1) // 2, 0), -1):
            yield Query(terms, least, runs)


def parse_query(typed: str) -> Query:
    if len(typed) > LONGEST_QUERY:
        raise BacktrailError(f"A search can be {LONGEST_QUERY:,} characters long at most. Try a part of it.")
    terms = []
    for quoted, bare in _TERM.findall(_CONTROL.sub(" ", as_read(typed))):
        if quoted.strip():
            terms.append(Term(quoted.strip(), is_stem=False))
        elif re.fullmatch(r"\*\w[^*]*\*", bare):
            terms.append(Term(bare[1:-1], is_stem=True, is_inside=True))
        elif bare:
            starred = bare.endswith("*") and bare[-2:-1].isalnum()
            text = bare.removesuffix("*") if starred else bare
            terms.append(Term(text, is_stem=starred or _ends_in_long_word(text)))
    indexed = [term for term in terms if any(map(str.isalnum, term.text)) and not term.is_inside]
    runs = ((_run(indexed), min(len(indexed) - 1, 3)),) if len(indexed) > 1 else ()
    return Query(tuple(dict.fromkeys(terms)), runs=runs)


def _ends_in_long_word(text: str) -> bool:
    return re.search(rf"{_LETTER}{{{SHORTEST_STEM}}}$", text) is not None


def _run(terms: Sequence[Term]) -> Term:
    return Term(" ".join(term.text for term in terms), terms[-1].is_stem, is_literal=False)


def _any_accent(character: str) -> str:
    variants = _latin_variants().get(unicodedata.normalize("NFD", character)[0].lower())
    return f"[{variants}]" if variants else re.escape(character)


@cache
def _latin_variants() -> dict[str, str]:
    variants = defaultdict(str, d="đ")
    for code in *range(ord("a"), ord("z") + 1), *range(0xC0, 0x250), *range(0x1E00, 0x1F00):
        base = unicodedata.normalize("NFD", chr(code))[0].lower()
        if base.isascii():
            variants[base] += chr(code)
    return dict(variants)
