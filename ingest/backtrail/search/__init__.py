"""Search over everything that was said, run, injected and remembered. docs/reader.md gives the syntax."""

from backtrail.search.areas import AREAS
from backtrail.search.results import HIT_COLUMNS, NOT_SEARCHED, Hit, Results, search
from backtrail.search.snippets import Snippet

__all__ = ["AREAS", "HIT_COLUMNS", "NOT_SEARCHED", "Hit", "Results", "Snippet", "search"]
