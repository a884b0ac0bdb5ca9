"""Credentials that give themselves away by their prefix and length."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from backtrail.masking.placeholders import is_made_up_token, looks_generated
from backtrail.masking.rule import SLASH, WORD_START, Rule, Span, decoded, matches, which_of

ALNUM = "[A-Za-z0-9]"
URLSAFE = "[A-Za-z0-9_-]"
HEX = "[0-9a-f]"
UPPER = "[A-Z0-9]"
BASE64 = f"(?:[A-Za-z0-9+=]|{SLASH})"
# How much of a token that was cut short is enough to mask it.
_SHORTEST_PART = 10
# A bot's number in base64.
_DISCORD_ID = rf"[MNO][DTjz]{ALNUM}{{21,26}}\."
_DROPBOX_ID = URLSAFE + "{11}A{10}"

# (kind, prefix, body). Of two shapes that match the same bytes, the first names the kind.
SHAPES = (
    ("anthropic-key", r"sk-ant-(?:[a-z]+[0-9]{2}-)?", URLSAFE + "{20,}"),
    ("openrouter-key", "sk-or-v1-", HEX + "{32,}"),
    ("openai-key", "sk-(?:proj|svcacct|admin|None)-", URLSAFE + "{32,}"),
    ("api-key", "sk-", ALNUM + "{20,}"),
    ("github-token", "gh[pousr]_", ALNUM + "{30,}"),
    ("github-token", "github_pat_", "[A-Za-z0-9_]{40,}"),
    ("gitlab-token", "gl(?:pat|dt|rt|ptt|cbt|oas|ffct|ft|imt|agent|soat)-", URLSAFE + r"{20,}(?:(?:\.\w{2})?\.\w{9})?"),
    ("gitlab-token", "GR1348941", URLSAFE + "{20,}"),
    ("aws-access-key", "(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])", "[A-Z0-9]{16}"),
    ("google-api-key", "AIza", URLSAFE + "{35}"),
    ("google-api-key", "AIzaSy", URLSAFE + "{10,32}"),
    ("google-oauth-secret", "GOCSPX-", URLSAFE + "{24,}"),
    ("google-oauth-token", r"ya29\.(?:c\.)?", URLSAFE + "{30,}"),
    ("google-oauth-token", f"1{SLASH}{SLASH}0", URLSAFE + "{50,}"),
    ("slack-token", r"(?:xoxe\.)?(?:xox[abcdeoprs]|xapp)-", "[A-Za-z0-9-]{18,}"),
    ("stripe-key", "[sr]k_(?:live|test|prod)_", ALNUM + "{16,}"),
    ("webhook-secret", "whsec_", ALNUM + "{24,}"),
    ("huggingface-token", "(?:hf|api_org)_", ALNUM + "{30,}"),
    ("npm-token", "npm_", ALNUM + "{36,}"),
    ("pypi-token", "pypi-AgE", URLSAFE + "{40,}"),
    ("rubygems-token", "rubygems_", HEX + "{48}"),
    ("docker-token", "dckr_[po]at_", URLSAFE + "{24,}"),
    ("sendgrid-key", r"SG\.", URLSAFE + r"{22}\." + URLSAFE + "{43}"),
    ("digitalocean-token", "do[opr]_v1_", HEX + "{64}"),
    ("shopify-token", "shp(?:at|ca|pa|ss)_", HEX + "{32}"),
    ("groq-key", "gsk_", ALNUM + "{48,}"),
    ("xai-key", "xai-", ALNUM + "{60,}"),
    ("perplexity-key", "pplx-", ALNUM + "{40,}"),
    ("replicate-token", "r8_", ALNUM + "{37}"),
    ("linear-key", "lin_api_", ALNUM + "{32,}"),
    ("notion-token", "ntn_", ALNUM + "{40,}"),
    ("supabase-key", "(?:sbp_|sb_secret_)", URLSAFE + "{30,}"),
    ("databricks-token", "dapi", HEX + "{32}"),
    ("atlassian-token", "ATATT3", "[A-Za-z0-9_=-]{60,}"),
    ("sentry-token", "sntry[su]_", f"(?:_|{BASE64}){{40,}}"),
    ("vault-token", r"hv[sb]\.", URLSAFE + "{24,}"),
    ("tailscale-key", "tskey-[a-z]+-", "[A-Za-z0-9-]{24,}"),
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("telegram-token", "(?:bot)?[0-9]{8,10}:AA", URLSAFE + "{33}"),
    ("jwt", "eyJ", URLSAFE + r"{8,}\.eyJ" + URLSAFE + r"{4,}\." + URLSAFE + "{16,}"),
    ("jwt", "eyJ", URLSAFE + r"{8,}\.eyJ" + URLSAFE + rf"{{16,}}(?:\.{URLSAFE}+)?"),
    ("jwt", "ZXlK(?:aGJHY2lP|MGVYQWlP|cmFXUWlP)", BASE64 + "{60,}"),
    # With another first field, the dot before its second part tells it from other JSON. Base64 has three spellings.
    ("jwt", "ZXlK", f"{ALNUM}+(?:LmV5S|5leU|uZXlK){BASE64}{{40,}}"),
    ("slack-webhook", rf"hooks\.slack\.com{SLASH}[a-z]+{SLASH}(?:[A-Z0-9]+{SLASH}){{1,3}}", ALNUM + "{20,}"),
    ("discord-webhook", rf"discord(?:app)?\.com{SLASH}api{SLASH}webhooks{SLASH}[0-9]+{SLASH}", URLSAFE + "{50,}"),
    ("teams-webhook", rf"webhook\.office\.com{SLASH}webhookb2{SLASH}", rf"(?:[\w@-]|{SLASH}){{100,}}"),
    ("1password-key", "A3-", f"{UPPER}{{6}}-{UPPER}{{5,11}}(?:-{UPPER}{{5}}){{3,4}}"),
    ("1password-token", "ops_", f"eyJ(?:[_-]|{BASE64}){{100,}}"),
    ("adobe-secret", "p8e-", URLSAFE + "{32}"),
    ("airtable-token", "pat", ALNUM + r"{14}\." + HEX + "{64}"),
    ("alibaba-access-key", "LTAI", ALNUM + "{12,20}"),
    ("artifactory-token", "(?:AKCp|cmVmd)", ALNUM + "{59,}"),
    (
        "authress-key",
        "(?:sc|ext|scauth|authress)_",
        rf"{ALNUM}+\.{ALNUM}+\.acc[_-][a-z0-9-]+\.(?:[_-]|{BASE64}){{30,}}",
    ),
    ("azure-secret", "[A-Za-z0-9_~.]{3}[0-9]Q~", "[A-Za-z0-9_~.-]{31,34}"),
    ("bedrock-key", "ABSK", BASE64 + "{100,}"),
    ("bedrock-key", "bedrock-api-key-", BASE64 + "{28,}"),
    ("brevo-key", "x(?:key|smtp)sib-", HEX + "{64}-" + ALNUM + "{16}"),
    ("circleci-token", "CCI(?:PAT|PRJ)_", r"\w{50,}"),
    ("clickhouse-secret", "4b1d", ALNUM + "{38}"),
    ("clojars-token", "CLOJARS_", ALNUM + "{60}"),
    ("cloudflare-key", r"v1\.0-", HEX + "{24}-" + HEX + "{100,}"),
    ("defined-networking-token", "dnkey-", "[A-Za-z0-9_=-]{70,}"),
    ("discord-token", _DISCORD_ID, URLSAFE + r"{6,7}\." + URLSAFE + "{27,}"),
    ("doppler-token", r"dp\.(?:pt|st|sa|ct|scim|audit)\.(?:[a-z0-9_-]+\.)?", ALNUM + "{40,}"),
    ("dropbox-token", r"sl\.(?:u\.)?", "[A-Za-z0-9_=-]{130,}"),
    ("dropbox-token", _DROPBOX_ID, URLSAFE + "{43}"),
    ("duffel-token", "duffel_(?:live|test)_", "[A-Za-z0-9_=-]{43}"),
    ("dynatrace-token", r"dt0[a-z][0-9]{2}\.", ALNUM + r"{24}\." + ALNUM + "{64}"),
    ("easypost-key", "EZ[AT]K", ALNUM + "{54}"),
    ("facebook-token", "EAA[B-Z]", ALNUM + "{90,}"),
    ("facebook-token", r"[0-9]{15,16}\|", URLSAFE + "{27,40}"),
    ("figma-token", "figd_", URLSAFE + "{38,}"),
    ("flutterwave-key", "FLWSECK(?:_TEST)?-", ALNUM + "{12,32}(?:-X)?"),
    ("fly-token", "fo1_", URLSAFE + "{43}"),
    ("fly-token", "fm(?:1[ar]|2)_", BASE64 + "{100,}"),
    ("frameio-token", "fio-u-", "[A-Za-z0-9_=-]{64}"),
    ("gocardless-token", "live_", URLSAFE + "{40}"),
    ("grafana-token", "eyJrIjoi", BASE64 + "{60,}"),
    ("grafana-token", "glc_", BASE64 + "{32,}"),
    ("grafana-token", "glsa_", ALNUM + "{32}_[0-9A-Fa-f]{8}"),
    ("harness-token", r"[ps]at\.", URLSAFE + r"{22}\." + ALNUM + r"{24}\." + ALNUM + "{20}"),
    ("heroku-key", "HRKU-", URLSAFE + "{36,}"),
    ("infracost-key", "ico-", ALNUM + "{32}"),
    ("intra42-secret", "s-s4t2(?:ud|af)-", HEX + "{64}"),
    ("langsmith-key", "lsv2_(?:pt|sk)_", HEX + "{32}_" + HEX + "{10}"),
    ("lob-key", "(?:live|test)_", HEX + "{35}"),
    ("mailchimp-key", "", HEX + "{32}-us[0-9]{1,2}"),
    ("mailgun-key", "key-", HEX + "{32}"),
    ("mailgun-key", "", HEX + "{32}-" + HEX + "{8}-" + HEX + "{8}"),
    ("mapbox-token", r"[ps]k\.", URLSAFE + r"{60,}\." + URLSAFE + "{22}"),
    ("maxmind-key", ALNUM + "{6}_", ALNUM + "{29}_mmk"),
    ("netlify-token", "nf[pcou]_", ALNUM + "{36,}"),
    ("new-relic-key", "NR(?:AK|II|JS|AA|IQ)-", URLSAFE + "{19,}"),
    ("octopus-key", "API-", UPPER + "{26,32}"),
    ("openshift-token", "sha256~", URLSAFE + "{43}"),
    ("plaid-token", "access-(?:sandbox|development|production)-", "[0-9a-f-]{36}"),
    ("planetscale-token", "pscale_(?:pw|tkn|oauth)_", "[A-Za-z0-9_=.-]{31,}[A-Za-z0-9_=-]"),
    ("postman-key", "PMAK-", HEX + "{24}-" + HEX + "{34}"),
    ("prefect-key", "pn[ub]_", ALNUM + "{36}"),
    ("pulumi-token", "pul-", HEX + "{40}"),
    ("readme-key", "rdme_", ALNUM + "{70}"),
    ("scalingo-token", "tk-us-", URLSAFE + "{48}"),
    ("settlemint-token", "sm_[aps]at_", ALNUM + "{16,}"),
    ("shippo-token", "shippo_(?:live|test)_", "[0-9A-Fa-f]{40}"),
    ("sonar-token", "sq[apu]_", ALNUM + "{40}"),
    ("sourcegraph-token", "sgp_(?:[0-9a-f]{16}_|local_)?", HEX + "{40}"),
    ("square-token", "sq0(?:atp|csp)-", URLSAFE + "{22,}"),
    ("square-token", "EAAA", URLSAFE + "{60}"),
    ("terraform-token", ALNUM + r"{14}\.atlasv1\.", "[A-Za-z0-9_=-]{60,}"),
    ("twilio-key", "SK", "[0-9A-Fa-f]{32}"),
    ("twitter-token", "A{21,22}", "[B-Za-z0-9%][A-Za-z0-9%]{79,}"),
    ("typeform-token", "tfp_", "[A-Za-z0-9_=.-]{50,}[A-Za-z0-9]"),
    ("vault-token", r"s\.", ALNUM + r"{24}\b"),
    ("yandex-key", "AQVN", URLSAFE + "{35,38}"),
    ("yandex-key", "YC[MNOP]", URLSAFE + "{37}"),
    ("yandex-token", r"t1\.", r"[A-Za-z0-9_=-]+\." + URLSAFE + "{86}"),
)
# Prefixes that begin ordinary names too, so that what follows must look generated.
_WEAK_PREFIXES = (
    _DISCORD_ID,
    _DROPBOX_ID,
    "live_",
    r"s\.",
    "LTAI",
    "API-",
    "EAAA",
    "A{21,22}",
    "4b1d",
    "[A-Za-z0-9_~.]{3}[0-9]Q~",
)
# Prefixes that say too little for a part of a token to be taken for one.
_WHOLE_ONLY = (
    "live_",
    "sk-",
    "key-",
    "ico-",
    "A3-",
    "API-",
    "(?:live|test)_",
    "(?:sc|ext|scauth|authress)_",
    ALNUM + "{6}_",
)
# By prefix, or by kind if there is none. A pattern that starts by counting characters would have the search for hints
# count them in every word, which makes it ten times slower.
_HINTS = {
    "[A-Za-z0-9_~.]{3}[0-9]Q~": "[0-9]Q~",
    r"[0-9]{15,16}\|": r"[0-9]{6}\|" + URLSAFE + "{27}",
    "(?:bot)?[0-9]{8,10}:AA": "[0-9]:AA",
    ALNUM + "{6}_": "_mmk",
    _DISCORD_ID: rf"\.{URLSAFE}{{6,7}}\.{URLSAFE}{{27}}",
    _DROPBOX_ID: "A{10}[B-Za-z0-9_-]{12}",
    ALNUM + r"{14}\.atlasv1\.": r"\.atlasv1\.",
    "mailchimp-key": "[0-9a-f]-us[0-9]",
    "mailgun-key": f"-{HEX}{{8}}-{HEX}{{8}}",
}
_AMID_BASE64 = re.compile(rb"[A-Za-z0-9+/]{24}[+/]")


class _Shape(NamedTuple):
    kind: str
    prefix: str
    body: str
    must_look_generated: bool

    @property
    def pattern(self) -> str:
        return f"{WORD_START}({self.prefix}({self.body}))"


_WHOLE = [_Shape(kind, prefix, body, prefix in _WEAK_PREFIXES) for kind, prefix, body in SHAPES]
_CUT_SHORT = [
    _Shape(kind, prefix, f"{URLSAFE}{{{_SHORTEST_PART},}}", must_look_generated=True)
    for kind, prefix, _ in SHAPES
    if prefix.rstrip(")?").endswith(("_", "-")) and prefix not in _WHOLE_ONLY
]
_ALL = _WHOLE + _CUT_SHORT


@cache
def _shapes_in() -> Callable[[bytes], list[int] | None]:
    return which_of(map(_hint_of, _ALL))


def _hint_of(shape: _Shape) -> str:
    return _HINTS.get(shape.prefix or shape.kind) or shape.pattern


def _find(text: bytes) -> Iterator[Span]:
    for shape in map(_ALL.__getitem__, sorted(_shapes_in()(text) or ())):
        for match in matches(shape.pattern, text):
            start, end = match.span(1)
            if _is_token(shape, text, start, end, decoded(match[2])):
                yield Span(start, end, shape.kind, match[1])


def _is_token(shape: _Shape, text: bytes, start: int, end: int, body: str) -> bool:
    # A shape of fixed length that runs on is a stretch of something else, such as base64.
    if text[end : end + 1].isalnum() or is_made_up_token(body):
        return False
    if _AMID_BASE64.fullmatch(text, max(start - 25, 0), start) and re.fullmatch(rb"[A-Za-z0-9+/=]+", text[start:end]):
        return False
    is_hash = shape.prefix == "4b1d" and re.fullmatch(HEX + "+", body)
    return not shape.must_look_generated or (looks_generated(body) and not is_hash)


def _hint() -> str:
    at_word_start = (shape.prefix + shape.body for shape in _ALL if (shape.prefix or shape.kind) not in _HINTS)
    return "|".join([f"{WORD_START}(?:{'|'.join(sorted(set(at_word_start)))})", *_HINTS.values()])


RULES = [Rule(_hint(), _find)]
