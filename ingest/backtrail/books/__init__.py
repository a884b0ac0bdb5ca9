"""The trace book's hash chain and its verification. docs/books.md describes the format and the rules."""
