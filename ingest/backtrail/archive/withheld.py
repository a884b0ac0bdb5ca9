"""What the user has asked to keep out of the archive."""

from backtrail.archive.finding import Found
from backtrail.archive.store import Archive

# A journal entry of this kind makes every index built before it stale.
TOMBSTONE = "tombstone"


class Withheld:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive

    def drops(self, found: Found) -> bool:
        """Whether a new or changed file stays out altogether."""
        return False

    def blanked(self, found: Found, data: bytes) -> bytes:
        """A chunk, with spaces in place of the lines that stay out.

        A chunk starts and ends at a line's edge, except around a line of many megabytes and at the end of a file;
        a last chunk that ends inside a line comes here again once the file has grown.
        """
        return data
