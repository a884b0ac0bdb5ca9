-- Lines of a log that differ from one version of its file to the next. `ingest/rewrites.py` makes the rows.
create table line_changes (
    id integer primary key,
    change text not null,
    type text,
    subject text not null,
    fields text,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    earlier_source_id integer references sources (id),
    earlier_line integer,
    later_source_id integer not null references sources (id),
    later_line integer,
    partly_hidden integer not null,
    compared_bytes integer not null,
    PROVENANCE,
    superseded integer as (change = 'removed'),
    old_text text not null,
    new_text text not null
) strict;
create index line_changes_by_version on line_changes (later_source_id);

-- A version that grew is compared again. It may have been read half written, so what was missing may be back.
create trigger line_changes_expire after update of indexed_bytes on sources when new.version > 1 begin
    insert into line_changes_fts (line_changes_fts, rowid, old_text, new_text)
    select 'delete', id, old_text, new_text from line_changes
    where later_source_id = new.id and compared_bytes != new.indexed_bytes
      and id in (select id from line_changes_fts_docsize);
    delete from line_changes where later_source_id = new.id and compared_bytes != new.indexed_bytes;
end;
