"""Rebuild the request behind an API call, and check it against the hashes that Claude Code recorded."""
