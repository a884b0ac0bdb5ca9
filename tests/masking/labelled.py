"""A model-labelled set of ways to write a secret, and of near misses. `python tests/masking/labelled.py` scores it.

`@@` stands for a value that is built when the tests run, so that no scanner finds a token in the repository.
"""

import base64
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from backtrail.masking import mask_text
from support.credentials import HEX, UPPER, noise

KEY, HEX_KEY, CHOSEN = noise(32, seed=7), noise(40, HEX, seed=7), "Tr0ub4dor-3"
UUID = "-".join(noise(size, HEX, seed) for seed, size in enumerate((8, 4, 4, 4, 12)))

# kind: templates, in which {N} is N letters and digits, {Nh} N hex digits and {Nu} N capitals and digits.
VENDORS = {
    "1password-key": "A3-{6u}-{6u}-{5u}-{5u}-{5u}-{5u} A3-{6u}-{11u}-{5u}-{5u}-{5u}",
    "1password-token": "ops_eyJ{260}",
    "adobe-secret": "p8e-{32}",
    "airtable-token": "pat{14}.{64h}",
    "alibaba-access-key": "LTAI{20}",
    "artifactory-token": "AKCp{69} cmVmd{59}",
    "authress-key": "sc_{10}.{4}.acc-{12h}.{64}",
    "aws-access-key": "ASIA{16u} ABIA{16u}",
    "azure-secret": "{3}8Q~{34}",
    "bedrock-key": "ABSK{128} bedrock-api-key-{200}",
    "brevo-key": "xkeysib-{64h}-{16}",
    "circleci-token": "CCIPAT_{22}_{40h}",
    "clickhouse-secret": "4b1d{38}",
    "clojars-token": "CLOJARS_{60h}",
    "cloudflare-key": "v1.0-{24h}-{146h}",
    "defined-networking-token": "dnkey-{26u}-{52u}",
    "discord-token": "MT{24}.G{5}.{38}",
    "doppler-token": "dp.pt.{43} dp.st.dev.{43}",
    "dropbox-token": "sl.{135} {11}AAAAAAAAAA{43}",
    "duffel-token": "duffel_live_{43}",
    "dynatrace-token": "dt0c01.{24u}.{64u}",
    "easypost-key": "EZAK{54} EZTK{54}",
    "facebook-token": "EAAM{150} 123456789012345|{27}",
    "figma-token": "figd_{40}",
    "flutterwave-key": "FLWSECK_TEST-{32h}-X FLWSECK_TEST-{12h}",
    "fly-token": "fo1_{43} fm2_{140}",
    "frameio-token": "fio-u-{64}",
    "gitlab-token": "glffct-{20} glft-{20} glimt-{25} glagent-{50} glsoat-{20} GR1348941{20} glpat-{40}.{9h}",
    "gocardless-token": "live_{40}",
    "grafana-token": "eyJrIjoi{80} glc_{60} glsa_{32}_{8h}",
    "harness-token": "pat.{22}.{24h}.{20}",
    "heroku-key": "HRKU-AA{58}",
    "huggingface-token": "api_org_{34}",
    "infracost-key": "ico-{32}",
    "intra42-secret": "s-s4t2ud-{64h}",
    "jwt": "ZXlKaGJHY2lP{120} ZXlKNE5YUWlP{40}LmV5S{80}",
    "langsmith-key": "lsv2_pt_{32h}_{10h}",
    "lob-key": "live_{35h}",
    "mailchimp-key": "{32h}-us14",
    "mailgun-key": "key-{32h} {32h}-{8h}-{8h}",
    "mapbox-token": "sk.eyJ{60}.{22}",
    "maxmind-key": "{6}_{29}_mmk",
    "netlify-token": "nfp_{36}",
    "new-relic-key": "NRAK-{27u} NRII-{32} NRJS-{19h}",
    "octopus-key": "API-{26u}",
    "openshift-token": "sha256~{43}",
    "plaid-token": f"access-sandbox-{UUID}",
    "planetscale-token": "pscale_pw_{43} pscale_tkn_{43} pscale_oauth_{43}",
    "postman-key": "PMAK-{24h}-{34h}",
    "prefect-key": "pnu_{36}",
    "pulumi-token": "pul-{40h}",
    "readme-key": "rdme_{70h}",
    "scalingo-token": "tk-us-{48}",
    "settlemint-token": "sm_pat_{16} sm_aat_{16}",
    "shippo-token": "shippo_live_{40h}",
    "slack-token": "xoxe.xoxp-1-{164} xoxe-1-{146} xapp-1-A{10u}-1234567890-{64h} xoxa-2-{40}",
    "slack-webhook": "hooks.slack.com/workflows/T{9u}/A{9u}/123456789012/{24}",
    "sonar-token": "squ_{40h}",
    "sourcegraph-token": "sgp_{16h}_{40h} sgp_{40h}",
    "square-token": "sq0atp-{22} sq0csp-{43} EAAA{60}",
    "stripe-key": "rk_prod_{24}",
    "teams-webhook": f"webhook.office.com/webhookb2/{UUID}@{UUID}/IncomingWebhook/{{32h}}/{UUID}",
    "terraform-token": "{14}.atlasv1.{67}",
    "twilio-key": "SK{32h}",
    "twitter-token": "A" * 22 + "x{40}%2B{50}",
    "typeform-token": "tfp_{44}_{14}",
    "vault-token": "hvb.{140} s.{24}",
    "yandex-key": "AQVN{36} YCM{37}",
    "yandex-token": "t1.{60}.{86}",
}


