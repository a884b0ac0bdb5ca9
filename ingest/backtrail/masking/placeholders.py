"""Tell a real secret from a placeholder, a reference to one, or code."""

import re

from backtrail.masking.rule import MARKER_START

SHORTEST_PASSWORD = 4
SHORTEST_TOKEN = 8

_PLACEHOLDER_WORD = (
    "your|my|some|example|sample|dummy|fake|mock|test|placeholder|redacted|masked|hidden|changeme|change|todo|tbd|"
    "here|insert|replace|foo|bar|none|null|nil|undefined|true|false|yes|no|empty|required|optional|string|str|"
    "password|passwd|pass|pwd|passphrase|secret|token|key|apikey|value|xxx|include|omit|invalid|wrong|"
    "boolean|number|object|unknown|varchar|integer"
)
_VARIABLE = (
    r"\\?\$(?:[A-Za-z_]+[0-9]?$|[A-Z0-9_]+$|[A-Z_]{3,}\b|[a-z_]+(?:->|\[|\.))|\$env:|%\w+%$|%s$|%\(\w+\)|![A-Z]\w+ "
)
_BRACKETED = r"</?[\w -]+(?:>|$)|\[[\w -]*(?:\]|$)|\{[\w .\[\]]*(?:\}|$)|\([\w -]*(?:\)|$)"
_ADDRESS = r"/[a-z]+/|\.\.?/|~/|[a-z]+://|arn:|\S*/aws4_request|[0-9]+(?:\.[0-9]+){2,}$"
_FILE_NAME = (
    r"[\w./-]+\.(?:png|jpe?g|gif|svg|webp|pdf|txt|md|csv|json|ya?ml|toml|xml|html?|zip|gz|tar|parquet|log|"
    r"pem|key|crt|p12|pub|env|js|ts|py|go|rs|sh|sql|db|mp[34])"
)
# Default passwords that are also words of everyday work when a version or a digit follows.
_COMMON_WITH_DIGITS = (
    "postgres|postgresql|mysql|mariadb|redis|mongo|mongodb|oracle|python|ubuntu|debian|node|sqlite|sha|base|utf|"
    "oauth|user|test|admin|root|dev|demo|guest|password|pass|secret|token|key|value|abc|neo|ipv|http|int|uint|float"
)
_DOTTED_NAME = r"[&*!@:]?[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*"
_TEMPLATE = r"\$[{(]|\{\{|#\{|\{\w*\}|\.\.\.|…|\*\*\*|•••|(?i:xxxx)"


def words_of(text: str) -> list[str]:
    """The lower-cased words of a name in any of the usual casings."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)]


def has_word(pattern: str, words: list[str]) -> bool:
    return any(re.fullmatch(pattern, word) for word in words)


def is_made_up_token(body: str) -> bool:
    """Whether the part after a vendor's prefix is what documentation shows in place of a key."""
    if re.search(r"(?i)x{8}|example|your[_-]|placeholder|redacted", body):
        return True
    return re.fullmatch(r"[a-z]+(?:[_-][a-z]+)+|[A-Z]+(?:[_-][A-Z]+)+", body) is not None


def is_stand_in(value: str) -> bool:
    """Whether `value` only stands for a secret: `$TOKEN`, `<password>`, `your-key-here`, a path."""
    if MARKER_START.strip() in value or re.search(_TEMPLATE, value):
        return True
    if re.match(f"{_VARIABLE}|{_BRACKETED}|{_ADDRESS}", value) or re.fullmatch(_FILE_NAME, value):
        return True
    if len(set(value)) == 1 or not re.search(r"\w", value):
        return True
    if re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+", value):
        return True
    only_words = re.fullmatch(r"[A-Za-z_. :-]+\??", value) and not looks_random(value)
    return bool(only_words and has_word(_PLACEHOLDER_WORD, words_of(value))) or "EXAMPLE" in value


def looks_random(value: str) -> bool:
    """Whether `value` reads as generated: it breaks into many short runs of digits and letters, not into words."""
    if len(value) < SHORTEST_TOKEN or not re.fullmatch(r"[!-~]+", value):
        return False
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", value)
    digit_runs = sum(run.isdigit() for run in runs)
    characters = sum(map(len, runs))
    if digit_runs >= 3 and digit_runs < len(runs):
        return True
    short_runs = len(runs) >= 4 and characters < 3 * len(runs)
    return short_runs or (digit_runs > 0 and max(map(len, runs)) >= 20)


def looks_generated(value: str) -> bool:
    """A stricter test, for a value with little beside it to say that it is a secret."""
    longest = max(re.split(r"[^A-Za-z0-9]", value), key=len)
    is_mixed = value not in (value.lower(), value.upper()) or re.search(r"[0-9]", longest) is not None
    return is_mixed and looks_random(longest) and looks_random(value)


def looks_chosen(value: str) -> bool:
    """Whether `value` reads as a password and not as a word, a name or a number: `hunter2`, `Tr0ub4dor&3`."""
    if (
        len(value) < 6
        or re.search(r"\s", value)
        or re.fullmatch(f"(?i:{_COMMON_WITH_DIGITS})[0-9]{{0,3}}(?:-[a-z]+)*", value)
    ):
        return False
    return bool(re.search(r"[^\W\d_]", value) and re.search(r"[0-9]|\w[!@#$%^&*]", value)) or looks_random(value)


def is_common(value: str) -> bool:
    """Whether `value` may well mean something else where nothing calls it a secret: `postgres`, `shop_dev`, `1234`."""
    if re.fullmatch(r"[0-9]+", value):
        return len(value) < 14 or value in "0123456789" * 3
    if re.search(r"\s", value):
        # A passphrase. Anything with a flag or a path in it could hide a command.
        return not re.fullmatch(r"[^\W_]+(?: [^\W_]+){3,}[.!]?", value) and not looks_generated(value)
    if re.fullmatch(r"(?:[a-z0-9-]+[.@])+[a-z]{2,}(?::[0-9]+)?|[0-9T:.Z-]+|claude-[a-z0-9.-]+|neo4j", value):
        return True
    if looks_chosen(value) or (len(value) >= SHORTEST_TOKEN and not value.isascii()):
        return False
    return len(value) < 16 or len(words_of(value)) == 2


def could_be_code(value: str) -> bool:
    """Whether an unquoted `value` reads as a name, a number or an expression."""
    if re.match(_DOTTED_NAME + r"(?:[!?]?[(\[<{]|=[^=])|[=(\[{\\|]|[+!&*-]+[A-Za-z_.]+(?:[()\[]|$)", value):
        return True
    if re.fullmatch(_DOTTED_NAME + r"[)\]}!?:.]*", value):
        return not any(looks_random(part) for part in value.split("."))
    return re.fullmatch(r"[-+]?[0-9][0-9_.]*|0x[0-9a-fA-F]{1,8}", value) is not None
