"""One parser for each kind of source. Every package here is registered as a plugin."""
