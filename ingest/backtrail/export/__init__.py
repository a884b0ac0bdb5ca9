"""What leaves Backtrail as text or as a file."""
