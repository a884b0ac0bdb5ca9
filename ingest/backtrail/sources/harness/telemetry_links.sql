-- A numbered record counts as it was first archived.
delete from telemetry_records where id in (
    select new.id
    from sources as touched
    cross join telemetry_records as one on one.source_id = touched.id and one.seq is not null
    cross join telemetry_records as other on other.identity = one.identity and other.source_id != one.source_id
    cross join telemetry_records as new on new.id = iif(one.source_id > other.source_id, one.id, other.id)
    cross join sources as earlier on earlier.id = min(one.source_id, other.source_id)
    where touched.kind = 'telemetry_sink' and touched.id in touched_sources and earlier.state = 'replaced'
);

-- A sink that was rewritten, or only saved again, repeats the lines of its earlier version.
delete from telemetry_records where id in (
    select old.id
    from sources as earlier cross join telemetry_records as old on old.source_id = earlier.id
    where earlier.kind = 'telemetry_sink' and earlier.state = 'replaced' and earlier.id in touched_sources
      and exists (select 1 from telemetry_records where identity = old.identity and source_id > old.source_id)
    union all
    select old.id
    from sources as later
    cross join telemetry_records as new on new.source_id = later.id
    cross join telemetry_records as old on old.identity = new.identity and old.source_id < new.source_id
    cross join sources as earlier on earlier.id = old.source_id
    where later.kind = 'telemetry_sink' and later.id in touched_sources and earlier.state = 'replaced'
);

-- With neo and our recorder both installed, each event is written down twice.
update hook_events set repeated = 1
where origin = 'neo' and session_id in touched_sessions and not repeated
  and (session_id, event, coalesce(tool_use_id, prompt_id, payload_hash)) in (
      select session_id, event, coalesce(tool_use_id, prompt_id, payload_hash) from hook_events
      where session_id in touched_sessions and origin = 'recorder'
  );
