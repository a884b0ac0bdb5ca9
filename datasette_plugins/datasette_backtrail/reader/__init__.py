"""Turning transcript text into markup, for the reader and the evidence page. Whatever is not ours is escaped here."""
