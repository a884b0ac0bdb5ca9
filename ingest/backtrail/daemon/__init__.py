"""Backtrail as part of the machine: watching for changes, the background service, and whether all of it works."""
