"""Text whose words SQLite's tokenizer cannot tell apart: scripts written without spaces, and coloured output.

A row that has any is indexed a second time, in NAME_fts_spaced, with a space around each such character. A run of
them is then found as a phrase. Other rows cost one scan and no space.
"""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose particles are joined to the word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
# Compiled when first used, which an ingest with nothing to read is spared.
_UNSPACED_RUN = f"[{UNSPACED}]+"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# All bytes but ESC and those that can open such a character in UTF-8. Dropping them is far quicker than a search.
_TELL_NOTHING = bytes(set(range(256)) - {0x1B, 0xE0, 0xE1, *range(0xE3, 0xF1)})


def has_unspaced(text: str) -> bool:
    return not text.isascii() and re.search(_UNSPACED_RUN, text) is not None


def needs_spacing(utf8: bytes) -> bool:
    telling = utf8.translate(None, _TELL_NOTHING)
    return bool(telling) and (b"\x1b" in telling or has_unspaced(utf8.decode()))


def as_read(text: str) -> str:
    """The text as a person sees it: no colour codes, and accents joined to their letters."""
    return unicodedata.normalize("NFC", _TERMINAL_CODE.sub("", text))


def spaced(text: str) -> str:
    return re.sub(_UNSPACED_RUN, lambda run: f" {' '.join(run.group())} ", as_read(text))