class _Noise(dict):
    def __missing__(self, field):
        size = field.strip("_hu")
        return noise(int(size), {"h": HEX, "u": UPPER}[field[-1]]) if field[-1] in "hu" else noise(int(size))


def built(template):
    return template.replace("{", "{_").format_map(_Noise())


VENDOR_TOKENS = [(kind, built(template)) for kind, templates in VENDORS.items() for template in templates.split()]

_WITH_A_KEY = r"""
API_KEY_2=@@
STRIPE_SECRET_KEY_LIVE=@@
AWS_BEARER_TOKEN_BEDROCK=@@
AZURE_STORAGE_ACCOUNT_KEY=@@
COSMOS_PRIMARY_KEY=@@
FB_PAGE_ACCESS_TOKEN=@@
NEXT_AUTH_SECRET=@@
GITHUB_PAT=@@
creds = "@@"
sentry_key = "@@"
curl -H "X-Key: @@"
curl -u "@@:" https://api.test
curl -u :@@ https://api.test
curl --user=dev:@@ https://api.test
curl -u dev:"@@" https://api.test
kind: "Secret"¶data:¶  one: |¶    @@¶
<add key="ClearTextPassword" value="@@" />
CURSOR_API_KEY=@@
apiKey2: '@@'
const apiKeyProd = "@@";
algolia_admin_key = "@@"
datadogKey: "@@"
Ocp-Apim-Subscription-Key: @@
PRIVATE-TOKEN: @@
API key: @@
- **API Key:** `@@`
**Token**: @@
| AWS_SECRET_ACCESS_KEY | @@ |
| `JWT_SECRET` | `@@` | signs sessions |
ENV API_TOKEN @@
ARG NPM_TOKEN=@@
API_TOKEN ?= @@
#define API_KEY "@@"
const API_KEY: &str = "@@";
var apiToken string = "@@"
$env:API_KEY = '@@'
setx OPENAI_API_KEY "@@"
set -gx API_TOKEN @@
aws configure set aws_secret_access_key @@
npm config set //registry.test/:_authToken @@
git config github.token @@
gh secret set DEPLOY_TOKEN --body @@
os.environ.get("JWT_SECRET", "@@")
os.getenv('API_KEY', default='@@')
ENV.fetch("SECRET_KEY_BASE", "@@")
const key = process.env.API_KEY || '@@';
token = os.getenv("TOKEN") or "@@"
headers.set("X-API-Key", "@@")
API_TOKEN=${API_TOKEN:-@@}
secret: ${JWT_SECRET:@@}
tool --client-secret @@ --verbose
tool -token @@
Cookie: theme=dark; session=@@; lang=en
Set-Cookie: auth_token=@@; Path=/; HttpOnly
curl -b 'sid=@@' shop.test
Authorization: @@
Authorization: Bot @@
https://@@@git.test/shop.git
https://maps.test/api?key=@@&q=x
https://blob.test/a?sv=2024&sig=@@
https://s3.test/a?X-Amz-Signature=@@
wss://chat.test/socket?token=@@
<add key="ApiKey" value="@@" />
The access token is @@.
apiVersion: v1¶data:¶  config: @@¶kind: Secret¶
client = Client("@@")
Here it is: @@
"""
_WITH_A_PASSWORD = r"""
DB_PASSWORD_PROD=@@
DB_PRIMARY_PASSWORD=@@
REDIS_CACHE_PASSWORD=@@
SYNC_PASSWORD=@@
PASSWORD_REPLICA=@@
DB_PW=@@
ENV DB_PASSWORD @@
**Password:** @@
| Password | @@ |
The password is @@
CREATE USER a WITH PASSWORD '@@';
alter role a with encrypted password '@@';
CREATE USER a IDENTIFIED BY '@@';
ALTER USER a IDENTIFIED WITH mysql_native_password BY '@@';
define('DB_PASSWORD', '@@');
POSTGRES_PASSWORD: ${DB_PASSWORD:-@@}
spring.datasource.password=@@
<add key="ClearTextPassword" value="@@" />
docker login -u dev -p @@ registry.test
echo '@@' | docker login -u dev --password-stdin
echo @@ | sudo -S ls
mysql -h "$HOST" -u root -p@@ shop
mysqldump -u root -p'@@' shop
mongosh -u dev -p @@
sshpass -p '@@' ssh db
redis-cli -h cache -a @@ ping
sqlcmd -S db -U sa -P "@@"
ldapsearch -D cn=admin -w @@
keytool -list -storepass @@
openssl pkcs12 -export -passout pass:@@
requirepass @@
postgres://app:a/@@@db.test/shop
| User | Password |¶|---|---|¶| admin | @@ |
INSERT INTO users (name, password) VALUES ('ann', '@@');
db.test:5432:shop:app:@@
requests.get(url, auth=("dev", "@@"))
log in as admin / @@
"""
# (text, the value in it)
SECRETS = [
    *((token, token[-10:]) for _, token in VENDOR_TOKENS),
    *((form.replace("¶", "\n").replace("@@", KEY, 1), KEY) for form in _WITH_A_KEY.strip().splitlines()),
    *((form.replace("¶", "\n").replace("@@", CHOSEN, 1), CHOSEN) for form in _WITH_A_PASSWORD.strip().splitlines()),
    (f"ADMIN_PASSWORD='${KEY}'", KEY),
    (f"-Dsonar.login={HEX_KEY}", HEX_KEY),
    (f"HEROKU_API_KEY={UUID}", UUID),
    (f"BUNDLE_ENTERPRISE__CONTRIBSYS__COM={HEX_KEY[:8]}:{HEX_KEY[8:16]}", HEX_KEY[8:16]),
    *((f"cut: {prefix}{KEY[:14]}…", KEY[:14]) for prefix in ("ghp" + "_", "sk-ant-api03-", "sk_live" + "_", "AIzaSy")),
    (f"eyJ{KEY}.eyJ{KEY[::-1]}", KEY[::-1]),
    ("password: opensesame", "opensesame"),
    (base64.b64encode(f"API_KEY={KEY}".encode()).decode(), base64.b64encode(f"API_KEY={KEY}".encode()).decode()),
]

