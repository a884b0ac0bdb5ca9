"""show and suggest."""

import json
from datetime import timedelta

import pytest

from support.homes import START, Transcript
from support.listings import list_agents, list_deferred_tools, list_skills, load_tools


def define(path, name, more=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"---\nname: {name}\ndescription: Use: often.\n{more}---\nBody.\n")


def show(home, profile, *options):
    home.write("harness-scope/profiles/p.json", profile)
    home.run("scope", "use", "p")
    return json.loads(home.run("scope", "show", "--format", "json", *options).output)


def lists(effect):
    return effect["kept"], effect["off"], effect["unmatched"]


def test_skills_and_agents_on_disk(home, repo):
    plugin = home.path / "plugins/cache/market/kit/1"
    for path, name in {
        home.path / "skills/tdd/SKILL.md": "tdd",
        home.path / "skills/folder/SKILL.md": "prose-edit",
        home.path / "commands/git/push.md": "ignored",
        home.path / "agents/team/file.md": "reviewer",
        home.path / "agents/db.md": "db",
        plugin / "skills/lint/SKILL.md": "lint",
        plugin / "agents/file.md": "profiler",
        repo / ".claude/skills/deploy/SKILL.md": "deploy",
        repo / ".claude/agents/db.md": "db",
    }.items():
        define(path, name)
    define(home.path / "skills/manual/SKILL.md", "manual", "disable-model-invocation: true\n")
    installs = [{"installPath": str(plugin)}]
    home.write("plugins/installed_plugins.json", {"plugins": {"kit@market": installs, "idle@market": installs}})
    home.write("settings.json", {"enabledPlugins": {"kit@market": True, "idle@market": False}})
    report = show(home, {"skills": {"allow": ["prose-*", "deploy", "[t]dd"]}, "agents": {"deny": ["db", "kit:*"]}})
    assert lists(report["skills"]) == (["deploy", "folder"], ["git:push", "kit:lint", "tdd"], ["[t]dd"])
    assert lists(report["agents"]) == (["db", "reviewer"], ["kit:profiler"], ["db"])
    assert report["skills"]["chars_after"] == len("- deploy: Use: often.\n- folder (prose-edit): Use: often.\n")
    assert not home.folder.path.exists()


def test_an_import_goes_with_its_importer(home, repo):
    home.write("CLAUDE.md", "See @notes/a.md but not `@quoted.md`")
    home.write("notes/a.md", "@b.md @../CLAUDE.md")
    for name in "notes/b.md", "quoted.md", "rules/deep/style.md":
        home.write(name, "Text.")
    (repo / "CLAUDE.md").write_text("Ours.")
    kept, off, unmatched = lists(show(home, {"instructions": {"deny": ["*CLAUDE.md", "rules/*"]}})["instructions"])
    assert kept == [str(home.path / "rules/deep/style.md"), str(repo / "CLAUDE.md")]
    assert off == [str(home.path / name) for name in ("CLAUDE.md", "notes/a.md", "notes/b.md")]
    assert unmatched == ["rules/*"]


@pytest.mark.parametrize("from_index", [False, True])
def test_what_the_mod_hides_is_recalled_from_earlier_sessions(home, repo, from_index):
    before = Transcript("before", str(repo))
    list_skills(before, "init: 123456789", "since-deleted: Gone.", "loop: Loops.")
    list_agents(before, "Plan", "Explore", built_in=["Plan", "Explore"])
    list_deferred_tools(before, "LSP", "WebFetch")
    after = Transcript("after", str(repo), start=START + timedelta(days=1))
    list_skills(after, "loop: Loops.", withheld=["init"])
    list_agents(after, "Explore")
    list_deferred_tools(after, "WebFetch")
    paths = [home.write(session.name, session.bytes) for session in (before, after)]
    if from_index:
        home.ingest()
        for path in paths:
            path.unlink()
    report = show(home, {"skills": {"allow": ["loop"]}, "agents": {"deny": ["Plan"]}, "tools": {"deny": ["LSP"]}})
    assert lists(report["skills"]) == (["loop"], ["init"], [])
    assert (report["skills"]["chars_before"], report["skills"]["chars_after"]) == (18 + 15, 15)
    assert lists(report["agents"]) == (["Explore"], ["Plan"], [])
    assert lists(report["tools"]) == (["WebFetch"], ["LSP"], [])


