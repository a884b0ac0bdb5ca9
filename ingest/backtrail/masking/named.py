"""Values that are secret because of what they are called or where they stand."""

import re
from collections.abc import Iterator
from functools import lru_cache

from backtrail.masking import placeholders
from backtrail.masking.rule import BLANK, QUOTE, SLASH, SPACE, WORD_START, Rule, Span, compiled, decoded

LONGEST_VALUE = 8192
_LONGEST_NAME = 80
# Names inside a longer value are not examined again, which keeps the work linear.
_LONGEST_NESTING = 256

_PASSWORD_NAME = "(?i:password|passwd|passphrase|[_.-]pass|[_;]pwd)"
_KEY_NAME = (
    "(?i:secret|token|credentials?|secret_key_base|auth|"
    "(?:api|access|secret|private|account|auth|app|client|signing|encryption|master|license|role)[_-]?key)|_KEY"
)
NAME = f"(?:{_PASSWORD_NAME}|{_KEY_NAME})"
# Names that end like a secret's and are none.
_HARMLESS_WORD = (
    "public|publishable|page|next|continuation|pagination|cursor|sync|cache|storage|idempotency|sort|partition|"
    "primary|foreign|eos|bos|pad|unk|cancellation|design|color|request|change|update"
)

_LINE_NUMBER = r"(?:[0-9]+(?:[^ -~]|\\+t|\\+u2192)+)?"
_ASSIGNS = f"(?:{QUOTE}\\]?)?(?:: ?(?:str|string) )?{BLANK}*(?::=|=>|[:=]){BLANK}*"
_JSON_COLON = r'"\s*:\s*'
_VALUE_FIELD = f"(?:{QUOTE})?,?{SPACE}*{_LINE_NUMBER}{SPACE}*(?:{QUOTE})?[vV]alue(?:{QUOTE})?{SPACE}*:{SPACE}*"
_VALUE_START = rf"""(?:{QUOTE}[^"']|[^\s"'`,;=(){{}}\[\]<]{{{placeholders.SHORTEST_PASSWORD}}})"""
_QUOTED_VALUE = rb"""(\\*["'`])([^\n]*?)(?<!\\)\1"""
_BARE_VALUE = rb"""(?:[^\s"'`\\,;&\x00-\x1f]|&(?![&\s]|[\w.-]+=)|\\+/)"""
_SHELL_VALUE = rb"""(?:[^\s"'`\\,;&\x00-\x1f]|[,;&](?![&\s]|[\w.-]+=)|\\+/)"""

_ASSIGNMENT = f"({NAME})({_ASSIGNS}|{_JSON_COLON}|{_VALUE_FIELD})"
_FLAG = f"{WORD_START}-(-[a-z-]*(?:password|passphrase|secret|token|api-?key|(?:access|secret)-key)){BLANK}+"
_SCHEME = "(?i:bearer|basic|token)"
_HEADER = (
    f"(?:(?i:authorization)(?:{_ASSIGNS}|{_JSON_COLON})(?:{QUOTE})?{_SCHEME}|Bearer){BLANK}+"
    f"((?:[A-Za-z0-9_.~+=|:-]|{SLASH}){{{placeholders.SHORTEST_TOKEN},}})"
)
_URL_PASSWORD = rf"""[a-z0-9]:{SLASH}{SLASH}[^\s"'`/:<>]*:([^\s"'`/<>]+)@[A-Za-z0-9\[${{]"""
_CURL_USER = rf"""curl (?:[^\n|]|\\\n)*?(?:-u|--user){BLANK}+(?:{QUOTE})?[\w.@$-]+:([^\s"'`\\]+)"""
_XML_ELEMENT = rf"""<[\w.-]*(?i:password|passphrase|secret|api[_-]?key)>([^\s"<\\]{{4,}})<{SLASH}"""
_NEXT_WORD = f"{SPACE}+{_LINE_NUMBER}{SPACE}*"
_NETRC_ENTRY = rf"""machine{BLANK}+[\w.-]+{_NEXT_WORD}login{BLANK}+[\w.@+-]+{_NEXT_WORD}password{BLANK}+([^\s"\\]+)"""
_MYSQL_FLAG = rf"""mysql[a-z]*(?: [\w.=$-]+)* -p(?:{QUOTE})?([^\s"'`\\]+)"""


def kind_of_named(name: str, value: str, *, literal: bool = True) -> str | None:
    """The kind of secret that `value` is, given its name. Unless it is known to be `literal`, it may be code."""
    name = name[-_LONGEST_NAME:]
    if not placeholders.SHORTEST_PASSWORD <= len(value) <= LONGEST_VALUE or not _is_telling(name):
        return None
    if placeholders.has_word(_HARMLESS_WORD, placeholders.words_of(name)[-3:]) or placeholders.is_stand_in(value):
        return None
    if not literal and placeholders.could_be_code(value):
        return None
    if re.search(_PASSWORD_NAME + r"\Z", name):
        is_sentence = " " in value and "phrase" not in name.lower() and not name.isupper()
        is_test_result = name.lower().endswith("pass") and not name.isupper() and not placeholders.looks_random(value)
        return None if is_sentence or is_test_result or "\n" in value else "password"
    if placeholders.looks_random(value):
        return "named-secret"
    # A value that someone chose need not look random, but then the name must leave no doubt.
    is_certain = re.search(r"(?i:secret(?:[_-]?key)?)\Z|(?:API_?KEY|(?:API|AUTH|ACCESS|BOT)_TOKEN)\Z", name)
    is_word_like = len(value) >= placeholders.SHORTEST_TOKEN and not re.search(r"\s", value)
    return "named-secret" if is_certain and is_word_like else None


