"""Things in the story that are built at run time: long logs and test runs, a made-up key and a picture."""

import re
import string
import struct
import zlib
from datetime import timedelta
from itertools import product
from random import Random

from backtrail.sample.transcript import Transcript

# Built here so that no scanner finds a key in the source.
FAKE_KEY = "_".join(["sk", "live", "".join(Random("sample").choices(string.ascii_letters + string.digits, k=32))])


def expanded(text: str, transcript: Transcript) -> str:
    """Fill in `«key»`, and `«log 500»` or `«tests 150»` with that many lines."""
    makers = {"log": sync_log, "tests": passing_tests}
    text = re.sub(r"«(log|tests) (\d+)»", lambda match: makers[match[1]](int(match[2]), transcript), text)
    return text.replace("«key»", FAKE_KEY)


def sync_log(length: int, transcript: Transcript) -> str:
    random, moment = transcript.random, transcript.clock - timedelta(hours=8)
    lines = []
    for _ in range(length):
        moment += timedelta(milliseconds=random.randrange(20, 900))
        item = f"sku=TEA-{random.randrange(1000, 1400)} site={random.choice(['leeds', 'ghent', 'porto'])}"
        if random.random() < 0.04:
            event = (
                f"WARN  sync.apply   {item} version conflict, keeping the stored row, attempt={random.randint(1, 3)}"
            )
        else:
            event = f"INFO  sync.apply   {item} on_hand={random.randrange(400)} upserted in {random.randint(2, 40)} ms"
        lines.append(f"{moment:%Y-%m-%d %H:%M:%S} {event}")
    return "\n".join(lines)


def passing_tests(count: int, transcript: Transcript) -> str:
    told = transcript.script.project.tests
    cases = list(product(told["subjects"], told["claims"]))
    chosen = sorted(Random(0).sample(cases, len(cases))[:count])  # the same tests in every run
    return "\n".join(told["line"].format(*case, ms=transcript.random.randint(2, 90)) for case in chosen)


def png(width: int, height: int, boxes: list[tuple[int, int, int, int, str]]) -> bytes:
    """A picture made of filled boxes: left, top, width, height and colour."""
    rows = [bytearray(3 * width) for _ in range(height)]
    for left, top, box_width, box_height, colour in boxes:
        for row in rows[top : top + box_height]:
            row[3 * left : 3 * (left + box_width)] = bytes.fromhex(colour) * box_width
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
