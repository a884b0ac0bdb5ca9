"""The recorder, its installer and its live view."""
