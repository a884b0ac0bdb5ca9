"""Showing an archived line as it is stored, but for its secrets."""

from typing import Any

from backtrail.decoding import Record, decode_record, decode_text
from backtrail.fields import Fields
from backtrail.masking import Secret, mask_json, mask_text


def mask_line(raw: bytes, spanning: list[Secret]) -> tuple[str, Record | None, bool]:
    """The masked text, the masked record if the line is one, and whether anything was masked."""
    original = decode_text(raw)[0].removesuffix("\r")
    record: Any = decode_record(raw)[0]
    secrets: list[Secret] = []
    text = original
    if record is not None:
        record = mask_json(record, secrets)
    if secrets and (as_json := Fields(record, []).json()):
        text = as_json
    elif record is None or secrets:
        # A torn record still holds JSON's escapes, which hide where a secret starts.
        mask_text(original.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"'), secrets)
        text = mask_text(_without(original, spanning + secrets))
    return text, record, text != original


def _without(text: str, secrets: list[Secret]) -> str:
    for secret in secrets:
        for part in secret.value.split("\n"):
            if len(part.strip()) > 3:
                text = text.replace(part.strip(), f"[masked: {secret.kind}]")
    return text
