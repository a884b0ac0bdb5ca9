"""Keeping both stores current for as long as a long-lived process runs."""
