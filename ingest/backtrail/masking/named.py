"""The forms in which a name stands beside its value: assignments, flags, tables, defaults in code and the like."""

import re
from collections.abc import Iterator
from functools import partial

from backtrail.masking import placeholders
from backtrail.masking.names import LONGEST_NAME, LONGEST_VALUE, NAME, as_shown, kind_of_named
from backtrail.masking.rule import BLANK, LINE_NUMBER, QUOTE, SPACE, Rule, Span, decoded, matches

# Names inside a longer value are not examined again, which keeps the work linear.
_LONGEST_NESTING = 256

_TYPE = r"(?:: ?(?:&(?:'static )?)?(?:str|[sS]tring|SecretStr) | string |\[\] )"
_ASSIGNS = f"(?:{QUOTE}\\]?)?{_TYPE}?{BLANK}*(?::=|=>|\\?=|[:=]){BLANK}*"
_JSON_COLON = r'"\s*:\s*'
_VALUE_FIELD = f"(?:{QUOTE})?,?{SPACE}*{LINE_NUMBER}{SPACE}*(?:{QUOTE})?[vV]alue(?:{QUOTE})?{SPACE}*[:=]{SPACE}*"
_BARE_START = rf"""[^\s"'`,;=(){{}}\[\]<]{{{placeholders.SHORTEST_PASSWORD}}}"""
_VALUE_START = rf"""(?:{QUOTE}[^"']|\\*"'|{_BARE_START})"""
_QUOTED_VALUE = re.compile(rb"""(\\{0,64}["'`])([^\n]*?)(?<!\\)\1""")
_BARE_VALUE = re.compile(rb"""(\\*["'])?((?:[^\s"'`\\,;&\x00-\x1f]|&(?![&\s]|[\w.-]{1,80}=)|\\+/)*)""")
_SHELL_VALUE = re.compile(rb"""(\\*["'])?((?:[^\s"'`\\,;&\x00-\x1f]|[,;&](?![&\s]|[\w.-]{1,80}=)|\\+/)*)""")

_ASSIGNMENT = f"({NAME})({_ASSIGNS}|{_JSON_COLON}|{_VALUE_FIELD})"
_TABLE = r"(?m)^([^\n|]*\|[^\n]*)\n[^\n|]*\|[ :|-]+\r?\n((?:[^\n|]*\|[^\n]*\n?)+)"
_CLOSE = rf"(?:{QUOTE}[\])]?)?"
# What stands before the name, and between it and the value. In these forms, words that follow are mostly prose or code.
_LOOSE_FORMS = (
    # --password VALUE
    (r"(?:^|[^A-Za-z0-9])--?[a-z-]*", f"{BLANK}+"),
    # ENV DB_PASSWORD VALUE, aws configure set aws_secret_access_key VALUE
    (rf"(?:ENV|[sS]et[eE]nv|setx?|#define|config|-[gU]?x){BLANK}+[\w./:\\-]*", f"{BLANK}+(?:(?:--body|-b) )?"),
    # | DB_PASSWORD | VALUE |
    ("", rf"[`*]*{BLANK}*\|{BLANK}+"),
    # **Password:** VALUE
    ("", rf"(?::\*\*|\*\*:){BLANK}*"),
    ("", " is:? "),
    # getenv("DB_PASSWORD", "VALUE")
    (rf"\({QUOTE}[\w.-]*", rf"{QUOTE},{BLANK}*(?:default{BLANK}*[=:]{BLANK}*)?"),
    # env.DB_PASSWORD || "VALUE"
    ("", rf"{_CLOSE}{BLANK}+(?:\|\||\?\?|\?:|or){BLANK}+"),
)


def _value_at(text: bytes, start: int, bare_pattern: re.Pattern[bytes]) -> tuple[int, int, bool]:
    """The start and end of the value that begins at `start`, and whether it is quoted."""
    limit = start + LONGEST_VALUE
    while text[limit : limit + 1] >= b"\x80" and text[limit] < 0xC0:  # not in the middle of a character
        limit -= 1
    if quoted := _QUOTED_VALUE.match(text, start, limit):
        # In "secret: " + name + "!", the quote ends a string.
        is_between_strings = re.match(rb" ?[+.] ?[\w$.()\[\]]+ ?[+.] ?$|[,)] |\)+[,;.]| [+%] ", quoted[2])
        return quoted.start(2), quoted.start(2) if is_between_strings else quoted.end(2), True
    # Text that was cut short can lack the closing quote.
    bare = bare_pattern.match(text, start, limit)
    assert bare
    value = bare[2].rstrip(b",;" if b"(" in bare[2] else b",;)]}")
    is_cut = bare[1] is not None and not re.match(rb"[+.)]", value)
    return bare.start(2), bare.start(2) + len(value), is_cut


