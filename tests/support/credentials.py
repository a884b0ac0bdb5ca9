"""Made-up credentials, built when a test runs so that no scanner finds one in the repository."""

import base64
import random
import string
import textwrap

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + "234567"


def noise(length, alphabet=ALNUM, seed=1):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def github_token(seed=1):
    return "ghp" + "_" + noise(36, seed=seed)


def private_key_lines(label="RSA ", seed=1):
    body = base64.b64encode(b"\x30\x82\x04" + random.Random(seed).randbytes(400)).decode()
    return [f"-----BEGIN {label}PRIVATE" + " KEY-----", *textwrap.wrap(body, 64), f"-----END {label}PRIVATE KEY-----"]
