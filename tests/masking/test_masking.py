import base64
import copy
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.masking import mask_json, mask_text, may_hold_secret, private_keys, vendors
from masking import labelled
from support.credentials import HEX, UPPER, github_token, noise, private_key_lines

TOKENS = [
    ("anthropic-key", "sk-ant-", "api03-" + noise(93) + "AA"),
    ("anthropic-key", "sk-ant-", "oat01-" + noise(40) + "_-" + noise(50)),
    ("openrouter-key", "sk-or-v1-", noise(64, HEX)),
    ("openai-key", "sk-proj-", noise(120)),
    ("api-key", "sk-", noise(48)),
    ("github-token", "gho_", noise(36)),
    ("github-token", "github_pat_", noise(22) + "_" + noise(59)),
    ("gitlab-token", "glpat-", noise(20)),
    ("aws-access-key", "AKIA", noise(16, UPPER)),
    ("google-api-key", "AIza", noise(35)),
    ("google-oauth-secret", "GOCSPX-", noise(28)),
    ("google-oauth-token", "ya29.", noise(100)),
    ("google-oauth-token", "1//0", noise(100)),
    ("slack-token", "xoxb-", "1234567890-9876543210-" + noise(24)),
    ("stripe-key", "sk_live_", noise(24)),
    ("webhook-secret", "whsec_", noise(32)),
    ("huggingface-token", "hf_", noise(34)),
    ("npm-token", "npm_", noise(36)),
    ("pypi-token", "pypi-AgE", noise(150)),
    ("rubygems-token", "rubygems_", noise(48, HEX)),
    ("docker-token", "dckr_pat_", noise(27)),
    ("sendgrid-key", "SG.", noise(22) + "." + noise(43)),
    ("digitalocean-token", "dop_v1_", noise(64, HEX)),
    ("shopify-token", "shpat_", noise(32, HEX)),
    ("groq-key", "gsk_", noise(52)),
    ("xai-key", "xai-", noise(80)),
    ("perplexity-key", "pplx-", noise(48)),
    ("replicate-token", "r8_", noise(37)),
    ("linear-key", "lin_api_", noise(40)),
    ("notion-token", "ntn_", noise(46)),
    ("supabase-key", "sbp_", noise(40, HEX)),
    ("databricks-token", "dapi", noise(32, HEX)),
    ("atlassian-token", "ATATT3", noise(180)),
    ("sentry-token", "sntryu_", noise(64, HEX)),
    ("vault-token", "hvs.", noise(90)),
    ("tailscale-key", "tskey-auth-", noise(12) + "-" + noise(32)),
    ("age-key", "AGE-SECRET-KEY-1", noise(58, UPPER)),
    ("telegram-token", "123456789:AA", noise(33)),
    ("jwt", "eyJ", noise(33) + ".eyJ" + noise(60) + "." + noise(43)),
    ("slack-webhook", "hooks.slack.com/services/", "T01AB2CD3/B04EF5GH6/" + noise(24)),
    ("discord-webhook", "discord.com/api/webhooks/", "123456789012345678/" + noise(68)),
]
KEY = noise(32)
# (text with @@ where the value stands, value, kind)
NAMED = [
    ("     3\tDB_PASSWORD=@@\n     4\tDEBUG=1", "hunter", "password"),
    ("     3→DB_PASS=@@\r\n", "a(b,c;d#4", "password"),
    ("PGPASSWORD=@@ psql -h db", "pässwörd", "password"),
    ("export AWS_SECRET_ACCESS_KEY=@@ && run", noise(20) + "/+" + noise(18), "named-secret"),
    ('export MAILGUN_KEY="@@"', noise(32, HEX), "named-secret"),
    ("JWT_SECRET=@@", "correct-horse-battery", "named-secret"),
    ("SECRET_KEY = '@@'", "django-insecure-(k#2$v!x@9z)q*w", "named-secret"),
    ("db:\n  password: @@\n  port: 5432", "hunter2", "password"),
    ("  api_key: @@ # production", KEY, "named-secret"),
    ('const config = { apiKey: "@@", retries: 3 }', KEY, "named-secret"),
    ('token: str = "@@"', KEY, "named-secret"),
    ('os.environ["SERVICE_TOKEN"] = "@@"', KEY, "named-secret"),
    ('{"client_secret" : "@@"}', KEY, "named-secret"),
    (r"{\"password\":\"@@\"}", "tr0ub4dor&3", "password"),
    ('{"password": "@@"}', "'tr0ub4dor", "password"),
    ('{"password": "@@', "tr0ub4d", "password"),
    ("- name: DB_PASSWORD\n  value: @@\n", "hunter2", "password"),
    ('  7\t- name: API_TOKEN\n  8\t  value: "@@"', KEY, "named-secret"),
    ("//registry.test/:_authToken=@@", KEY, "named-secret"),
    ("https://api.test/v1?access_token=@@&page=2", KEY, "named-secret"),
    ("Server=db;Uid=sa;Pwd=@@;Encrypt=yes", "Xk29!fjq", "password"),
    ("AccountName=a;AccountKey=@@;Suffix=b", noise(86) + "==", "named-secret"),
    ("curl -H 'X-API-Key: @@' api.test", KEY, "named-secret"),
    ('curl -H "Authorization: Bearer @@" api.test', KEY, "authorization"),
    ("authorization: Basic @@", base64.b64encode(b"admin:opensesame").decode(), "authorization"),
    ("curl -s \\\n  -u admin:@@ api.test", "opensesame", "password"),
    ("mysql -u root -p@@ shop", "opensesame", "password"),
    ("login --password @@ --verbose", "hunter2", "password"),
    ("deploy --api-key=@@", KEY, "named-secret"),
    ("deploy --token @@", KEY, "named-secret"),
    ("postgres://app:@@@db.test:5432/shop", "opens@same", "url-password"),
    ("  POSTGRES_PASSWORD: @@\n", "opensesame", "password"),
    ('{"auths": {"registry.test": {"auth": "@@"}}}', base64.b64encode(b"dev:opensesame").decode(), "named-secret"),
    ("<server><password>@@</password></server>", "opensesame", "password"),
    ("     1\tmachine api.test\n     2\t  login dev\n     3\t  password @@\n", "opensesame", "password"),
    ("redis://:@@@cache.test", KEY, "url-password"),
]
HARMLESS = [
    '"usage":{"input_tokens":4,"output_tokens":12345678}',
    "def __init__(self, password: bytes):",
    "password: string;",
    "password = request.form['password']",
    "login(password=new_password2, token=self.auth.token)",
    "token = tokenizer.eos_token",
    "SECRET_KEY=os.environ.get('SECRET_KEY')",
    "const apiKey = process.env.OPENAI_API_KEY",
    'if ("password"===input.type) return',
    "token: options2?.resumptionToken,",
    "export API_KEY=$API_KEY",
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=your-api-key-here",
    "DB_PASSWORD=<database password>",
    "DB_PASSWORD=\nDB_HOST=localhost1",
    'PASSWORD="********"',
    '"password": "Enter your password"',
    "login with password authentication",
    "<password>${env.PASSWORD}</password>",
    '"auth": "oauth2", "DB_PASSWORD": z.string()',
    "PWD=/home/dev/shop2",
    'STORAGE_KEY = "settings-v2"',
    f'"next_page_token": "{KEY}"',
    f"STRIPE_PUBLISHABLE_KEY={KEY}",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-db-a1b2c3",
    "  --password PASSWORD  the one to log in with",
    "Use Bearer authentication for this",
    "postgres://user:password@localhost/db",
    "https://example.test:8443/a@b",
    "ssh://git@example.test:22/repo",
    "docker run -u 1000:1000 image",
    "sk-ant-api03-" + "x" * 40,
    "sk-ant-api03-paste-the-whole-key-in-this-place",
    "AKIA" + "IOSFODNN7EXAMPLE",
    "task-" + KEY,
    "commit " + noise(40, HEX) + " toolu_01" + noise(22),
    f'if line == "{private_key_lines()[0]}":\n    return "{private_key_lines()[-1]}"',
]


