"""backtrail.db: rows derived from the archive alone. It has no migrations; it is rebuilt."""
