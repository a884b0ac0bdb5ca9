"""Trace books for tests: those that the original harness wrote, and an independent writer for new ones."""

import hashlib
import json
from datetime import datetime, timedelta
from pathlib import Path

from backtrail.books.findings import verdict_of
from backtrail.books.verdicts import untraced_sessions
from backtrail.books.verifier import History, check_files, findings_of

DATA = Path(__file__).parents[1] / "books" / "data"
CASES = json.loads((DATA / "cases.json").read_text())


def harness_book(case):
    """{"trace/NAME": bytes, "telemetry/NAME": bytes}"""
    base = harness_book(CASES[case]["derived_from"]) if "derived_from" in CASES[case] else {}
    own = {path.relative_to(DATA / case).as_posix(): path.read_bytes() for path in (DATA / case).glob("*/*")}
    return {name: data for name, data in (base | own).items() if name not in CASES[case].get("removed", [])}


def event(ts, **fields):
    return {"ts": ts, "actor": "user:dev", "session": None, "hook": "gate", "event": "gate_pass", **fields}


def events(day, count, **fields):
    start = datetime.fromisoformat(f"{day}T09:00:00+00:00")
    return [event((start + timedelta(minutes=5 * n)).isoformat(), note=f"n{n}", **fields) for n in range(count)]


def chained(records, previous=""):
    out = []
    for record in records:
        content = {key: value for key, value in record.items() if key != "chain_hash"}
        text = json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        previous = hashlib.sha256((previous + text).encode()).hexdigest()
        out.append(content | {"chain_hash": previous})
    return out


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def checkpoint(day, final_hash, count):
    return json.dumps({"date": day, "final_hash": final_hash, "record_count": count}).encode()


def written_book(days):
    """{"20260302": [record, ...]} as an honest writer leaves it."""
    files, previous = {}, ""
    for day, records in days.items():
        records = chained(records, previous)
        previous = records[-1]["chain_hash"] if records else previous
        files[f"trace/trace-{day}.jsonl"] = jsonl(records)
        if day != max(days):
            files[f"trace/trace-checkpoint-{day}.json"] = checkpoint(day, previous, len(records))
    return files


def histories(*states, folder="trace"):
    """What the archive holds after it saw a book in each of these states."""
    versions = {}
    for state in states:
        for name, data in state.items():
            seen = versions.setdefault(name, [])
            if seen and data.startswith(seen[-1]):
                seen.pop()
            seen.append(data)
    return {
        Path(name).name: History(seen.copy, name not in states[-1], hashlib.sha256(repr(seen).encode()).hexdigest())
        for name, seen in versions.items()
        if name.startswith(folder + "/")
    }


def judge(*states, harness=True):
    checks = check_files(histories(*states), harness=harness)
    untraced = untraced_sessions(histories(*states, folder="telemetry"), checks)
    findings = [
        *findings_of(checks, harness=harness),
        *(finding for _, finding in untraced),
    ]
    return verdict_of(findings, sum(c.records for c in checks), sum(c.hashless for c in checks)), findings


def lay(folder, files):
    """Make the folder's books exactly these files."""
    for path in folder.glob("t*/*"):
        if path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
