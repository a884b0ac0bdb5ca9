"""Scope profiles: what each repo lets Claude see, and whether the transcripts bear that out."""
