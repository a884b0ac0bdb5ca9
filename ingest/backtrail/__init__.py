"""Local, read-only forensics for Claude Code."""

__version__ = "0.1.0"
