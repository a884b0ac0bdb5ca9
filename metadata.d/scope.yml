plugins:
  backtrail:
    gaps:
      sessions_without_listings:
        about: [listings, offers, scope_checks]
        sql: select count(*) as n from sessions where id not in (select session_id from scope_checks)
        text: "{n:,} sessions recorded no listing of their own: they are forks, or their version did not keep it."
        one: "One session recorded no listing of its own: it is a fork, or its version did not keep it."
      listings_before_a_mod:
        about: [listings, offers, scope_checks]
        sql: >-
          select count(*) as n from scope_checks where profile is not null
          and exists (select 1 from listings where session_id = scope_checks.session_id and not as_sent)
        text: >-
          {n:,} sessions with a profile ran on a version before 2.1.333, which stored skills and tools as they were
          before a Mod filtered them. Their sizes may be too high.
        one: >-
          One session with a profile ran on a version before 2.1.333, which stored skills and tools as they were
          before a Mod filtered them. Its sizes may be too high.
      sessions_without_tool_schemas:
        about: [listings, offers, scope_checks]
        sql: select count(*) as n from scope_checks where schema_chars is null
        text: "{n:,} sessions did not record the tools that are always loaded. Older versions also left out agents."
        one: One session did not record the tools that are always loaded. Older versions also left out agents.
        rows: /backtrail/scope_checks?schema_chars__isnull=1