def test_a_listing_that_was_cut_to_its_budget_gives_the_size(home, repo):
    define(home.path / "skills/tdd/SKILL.md", "tdd")
    session = Transcript(cwd=str(repo))
    list_skills(session, "tdd")
    home.write(session.name, session.bytes)
    assert show(home, {"skills": {"allow": []}})["skills"]["chars_before"] == len("- tdd\n")


def test_a_new_repo_is_not_shown_another_repos_skills(home, repo):
    for name in "one", "two":
        session = Transcript(name, f"{repo}-{name}")
        list_skills(session, "init: Starts.", f"{name}: Its own.")
        home.write(session.name, session.bytes)
    assert show(home, {"skills": {"allow": []}})["skills"]["off"] == ["init"]


def test_the_folder_goes_before_the_git_root_and_those_between_do_not_count(home, repo):
    home.run("scope", "use", "writing")
    (repo / "a/b").mkdir(parents=True)
    home.write("harness-scope/profiles/p.json", {})
    home.run("scope", "use", "p", "--repo", repo / "a")
    worktree = repo.with_name("worktree")
    worktree.mkdir()
    (worktree / ".git").write_text(f"gitdir: {repo}/.git/worktrees/one\n")
    for folder, name in {repo / "a": "p", repo / "a/b": "writing", worktree: "writing", repo.parent: None}.items():
        assert json.loads(home.run("scope", "show", "--repo", folder, "--format", "json").output)["profile"] == name


def test_a_broken_profile_does_not_fall_back_to_the_bundled_one(home, repo):
    home.run("scope", "use", "writing")
    home.write("harness-scope/profiles/writing.json", '{"skills": {"allow": [],}}')
    assert "writing.json: it is not valid JSON" in home.run("scope", "show", exit_code=1).output


@pytest.mark.posix("a control character in a file name")
def test_a_name_cannot_steer_the_terminal(home, repo):
    define(repo / ".claude/skills/a\x1b[2J/SKILL.md", "a")
    assert "a\\u001b[2J" in home.run("scope", "show", color=True).output


def test_suggest_keeps_what_this_repo_used(home, repo):
    define(repo / ".claude/skills/deploy/SKILL.md", "deploy")
    here, below, beside = Transcript("a", str(repo)), Transcript("b", f"{repo}/src"), Transcript("c", f"{repo}-2")
    for session in here, below, beside:
        session.prompt("Go.")
        list_skills(session, "tdd: T.", "kit:lint: L.", "typed: T.", "elsewhere: E.", "deploy: D.")
        list_agents(session, "Explore", "Plan", "general-purpose")
        list_deferred_tools(session, "LSP", "mcp__notes__get", "mcp__notes__put", "mcp__mail__send")
        load_tools(session, *({"name": name, "description": "x" * 300} for name in ("Write", "Workflow", "Monitor")))
    for skill in "tdd", "lint", "deploy", "misspelled":
        here.call("Skill", {"skill": skill})
    here.prompt("<command-message>typed</command-message>\n<command-name>/typed</command-name>")
    below.call("Agent", {"subagent_type": "Explore"})
    below.call("mcp__notes__get")
    below.call("Monitor")
    beside.call("Skill", {"skill": "elsewhere"})
    home.ingest(here, below, beside)
    draft = json.loads(home.run("scope", "suggest", "--format", "json").output)
    assert draft["sessions"] == 2
    assert draft["profile"] == {
        "skills": {"allow": ["kit:lint", "tdd", "typed"]},
        "agents": {"allow": ["Explore", "general-purpose"]},
        "tools": {"deny": ["Workflow", "mcp__mail__*"]},
    }
    assert "from 2 sessions" in home.run("scope", "suggest", "--save", "mine").output
    trial = json.loads(home.run("scope", "show", "--profile", "mine", "--format", "json").output)
    assert trial["skills"]["off"] == draft["effects"]["skills"]["off"] == ["elsewhere"]
    assert "exists already" in home.run("scope", "suggest", "--save", "mine", exit_code=1).output


def test_suggest_refuses_to_draft_from_nothing(home, repo):
    home.ingest()
    assert "no session of" in home.run("scope", "suggest", exit_code=1).output
