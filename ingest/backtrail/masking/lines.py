"""Showing an archived line as it is stored, but for its secrets."""

import re
from typing import Any

from backtrail.masking import Secret, mask_json, mask_text, may_hold_secret, private_keys
from backtrail.masking.rule import any_of, decoded, encoded
from backtrail.masking.text import NOT_SHOWN, is_withheld
from backtrail.parser.decoding import Record, decode_record, decode_text
from backtrail.parser.fields import Fields

_KEY_MATERIAL = re.compile(r"\\n|([A-Za-z0-9+/=]{8,})")
_LONGEST_IN_A_PATTERN = 500


def mask_line(raw: bytes, spanning: list[Secret]) -> tuple[str, Record | None, bool]:
    """The masked text, the masked record if the line is one, and whether anything was masked."""
    original = decode_text(raw)[0].removesuffix("\r")
    record: Any = decode_record(raw)[0]
    secrets: list[Secret] = []
    text = original
    if record is not None:
        record = mask_json(record, secrets)
    if secrets and not is_withheld(spanning) and (as_json := Fields(record, []).json()):
        text = as_json
    elif record is None or spanning or may_hold_secret(raw):
        # A torn record, or a key that parsing drops as a repeat, still holds escapes that hide where a secret starts.
        mask_text(unescaped(original), secrets)
        text = NOT_SHOWN if is_withheld(spanning + secrets) else mask_text(_without(original, spanning + secrets))
    return text, record, text != original


def unescaped(torn_record: str) -> str:
    return torn_record.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')


def _without(text: str, secrets: list[Secret]) -> str:
    """Also takes out a single line of a key whose other lines are elsewhere."""
    markers = {encoded(secret.value): secret.marker for secret in reversed(secrets)}
    if keys := {secret.value: secret.marker for secret in secrets if secret.kind == private_keys.KIND}:
        for run in set(_KEY_MATERIAL.findall(text)) - {""}:
            if marker := next((marker for key, marker in keys.items() if run in key), None):
                markers[run.encode()] = marker
    data = encoded(text)
    # One search for all, but for the few long ones: a pattern takes quadratic time over one that repeats itself.
    for value in [value for value in markers if len(value) > _LONGEST_IN_A_PATTERN]:
        data = data.replace(value, markers.pop(value).encode())
    return decoded(any_of(markers).sub(lambda found: markers[found[0]].encode(), data) if markers else data)
