plugins:
  backtrail:
    gaps:
      trace_not_intact:
        worth_a_look:
          level: alarm
          sql: select count(distinct book) as n from findings where verdict = 'broken' and reason is null
          text: The chains of {n:,} trace books are broken. Records were changed, added, removed or damaged.
          one: The chain of one trace book is broken. Records were changed, added, removed or damaged.
      rewritten_files:
        worth_a_look:
          level: warning
          text: Files were rewritten on disk {n:,} times. The archive has every version.
          one: One file was rewritten on disk. The archive has both versions.
      unread_lines:
        worth_a_look: {level: note}
      unread_files:
        worth_a_look: {level: warning}

databases:
  backtrail:
    queries:
      secrets:
        worth_a_look:
          level: alarm
          text: "{n:,} secrets landed in your history. Revoke any that is real."
          one: A secret landed in your history. Revoke it if it is real.
      limit-hits:
        worth_a_look:
          level: warning
          sql: select count(distinct hit_at) as n, date(max(hit_at), 'localtime') as last from lens
          text: You reached a usage limit {n:,} times, last on {last}. See what burned it.
          one: You reached a usage limit on {last}. See what burned it.
      scope:
        worth_a_look:
          level: warning
          sql: select count(*) as n from lens where verdict = 'got through'
          text: In {n:,} sessions, something that the scope profile turns off got through.
          one: In one session, something that the scope profile turns off got through.
      risk-flags:
        worth_a_look:
          level: warning
          sql: select sum(times) as n from lens
          text: Something got around a guard {n:,} times.
          one: Something got around a guard once.
      model-mismatch:
        worth_a_look:
          level: note
          sql: select count(distinct session_id) as n from lens
          text: In {n:,} sessions, another model answered than the one asked for.
          one: In one session, another model answered than the one asked for.