@lru_cache(maxsize=1024)
def _is_telling(name: str) -> bool:
    return re.search(NAME + r"\Z", name, re.ASCII) is not None


def _value_at(text: bytes, start: int, bare_pattern: bytes) -> tuple[int, int, bool]:
    """The start and end of the value that begins at `start`, and whether it is quoted."""
    limit = start + LONGEST_VALUE
    while text[limit : limit + 1] >= b"\x80" and text[limit] < 0xC0:  # not in the middle of a character
        limit -= 1
    if quoted := re.compile(_QUOTED_VALUE).match(text, start, limit):
        return quoted.start(2), quoted.end(2), True
    # Text that was cut short can lack the closing quote.
    bare = re.compile(rb"""(\\*["'])?(%s*)""" % bare_pattern).match(text, start, limit)
    assert bare
    value = bare[2].rstrip(b",;" if b"(" in bare[2] else b",;)]}")
    return bare.start(2), bare.start(2) + len(value), bare[1] is not None


def _name_ending_at(text: bytes, end: int) -> str:
    before = text[max(0, end - _LONGEST_NAME) : end].decode("latin-1")
    return re.split(r"\\[nrt]|[^A-Za-z0-9_.;-]", before)[-1]


def _ends_line(text: bytes, position: int) -> bool:
    return re.match(rb"[ \t]*(?:$|[\r\n#]|\\+[rn])", text[position : position + 16]) is not None


def _find_assigned(text: bytes) -> Iterator[Span]:
    examined = 0
    for match in compiled(_ASSIGNMENT).finditer(text):
        if match.start() < examined:
            continue
        name = _name_ending_at(text, match.end(1))
        if match[2] == b":" and text.endswith(b":" + name.encode(), 0, match.end(1)):
            continue  # one part of an identifier, such as an ARN
        is_shell_variable = match[2] == b"=" and name.isupper()
        start, end, quoted = _value_at(text, match.end(), _SHELL_VALUE if is_shell_variable else _BARE_VALUE)
        if not quoted and end - start > _LONGEST_NESTING:
            examined = end
        value = decoded(text[start:end])
        # `password: hunter2` on a line of its own is configuration; `password: newPassword,` is code.
        is_plain = re.search(r"[0-9]", value) or (name.isupper() and match[2].startswith(b":"))
        is_setting = is_plain and _ends_line(text, end) and not re.search(r"[(\[<.]", value)
        is_lookup = re.match(r"[A-Za-z_.]{3,}[(\[]", value)
        if kind := kind_of_named(
            name, value, literal=bool(quoted or is_setting or (is_shell_variable and not is_lookup))
        ):
            yield Span(start, end, kind, text[start:end])


def _find_flagged(text: bytes) -> Iterator[Span]:
    for match in compiled(_FLAG).finditer(text):
        start, end, quoted = _value_at(text, match.end(), _BARE_VALUE)
        value = decoded(text[start:end])
        # Help text follows a flag with plain words.
        is_argument = quoted or (re.search(r"[0-9]", value) and not value.startswith("-"))
        if kind := kind_of_named(decoded(match[1]), value, literal=bool(is_argument)):
            yield Span(start, end, kind, text[start:end])


def is_header_credential(value: str) -> bool:
    return placeholders.looks_random(value) and not placeholders.is_stand_in(value)


def _find_in_headers(text: bytes) -> Iterator[Span]:
    for match in compiled(_HEADER).finditer(text):
        value = match[1].rstrip(b".:")
        if is_header_credential(decoded(value)):
            yield Span(match.start(1), match.start(1) + len(value), "authorization", value)


def _password_rule(kind: str, pattern: str, hint: str) -> Rule:
    def find(text: bytes) -> Iterator[Span]:
        for match in compiled(pattern).finditer(text):
            if not placeholders.is_stand_in(decoded(match[1])):
                yield Span(match.start(1), match.end(1), kind, match[1])

    return Rule(hint, find)


RULES = [
    Rule(_HEADER, _find_in_headers),
    _password_rule("url-password", _URL_PASSWORD, _URL_PASSWORD),
    _password_rule("password", _CURL_USER, rf"(?:-u|--user){BLANK}+(?:{QUOTE})?[\w.@$-]+:"),
    _password_rule("password", _MYSQL_FLAG, r"mysql[a-z]*(?: [\w.=$-]+)* -p"),
    _password_rule("password", _XML_ELEMENT, r"(?i:password|passphrase|secret|api[_-]?key)>[^\s]"),
    _password_rule("password", _NETRC_ENTRY, rf"login{BLANK}+[\w.@+-]+{_NEXT_WORD}password"),
    Rule(_FLAG, _find_flagged),
    Rule(rf"""{_ASSIGNMENT}{_VALUE_START}|{NAME}(?:{_JSON_COLON}"|{_VALUE_FIELD}"|=[^\s=])[^"]""", _find_assigned),
]
