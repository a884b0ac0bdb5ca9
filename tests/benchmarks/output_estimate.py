"""The error of the output estimate, on a data folder that holds an index.

python tests/benchmarks/output_estimate.py DATA_FOLDER

It hides final output counts, estimates those calls as if no count had been written, and compares.
"""

import statistics
import sys
from pathlib import Path

from backtrail.derived.output_estimates import answers_of, estimates
from backtrail.index.database import read_index
from backtrail.places import DataFolder


def hidden_and_estimated(answers, hidden):
    counts = {answer.id: answer.output_tokens for answer in hidden}
    shown = [answer._replace(is_final=False, output_tokens=1) if answer.id in counts else answer for answer in answers]
    return [(counts[id], tokens) for id, tokens, _ in estimates(shown) if id in counts]


def report(label, pairs):
    counted, estimated = map(sum, zip(*pairs, strict=True))
    errors = sorted(abs(estimate - count) / count for count, estimate in pairs)
    print(
        f"{label}: {len(pairs):,} calls, {counted:,} tokens counted, {estimated:,} estimated "
        f"({estimated / counted - 1:+.1%}); a call is off by {statistics.median(errors):.0%} at the median "
        f"and {errors[len(errors) * 9 // 10]:.0%} at the 90th percentile"
    )


def main(folder):
    all_hidden, half_hidden = [], []
    with read_index(DataFolder(Path(folder).absolute())) as db:
        for (session_id,) in db.execute("select distinct session_id from api_calls").fetchall():
            answers = answers_of(db, session_id)
            final = [answer for answer in answers if answer.is_final and answer.output_tokens]
            all_hidden += hidden_and_estimated(answers, final)
            for half in final[::2], final[1::2]:
                half_hidden += hidden_and_estimated(answers, half)
    if not all_hidden:
        sys.exit("No call in this index has both a final count and text.")
    report("All of a session's counts hidden", all_hidden)
    report("Half hidden at a time", half_hidden)


if __name__ == "__main__":
    main(sys.argv[1])