def spellings(value):
    """The ways in which writers of JSON spell one value."""
    compact = json.dumps(value, separators=(",", ":"))
    yield compact.encode()
    yield compact.replace("/", "\\/").encode()
    yield json.dumps(value, ensure_ascii=False, indent="\t", separators=(" ,", " : ")).encode("utf-8", "surrogatepass")


@pytest.mark.parametrize(("kind", "prefix", "body"), TOKENS, ids=[token[0] for token in TOKENS])
def test_a_vendor_token_is_masked_wherever_it_stands(kind, prefix, body):
    for place in ["@@", "use @@.", "TOKEN=@@\n", "a\\n@@", "\x1b[32m@@\x1b[0m", "é@@é", "key%3D@@", "Bearer @@"]:
        found = []
        text = place.replace("@@", prefix + body)
        assert mask_text(text, found) == place.replace("@@", f"[masked: {kind}]")
        assert [secret[:2] for secret in found] == [(kind, prefix + body)]
        assert all(map(may_hold_secret, spellings([text])))


def test_every_vendor_shape_has_a_case():
    assert {shape[0] for shape in vendors.SHAPES} == {token[0] for token in TOKENS} | set(labelled.VENDORS)


def test_a_labelled_token_gets_its_vendors_name():
    masked = [mask_text(f"use {token} now") for _, token in labelled.VENDOR_TOKENS]
    assert masked == [f"use [masked: {kind}] now" for kind, _ in labelled.VENDOR_TOKENS]


