class BacktrailError(Exception):
    """A fault that the user can act on. Its message is shown without a traceback."""
