"""install, uninstall, use and sync."""

import json

import pytest

from backtrail.scope.choice import MOD_SOURCE
from support.homes import Transcript
from support.listings import list_deferred_tools

LOCAL = ".claude/settings.local.json"
REPO_FILE = ".claude/harness-scope.json"


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def choose(home, **profile):
    home.write("harness-scope/profiles/p.json", profile)
    return home.run("scope", "use", "p").output


def denied(repo):
    return json.loads((repo / LOCAL).read_text())["permissions"]["deny"]


def test_install_repairs_and_uninstall_takes_only_its_own(home, repo):
    mod = home.path / "skills/backtrail-scope"
    assert "not installed" in choose(home)
    home.run("scope", "install")
    (mod / "hooks/register.mjs").write_text("broken")
    assert "differs" in home.run("scope", "show").output
    home.run("scope", "install")
    assert files_under(mod) == files_under(MOD_SOURCE)
    assert "Warning" not in home.run("scope", "show").output
    home.write("settings.json", {"disableAllHooks": True})
    assert "disableAllHooks" in home.run("scope", "show").output
    home.run("scope", "uninstall")
    assert not mod.exists()
    home.run("scope", "install")
    note = home.write("skills/backtrail-scope/note.txt", "mine")
    home.run("scope", "uninstall")
    assert list(mod.iterdir()) == [note]


def test_a_skill_with_the_mods_name_is_left_alone(home):
    skill = home.write("skills/backtrail-scope/SKILL.md", "mine")
    assert "not Backtrail's" in home.run("scope", "install", exit_code=1).output
    home.run("scope", "uninstall")
    assert list(skill.parent.iterdir()) == [skill]


def test_use_writes_at_the_top_of_the_repo(home, repo, monkeypatch):
    (repo / "src").mkdir()
    monkeypatch.chdir(repo / "src")
    home.run("scope", "use", "writing")
    assert (repo / REPO_FILE).read_text() == '{"profile": "writing"}\n'
    assert (repo / REPO_FILE).stat().st_mode & 0o777 == repo.stat().st_mode & 0o666


@pytest.mark.parametrize(
    ("name", "reason"), [("nope", "There is: bad, writing"), ("../bad", "a profile name is"), ("bad", "exactly one")]
)
def test_use_refuses_a_profile_that_would_not_apply(home, repo, name, reason):
    home.write("harness-scope/profiles/bad.json", {"skills": {}})
    assert reason in home.run("scope", "use", name, exit_code=1).output
    assert not (repo / REPO_FILE).exists()


def test_use_does_not_overwrite_what_it_cannot_read(home, repo):
    (repo / REPO_FILE).write_text('{"skills": {"allow": ["hours-of-work"]}}')
    assert "can only name a profile" in home.run("scope", "use", "writing", exit_code=1).output
    assert "hours-of-work" in (repo / REPO_FILE).read_text()


@pytest.mark.parametrize("is_dangling", [False, True])
@pytest.mark.parametrize(
    ("command", "link"), [("use", REPO_FILE), ("use", ".claude"), ("sync", LOCAL), ("sync", ".claude")]
)
def test_nothing_is_written_through_a_link_out_of_the_repo(home, repo, command, link, is_dangling):
    home.run("scope", "use", "writing")
    outside = repo.with_name("repo-beside")
    (repo / LOCAL).write_text("{}")
    outside.mkdir()
    (repo / link).rename(outside / "target")
    (repo / link).symlink_to(outside / ("missing" if is_dangling else "target"))
    before = files_under(outside)
    refusal = home.run("scope", *(["use", "writing"] if command == "use" else ["sync"]), exit_code=1)
    assert "leads out of the repo" in refusal.output
    assert files_under(outside) == before


@pytest.mark.parametrize(
    "before",
    [
        None,
        '{\n  "model": "opus"\n}\n',
        '{\n  "permissions": {\n    "allow": ["Read"],\n    "deny": []\n  }\n}\n',
        '\ufeff{\r\n\t"permissions": {\r\n\t\t"deny": [\r\n\t\t\t"LSP",\r\n\t\t\t"Bash(rm *)"\r\n\t\t]\r\n\t}\r\n}',
    ],
)
def test_sync_is_undone_byte_for_byte(home, repo, before):
    if before:
        (repo / LOCAL).write_bytes(before.encode())
    home.run("scope", "use", "writing")
    untouched = files_under(repo)
    assert '"NotebookEdit"' in home.run("scope", "sync", "--dry-run").output
    assert files_under(repo) == untouched
    home.run("scope", "sync")
    rules = json.loads((repo / LOCAL).read_bytes())["permissions"]["deny"]
    assert sorted(set(rules) - {"Bash(rm *)"}) == ["EnterWorktree", "ExitWorktree", "LSP", "NotebookEdit"]
    assert rules.count("LSP") == 1
    assert "Nothing to change" in home.run("scope", "sync").output
    home.run("scope", "sync", "--undo")
    assert files_under(repo) == untouched


def test_sync_follows_the_profile_and_keeps_what_the_user_added(home, repo):
    choose(home, tools={"deny": ["LSP", "Cron*"]})
    home.run("scope", "sync")
    settings = json.loads((repo / LOCAL).read_text())
    settings["permissions"]["deny"].append("WebFetch")
    (repo / LOCAL).write_text(json.dumps(settings))
    assert "still denies LSP" in choose(home, tools={"deny": ["Cron*", "WebFetch"]})
    home.run("scope", "sync")
    assert denied(repo) == ["WebFetch", "Cron*"]
    (repo / REPO_FILE).unlink()
    home.run("scope", "sync")
    assert json.loads((repo / LOCAL).read_text()) == {"permissions": {"deny": ["WebFetch"]}}


def test_sync_writes_only_rules_that_mean_what_the_profile_means(home, repo):
    session = Transcript(cwd=str(repo))
    list_deferred_tools(session, "WebFetch", "WebSearch", "mcp__notes__get")
    home.write(session.name, session.bytes)
    choose(home, tools={"deny": ["", "Bash(rm *)", "[A]", "Web?etch", "mcp__notes", "Task", "Read", "*Search"]})
    output = home.run("scope", "sync").output
    assert denied(repo) == ["WebFetch", "WebSearch"]
    assert "No rule for Read" in output


def test_an_allowlist_stays_synced_once_its_tools_have_vanished(home, repo):
    session = Transcript(cwd=str(repo))
    list_deferred_tools(session, "WebFetch", "CronList", "ToolSearch")
    transcript = home.write(session.name, session.bytes)
    choose(home, tools={"allow": ["Web*"]})
    home.run("scope", "sync")
    transcript.unlink()
    home.run("scope", "sync")
    assert denied(repo) == ["CronList"]


@pytest.mark.parametrize(
    "content", ["{,}", '{"permissions": []}', '{"permissions": {"deny": "LSP"}}', '{"backtrailScope": 1}']
)
def test_sync_leaves_settings_that_it_does_not_understand(home, repo, content):
    home.run("scope", "use", "writing")
    (repo / LOCAL).write_text(content)
    assert "left as it is" in home.run("scope", "sync", exit_code=1).output
    assert (repo / LOCAL).read_text() == content


def test_a_broken_profile_changes_no_rule_and_does_not_stop_an_undo(home, repo):
    choose(home, tools={"deny": ["LSP"]})
    home.run("scope", "sync")
    home.write("harness-scope/profiles/p.json", "{")
    home.run("scope", "sync", exit_code=1)
    assert denied(repo) == ["LSP"]
    home.run("scope", "sync", "--undo")
    assert not (repo / LOCAL).exists()
