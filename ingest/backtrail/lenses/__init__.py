"""Lenses: questions answered by one query each, defined in metadata.yml for the site, the terminal and MCP alike."""
