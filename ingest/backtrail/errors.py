import sqlite3


class BacktrailError(Exception):
    """A fault that the user can act on. Its message is shown without a traceback."""


def is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
