"""What the archive keeps of each secret that was ever masked: its clues, which outlast the session that named it.

They are among the archive's facts and not in its journal, because the index mirrors the journal.
"""

import json
from functools import lru_cache

from backtrail.archive.store import Archive
from backtrail.masking.known import Clue, Known

_LISTS = "from facts where name glob 'clues *'"


def lists_kept(archive: Archive) -> int:
    """Clues are added a list at a time, and no list is ever taken away."""
    return int(archive.db.execute(f"select count(*) {_LISTS}").fetchone()[0])


def known_secrets(archive: Archive, after: int = 0) -> Known:
    """All of them, or those that are not in the first `after` lists."""
    lists = archive.db.execute(f"select value {_LISTS} order by name limit -1 offset ?", [after])
    return _known(archive.fact("fingerprint_key"), tuple(text for (text,) in lists))


def remember(archive: Archive, clues: set[Clue]) -> None:
    if new := clues and clues - known_secrets(archive).clues:
        name = f"clues {lists_kept(archive) + 1:09}"
        archive.db.execute("insert into facts values (?, ?)", [name, json.dumps(sorted(new))])


def give_up_characters(archive: Archive, still_held: set[str]) -> None:
    """Of the secrets whose fingerprints are not among these, keep no character. They are still recognised."""
    for name, text in archive.db.execute(f"select name, value {_LISTS}").fetchall():
        clues = (Clue(*fields) for fields in json.loads(text))
        kept = (clue if clue.fingerprint in still_held else clue.without_characters() for clue in clues)
        archive.db.execute("update facts set value = ? where name = ?", [json.dumps(list(filter(None, kept))), name])


@lru_cache(maxsize=2)
def _known(key: bytes, lists: tuple[str, ...]) -> Known:
    return Known(key, (Clue(*fields) for text in lists for fields in json.loads(text)))
