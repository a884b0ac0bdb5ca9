"""Hits by relevance, those of one session together.

A score comes from where the words stand, how short the text is, and whether they follow each other as typed. No text
is read for it, and of a common word's rows only the newest are scored, so it costs little in any size of index.
"""

import itertools
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from backtrail.conversation.parts import as_json
from backtrail.index.word_breaks import as_read
from backtrail.lenses.in_view import bound, conditions
from backtrail.search.areas import AREA_TABLES
from backtrail.search.candidates import Candidates, Key
from backtrail.search.query import Query

# For each table of AREA_TABLES.
MOST_SCORED = 2000
# Stands in a Key for the table `sessions`.
TITLES = -1
_TITLE_WEIGHT, _ID_WEIGHT = 12, 1000
_WEIGHTS = {"prompts": 8, "history": 7, "answers": 6, "plans": 4, "memory": 4, "tool_input": 1.3, "tool_output": 1}
_WEIGHTS |= {"injections": 0.5}
_USUAL_WEIGHT = 2
_IN_A_SUBAGENT = 0.7
_SHORTEST_ID = 6
_SHOWN_OF_A_SESSION = 3

BEST_TABLES_FIRST = sorted(
    range(len(AREA_TABLES)), key=lambda number: -_WEIGHTS.get(AREA_TABLES[number].area, _USUAL_WEIGHT)
)


class Scored(NamedTuple):
    score: float
    key: Key
    session_id: str | None


def scored_rows(db: sqlite3.Connection, candidates: Candidates, query: Query, number: int) -> list[Scored]:
    """The best first."""
    area_table, ids = AREA_TABLES[number], candidates.ids[number]
    if not ids:
        return []
    bonuses = _bonuses(candidates, query, number)
    if len(ids) > MOST_SCORED:
        best = max(bonuses.values(), default=0)
        preferred = {row_id for row_id, bonus in bonuses.items() if bonus == best}
        newest = itertools.chain(
            *(candidates.newest_first(number, None, part) for part in (preferred, ids - preferred))
        )
        ids = {key.id for key in itertools.islice(newest, MOST_SCORED)}
    weight = _WEIGHTS.get(area_table.area, _USUAL_WEIGHT)
    found = db.execute(
        f"""select id, coalesce(at, ''), session, agent, coalesce({area_table.size}, 0) from {area_table.rows}
            where id in (select value from json_each(?))""",
        [as_json(sorted(ids))],
    )
    scored = (
        Scored(
            weight * _brevity(size) * (_IN_A_SUBAGENT if agent else 1) * (1 + bonuses.get(row_id, 0)),
            Key(timestamp, number, row_id),
            session_id,
        )
        for row_id, timestamp, session_id, agent, size in found
    )
    return sorted(scored, key=_best_last, reverse=True)


def scored_titles(db: sqlite3.Connection, query: Query, filters: Mapping[str, str]) -> Iterator[Scored]:
    """The sessions whose title matches, or whose id starts with what was typed."""
    in_view = [*conditions(db, "sessions", filters).values()]
    in_view += ["project in (select value from json_each(:among))"] if "among" in filters else []
    typed = " ".join(term.text for term in query.terms)
    for row_id, session_id, title, ended_at in db.execute(
        f"select rowid, id, title, coalesce(ended_at, '') from sessions where {' and '.join(in_view) or 'true'}",
        bound(filters),
    ):
        if len(typed) >= _SHORTEST_ID and session_id.startswith(typed):
            yield Scored(_ID_WEIGHT, Key(ended_at, TITLES, row_id), session_id)
        elif query.matches(title := as_read(title)):
            bonus = sum(worth for run, worth in query.runs if run.is_in(title))
            yield Scored(_TITLE_WEIGHT * (1 + bonus), Key(ended_at, TITLES, row_id), session_id)


def by_session(scored: list[Scored], room: int) -> list[tuple[Scored, int]]:
    """In the order of results, each hit with the number that its session has.

    Where they would not fit in `room`, a session keeps only its best hits. A title is a hit only if it is alone.
    """
    groups = defaultdict(list)
    for hit in sorted(scored, key=_best_last, reverse=True):
        groups[hit.session_id or hit.key].append(hit)
    most = len(scored) if len(scored) <= room or len(groups) == 1 else max(room // len(groups), _SHOWN_OF_A_SESSION)
    ordered = []
    for group in sorted(groups.values(), key=_session_score, reverse=True):
        hits = [hit for hit in group if hit.key.area_table != TITLES] or group
        ordered += [(hit, len(hits)) for hit in hits[:most]]
    return ordered


def _session_score(hits: list[Scored]) -> tuple[float, Key]:
    """More hits help, but never so much that tool output passes what was said."""
    return hits[0].score * min(1 + math.log(len(hits)) / 10, 1.4), hits[0].key


def _best_last(hit: Scored) -> tuple[float, Key]:
    return hit.score, hit.key


def _brevity(characters: int) -> float:
    """From 1 down to a half, in steps, so that the newer of two texts of like length comes first."""
    return max(1 - 0.0625 * (characters // 256).bit_length(), 0.5)


def _bonuses(candidates: Candidates, query: Query, number: int) -> dict[int, float]:
    signs = [(run.phrase, float(worth)) for run, worth in query.runs]
    if query.least:
        # Of rows that each lack some word, those with the rarer words are nearer.
        signs += [(term.phrase, 4 / math.log2(2 + candidates.matches.count(term.phrase))) for term in query.terms]
    bonuses: dict[int, float] = defaultdict(float)
    for phrase, worth in signs:
        for row_id in candidates.holding(number, phrase):
            bonuses[row_id] += worth
    return bonuses
