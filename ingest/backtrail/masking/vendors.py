"""Credentials that give themselves away by their prefix and length."""

from collections.abc import Iterator
from functools import partial

from backtrail.masking.placeholders import is_made_up_token
from backtrail.masking.rule import SLASH, WORD_START, Rule, Span, compiled, decoded

ALNUM = "[A-Za-z0-9]"
URLSAFE = "[A-Za-z0-9_-]"
HEX = "[0-9a-f]"

# (kind, prefix, body). Of two shapes that match the same bytes, the first names the kind.
SHAPES = (
    ("anthropic-key", r"sk-ant-(?:[a-z]+[0-9]{2}-)?", URLSAFE + "{20,}"),
    ("openrouter-key", "sk-or-v1-", HEX + "{32,}"),
    ("openai-key", "sk-(?:proj|svcacct|admin|None)-", URLSAFE + "{32,}"),
    ("api-key", "sk-", ALNUM + "{20,}"),
    ("github-token", "gh[pousr]_", ALNUM + "{30,}"),
    ("github-token", "github_pat_", "[A-Za-z0-9_]{40,}"),
    ("gitlab-token", "gl(?:pat|dt|rt|ptt|cbt|oas)-", URLSAFE + r"{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?"),
    ("aws-access-key", "(?:AKIA|ASIA)", "[A-Z0-9]{16}"),
    ("google-api-key", "AIza", URLSAFE + "{35}"),
    ("google-oauth-secret", "GOCSPX-", URLSAFE + "{24,}"),
    ("google-oauth-token", r"ya29\.(?:c\.)?", URLSAFE + "{30,}"),
    ("google-oauth-token", f"1{SLASH}{SLASH}0", URLSAFE + "{50,}"),
    ("slack-token", "(?:xox[abeoprs]|xapp)-[0-9]+-", "[A-Za-z0-9-]{16,}"),
    ("stripe-key", "[sr]k_(?:live|test)_", ALNUM + "{16,}"),
    ("webhook-secret", "whsec_", ALNUM + "{24,}"),
    ("huggingface-token", "hf_", ALNUM + "{30,}"),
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
    ("sentry-token", "sntry[su]_", "[A-Za-z0-9_=+]{40,}"),
    ("vault-token", r"hv[sb]\.", URLSAFE + "{24,}"),
    ("tailscale-key", "tskey-[a-z]+-", "[A-Za-z0-9-]{24,}"),
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("telegram-token", "(?:bot)?[0-9]{8,10}:AA", URLSAFE + "{33}"),
    ("jwt", "eyJ", URLSAFE + r"{8,}\.eyJ" + URLSAFE + r"{4,}\." + URLSAFE + "{16,}"),
    ("slack-webhook", rf"hooks\.slack\.com{SLASH}services{SLASH}T\w+{SLASH}B\w+{SLASH}", ALNUM + "{20,}"),
    ("discord-webhook", rf"discord(?:app)?\.com{SLASH}api{SLASH}webhooks{SLASH}[0-9]+{SLASH}", URLSAFE + "{50,}"),
)


def _find(kind: str, pattern: str, text: bytes) -> Iterator[Span]:
    for match in compiled(pattern).finditer(text):
        start, end = match.span(1)
        following = text[end : end + 1]
        # A shape of fixed length that runs on is a stretch of something else, such as base64.
        if not following.isalnum() and not is_made_up_token(decoded(match[2])):
            yield Span(start, end, kind, match[1])


def _rule(kind: str, prefix: str, body: str) -> Rule:
    pattern = f"{WORD_START}({prefix}({body}))"
    return Rule(pattern, partial(_find, kind, pattern))


RULES = [_rule(*shape) for shape in SHAPES]
