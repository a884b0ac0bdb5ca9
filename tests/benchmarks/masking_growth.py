"""Whether masking is linear: for each awkward text, the time for four times as much, as a multiple. 4 is linear.

python tests/benchmarks/masking_growth.py
"""

import sys
import time

from backtrail.masking import mask_json
from backtrail.masking.lines import mask_line

SIZE = 20_000
# (start, what is repeated, end). In what is repeated, # becomes a running number.
TEXTS = [
    *(("x://u:$", piece, "!@h") for piece in ("A", "a", "a/", "a.", "@", "1a", "{a", "a-", "\\")),
    *(("PASSWORD=", piece, "!") for piece in ("A_", "a.", "a ", "\\", "&a", "$a", "a/", "<a", "1.")),
    *(("", piece, "") for piece in ("password=", 'token="', 'token=\\"', "--token ", "token is ", "token | ", "_key_")),
    *(("", piece, "") for piece in ("mysql -pa1b ", "mysql ", "curl ", "curl -u a:b1c ", "echo a ", "docker login ")),
    *(
        ("", piece, "")
        for piece in ("Cookie: a=", "Bearer ", "a://b:", "a://b:c1d@e", "sk-", "eyJ", "ghp_", "t1.", "A")
    ),
    *(
        ("", piece, "")
        for piece in ("PASSWORD=Xk29fLq8#Zr\n", "kind: Secret\ndata:\n  a: ", "| token |\n|---|\n", "\\")
    ),
    ("PASSWORD=Xk29fLq8Zr41 ", "Xk29fLq8Zr41", ""),
    ("Bearer ", "a.", ""),
    ("ghp_", "a_", "A"),
    ("mysql -p", "a.", "1"),
    ("sshpass -p '", "a ", "!'"),
    ("kind: Secret\ndata:\n", " ", ""),
    ("", "-----END " + "PRIVATE KEY-----", ""),
]


def seconds(start, piece, end, size):
    text = start + "".join(piece.replace("#", str(number)) for number in range(size // len(piece))) + end
    began = time.process_time()
    mask_json({"text": text})
    mask_line(text.encode(), [])
    return time.process_time() - began


if __name__ == "__main__":
    seconds("", "warm", "", 10)
    worst = 0.0
    for text in TEXTS:
        small, large = seconds(*text, SIZE), seconds(*text, 4 * SIZE)
        if large > 0.05:
            worst = max(worst, large / small)
            print(f"{large / small:5.1f}  {large:6.2f} s  {text}")
    sys.exit(worst > 8)
