"""One parser for each kind of source. Every module here is registered as a plugin."""
