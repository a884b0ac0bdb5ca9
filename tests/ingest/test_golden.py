"""An upgrade keeps parsed rows unless a version was raised, so the same bytes must give the same rows until one is.

docs/development.md says what to do when this fails.
"""

import hashlib
import json
import os
import sqlite3
import zipfile
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from backtrail.archive.store import write_archive
from backtrail.index.database import connect_for_writing, get_meta, remove_database
from backtrail.index.schema import LOADING_VERSION, recipe
from backtrail.ingest import one_pass
from backtrail.ingest.loader import Loader
from backtrail.ingest.one_pass import Request, begin_index, ingest
from backtrail.ingest.roots import other_roots
from backtrail.masking import MASKING_VERSION, mask_json
from backtrail.parser import Parser
from backtrail.parser.claims import CLAUDE_HOME, Root
from backtrail.parser.registry import Parsers, built_in_parsers
from backtrail.places import DataFolder
from backtrail.sample.store import ingest_sample
from backtrail.sources import worktrees
from backtrail.sources.codex.claims import CODEX_HOME
from masking.test_masking import HARMLESS, NAMED, TOKENS
from support.credentials import private_key_lines
from support.homes import as_lines
from support.indexes import content_of

DATA = Path(__file__).resolve().parents[1] / "data"
GOLDEN = DATA / "golden.json"
NEO_LOG = [
    {"timestamp": "2026-03-02T09:00:00Z", "event_type": "pretool", "data": {"session_id": "n", "tool_name": "Bash"}},
    {"timestamp": "2026-03-02T09:00:01Z", "event_type": "error", "error": "disk full"},
]
SESSION, THREAD = "00000000-0000-4000-8000-00000000aaaa", "00000000-0000-7000-8000-00000000bbbb"
WORKTREE = "/made-up/shop-fix"
GIT_FILE = b"gitdir: /made-up/shop/.git/worktrees/shop-fix\n"
WORKTREE_SESSION = [
    {
        "type": "user",
        "sessionId": SESSION,
        "uuid": "in-a-worktree",
        "timestamp": "2026-03-02T10:00:00Z",
        "cwd": WORKTREE,
        "message": {"role": "user", "content": "Fix the cart."},
    },
    {
        "type": "worktree-state",
        "sessionId": SESSION,
        "worktreeSession": {"worktreePath": WORKTREE, "originalCwd": "/made-up/shop"},
    },
]
ECHOES = [
    {
        "type": "progress",
        "sessionId": SESSION,
        "uuid": block["type"],
        "parentToolUseID": "task",
        "data": {"type": "agent_progress", "agentId": "a", "message": {"message": {"content": [block]}}},
    }
    for block in (
        {"type": "tool_use", "id": "echoed", "name": "Bash", "input": {"command": "rm a"}},
        {"type": "tool_result", "tool_use_id": "echoed", "content": "Exit code 1", "is_error": True},
    )
]
CODEX_HISTORY = [{"session_id": THREAD, "ts": 1772449200, "text": "Sort the prices."}]
CODEX_NAMES = [{"id": THREAD, "thread_name": "Prices", "updated_at": "2026-03-02T11:00:05Z"}]
MADE_UP_FILES = {
    ".neo/harness_log.jsonl": as_lines(NEO_LOG),
    "shop-fix/.git": GIT_FILE,
    f"made-up-claude/projects/-made-up-shop-fix/{SESSION}.jsonl": as_lines(WORKTREE_SESSION + ECHOES),
    "made-up-codex/history.jsonl": as_lines(CODEX_HISTORY),
    "made-up-codex/session_index.jsonl": as_lines(CODEX_NAMES),
}
PARSERS = Parsers(built_in_parsers(), {})
# For each output: what an index keeps of the versions behind it, and which to raise.
VERSIONS = {
    "masking": (MASKING_VERSION, "MASKING_VERSION"),
    "stored rows": (recipe(PARSERS)[:16], "the version of the parser that you changed, or else LOADING_VERSION"),
    **{
        f"{parser.name} parser": (f"{parser.version} {MASKING_VERSION} {LOADING_VERSION}", "its version")
        for parser in PARSERS.all
        if parser.parse is not Parser.parse
    },
}


