"""Local, read-only forensics for Claude Code."""

__version__ = "0.2.0"
