"""Listing the claimed files under a root."""

import os
import re
import stat
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from zstandard import ZstdDecompressor, ZstdError

from backtrail.archive.disk import any_length, is_link, open_unfollowed, status_of
from backtrail.archive.store import stored_path
from backtrail.parser.claims import CLAUDE_HOME, COMPRESSED, Claim, Claims, Root

# By the kind of root, the folders in it that people move to another disk and leave a symbolic link to.
_MAY_BE_LINKS = {CLAUDE_HOME: re.compile(r"projects(/[^/]+)?")}

_LARGEST_UNPACKED = 4 << 30
# At most 32 MiB come of these.
_PACKED_BYTES_AT_ONCE = 1024


class Found(NamedTuple):
    root: Root
    name: str
    path: str
    claim: Claim
    # Of the compressed file, if only that is on disk.
    status: os.stat_result
    is_compressed: bool = False


class Unread(NamedTuple):
    path: str
    kind: str
    detail: str


@dataclass
class Listing:
    files: list[Found] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    # Where the links that were followed lead, with their names.
    followed: dict[Path, str] = field(default_factory=dict)


def signature(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def open_source(path: str, claim: Claim | None = None) -> BinaryIO:
    """The path may have become a link or a FIFO since it was listed."""
    try:
        return open_unfollowed(path)
    except FileNotFoundError:
        if not (claim and claim.may_be_compressed):
            raise
    with open_source(path + COMPRESSED) as packed:
        return _unpacked(packed)


def _unpacked(packed: BinaryIO) -> BinaryIO:
    """In a temporary file that has no name. Zstandard's own readers would take a file that is cut short for whole."""
    import tempfile

    with ExitStack() as on_failure:
        plain = on_failure.enter_context(tempfile.TemporaryFile())
        frame = ZstdDecompressor().decompressobj()
        try:
            while data := (frame.unused_data if frame.eof else b"") or packed.read(_PACKED_BYTES_AT_ONCE):
                frame = ZstdDecompressor().decompressobj() if frame.eof else frame
                plain.write(frame.decompress(data))
                if plain.tell() > _LARGEST_UNPACKED:
                    raise OSError(0, f"Its {COMPRESSED} file unpacks to more than {_LARGEST_UNPACKED >> 30} GiB")
        except ZstdError as error:
            raise OSError(0, f"Its {COMPRESSED} file is damaged ({error})") from error
        if not frame.eof:
            raise OSError(0, f"Its {COMPRESSED} file is cut short")
        plain.seek(0)
        on_failure.pop_all()
    return plain


def may_be_link(root: Root, name: str) -> bool:
    return root.kind in _MAY_BE_LINKS and _MAY_BE_LINKS[root.kind].fullmatch(name) is not None


def list_root(root: Root, claims: Claims) -> Listing:
    listing = Listing()
    folders = [""]
    while folders:
        folder = folders.pop()
        place = stored_path(root.path, folder)
        try:
            with os.scandir(any_length(place)) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            listing.unread.append(Unread(place, "unreadable", str(error.strerror)))
            continue
        for entry in entries:
            name, path = folder + entry.name, f"{place.rstrip('/')}/{entry.name}"
            if entry.is_dir(follow_symlinks=False) and not is_link(entry):
                if claims.may_lie_in(name):
                    folders.append(name + "/")
            elif is_link(entry) and may_be_link(root, name) and not os.path.isfile(entry.path):
                if _follows(listing, root, name, claims):
                    folders.append(name + "/")
            elif claim := claims.of_file(name):
                _add_file(listing, root, name, path, claim, claims)
            elif claim := claims.of_compressed(name):
                if not os.path.lexists(entry.path.removesuffix(COMPRESSED)):
                    _add_file(listing, root, name, path, claim, claims)
            elif is_link(entry) and claims.may_lie_in(name) and not os.path.isfile(entry.path):
                _add_link(listing, root, path, claims)
    return listing


def _follows(listing: Listing, root: Root, name: str, claims: Claims) -> bool:
    path = stored_path(root.path, name)
    target = Path(os.path.realpath(path))
    if not os.path.isdir(target):
        # Its disk may not be mounted, so its files are not taken for gone.
        listing.unread.append(Unread(path, "unreadable", f"It is a symbolic link to {target}, which is not there"))
    elif root.path.is_relative_to(target):
        # That would take in the credentials, and whatever else lies beside the home.
        listing.unread.append(Unread(path, "link_not_followed", f"It is a symbolic link to {target}"))
    elif not _is_read_anyway(target, {root.path: "", **listing.followed}, claims):
        listing.followed[target] = name
        return True
    return False


def _is_read_anyway(target: Path, folders: dict[Path, str], claims: Claims) -> bool:
    """Whether a link's target is read under another name. `folders` are those being read, with their names."""
    for folder, start in folders.items():
        if target.is_relative_to(folder):
            name = Path(start, target.relative_to(folder)).as_posix()
            if (os.path.isdir(target) and claims.may_lie_in(name)) or (os.path.isfile(target) and claims.of_file(name)):
                return True
    return False


def _add_file(listing: Listing, root: Root, name: str, path: str, claim: Claim, claims: Claims) -> None:
    try:
        path.encode()
        status = status_of(path)
    except UnicodeEncodeError:
        listing.unread.append(Unread(path, "unreadable", "Its name is not valid UTF-8"))
    except FileNotFoundError:
        listing.unread.append(Unread(path, "vanished", "It was removed before it could be read"))
    except OSError as error:
        listing.unread.append(Unread(path, "unreadable", str(error.strerror)))
    else:
        if stat.S_ISREG(status.st_mode) and claim.may_be_compressed and name.endswith(COMPRESSED):
            plain_name, plain_path = name.removesuffix(COMPRESSED), path.removesuffix(COMPRESSED)
            listing.files.append(Found(root, plain_name, plain_path, claim, status, is_compressed=True))
        elif stat.S_ISREG(status.st_mode):
            listing.files.append(Found(root, name, path, claim, status))
        elif stat.S_ISLNK(status.st_mode):
            _add_link(listing, root, path, claims)
        else:
            listing.unread.append(Unread(path, "unreadable", "It is not a regular file"))


def _add_link(listing: Listing, root: Root, path: str, claims: Claims) -> None:
    """It is not followed. One whose target is read under its own name loses nothing, and needs no report."""
    target = Path(os.path.realpath(path))
    if not _is_read_anyway(target, {root.path: "", **listing.followed}, claims):
        listing.unread.append(Unread(path, "link_not_followed", f"It is a symbolic link to {target}"))
