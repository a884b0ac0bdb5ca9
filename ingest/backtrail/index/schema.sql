create table meta (name text primary key, value any) strict;

create table sources (
    id integer primary key,
    path text not null,
    version integer not null,
    kind text,
    role text,
    state text not null,
    bytes integer not null,
    lines integer not null default 0,
    modified_at text not null,
    first_seen text not null,
    session_id text references sessions (id),
    agent_id text,
    project text,
    folder text,
    home text,
    root text not null,
    root_kind text not null,
    unfinished_bytes integer not null default 0,
    indexed_bytes integer not null default 0,
    resume_offset integer not null default 0,
    resume_line integer not null default 1,
    copied_until text,
    -- A parser's word for where its agent put this subagent's file, shown as `agents.layout`.
    agent_layout text,
    rank text not null,
    -- `Source.memory` as it stood at `resume_line`.
    memory text
) strict;
create index sources_by_path on sources (path);
create index sources_by_session on sources (session_id, rank);
create index sources_waiting on sources (modified_at) where indexed_bytes < bytes;

-- A folder is part of one project, and holds all those below it.
create table project_folders (
    folder text not null,
    project text not null,
    is_part integer not null,
    primary key (folder, project)
) strict, without rowid;

create table problems (
    id integer primary key,
    kind text not null,
    path text not null,
    detail text not null,
    home text,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer
) strict;

create table secret_sightings (
    id integer primary key,
    kind text not null,
    fingerprint text not null,
    field text not null,
    timestamp text,
    session_id text references sessions (id),
    project text,
    home text,
    PROVENANCE,
    name text
) strict;
create index secret_sightings_by_fingerprint on secret_sightings (fingerprint);

create table journal (id integer primary key, at text not null, kind text not null, body text not null) strict;

-- Long sessions with new lines that are not yet linked, nor counted in the derived tables.
create table stale_sessions (session_id text primary key references sessions (id), since text not null) strict;
