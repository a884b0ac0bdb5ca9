create table trace_events (
    id integer primary key,
    timestamp text,
    session_id text references sessions (id),
    actor text,
    hook text,
    event text,
    tool text,
    target text,
    status text,
    exit integer,
    dur_ms real,
    note text,
    payload_hash text,
    chain_hash text,
    other_fields text,
    book text not null,
    project text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;
create index trace_events_by_event on trace_events (event);
create index trace_events_by_book on trace_events (book);

create table books (
    path text primary key,
    verdict text not null,
    verified_at text not null,
    findings integer not null,
    unacknowledged integer not null,
    records integer not null,
    hashless_records integer not null,
    files integer not null,
    first_seen text not null,
    writer text not null,
    from_archive integer not null,
    reread_at text,
    anchor text,
    anchor_checked_at text,
    project text
) strict;

create table book_files (
    book text not null references books (path),
    name text not null,
    day text not null,
    session_tag text,
    verdict text not null,
    records integer not null,
    on_disk integer not null,
    checkpoint integer not null,
    source_id integer references sources (id),
    primary key (book, name)
) strict;

-- The verifier's result for each file, so that an ingest reads only the files that changed.
create table book_checks (book text not null, name text not null, result text not null, primary key (book, name)) strict;

create table findings (
    id text primary key,
    verdict text not null,
    kind text not null,
    title text not null,
    file text not null,
    line integer not null,
    detail text not null,
    records integer not null,
    basis text not null,
    first_seen text not null,
    undone integer not null,
    acknowledged_at text,
    acknowledged_by text,
    reason text,
    expected_hash text,
    stored_hash text,
    excerpts text not null,
    book text not null references books (path),
    was_source_id integer references sources (id),
    now_source_id integer references sources (id),
    PROVENANCE,
    changed_again integer not null
) strict;
create index findings_by_book on findings (book);
