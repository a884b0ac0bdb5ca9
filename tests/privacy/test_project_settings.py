"""What is read from a project's own folder, once the project is forgotten or excluded."""

import pytest

from support.leaks import archived_with, stores_with, work


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def scoped_repo(folder, skill):
    (folder / ".git").mkdir(parents=True)
    put(folder / ".claude/harness-scope.json", '{"profile": "writing"}')
    put(folder / ".claude/skill-chains.yaml", f"chains: [[{skill}, review]]")
    put(folder / f".claude/skills/{skill}/SKILL.md")
    return folder


@pytest.fixture
def client(home, scratch_home):
    folder = scoped_repo(scratch_home / "clientwork", "okapi")
    work(home, "zebra", str(folder))
    work(home, "otter", str(scoped_repo(scratch_home / "app", "heron")))
    home.ingest()
    assert stores_with(home, "okapi")
    return folder


def test_no_store_keeps_a_forgotten_project_s_path_or_skills(home, client):
    home.run("forget", "--project", client, "--yes")
    home.ingest()
    assert not stores_with(home, "clientwork") and not stores_with(home, "okapi")
    assert archived_with(home, "heron") == {"skill-chains.yaml"}
    assert home.sql("select count(*) from journal where body like '%heron%'") == [(1,)]


def test_they_stay_with_the_project_when_its_last_session_goes_and_can_be_forgotten_later(home, client):
    home.run("forget", "--session", "session-arbez", "--yes")
    assert archived_with(home, "okapi") == {"skill-chains.yaml"}
    home.run("forget", "--project", client, "--yes")
    assert not stores_with(home, "clientwork") and not stores_with(home, "okapi")


def test_a_path_that_could_not_be_read_goes_too(home, scratch_home):
    folder = scratch_home / "clientwork"
    (folder / ".claude").mkdir(parents=True)
    (folder / ".claude/harness-scope.json").symlink_to(scratch_home / "elsewhere.json")
    work(home, "zebra", str(folder))
    home.ingest()
    assert home.sql("select kind from problems") == [("link_not_followed",)]
    home.run("forget", "--project", folder, "--yes")
    assert not stores_with(home, "clientwork")


def test_a_worktree_elsewhere_goes_with_the_repository_whose_file_it_uses(home, client, scratch_home):
    put(scratch_home / "tree/.git", f"gitdir: {client}/.git/worktrees/tree")
    work(home, "lemur", str(scratch_home / "tree"))
    home.run("forget", "--project", client, "--yes")
    assert home.sql("select id from sessions where folder like '%/tree'") == []
    assert not stores_with(home, "clientwork")


def test_the_backups_of_scope_sync_go_with_their_repository(home, client, scratch_home):
    for repo in client, scratch_home / "other":
        (repo / ".claude").mkdir(parents=True, exist_ok=True)
        put(repo / ".claude/settings.local.json", '{"backtrailScope": {"deny": ["X"]}}')
        home.run("scope", "sync", "--undo", "--repo", repo)
    unlabelled = home.folder.path / "backups/settings.local.json.backtrail-1.bak"
    unlabelled.write_text("{}")
    output = home.run("forget", "--project", client, "--yes").output
    assert "1 backup of the project's settings" in output and str(unlabelled) in output
    left = [path.read_bytes() for path in home.folder.path.glob("backups/**/*") if path.is_file()]
    assert len(left) == 3 and not any(b"clientwork" in content for content in left)


def test_an_excluded_project_s_new_skills_are_not_noted(home, client):
    home.run("ingest", "--exclude", client)
    put(client / ".claude/skills/tapir/SKILL.md")
    home.ingest()
    assert not stores_with(home, "tapir")
