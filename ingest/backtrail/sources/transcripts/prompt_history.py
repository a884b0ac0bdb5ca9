"""Everything typed into the terminal UI, with what was pasted. It outlives the cleanup of the transcripts."""

import re
from collections.abc import Iterator

import orjson

from backtrail.parser import Change, Claim, Fields, Mentions, Parser, Role, Row, Source, Table, Unit, identity


def _pastes_in(line: bytes) -> set[str]:
    return {f"paste-cache/{name.decode()}.txt" for name in re.findall(rb'"contentHash"\s*:\s*"([\w-]+)"', line)}


HISTORY = Claim("history", ("history.jsonl",), role=Role.SHARED_LOG)
_PASTES = Mentions((HISTORY,), _pastes_in, str)
PASTE = Claim("paste", ("paste-cache/*.txt",), Change.SNAPSHOT, Unit.TEXT, role=Role.ATTACHMENT, mentions=_PASTES)

SCHEMA = """
create table prompt_history (
    id integer primary key,
    timestamp text,
    session_id text references sessions (id),
    project text,
    folder text,
    home text,
    pastes_missing integer not null default 0,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null,
    paste_names text,
    text text,
    pasted_text text
) strict;
create index prompt_history_with_pastes on prompt_history (pastes_missing) where paste_names is not null;

create table pastes (id integer primary key, name text not null, PROVENANCE, text text not null) strict;
"""

LINK = """
update prompt_history
set (pasted_text, pastes_missing) = (
    select group_concat(pastes.text, char(10)), count(*) - count(pastes.text)
    from json_each(paste_names) as wanted left join pastes on pastes.name = wanted.value
)
where paste_names is not null and (pasted_text is null or pastes_missing);
"""


def history_rows(record: Fields, source: Source) -> Iterator[Row]:
    if source.kind == PASTE.kind:
        name = source.name.rpartition("/")[2].removesuffix(".txt")
        yield "pastes", {"name": name, "text": record.text("text") or ""}
        return
    names = []
    pasted = record.object("pastedContents")
    for paste in map(pasted.object, pasted.raw):
        # A short paste is in the line itself; a long one is a file named after its hash.
        if text := paste.text("content"):
            names.append(f"inline{identity(text)}")
            yield "pastes", {"name": names[-1], "text": text}
        elif name_of_file := paste.text("contentHash"):
            names.append(name_of_file)
    entry = {
        "timestamp": record.time("timestamp"),
        "session_id": record.text("sessionId"),
        "project": record.text("project"),
        "text": record.text("display"),
        "paste_names": orjson.dumps(names).decode() if names else None,
    }
    yield "prompt_history", {**entry, "folder": entry["project"], "identity": identity(*entry.values())}


PARSER = Parser(
    "prompt-history",
    1,
    (HISTORY, PASTE),
    history_rows,
    SCHEMA,
    (Table("prompt_history", ("identity",), search=("text", "pasted_text")), Table("pastes", ("name",))),
    link=(LINK,),
    is_record=lambda r: "display" in r,
)
