"""Keeping things out of the archive: exclusions, tombstones and forgetting."""
