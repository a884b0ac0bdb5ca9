"""Backtrail as part of the machine: the daemon, its MCP registration, and whether all of it works."""
