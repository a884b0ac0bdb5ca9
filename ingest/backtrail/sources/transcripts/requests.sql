create table requests (
    id text primary key,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    version text,
    query_source text,
    model text,
    thinking text,
    effort text,
    params_id text references request_texts (id),
    shape_hash text references request_shapes (shape_hash),
    messages integer not null,
    base text references requests (id),
    keep integer not null,
    tail text not null,
    home text,
    PROVENANCE,
    superseded integer not null default 0
) strict;

create table request_shapes (
    shape_hash text primary key,
    first_seen text,
    system_chars integer not null,
    tools_chars integer not null,
    tools integer not null,
    PROVENANCE
) strict;

create table request_parts (
    id integer primary key,
    shape_hash text not null references request_shapes (shape_hash),
    position integer not null,
    kind text not null,
    name text not null,
    chars integer not null,
    deferred integer not null,
    text_id text not null references request_texts (id),
    PROVENANCE
) strict;

create table request_texts (
    id text primary key,
    kind text not null,
    name text not null,
    text text not null,
    PROVENANCE
) strict;

create table request_blobs (
    hash text primary key,
    PROVENANCE
) strict;
create index api_calls_by_request on api_calls (request_ref) where request_ref is not null;
