"""The kind of journal entry that `backtrail dismiss` writes, the index reads, and forgetting a session removes."""

# {id, session_id, steps, reason}. An entry with no reason opens the incident again.
DISMISSED = "incident_dismissed"
