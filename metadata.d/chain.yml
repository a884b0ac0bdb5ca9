plugins:
  backtrail:
    gaps:
      books_before_first_sight:
        about: &books [books, book_files, findings, trace_events]
        sql: select count(*) as n, date(min(first_seen), 'localtime') as first, date(max(first_seen), 'localtime') as last from books
        text: >-
          Changes made before Backtrail first archived a book (the last of them on {last}), or to records written since
          the last ingest, if the hashes were made anew or the newest lines cut off. Only an older anchor shows those.
        one: >-
          Changes made before Backtrail first archived this book ({first}), or to records written since the last
          ingest, if the hashes were made anew or the newest lines cut off. Only an older anchor shows those.
      books_hashless:
        about: *books
        sql: select sum(hashless_records) as n, sum(records) as records from books
        text: "{n:,} of {records:,} trace records have no hash. Only the archive's copy vouches for them."
        one: "1 of {records:,} trace records has no hash. Only the archive's copy vouches for it."
        rows: /backtrail/trace_events?chain_hash__isnull=1
      books_discontinuous:
        about: *books
        sql: select count(*) as n from findings where verdict = 'discontinuous' and book in (select path from books)
        text: Whether records were removed at the {n:,} gaps that the writer likely caused.
        one: Whether records were removed at the one gap that the writer likely caused.
        rows: /backtrail/findings?verdict=discontinuous
        worth_a_look:
          level: warning
          sql: select count(*) as n from findings where verdict = 'discontinuous' and reason is null
          text: The trace has {n:,} gaps, of a kind that its writer causes.
          one: The trace has one gap, of a kind that its writer causes.
          rows: /-/chain
      books_acknowledged:
        about: *books
        sql: select sum(findings - unacknowledged) as n from books
        text: Whether the reasons given for {n:,} acknowledged findings are true.
        one: Whether the reason given for one acknowledged finding is true.
        rows: /backtrail/findings?reason__notnull=1
        worth_a_look:
          level: note
          sql: select count(distinct book) as n from findings where verdict = 'broken' and reason is not null
          text: "{n:,} trace books have a break that was acknowledged."
          one: One trace book has a break that was acknowledged.
          rows: /-/chain
      archive_damaged:
        sql: >-
          select json_array_length(body, '$.damaged') as n from journal
          where kind = 'books_verified' order by id desc limit 1
        text: The archive's copies of {n:,} files failed their own hashes at the last `backtrail verify`.
        one: The archive's copy of one file failed its own hashes at the last `backtrail verify`.
        rows: /-/chain
        worth_a_look: {level: alarm}
      books_gone:
        about: *books
        sql: select count(*) as n from books where from_archive
        text: "{n:,} books belong to a project that is gone from the disk. They were verified from the archive, as last seen."
        one: One book belongs to a project that is gone from the disk. It was verified from the archive, as last seen.
        rows: /backtrail/books?from_archive=1
      books_stray_files:
        about: *books
        sql: >-
          select count(*) as n from sources
          where kind = 'trace' and state = 'on disk' and root in (select path from books)
          and id not in (select source_id from book_files where source_id is not null)
        text: "{n:,} files in a trace folder are not part of its chain, going by their names. They were not checked."
        one: One file in a trace folder is not part of its chain, going by its name. It was not checked.
        rows: /backtrail/sources?kind=trace
      books_authorship:
        about: *books
        sql: select count(*) as n from books
        text: >-
          Who wrote a record, and whether it is true. Actors are self-reported, and the hashes use no key: whoever can
          write to a book can append a valid record. An event that was never written leaves no gap.
      books_telemetry:
        about: [books, book_files, findings]
        sql: select count(*) as n from books
        text: The telemetry book, which has no chain. Only its list of sessions is compared with the trace.
      books_archive_rewritten:
        about: *books
        sql: select count(*) as n from books
        text: >-
          Someone who can also rewrite the archive. Against that, keep what `backtrail anchor` prints on another
          machine, and check it with `backtrail verify --anchor`.

databases:
  backtrail:
    tables:
      trace_events:
        description: Gate, approval and decision events from the trace books, one row for each record.
        sort_desc: timestamp
        facets: [event, hook, actor, status]
        columns:
          actor: Who the writer says it ran as. Self-reported.
          hook: The component that wrote the record.
          payload_hash: The start of a SHA-256 over the tool's input.
          chain_hash: As stored. Whether it holds is in `findings`.
          other_fields: As JSON, the fields that have no column here, or a value of another type than their column's.
          book: The folder that holds `trace/`.
          superseded: 1 if the record was archived and has since been changed or removed on disk.
      books:
        description: The latest verdict on each trace book.
        columns:
          path: The folder that holds `trace/`.
          verdict: intact, discontinuous, broken, unchained or empty.
          verified_at: The last ingest. Each one verifies the files that changed.
          reread_at: The last `backtrail verify`, which reads every record again.
          unacknowledged: Findings that nobody has acknowledged. Acknowledging does not change the verdict.
          writer: "`backtrail` for the recorder's own book, in which the harness's faults are no excuse."
          from_archive: 1 if the project is gone from the disk, and the book was verified as last archived.
          anchor: The anchor that was last checked against this book.
      book_files:
        description: Each file of a trace book, with the verdict on it and its checkpoint.
        facets: [verdict]
        columns:
          day: The UTC day in the file's name.
          session_tag: The start of the session's id, for a file that holds one session.
          checkpoint: 1 if a readable checkpoint closes this day.
      book_checks:
        description: The verifier's result for each file, kept so that an ingest reads only the files that changed.
        hidden: true
      findings:
        description: Where a trace book is broken or has a gap, with the lines concerned.
        facets: [verdict, kind, basis]
        columns:
          id: What `backtrail acknowledge` takes.
          basis: What showed it - chain, checkpoint, witness (the archive's earlier copy), telemetry, anchor or archive.
          records: How many records it concerns.
          undone: 1 if the file has since been put back as it was. The finding still counts.
          excerpts: As JSON, the lines as they were and as they are, and those before and after.
          was_source_id: The archived version that holds the lines as they were.
          now_source_id: The archived version in which the fault was found.