def test_the_labelled_set_scores_what_the_docs_say():
    missed, wrong = labelled.missed(), labelled.wrongly_masked()
    found = len(labelled.SECRETS) - len(missed)
    docs = " ".join((Path(__file__).parents[2] / "docs" / "privacy.md").read_text(encoding="utf-8").split())
    assert f"{found} of {len(labelled.SECRETS)} " in docs, missed
    assert f"{found} of {found + len(wrong)} " in docs, wrong


def test_the_gate_opens_for_every_labelled_form():
    for text, _ in labelled.SECRETS:
        assert mask_text(text) == text or all(map(may_hold_secret, spellings([text]))), text


@pytest.mark.parametrize(("place", "value", "kind"), NAMED, ids=[case[0] for case in NAMED])
def test_a_named_value_is_masked(place, value, kind):
    found = []
    text = place.replace("@@", value, 1)
    assert mask_text(text, found) == place.replace("@@", f"[masked: {kind}]", 1)
    assert [secret[:2] for secret in found] == [(kind, value)]
    assert all(map(may_hold_secret, spellings([text])))


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_code_and_placeholders_are_left_alone(text):
    assert mask_text(text) == text


def shown_keys(lines):
    yield "\n".join(lines)
    yield "\r\n".join(lines)
    yield "\\n".join(lines)
    yield " ".join(lines)
    yield "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 1))
    yield "\n".join(f"{number:6}→{line}" for number, line in enumerate(lines, 1))
    yield "\n".join(f"deploy/id_rsa-{number}-{line}" for number, line in enumerate(lines, 1))
    yield "\n".join("+" + line for line in lines)


def test_a_private_key_is_one_secret_however_it_is_shown():
    found = []
    for text in shown_keys(private_key_lines()):
        assert mask_text(f"before {text} after", found).endswith("[masked: private-key] after")
    mask_json({"lines": ["+" + line for line in private_key_lines()]}, found)
    assert len(found) == 9
    assert len({private_keys.identity(secret.value) for secret in found}) == 1


@pytest.mark.parametrize("part", [slice(0, 2), slice(0, 5), slice(4, None)])
def test_a_private_key_that_was_cut_is_masked(part):
    lines = private_key_lines("OPENSSH ")[part]
    for text in shown_keys(lines):
        masked = mask_text(f"before\n{text}\nThe rest was cut")
        assert not any(line[:12] in masked for line in lines if "KEY" not in line)
        assert masked.startswith("before\n") and masked.endswith("\nThe rest was cut")


