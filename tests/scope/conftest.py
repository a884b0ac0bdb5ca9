import pytest


@pytest.fixture
def repo(scratch_home, monkeypatch):
    """A git repository, which is also the current folder."""
    path = scratch_home / "repo"
    (path / ".git").mkdir(parents=True)
    (path / ".claude").mkdir()
    monkeypatch.chdir(path)
    return path
