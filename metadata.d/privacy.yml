plugins:
  backtrail:
    gaps:
      excluded_projects:
        sql: >-
          select total(kind = 'exclusion') - total(kind = 'exclusion_lifted') as n from journal
          where kind in ('exclusion', 'exclusion_lifted')
        text: "{n:,.0f} projects are excluded, so what was done in them since is missing, and their books are no longer checked. `backtrail exclusions` lists them."
        one: One project is excluded, so what was done in it since is missing, and its books are no longer checked. `backtrail exclusions` names it.
        rows: /backtrail/journal?kind__in=exclusion,exclusion_lifted
      forgotten:
        sql: >-
          select count(*) as n, sum(json_array_length(body, '$.sessions')) as sessions from journal
          where kind = 'tombstone'
        text: "What {n:,} runs of `backtrail forget` removed (sessions: {sessions:,}) is in no figure, unless a fork holds a copy."
        one: "What `backtrail forget` removed (sessions: {sessions:,}) is in no figure, unless a fork holds a copy."
        rows: /backtrail/journal?kind=tombstone
      files_not_searched_for_secrets:
        about: [secret_sightings]
        sql: select count(distinct path) as n from sources where kind = 'session-file'
        text: "{n:,} archived files, such as images and workflow scripts, are not read, so they were not searched for secrets."
        one: One archived file, such as an image, is not read, so it was not searched for secrets.
        rows: /backtrail/sources?kind=session-file

databases:
  backtrail:
    queries:
      secrets:
        title: Did a key land in a transcript, and where else?
        group: Trust
        description: >-
          One row for each distinct secret that was masked, with a fingerprint in place of its value. Revoke any that
          is real: masking does not take it out of the transcripts, or back from the API.
        sql: |-
          with sighting as (
            select seen.kind, fingerprint, seen.session_id, seen.project, source_id, source_line,
                   sources.path, sources.kind as file_kind, sources.state,
                   coalesce(timestamp, iif(sources.kind in ('memory', 'plan', 'paste', 'task', 'spilled-result'),
                                           sources.modified_at, null)) as seen_at
            from secret_sightings as seen join sources on sources.id = source_id
          ),
          ranked as (
            select *, row_number() over (partition by fingerprint order by seen_at nulls last, path, source_line) as place
            from sighting
            -- A filter chooses secrets; each is still counted wherever it was seen.
            where fingerprint in (
              select fingerprint from sighting
              where (:project = '' or project = :project)
                and (:since = '' or date(seen_at, 'localtime') >= :since)
                and (:until = '' or date(seen_at, 'localtime') <= :until)
            )
          )
          select max(iif(place = 1, kind, null)) as kind, fingerprint,
                 min(seen_at) as first_seen, max(seen_at) as last_seen,
                 count(distinct path || ':' || source_line) as places,
                 count(distinct session_id) as sessions, count(distinct project) as projects,
                 count(distinct iif(state = 'on disk', path, null)) as files_on_disk,
                 replace(group_concat(distinct file_kind), ',', ', ') as found_in,
                 max(iif(place = 1, source_id, null)) as source_id, max(iif(place = 1, source_line, null)) as source_line
          from ranked group by fingerprint order by last_seen desc, fingerprint
        totals: select count(*) as secrets, sum(files_on_disk > 0) as still_on_disk from lens
        grades:
          kind: &by_shape "inferred: text is a secret if it has a credential's shape, or a name that says so"
          first_seen: &seen "measured: the record's time or, for a file that holds none, the file's"
          last_seen: *seen
          places: "measured: distinct lines; a text file is one place"
          sessions: measured
          projects: measured
          files_on_disk: "measured: as of the latest ingest"
          secrets: "inferred: distinct values that have a credential's shape, or a name that says so"
          still_on_disk: "measured: as of the latest ingest"
        links:
          places: /backtrail/secret-places?fingerprint={fingerprint}
        not_measured:
          - &shape_only >-
            Detection is by shape. A secret with no known prefix and no telling name beside it is missed, as is one
            that is encoded, split or in an image; a made-up value of the right shape is listed.
          - Whether a secret is real, still valid, or was used by anyone else.
          - &not_archived Copies in files that are not archived, such as Claude Code's file-history and debug logs.
        empty: Nothing shaped like a credential was found.

      secret-places:
        title: Where is each secret?
        group: Trust
        description: Every line of the archive on which a secret was masked. A fingerprint narrows it to one secret.
        sql: |-
          select seen.kind, fingerprint, timestamp, seen.session_id, sources.path, sources.state,
                 group_concat(distinct nullif(field, 'text')) as fields, source_id, source_line, max(sources.version) as version
          from secret_sightings as seen join sources on sources.id = source_id
          where (:fingerprint = '' or fingerprint = :fingerprint)
            and (:project = '' or seen.project = :project)
          group by fingerprint, sources.path, source_line
          order by fingerprint, timestamp nulls last, sources.path, source_line
        grades:
          kind: *by_shape
          state: "measured: as of the latest ingest"
          version: measured
        not_measured: [*shape_only, *not_archived]
        empty: Nothing shaped like a credential was found, or none with this fingerprint.