def sample_and_cases(scratch):
    folder = ingest_sample(scratch, datetime(2026, 3, 20, 17, tzinfo=UTC))
    homes = tuple(Root(CLAUDE_HOME, projects.parent) for projects in sorted(DATA.glob("cases/**/projects")))
    homes += Root(CLAUDE_HOME, scratch / "made-up-claude"), Root(CODEX_HOME, scratch / "made-up-codex")
    for name, content in MADE_UP_FILES.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(scratch))
        patch.setenv("USERPROFILE", str(scratch))
        patch.setenv("CLAUDE_CONFIG_DIR", str(scratch / "absent"))
        # Found from a transcript, the worktree would put the scratch folder into that transcript's bytes.
        worktree = Root(worktrees.GIT_FILE.root, scratch / "shop-fix")
        patch.setattr(one_pass, "other_roots", lambda *given: [*other_roots(*given), worktree])
        ingest(folder, Request(homes))
    # What differs from run to run.
    with closing(sqlite3.connect(folder.archive)) as db, db:
        for swap in (str(scratch), ""), (str(DATA), ""), (os.sep, "/"):
            db.execute("update files set path = replace(path, ?1, ?2), root = replace(root, ?1, ?2)", swap)
        db.execute("update files set modified_at = ?1, first_seen = ?1", ["2026-03-20T17:00:00.000Z"])
        db.execute("update facts set value = x'00' where name = 'fingerprint_key'")
    remove_database(folder.index)
    return folder


def first_release(scratch):
    with zipfile.ZipFile(DATA / "archives" / "0.1.0.zip") as released:
        released.extract("store/archive.db", scratch)
    return DataFolder(scratch / "store")


def overheard(parser, heard):
    def parse(record, source):
        for row in parser.parse(record, source) or ():
            heard.add(repr((source.name, source.session_id, source.project, row[0], sorted(row[1].items()))))
            yield row

    return replace(parser, parse=parse)


def stored_rows(folder, parsers):
    """From the archive alone, and without the derived tables, which an upgrade works out again."""
    with write_archive(folder) as archive, closing(connect_for_writing(folder.index)) as db:
        begin_index(db, archive, parsers)
        Loader(db, archive, parsers).load(iter(()), 0, lambda size: None, may_defer=False)
        for kind, name in json.loads(get_meta(db, "derived_objects")):
            db.execute(f"drop {kind} if exists {name}")
        schema = db.execute(
            """select sql from sqlite_master where sql is not null
               and tbl_name not in (select name from pragma_table_list where type = 'shadow') order by name"""
        ).fetchall()
    return schema, sorted(content_of(folder).items())


def masked_texts():
    texts = [prefix + body for _, prefix, body in TOKENS] + [place.replace("@@", value, 1) for place, value, _ in NAMED]
    secrets = []
    return mask_json([*texts, *HARMLESS, "\n".join(private_key_lines())], secrets), secrets


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    heard = defaultdict(set)
    parsers = Parsers([overheard(parser, heard[f"{parser.name} parser"]) for parser in PARSERS.all], {})
    folders = [make(tmp_path_factory.mktemp("golden").resolve()) for make in (sample_and_cases, first_release)]
    stored = [stored_rows(folder, parsers) for folder in folders]
    return {"masking": masked_texts(), "stored rows": stored} | {name: sorted(rows) for name, rows in heard.items()}


@pytest.mark.parametrize("name", VERSIONS)
def test_the_output_changes_only_with_a_version(outputs, name):
    assert outputs[name], "Nothing in the sample or tests/data/cases is read by this parser. Add a file that is."
    version, to_raise = VERSIONS[name]
    found = {"version": version, "output": hashlib.sha256(ascii(outputs[name]).encode()).hexdigest()[:16]}
    golden = json.loads(GOLDEN.read_bytes())
    known, renew = golden.get(name, {}), os.environ.get("RENEW_GOLDEN")
    if known.get("version") == version and renew != "inputs":
        assert known == found, f"The output of {name} changed, and users' indexes would not. Raise {to_raise}."
    if renew:
        kept = {other: golden[other] for other in golden.keys() & VERSIONS.keys()}
        GOLDEN.write_text(json.dumps(kept | {name: found}, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    else:
        assert known == found, "A version changed. Run: RENEW_GOLDEN=1 pytest tests/ingest/test_golden.py"
