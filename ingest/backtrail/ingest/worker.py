"""A second process that reads files into rows while the first writes them. It cannot write to either store."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Queue
from threading import Thread
from typing import IO, Any

from backtrail.archive.store import Archive, read_archive
from backtrail.index.upserts import Layout
from backtrail.ingest.file_reader import read_files
from backtrail.ingest.row_batches import Bookmark, RowBatch
from backtrail.masking.known import applying
from backtrail.parser.registry import Parsers, built_in_parsers
from backtrail.places import DataFolder
from backtrail.privacy.known_secrets import known_secrets

# Enough to go on reading while the first process derives tables and commits, and what bounds the memory.
_BATCHES_AHEAD = 6

ReadFiles = Callable[[list[Bookmark]], Iterator[RowBatch]]


class Worker:
    def __init__(self, requests: IO[bytes], batches: IO[bytes], stand_in: ReadFiles) -> None:
        self._requests = requests
        self._batches = batches
        self._stand_in = stand_in

    def read(self, bookmarks: list[Bookmark]) -> Iterator[RowBatch]:
        """The work starts at once. Take all batches of one call before those of the next."""
        self.send(bookmarks)
        return self._receive(bookmarks)

    def send(self, request: object) -> None:
        # Windows has another error for a broken pipe.
        with suppress(OSError):
            pickle.dump(request, self._requests)
            self._requests.flush()

    def _receive(self, bookmarks: list[Bookmark]) -> Iterator[RowBatch]:
        try:
            while batch := pickle.load(self._batches):
                yield batch
        except (EOFError, pickle.UnpicklingError):
            # It was killed, or it met a fault that will now be reported here.
            yield from self._stand_in(bookmarks)


@contextmanager
def start_worker(folder: DataFolder, layout: Layout, stand_in: ReadFiles) -> Iterator[Worker]:
    """`stand_in` takes over if the process stops."""
    # -P keeps the working directory off the import path. In a session of its own, it does not hear Ctrl-C.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert child.stdin and child.stdout
    try:
        worker = Worker(child.stdin, child.stdout, stand_in)
        worker.send((folder, layout))
        yield worker
    finally:
        child.kill()
        child.wait()
        child.stdout.close()
        with suppress(OSError):
            child.stdin.close()


def _serve() -> None:
    gc.set_threshold(50_000)
    if sys.platform != "win32":
        # An open site comes first.
        os.nice(5)
    # Off the standard streams, nothing printed can mix with a batch, and on Windows no import waits for a read.
    request_pipe, batch_pipe = os.dup(0), os.dup(1)
    for stream in 0, 1:
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    requests: Queue[Any] = Queue()
    pickles: Queue[bytes] = Queue(_BATCHES_AHEAD)
    Thread(target=_take_requests, args=[requests, request_pipe], daemon=True).start()
    Thread(target=_send_batches, args=[pickles, batch_pipe], daemon=True).start()
    folder, layout = requests.get()
    with read_archive(folder) as archive:
        parsers = Parsers(built_in_parsers(), {})
        while True:
            bookmarks = requests.get()
            with applying(known_secrets(archive)):
                for batch in read_files(archive, parsers, layout, _each_on_a_new_snapshot(archive, bookmarks)):
                    pickles.put(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
            pickles.put(pickle.dumps(None))


def _each_on_a_new_snapshot(archive: Archive, bookmarks: list[Bookmark]) -> Iterator[Bookmark]:
    """The archive grows meanwhile, and must not change while one file is read."""
    for bookmark in bookmarks:
        archive.db.commit()
        archive.db.execute("begin")
        yield bookmark
    archive.db.commit()


def _take_requests(requests: "Queue[Any]", descriptor: int) -> None:
    """Ends the process when the first one has ended, however that came about."""
    with suppress(EOFError, pickle.UnpicklingError), open(descriptor, "rb") as pipe:
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)


def _send_batches(pickles: "Queue[bytes]", descriptor: int) -> None:
    with suppress(OSError), open(descriptor, "wb") as pipe:
        while True:
            pipe.write(pickles.get())
            pipe.flush()


if __name__ == "__main__":
    _serve()