# Here `@@` is a hash and `%%` a generated id.
_NEAR_MISSES = r"""
let private_key = vec![0u8; 32];
save([]byte("secret: "+longSampleValue))
notes.secret: Staging=? Worktree=?
log("password: " + password + "!")
print("token=", token2, "and", other)
S3_KEY=uploads/2024/a.png
OBJECT_KEY=%%
CACHE_KEY=@@
IDEMPOTENCY_KEY=%%
cache_key = "@@"
rowKey: "%%"
<li key="%%">
PRIMARY_KEY=customer_id
NEXT_PAGE_TOKEN=%%
syncToken: "%%"
SSH_PUBLIC_KEY=%%
RECAPTCHA_SITE_KEY=%%
API_KEY_ID=%%
API_KEY_HEADER=X-Api-Key2
TOKEN_URL=https://login.test/oauth2/v2/token
TOKEN_TTL=3600
SECRET_NAME=shop-db-a1b2c3
PASSWORD_FILE=/run/secrets/db1
PASSWORD_MIN_LENGTH=12
password_hash: @@
PASSWORD_HASHER=argon2id
SSL_KEY=certs/2024/server1.key
max_tokens: 128000
token_count = 4096
tokenizer = "cl100k_base"
token_type: "bearer"
auth_method = "oauth2"
"passphrase": "string?"
secret_key = Fernet.generate_key()
api_key = settings.API_KEY_V2
password = getpass2()
token = tokens[i+1]
private_key: [u8; 32],
secret: Option<Vec<u8>>,
let token = Token::Ident2;
password := os.Getenv("DB_PASSWORD")
const secret = crypto.randomBytes(32).toString("base64");
API_KEY=$(cat key2.txt)
DB_PASSWORD=${DB_PASSWORD:?must be set}
DB_PASSWORD=${DB_PASSWORD:-}
PASSWORD=$S3_KEY_V2
ENV DB_PASSWORD $DB_PASSWORD
os.environ.get("JWT_SECRET", "")
os.environ.get("API_KEY", "your-key-here")
form.get("password", "username")
Moved("HTTPPasswordMgr", "urllib2")
fields = ["password", "address2"]
| DB_PASSWORD | The database password |
| API_KEY | string | required |
| password | varchar(255) |
| `token` | `Uint8Array` |
| secret | base64 |
**Password:** required
**Token:** see below
The password is incorrect.
The token is base64-encoded.
The password is SHA256-hashed first.
set password to something long
mysql -u root -p shop
mysql --port 3306 -h db1
mkdir -p build2 && docker login registry.test
docker run -p 8080:80 mysql
sshpass -p "$PASSWORD" ssh db
echo "$TOKEN" | docker login --password-stdin
CREATE USER a WITH PASSWORD '%s';
a row is identified by 'name'
Cookie: theme=dark; _ga=GA1.2.1234567890.1700000000
Set-Cookie: session=; Max-Age=0
Authorization: required
authorization = request.headers.authorization2
https://shop.test/search?key=color&page=2
https://cdn.test:8443/npm/pkg1@1.2.3/index.js
https://registry.test/@scope/pkg2
git@git.test:shop/app2.git
npm_config_registry=https://registry.test
hf_hub_download(repo_id)
xai-grok-4-1-fast-reasoning
sk-learn-0-24-compatibility
test_@@
live_reload_server_with_websocket_fallback_on
MTLRenderPipelineDescriptor.shared.colorAttachmentsForEveryTarget
sha256:@@
4b1d@@
API-COMPATIBILITYCHECKERVERSIONS
s.ListenAndServeTLSWithCfg
PASSWORD=postgres2fixture
api_key = "abc123def456"
""".strip()
NEAR_MISSES = [
    text.replace("4b1d@@", "4b1d" + HEX_KEY[:38]).replace("@@", HEX_KEY).replace("%%", KEY)
    for text in _NEAR_MISSES.splitlines()
]


def missed():
    return [text for text, value in SECRETS if value in mask_text(text)]


def wrongly_masked():
    return [text for text in NEAR_MISSES if mask_text(text) != text]


if __name__ == "__main__":
    found = len(SECRETS) - len(missed())
    print("Missed:", *missed(), "", "Wrongly masked:", *wrongly_masked(), "", sep="\n")
    print(f"Recall {found} of {len(SECRETS)}; precision {found} of {found + len(wrongly_masked())}", end=" ")
    print(f"({len(NEAR_MISSES)} near misses)")