def test_a_private_key_cut_within_a_line_is_masked():
    text = "\n".join(private_key_lines())
    assert mask_text(text[:55] + "…") == mask_text(text[:120] + "…") == "[masked: private-key]…"


def test_json_is_masked_in_values_keys_pairs_and_arrays_of_lines():
    record = {
        "input": {"password": "opensesame", github_token(1): 1, github_token(2): 2},
        "env": [{"name": "API_TOKEN", "value": KEY}],
        "patch": [" first", *private_key_lines(), " last"],
        "usage": {"input_tokens": 4},
    }
    before = copy.deepcopy(record)
    found = []
    masked = mask_json(record, found)
    assert masked == {
        "input": {"password": "[masked: password]", "[masked: github-token]": 1, "[masked: github-token] (3)": 2},
        "env": [{"name": "API_TOKEN", "value": "[masked: named-secret]"}],
        "patch": [" first", *["[masked: private-key]"] * len(private_key_lines()), " last"],
        "usage": {"input_tokens": 4},
    }
    assert [secret.field for secret in found] == ["input.password", "input", "input", "env.0.value", "patch"]
    assert record == before
    assert masked["usage"] is record["usage"]


def test_an_image_that_happens_to_hold_a_shape_is_kept():
    image = {"type": "base64", "data": noise(300) + "/AIza" + noise(35) + "/" + noise(300) + "=="}
    assert mask_json(image) is image


def test_deep_nesting_is_masked():
    value = github_token()
    for _ in range(20_000):
        value = [value]
    masked = mask_json(value)
    for _ in range(20_000):
        (masked,) = masked
    assert masked == "[masked: github-token]"


def test_a_long_value_is_not_cut_within_a_character():
    for padding in ("", "a", "ab"):
        assert mask_text("PASSWORD=" + padding + "é→" * 3000).startswith("PASSWORD=[masked: password]")


def test_the_gate_stays_shut_on_ordinary_records():
    signature = base64.b64encode(random.Random(1).randbytes(50_000)).decode()
    record = {"usage": {"input_tokens": 4}, "signature": signature, "text": "\x1b[1mthe token is a secret → password"}
    assert not any(map(may_hold_secret, spellings(record)))


def test_the_gate_opens_for_a_token_spelled_in_escapes():
    assert may_hold_secret(b'"%s"' % "".join(f"\\u{ord(letter):04x}" for letter in github_token()).encode())


def test_a_line_with_an_escaped_nul_is_not_taken_for_plain():
    assert may_hold_secret(rb'{"a":"\u0000"}')
    assert not may_hold_secret(b'{"a":"plain"}')


def test_importing_compiles_nothing():
    subprocess.run([sys.executable, "-c", "import sys, backtrail.masking; sys.exit('re2' in sys.modules)"], check=True)


PIECES = [
    *[prefix + body for _, prefix, body in TOKENS[::4]],
    *[place.replace("@@", value, 1) for place, value, _ in NAMED],
    *[text for text, _ in labelled.SECRETS[::3]],
    *private_key_lines()[:2],
    private_key_lines()[-1],
    *["password", "API_KEY", "token", "value", "--secret", "Bearer", "hunter2", KEY, "[masked: jwt]", "a://b:", "@c"],
    *"\n\r\t\f\b\0 \"'`\\/:=,;]é→\ud800",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)
names = st.sampled_from(["password", "apiKey", "name", "value", "data"]) | texts
values = st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=3)


@settings(max_examples=300)
@given(values, st.booleans())
def test_the_gate_opens_whenever_masking_changes_json(value, nested):
    value = json.dumps(value) if nested else value
    masked = mask_json(value)
    assert masked == value or all(map(may_hold_secret, spellings(value)))
    assert mask_json(masked) == masked


@settings(max_examples=300)
@given(texts)
def test_masking_text_is_gated_and_idempotent(text):
    found = []
    masked = mask_text(text, found)
    assert (masked != text) == bool(found)
    assert masked == text or (
        may_hold_secret(text.encode("utf-8", "surrogatepass")) and all(map(may_hold_secret, spellings(text)))
    )
    assert mask_text(masked) == masked
