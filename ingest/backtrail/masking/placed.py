"""Values that are secret because of where they stand: in a header, a URL, a command or a statement."""

import re
from collections.abc import Callable, Iterator

from backtrail.masking import placeholders
from backtrail.masking.names import LONGEST_VALUE, as_shown
from backtrail.masking.rule import BLANK, LINE_NUMBER, QUOTE, SLASH, SPACE, Rule, Span, decoded, matches

_WORD = r"""[^\s"'`\\]+"""
# Only one of the groups takes part in a match.
_QUOTED = r"""\\*'([^'\n\\]+)|\\*"([^"\n\\]+)"""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s"'`\\;|)-][^\s"'`\\;|)]*))"""
_SAME_COMMAND = r"(?:[^\n|;&]|\\\n)*?"
_NEXT_WORD = f"{SPACE}+{LINE_NUMBER}{SPACE}*"
_TOKEN = f"(?:[A-Za-z0-9_.~+=|:%-]|{SLASH})"

_HEADER = (
    rf"(?:(?i:authorization)(?:{QUOTE}\]?)?{SPACE}*(?:=>|[:=,]){SPACE}*(?:{QUOTE})?"
    rf"(?:(?i:bearer|basic|token|bot|api-?key|key|ssws|oauth){BLANK}+)?|Bearer{BLANK}+)"
    rf"({_TOKEN}{{{placeholders.SHORTEST_TOKEN - 1},}}[A-Za-z0-9_=+/-])"
)
_URL_START = f"[a-z0-9]:{SLASH}{SLASH}"
_URL_USER = r"""[^\s"'`/:<>]*"""
_URL_HOST = r"@[A-Za-z0-9\[${]"
_COOKIES = rf"(?:(?i:cookie)(?:{QUOTE})?{SPACE}*[:=]|--cookie| -b){SPACE}*(?:{QUOTE})?[\w.-]+="
_COOKIE = re.compile(rb"([\w.-]{1,80})=([\w.~+/=%|:-]+)(?:; ?)?")
_LOGIN_COOKIE = re.compile(rb"(?i)sess|sid\b|auth|token|jwt|login|remember|identity")
_SECRET_MANIFEST = rf"kind:{BLANK}*(?:Secret(?:\s|\\+[rn])|{QUOTE}Secret{QUOTE})"
_MANIFEST_DATA = re.compile(rb"\b(?:stringD|d)ata:[ \t]*\r?\n")
_MANIFEST_ENTRY = re.compile(
    rb"""(?: *[0-9]+(?:\t|\xe2\x86\x92))?[+-]? +([\w.-]+): +(?:[|>]-?\s+|["'])?([^\s"']+)["']?\r?(?:\n|$)"""
)


def _is_given(value: str) -> bool:
    return len(value) >= 3 and not placeholders.is_stand_in(value[:LONGEST_VALUE])


def _is_generated(value: str) -> bool:
    is_code_or_scheme = re.match(r"[A-Za-z_]+\.[A-Za-z_]+\b|[A-Z0-9-]+-SHA-?[0-9]+$", value)
    return placeholders.looks_random(value) and _is_given(value) and not is_code_or_scheme


def _is_long_and_generated(value: str) -> bool:
    return len(value) >= 20 and placeholders.looks_generated(value) and _is_given(value)


def _is_not_a_path(value: str) -> bool:
    """In https://host:8443/a@b, what follows the colon is a port and a path."""
    return not re.match(r"[0-9]*\\*/|\$|\{", value) and placeholders.looks_chosen(value) and _is_given(value)


def _rule(kind: str, name: str, pattern: str, hint: str = "", test: Callable[[str], bool] = _is_given) -> Rule:
    """The value is the last group that took part. A `name` that is empty is taken from the first."""

    def find(text: bytes) -> Iterator[Span]:
        for match in matches(pattern, text):
            number = max(number for number, group in enumerate(match.groups(), 1) if group)
            if test(decoded(match[number])):
                yield Span(
                    match.start(number), match.end(number), kind, match[number], name or as_shown(decoded(match[1]))
                )

    return Rule(hint or pattern, find)


def _flag_rule(command: str, flag: str) -> Rule:
    """A hint stops at the command: one that ran on to the flag would slow the search for all of them."""
    return _rule("password", "", rf"\b({command}) (?:{_SAME_COMMAND} )??{flag}{_ARGUMENT}", f"(?:{command}) ")


def _find_in_urls(text: bytes) -> Iterator[Span]:
    for pattern, test in _URL_PASSWORDS:
        for match in matches(pattern + r"([\w.-]*)", text):
            if test(decoded(match[1])):
                host = decoded(text[match.start(2) - 1 : match.end(2)])
                yield Span(match.start(1), match.end(1), "url-password", match[1], as_shown(host))


_URL_PASSWORDS = (
    (rf"""{_URL_START}{_URL_USER}:([^\s"'`/<>]+){_URL_HOST}""", _is_given),
    (rf"""{_URL_START}{_URL_USER}:((?:[^\s"'`/<>@:]*/){{1,4}}[^\s"'`/<>@:]+){_URL_HOST}""", _is_not_a_path),
    (rf"{_URL_START}([\w-]{{20,}}){_URL_HOST}", _is_long_and_generated),
)


