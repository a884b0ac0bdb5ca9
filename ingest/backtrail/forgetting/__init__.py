"""Forgetting: the one way in which anything leaves the archive."""
