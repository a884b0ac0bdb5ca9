import shlex

import pytest


class StandIns:
    """PATH holds only the programs that a test adds, so the machine's own are never asked anything."""

    def __init__(self, folder):
        self.folder = folder
        self._log = folder / "calls"
        self._log.touch()

    def add(self, name, script=""):
        path = self.folder / name
        path.write_text(f'#!/bin/sh\necho "{name} $*" >> {shlex.quote(str(self._log))}\n{script}\n')
        path.chmod(0o755)

    @property
    def calls(self):
        return self._log.read_text().splitlines()


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return StandIns(tmp_path / "bin")
