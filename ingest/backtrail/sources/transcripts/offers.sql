create table listings (
    id integer primary key,
    kind text not null,
    chars integer not null,
    rewritten integer not null,
    as_sent integer not null,
    timestamp text,
    session_id text references sessions (id),
    agent_id text,
    project text,
    home text,
    digest integer not null,
    PROVENANCE,
    superseded integer not null default 0,
    identity integer not null
) strict;

-- Every session repeats the same few listings, so their entries are stored once.
create table listing_contents (digest integer primary key, entries text not null) strict;

create table listing_entries (
    digest integer not null,
    category text not null,
    name text not null,
    chars integer,
    alias text,
    server text,
    origin text
) strict;
create index listing_entries_by_digest on listing_entries (digest);

create view offers as
select category, name, entry.chars, alias, server, kind as listing, timestamp, session_id, agent_id, project, home,
       source_id, source_line, source_offset
from listings join listing_entries as entry using (digest)
where entry.chars is not null;

-- The entries of skills, agents and MCP servers. A server's tools are part of the server.
create view usable_entries as
select digest, iif(server is null, category, 'mcp-server') as category, coalesce(server, name) as item,
       name, alias, chars
from listing_entries where chars is not null and (server is not null or category in ('skill', 'agent'));

-- Each time that something on offer was asked for.
create view offer_uses as
select 'skill' as category, skill as name, timestamp, session_id, project from skill_uses
union all
select 'agent', coalesce(cast(json_extract(input, '$.subagent_type') as text), 'general-purpose'),
       timestamp, session_id, project
from tool_calls where tool in ('Agent', 'Task')
union all
select 'agent', agent_type, started_at, session_id, project from agents
where agent_id in (select agent_id from agent_metadata)
union all
select 'mcp-server', mcp_server, timestamp, session_id, project from tool_calls where tool glob 'mcp__*'
union all
select 'mcp-server', substr(skill, 6, instr(substr(skill, 6), '__') - 1), timestamp, session_id, project
from skill_uses where skill glob 'mcp__*'
union all
select 'mcp-server', replace(replace(replace(json_extract(input, '$.server'), ' ', '_'), '.', '_'), ':', '_'),
       timestamp, session_id, project
from tool_calls where tool in ('ReadMcpResourceTool', 'ListMcpResourcesTool');

-- A listing is removed only to be written again with a secret masked, and its old text must go with it.
create trigger listing_is_removed after delete on listings when old.digest not in (select digest from listings)
begin
    delete from listing_contents where digest = old.digest;
    delete from listing_entries where digest = old.digest;
end;
