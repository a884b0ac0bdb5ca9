"""archive.db: the exact bytes of every file read. It is the evidence, and the one store that is never rebuilt."""