def _find_in_cookies(text: bytes) -> Iterator[Span]:
    position = 0
    for match in matches(_COOKIES.removesuffix(r"[\w.-]+="), text):
        position = max(position, match.end())
        while cookie := _COOKIE.match(text, position):
            position = cookie.end()
            if _LOGIN_COOKIE.search(cookie[1]) and _is_generated(decoded(cookie[2])):
                yield Span(*cookie.span(2), "cookie", cookie[2], as_shown(decoded(cookie[1])))


def _find_in_manifests(text: bytes) -> Iterator[Span]:
    """Every entry of a Kubernetes Secret, whose `data` may stand before or after its `kind`."""
    for document in re.finditer(rb"(?s).+?(?:---\r?\n|\Z)", text):
        if not re.search(rb"""kind:[ \t]*["']?Secret["'\s]""", document[0]):
            continue
        for data in _MANIFEST_DATA.finditer(text, *document.span()):
            position = data.end()
            while entry := _MANIFEST_ENTRY.match(text, position, document.end()):
                position = entry.end()
                if len(entry[2]) >= placeholders.SHORTEST_TOKEN and _is_given(decoded(entry[2])):
                    yield Span(*entry.span(2), "named-secret", entry[2], as_shown(decoded(entry[1])))


_SQL_TEXT = r"\\*'([^'\s\\]+)"
_CURL_USER = rf"(?:-u{BLANK}+|--user(?:=|{BLANK}+))(?:{QUOTE})?"
_CURL_NAME = r"[\w.@$-]*:"
_LOGIN = "(?:docker|podman|az|oc|helm registry|cf|skopeo) login"

RULES = [
    _rule("authorization", "Authorization", _HEADER, test=_is_generated),
    Rule("|".join(pattern for pattern, _ in _URL_PASSWORDS), _find_in_urls),
    _rule(
        "url-token",
        "",
        r"[?&;](key|sig|code|jwt|(?:X-Amz-|X-Goog-)?Signature)=([A-Za-z0-9_.~+%=-]{20,})",
        test=_is_long_and_generated,
    ),
    Rule(_COOKIES, _find_in_cookies),
    _rule("cookie", "", r"(_gitlab_session|PHPSESSID|JSESSIONID|connect\.sid)=([\w.%-]{20,})", test=_is_generated),
    Rule(_SECRET_MANIFEST, _find_in_manifests),
    _rule(
        "password",
        "curl",
        rf"curl (?:[^\n|]|\\\n)*?{_CURL_USER}{_CURL_NAME}(?:{QUOTE})?({_WORD})",
        _CURL_USER + _CURL_NAME,
    ),
    # An API key in place of the user, with no password.
    _rule("url-token", "curl", rf"{_CURL_USER}([\w-]{{20,}}):", test=_is_long_and_generated),
    _rule("authorization", "", rf"-H {QUOTE}((?:X-)?Key): *([\w-]{{20,}})", test=_is_generated),
    _rule("named-secret", "", r"(sonar\.login)[=:] ?([0-9a-f]{40})"),
    _flag_rule("mysql(?:dump|admin|sh)?|mariadb(?:-dump)?", "-p"),
    _flag_rule(f"{_LOGIN}|mongo(?:sh|dump|restore)?", "-p +"),
    _rule("password", "sshpass", f"sshpass +-p *{_ARGUMENT}", "sshpass +-p"),
    _flag_rule("redis-cli", "(?:-a|--pass) +"),
    _flag_rule("sqlcmd|mosquitto_[ps]ub", "-P +"),
    _flag_rule("ldap(?:search|add|modify)", "-w +"),
    _flag_rule("keytool|jarsigner", "-(?:store|key)pass +"),
    _rule("password", "auth", rf"(?:auth=|BasicAuth)\({QUOTE}[\w.@-]+{QUOTE}, *{QUOTE}({_WORD})"),
    _rule("password", ".pgpass", rf":543[0-9]:[\w*-]+:[\w*.-]+:({_WORD})"),
    _rule("password", "openssl", f"-pass(?:in|out)? pass:({_WORD})"),
    _rule(
        "password",
        "",
        rf"\b(requirepass|masterauth) {_ARGUMENT}",
        "requirepass |masterauth ",
        placeholders.looks_chosen,
    ),
    _rule(
        "password",
        "login",
        rf"echo (?:-n )?{_ARGUMENT}(?:{QUOTE})? *\| *(?:sudo -S|{_LOGIN})",
        rf"\| *(?:sudo -S|{_LOGIN})",
    ),
    _rule("password", "SQL", r"(?:PASSWORD[ (]|IDENTIFIED (?:WITH \w+ )?BY |(?:with|encrypted) password )" + _SQL_TEXT),
    _rule("password", "SQL", r"identified (?:with \w+ )?by " + _SQL_TEXT, test=placeholders.looks_chosen),
    _rule(
        "password",
        "",
        rf"""<([\w.-]*(?i:password|passphrase|secret|api[_-]?key))>([^\s"<\\]{{4,}})<{SLASH}""",
        r"(?i:password|passphrase|secret|api[_-]?key)>[^\s]",
    ),
    _rule(
        "password",
        "",
        rf"""machine{BLANK}+([\w.-]+){_NEXT_WORD}login{BLANK}+[\w.@+-]+{_NEXT_WORD}password{BLANK}+([^\s"\\]+)""",
        rf"login{BLANK}+[\w.@+-]+{_NEXT_WORD}password",
    ),
]
