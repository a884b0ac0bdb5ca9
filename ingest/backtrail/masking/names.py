"""Whether a name, such as DB_PASSWORD_PROD, says that the value beside it is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache

from backtrail.masking import placeholders

LONGEST_VALUE = 8192
LONGEST_NAME = 80

_PASSWORD = "(?i:password|passwd|passphrase|[_.-]pass|[_;]pwd|_pw)"
_KEY = (
    "(?i:secret|token|credentials?|creds|secret_key_base|auth|[_.-]key|_pat|contribsys__com|"
    "(?:api|access|secret|private|account|auth|app|client|signing|encryption|master|license|role)[_ -]?key)|[a-z]Key"
)
# Matches the end of every name that may be telling. `_standing_of` then looks closer.
NAME = f"(?:{_PASSWORD}|{_KEY})[0-9]*(?:[_-][A-Za-z0-9]+|[A-Z][a-z]+){{0,3}}"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# After the telling word, these only say which one it is.
_WHICH_ONE = _words(
    "prod production live dev development staging stage test testing qa uat local ci sandbox old new backup primary "
    "secondary admin root ro rw readonly v b value plain plaintext raw base eu us"
)
# After the telling word, these say that the value is something about the secret.
_ABOUT_IT = _words(
    "id ids name names file path dir url uri endpoint host port type kind hash hashed hasher digest sha prefix "
    "fingerprint suffix length len min max size count limit ttl expiry expires expiration at timeout header field "
    "label placeholder hint error message text regex pattern policy env var ref arn version source method mode format "
    "algorithm alg provider user username email address enabled required helper command cmd class selector input "
    "public pub index budget usage domain issuer audience scope description title char chars re uuid"
)
# Directly before `key` or `token`, these say that it is no credential.
_OTHER_KEYS = _words(
    "public pub publishable idempotency cache sort partition foreign object s site host gpg row routing dedupe"
)
_OTHER_TOKENS = _words(
    "page next continuation pagination cursor sync cache idempotency eos bos pad unk cancellation design color "
    "request change update resume resumption public"
)
_CREDENTIAL_KEYS = _words(
    "api access secret private account auth app client signing encryption master license role subscription "
    # Services whose keys have no prefix.
    "adafruit airtable algolia alibaba asana beamer bitbucket bittrex cloudflare codecov cohere coinbase confluent "
    "contentful datadog dd discord droneci dropbox etsy facebook fastly finicity finnhub flickr freshbooks gitter "
    "gocardless heroku hubspot intercom jfrog kraken kucoin launchdarkly linkedin lob looker mailchimp mailgun mapbox "
    "mattermost meraki messagebird netlify nytimes okta plaid rapidapi sendbird snyk sonar squarespace sumo sumologic "
    "travis twilio twitch twitter yandex zendesk azure openai stripe aws gemini mistral adobe artifactory atlassian "
    "bintray confluence jira linear newrelic relic privateai sentry sourcegraph telegram typeform xray"
)


class _Standing(Enum):
    PASSWORD = auto()
    # Something follows the telling word that may change its meaning.
    LIKELY_PASSWORD = auto()
    # The value need not look generated.
    CERTAIN = auto()
    LIKELY = auto()
    POSSIBLE = auto()


def kind_of_named(name: str, value: str, *, literal: bool = True) -> str | None:
    """The kind of secret that `value` is, given its name. Unless it is known to be `literal`, it may be code."""
    name = name[-LONGEST_NAME:]
    if not placeholders.SHORTEST_PASSWORD <= len(value) <= LONGEST_VALUE or not (standing := _standing_of(name)):
        return None
    if placeholders.is_stand_in(value) or (not literal and placeholders.could_be_code(value)):
        return None
    match standing:
        case _Standing.PASSWORD:
            is_sentence = " " in value and "phrase" not in name.lower() and not name.isupper()
            is_verdict = name.lower().endswith("pass") and not name.isupper() and not placeholders.looks_random(value)
            return None if is_sentence or is_verdict or "\n" in value else "password"
        case _Standing.LIKELY_PASSWORD:
            return "password" if placeholders.looks_chosen(value) else None
        case _Standing.POSSIBLE:
            return "named-secret" if len(value) >= 16 and placeholders.looks_generated(value) else None
    is_word_like = len(value) >= placeholders.SHORTEST_TOKEN and not re.search(r"\s", value)
    is_secret = placeholders.looks_random(value) or (standing is _Standing.CERTAIN and is_word_like)
    return "named-secret" if is_secret else None


def as_shown(name: str) -> str:
    """The name for the index. It is left out if it could hold a part of a secret that is glued to it."""
    name = name[-LONGEST_NAME:].rpartition(";")[2].lstrip(".")
    is_plain = re.fullmatch(r"[\w. -]+", name, re.ASCII) and len(re.findall(r"[0-9]+", name)) < 3
    return name if is_plain and not any(map(placeholders.looks_random, re.split(r"[_. -]", name))) else ""


@lru_cache(maxsize=4096)
def _standing_of(name: str) -> _Standing | None:
    if not re.search(NAME + r"\Z", name, re.ASCII):
        return None
    words = placeholders.words_of(name)
    for end in range(len(words), 0, -1):
        if standing := _standing_of_last(words[:end], name.isupper()):
            following = set(words[end:]) - _WHICH_ONE
            if following & _ABOUT_IT:
                return None
            if following:
                is_setting = standing is _Standing.PASSWORD and name.isupper()
                return _Standing.LIKELY_PASSWORD if is_setting else _Standing.POSSIBLE
            return standing
    return None


def _standing_of_last(words: list[str], is_upper: bool) -> _Standing | None:
    before, last = ["", *words][-2:]
    if last.endswith(("password", "passwd", "passphrase")) or last in ("pass", "pwd", "pw"):
        return _Standing.PASSWORD
    if last.endswith(("secret", "secretkey")) or (before, last) == ("secret", "key"):
        return _Standing.CERTAIN
    if is_upper and (before + last).endswith(("apikey", "apitoken", "authtoken", "accesstoken", "bottoken")):
        return _Standing.CERTAIN
    if last.endswith("token"):
        # FB_PAGE_TOKEN is a credential, and NEXT_PAGE_TOKEN is not.
        is_other = before in _OTHER_TOKENS and (not is_upper or set(words[:-1]) <= _OTHER_TOKENS)
        return None if is_other or words[-3:-1] == ["public", "key"] else _Standing.LIKELY
    if last == "key" and before in _OTHER_KEYS:
        return None
    if last.endswith("key") and (last.removesuffix("key") or before) in _CREDENTIAL_KEYS:
        return _Standing.LIKELY
    if last == "key":
        return _Standing.POSSIBLE if is_upper or _CREDENTIAL_KEYS.intersection(words) - {"app", "client"} else None
    if last == "pat":
        return _Standing.POSSIBLE
    is_telling = last.endswith(("auth", "credential", "credentials", "creds")) or (before, last) == (
        "contribsys",
        "com",
    )
    return _Standing.LIKELY if is_telling else None
