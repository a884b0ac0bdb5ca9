"""Looking at a source file in the same way on every system, and without getting in its writer's way."""

import os
import stat
import sys
from typing import BinaryIO

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _READ_BYTES, _READ_ATTRIBUTES = 0x80000000, 0x80
    _SHARE_ALL, _OPEN_EXISTING, _DO_NOT_FOLLOW = 7, 3, 0x00200000
    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = wintypes.HANDLE

    def any_length(path: str) -> str:
        """The form in which Windows takes a path of over 260 characters."""
        path = os.path.abspath(path)
        if path.startswith("\\\\?\\"):
            return path
        return f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"

    def _open(path: str, access: int) -> int:
        """While Python's own `open` holds a file, nobody can rename or delete it."""
        wanted = wintypes.DWORD(access)
        handle = _create_file(any_length(path), wanted, _SHARE_ALL, None, _OPEN_EXISTING, _DO_NOT_FOLLOW, None)
        if handle == wintypes.HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

    def open_unfollowed(path: str) -> BinaryIO:
        return open(_open(path, _READ_BYTES), "rb")

    def status_of(path: str) -> os.stat_result:
        """Only for an open file is `st_ctime` the time of the last change. By path it is that of creation."""
        status = os.lstat(any_length(path))
        if not stat.S_ISREG(status.st_mode):
            return status
        with open(_open(path, _READ_ATTRIBUTES), "rb", buffering=0) as file:
            return os.fstat(file.fileno())

    def is_link(entry: os.DirEntry[str]) -> bool:
        """A junction is a link too."""
        return entry.is_symlink() or entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT

else:

    def any_length(path: str) -> str:
        return path

    def open_unfollowed(path: str) -> BinaryIO:
        return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")

    status_of = os.lstat
    is_link = os.DirEntry.is_symlink


def read_at(descriptor: int, size: int, offset: int) -> bytes:
    """The file's position stays where it was, for the reader that shares the descriptor."""
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)
