"""A second process that reads files into parcels while the first writes them. It cannot write to either store."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Queue
from threading import Thread
from typing import IO, Any

from backtrail.archive.store import Archive, read_archive
from backtrail.index.upserts import Layout
from backtrail.ingest.jobs import Job, Reader
from backtrail.ingest.parcels import Parcel
from backtrail.masking.screening import screen_in_bulk
from backtrail.parser.registry import Parsers, built_in_parsers
from backtrail.places import DataFolder

# Enough to go on reading while a batch is settled, and what bounds the memory.
_PARCELS_AHEAD = 6


class ReadAhead:
    def __init__(self, requests: IO[bytes], parcels: IO[bytes], stand_in: Reader) -> None:
        self._requests = requests
        self._parcels = parcels
        self._stand_in = stand_in

    def read(self, jobs: list[Job]) -> Iterator[Parcel]:
        """The work starts at once. Take all parcels of one call before those of the next."""
        self.send(jobs)
        return self._receive(jobs)

    def send(self, request: object) -> None:
        with suppress(BrokenPipeError):
            pickle.dump(request, self._requests)
            self._requests.flush()

    def _receive(self, jobs: list[Job]) -> Iterator[Parcel]:
        try:
            while parcel := pickle.load(self._parcels):
                yield parcel
        except (EOFError, pickle.UnpicklingError):
            # It was killed, the processor is too old for Hyperscan, or it met a fault that will now be reported here.
            yield from self._stand_in.read(jobs)


@contextmanager
def reading_ahead(folder: DataFolder, layout: Layout, stand_in: Reader) -> Iterator[ReadAhead]:
    """`stand_in` takes over if the process stops."""
    # Parcels have a pipe of their own, so that nothing printed can mix with them.
    near_end, far_end = os.pipe()
    with open(near_end, "rb") as parcels:
        try:
            # -P keeps the working directory off the import path. In a session of its own, it does not hear Ctrl-C.
            command = [sys.executable, "-P", "-m", __name__, str(far_end)]
            child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, pass_fds=[far_end], start_new_session=True
            )
        finally:
            os.close(far_end)
        assert child.stdin
        try:
            ahead = ReadAhead(child.stdin, parcels, stand_in)
            ahead.send((folder, layout))
            yield ahead
        finally:
            child.kill()
            child.wait()
            with suppress(BrokenPipeError):
                child.stdin.close()


def _serve(parcel_pipe: int) -> None:
    gc.set_threshold(50_000)
    # An open site comes first.
    os.nice(5)
    requests: Queue[Any] = Queue()
    pickles: Queue[bytes] = Queue(_PARCELS_AHEAD)
    Thread(target=_take_requests, args=[requests], daemon=True).start()
    Thread(target=_send_parcels, args=[pickles, parcel_pipe], daemon=True).start()
    folder, layout = requests.get()
    with read_archive(folder) as archive:
        reader = Reader(archive, Parsers(built_in_parsers(), {}), layout, screen_in_bulk)
        while True:
            for parcel in reader.read(_each_on_a_new_snapshot(archive, requests.get())):
                pickles.put(pickle.dumps(parcel, pickle.HIGHEST_PROTOCOL))
            pickles.put(pickle.dumps(None))


def _each_on_a_new_snapshot(archive: Archive, jobs: list[Job]) -> Iterator[Job]:
    """The archive grows meanwhile, and must not change while one file is read."""
    for job in jobs:
        archive.db.commit()
        archive.db.execute("begin")
        yield job
    archive.db.commit()


def _take_requests(requests: "Queue[Any]") -> None:
    """Ends the process when the first one has ended, however that came about."""
    with suppress(EOFError, pickle.UnpicklingError), open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)


def _send_parcels(pickles: "Queue[bytes]", descriptor: int) -> None:
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        while True:
            pipe.write(pickles.get())
            pipe.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
