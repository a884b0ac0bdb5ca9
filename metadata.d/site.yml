plugins:
  backtrail:
    gaps:
      trace_not_intact:
        worth_a_look:
          level: alarm
          text: The chain of {n:,} trace books is broken. Records were changed, added or removed.
          one: The chain of one trace book is broken. Records were changed, added or removed.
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