def _name_ending_at(text: bytes, end: int) -> str:
    before = text[max(0, end - LONGEST_NAME) : end].decode("latin-1")
    *earlier, name = re.split(r"\\[nrt]|\[[0-9;]*m|[^A-Za-z0-9_.;-]", before)
    return f"{earlier[-1]} {name}" if earlier and name.lower() == "key" else name


def _ends_line(text: bytes, position: int) -> bool:
    return re.match(rb"[ \t]*(?:$|[\r\n#]|\\+[rn])", text[position : position + 16]) is not None


def _is_yaml_key(text: bytes, end: int, name: str) -> bool:
    start = end - len(name)
    before = text[max(start - 40, 0) : start]
    return text.startswith(b": ", end) and re.search(rb"(?:^|\n|[0-9]\t|\xe2\x86\x92)[ +-]*\Z", before) is not None


def _find_assigned(text: bytes) -> Iterator[Span]:
    examined = 0
    for match in matches(_ASSIGNMENT, text):
        if match.start() < examined:
            continue
        name = _name_ending_at(text, match.end(1))
        if match[2] == b":" and text.endswith(b":" + name.encode(), 0, match.end(1)):
            continue  # one part of an identifier, such as an ARN
        if text.endswith(b"::" + name.encode(), 0, match.end(1)) and b"=" not in match[2]:
            continue  # the name of a type
        is_shell_variable = match[2] == b"=" and name.isupper()
        # ${DB_PASSWORD:-VALUE}
        is_default = match[2] in (b":", b":=") and text.endswith(b"${" + name.encode(), 0, match.end(1))
        if is_default and text.startswith((b"?", b"+"), match.end()):
            continue
        start = match.end() + (is_default and text.startswith(b"-", match.end()))
        start, end, quoted = _value_at(text, start, _SHELL_VALUE if is_shell_variable else _BARE_VALUE)
        if is_default:
            end = start + len(text[start:end].partition(b"}")[0])
        if not quoted and end - start > _LONGEST_NESTING:
            examined = end
        value = decoded(text[start:end])
        # `password: hunter2` on a line of its own is configuration; `password: newPassword,` is code.
        is_plain = re.search(r"[0-9]", value) or (name.isupper() and match[2].startswith(b":"))
        is_plain = is_plain or (re.fullmatch("[a-z]{6,}", value) and _is_yaml_key(text, match.end(1), name))
        is_setting = is_plain and _ends_line(text, end) and not re.search(r"[(\[<.]", value)
        is_lookup = re.match(r"[A-Za-z_.]{3,}[(\[]", value)
        literal = bool(quoted or is_setting or is_default or (is_shell_variable and not is_lookup))
        if kind := kind_of_named(name, value, literal=literal):
            yield Span(start, end, kind, text[start:end], as_shown(name))


def _find_loose(pattern: str, text: bytes) -> Iterator[Span]:
    examined = 0
    for match in matches(pattern, text):
        if match.start() < examined:
            continue
        name = _name_ending_at(text, match.end(1))
        start, end, quoted = _value_at(text, match.end(), _BARE_VALUE)
        if end - start > _LONGEST_NESTING:
            examined = end
        if not quoted:
            end = start + len(text[start:end].rstrip(b".:*"))
        value = decoded(text[start:end])
        is_argument = quoted and (name.startswith("-") or name.isupper()) and b"`" not in text[start - 1 : start]
        is_chosen = placeholders.looks_chosen(value) and (quoted or not re.search(r"^-|[(\[<=]\W|\w\.\w+$|\w\(", value))
        if (is_argument or is_chosen) and (kind := kind_of_named(name, value)):
            yield Span(start, end, kind, text[start:end], as_shown(name))


def _find_in_columns(text: bytes) -> Iterator[Span]:
    """The cells below a telling heading in a Markdown table."""
    for table in matches(_TABLE, text):
        headings = [decoded(cell).strip(" *`") for cell in table[1].split(b"|")]
        start = table.start(2)
        for row in table[2].splitlines(keepends=True):
            at = start
            for heading, cell in zip(headings, row.split(b"|"), strict=False):
                value = cell.strip(b" *`")
                if (kind := kind_of_named(heading, decoded(value))) and placeholders.looks_chosen(decoded(value)):
                    first = at + cell.index(value)
                    yield Span(first, first + len(value), kind, value, as_shown(heading))
                at += len(cell) + 1
            start += len(row)


def _loose_rule(before: str, between: str) -> Rule:
    pattern = f"{before}({NAME}){between}"
    return Rule(pattern + _VALUE_START, partial(_find_loose, pattern))


RULES = [
    Rule(rf"{NAME}[`*]* *\|", _find_in_columns),
    *(_loose_rule(before, between) for before, between in _LOOSE_FORMS),
    Rule(rf"""{_ASSIGNMENT}{_VALUE_START}|{NAME}(?:{_JSON_COLON}"|{_VALUE_FIELD}"|=[^\s=])[^"]""", _find_assigned),
]