databases:
  backtrail:
    tables:
      listings:
        description: Each time that the model was given a list of skills, agents, tools, servers or instruction files.
        facets: [kind, rewritten]
      offers:
        description: >-
          Each entry of each listing, read from the text that was sent. `chars` is its size, and `server` the MCP server
          that it belongs to.
      scope_checks:
        description: For each session, the size of what it was offered, and whether its scope profile held.
        facets: [verdict, profile]
      listing_contents: {hidden: true}
      listing_entries: {hidden: true}
      usable_entries: {hidden: true}
      offer_uses: {hidden: true}
    queries:
      scope:
        title: Did my scope profile hold?
        group: Context
        description: >-
          Each session's profile, as far as the archive knows it, against what the model was really offered. Sessions
          in which something that is off got through come first.
        sql: |-
          select started_at, project, verdict, profile, items_through, why, listing_chars, session_id, got_through,
                 skills, agents, tools, instruction_chars, schema_chars, source_id, source_line
          from scope_checks
          where verdict is not null and (:project = '' or project = :project)
            and (:since = '' or date(started_at, 'localtime') >= :since)
            and (:until = '' or date(started_at, 'localtime') <= :until)
          order by verdict != 'got through', verdict = 'no profile', verdict = 'held', started_at desc, session_id
        totals: |-
          select count(*) as sessions, sum(verdict = 'held') as held, sum(verdict = 'got through') as got_through,
                 sum(verdict = 'not applied') as not_applied,
                 sum(verdict in ('may have got through', 'unknown')) as unsure, sum(verdict = 'no profile') as no_profile
          from lens
        grades:
          verdict: "inferred: the listings that were sent, against the files as they were last saved before the session"
          profile: "inferred: named by the repo file as it was last saved before the session"
          items_through: "inferred: offered, off under that profile, and never seen among the repo's own"
          listing_chars: "measured: the entries for skills, agents, deferred tools and MCP servers, each once"
          skills: measured
          agents: measured
          tools: measured
          instruction_chars: measured
          schema_chars: "measured: the JSON of the tools that were loaded from the start"
          sessions: measured
          held: "inferred: sessions with that verdict"
          got_through: "inferred: sessions with that verdict"
          not_applied: "inferred: sessions with that verdict"
          unsure: "inferred: sessions with that verdict"
          no_profile: "inferred: sessions with that verdict"
        chart:
          transform:
            - calculate: "peek(split(datum.project || '', '/'))"
              as: repo
          mark: {type: line, point: true, interpolate: step-after}
          encoding:
            x: {field: started_at, type: temporal, title: session start}
            y: {field: listing_chars, type: quantitative, title: characters of listing}
            color: {field: repo, type: nominal}
            detail: {field: project, type: nominal}
        links:
          listing_chars: /backtrail/offers?session_id={session_id}
        not_measured:
          - >-
            A repo file or profile that came and went between two ingests, or was last saved after the session.
            "No profile" means that none is known.
          - Repo files on other machines, and a profile that is a symbolic link.
          - A file that is off only because the file that imports it is. The importer is flagged.
        empty: No session has recorded a listing of skills, agents or tools. Current Claude Code versions do.

      unused:
        title: Which skills, agents and MCP servers are offered and never used?
        group: Context
        description: >-
          What the model was offered, and neither it nor you asked for in any session that the filters cover. What
          was offered most, and is largest, comes first. `backtrail scope suggest` drafts a profile without them.
        sql: |-
          with listing as (
            select * from listings
            -- A fork records only its tools anew. Its other listings count for the original.
            where session_id in (select session_id from scope_checks where listing_chars is not null)
              and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          ),
          used as materialized (
            select distinct category, name from offer_uses
            where name is not null and (:project = '' or project = :project)
              and (:since = '' or date(timestamp, 'localtime') >= :since)
              and (:until = '' or date(timestamp, 'localtime') <= :until)
          ),
          -- Sessions that got the same listings are counted together, and the newest stands for them.
          mix as materialized (
            select digests, count(*) as sessions, max(timestamp) as timestamp, session_id
            from (select session_id, json_group_array(distinct digest) as digests, max(timestamp) as timestamp
                  from listing group by session_id)
            group by digests
          ),
          entry as (
            select mix.*, category, item, max(chars) as chars, alias, min(digest) as digest
            from mix, json_each(digests) join usable_entries on digest = value
            group by digests, category, item, name
          ),
          offered as (
            select sessions, timestamp, session_id, category, item, sum(chars) as chars, alias, min(digest) as digest
            from entry group by digests, category, item
          ),
          idle as (
            select category, item, alias, sum(sessions) as sessions, chars, sum(sessions * chars) as chars_in_all,
                   max(timestamp) as timestamp, session_id, digest
            from offered group by category, item
          ),
          recorded as materialized (
            select count(distinct iif(kind = 'skills', session_id, null)) as skills,
                   count(distinct iif(kind = 'agents', session_id, null)) as agents, count(distinct session_id) as anything
            from listing
          )
          select category, item as name, sessions,
                 round(100.0 * sessions / case category when 'skill' then skills when 'agent' then agents else anything end, 1)
                   as offered_pct,
                 idle.chars, (idle.chars + 2) / 4 as tokens, chars_in_all,
                 proof.timestamp as last_seen, proof.session_id, proof.source_id, proof.source_line
          from idle, recorded
          join listings as proof on proof.id = (
            select id from listings where session_id = idle.session_id and +digest = idle.digest order by timestamp desc
          )
          where not exists (
            -- A plugin's skill can be called without its prefix, unless another has that name.
            select 1 from used where used.category = idle.category and (used.name in (item, alias) or (
              used.name = substr(item, instr(item, ':') + 1) and used.name not in (select item from idle)))
          )
          order by chars_in_all desc, category, item
        totals: |-
          select sum(category = 'skill') as skills, sum(category = 'agent') as agents,
                 sum(category = 'mcp-server') as servers, sum(offered_pct = 100) as offered_in_every_session,
                 sum(chars_in_all) as chars_in_all
          from lens
        grades:
          sessions: measured
          offered_pct: "measured: of the sessions that recorded such a listing"
          chars: "measured: its entry in the newest session; for a server, its instructions and its tools' entries"
          tokens: "estimated: characters ÷ 4"
          chars_in_all: "measured: its entry once for each session, though every call sends it again"
          skills: measured
          agents: measured
          servers: measured
          offered_in_every_session: measured
        chart:
          transform:
            - window: [{op: row_number, as: place}]
            - filter: datum.place <= 20
          mark: bar
          encoding:
            y: {field: name, type: nominal, sort: null, title: null}
            x: {field: chars_in_all, type: quantitative, title: characters over all sessions}
            color: {field: category, type: nominal}
        not_measured:
          - Use that leaves no call, such as a skill that an agent preloads, or a server's instructions being heeded.
          - Use in sessions that the index does not have, or that the filters leave out.
        empty: Everything that was offered was used, or no session has recorded a listing.
