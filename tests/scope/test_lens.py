"""The scope lens."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from backtrail.sample.store import ingest_sample
from support.homes import Home, Transcript
from support.listings import list_agents, list_deferred_tools, list_instructions, list_skills, load_tools

NOW = datetime.now(UTC)
REPO_FILE = ".claude/harness-scope.json"


def save(path, content, days_ago):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    os.utime(path, ((NOW - timedelta(days=days_ago)).timestamp(),) * 2)


def session(name, folder, days_ago, *skills, **options):
    transcript = Transcript(name, str(folder), start=NOW - timedelta(days=days_ago))
    transcript.prompt("Go.")
    list_skills(transcript, *(f"{skill}: Text." for skill in skills), **options)
    transcript.answer()
    return transcript


def rows(home):
    return {row["session_id"]: row for row in json.loads(home.run("lens", "scope", "--format", "json").output)["rows"]}


def verdicts(home):
    return {name: row["verdict"] for name, row in rows(home).items()}


@pytest.fixture
def profile(home, repo):
    path = home.path / "harness-scope/profiles/p.json"
    rules = {"skills": {"allow": ["prose"]}, "agents": {"deny": ["Plan"]}, "tools": {"deny": ["LSP"]}}
    save(path, {**rules, "instructions": {"allow": []}}, days_ago=10)
    save(repo / REPO_FILE, {"profile": "p"}, days_ago=10)
    return path


def test_a_leak_is_flagged_and_a_filtered_name_or_the_repos_own_is_not(home, repo, profile):
    shared = repo / ".agents/own"
    save(shared / "SKILL.md", "", days_ago=20)
    (repo / ".claude/skills").mkdir()
    (repo / ".claude/skills/own").symlink_to(shared)
    (repo / "src").mkdir()
    held = session("held", repo / "src", 5, "prose", "own", withheld=["tdd"])
    list_deferred_tools(held, "WebFetch", withheld=["LSP"])
    list_instructions(held, {repo / "CLAUDE.md": "Project"})
    leak = session("leak", repo, 6, "prose", "own", "tdd")
    list_agents(leak, "Plan", "Explore")
    list_deferred_tools(leak, "LSP")
    list_instructions(leak, {home.path / "CLAUDE.md": "User", repo / "CLAUDE.md": "Project"})
    home.ingest(held, leak, session("earlier", repo, 11, "tdd"), session("elsewhere", f"{repo}-2", 1, "tdd"))
    found = rows(home)
    assert list(verdicts(home).items()) == [
        ("leak", "got through"),
        ("held", "held"),
        ("elsewhere", "no profile"),
        ("earlier", "no profile"),
    ]
    assert found["leak"]["got_through"] == f"agent Plan, instruction {home.path}/CLAUDE.md, skill tdd, tool LSP"
    assert (found["leak"]["profile"], found["leak"]["items_through"], found["leak"]["source_line"]) == ("p", 4, 2)
    assert found["held"]["listing_chars"] == len("- prose: Text.\n- own: Text.\nWebFetch\n")
    (repo / ".claude/skills/own").unlink()
    home.ingest(rebuild=True)
    assert rows(home) == found


def test_a_leak_in_a_subagent_counts_when_it_arrives(home, repo, profile):
    home.ingest(session("s", repo, 5, "prose"))
    assert verdicts(home) == {"s": "held"}
    agent = Transcript("s", str(repo), agent="a1", start=NOW - timedelta(days=4))
    list_skills(agent, "tdd: Text.")
    home.ingest(agent)
    assert verdicts(home) == {"s": "got through"}


def test_each_session_is_judged_by_the_version_of_its_time(home, repo, profile):
    home.ingest(session("old", repo, 5, "tdd"))
    save(profile, {"skills": {"allow": ["tdd"]}}, days_ago=-1)
    home.ingest(session("between", repo, -0.5, "tdd"), session("new", repo, -2, "tdd"))
    assert verdicts(home) == {"old": "got through", "between": "may have got through", "new": "held"}
    assert home.sql("select kind, count(*) from sources where kind like 'scope%' group by 1") == [
        ("scope-profile", 2),
        ("scope-repo-file", 1),
    ]


def test_a_profile_that_is_tightened_mid_session_flags_nothing(home, repo, profile):
    running = session("s", repo, 5, "prose")
    home.ingest(running)
    save(profile, {"skills": {"allow": []}}, days_ago=-1)
    running.wait(days=7)
    list_skills(running, "prose: Text.")
    home.ingest(running)
    assert verdicts(home) == {"s": "held"}


def test_deleting_the_repo_file_ends_the_profile(home, repo, profile):
    home.ingest(session("during", repo, 5, "tdd"))
    (repo / REPO_FILE).unlink()
    home.ingest(session("after", repo, -1, "tdd"))
    assert verdicts(home) == {"during": "got through", "after": "no profile"}


def test_a_skill_that_a_working_mod_left_in_may_be_the_repos_own(home, repo, profile):
    home.ingest(session("s", repo, 5, "from-another-branch", withheld=["tdd"]))
    assert verdicts(home) == {"s": "may have got through"}


def test_a_version_that_stored_listings_unfiltered_is_judged_by_its_agents(home, repo, profile):
    fine, leak = session("fine", repo, 5, "tdd"), session("leak", repo, 5, "tdd")
    list_agents(leak, "Plan")
    for record in fine.records + leak.records:
        record["version"] = "2.1.332"
    home.ingest(fine, leak)
    assert verdicts(home) == {"fine": "unknown", "leak": "got through"}
    assert rows(home)["leak"]["got_through"] == "agent Plan"


def test_a_fork_of_a_leak_is_not_called_held(home, repo, profile):
    parent = session("parent", repo, 5, "tdd")
    fork = Transcript("fork", str(repo), start=NOW - timedelta(days=4))
    fork.records = [{**record, "sessionId": "fork", "forkedFrom": {"sessionId": "parent"}} for record in parent.records]
    fork.prompt("And now?")
    load_tools(fork, {"name": "Bash"})
    home.ingest(parent, fork)
    assert verdicts(home) == {"parent": "got through", "fork": "unknown"}


def test_a_filtered_session_from_before_the_archive_is_not_called_unscoped(home, repo, profile):
    home.ingest(session("s", repo, 11, "prose", withheld=["tdd"]))
    assert verdicts(home) == {"s": "unknown"}


@pytest.mark.parametrize(
    ("repo_file", "verdict", "why"),
    [
        ({"profile": "writing"}, "got through", "No sign of the Mod"),
        ({"profile": "nope"}, "not applied", 'No profile is called "nope"'),
        ({"profile": "p", "skills": {}}, "not applied", "The repo file is broken"),
        ({"profile": "bad"}, "not applied", "The profile is broken"),
        ({"profile": "late"}, "unknown", "not in the archive"),
        ({"profile": "linked"}, "unknown", "not in the archive"),
    ],
)
def test_the_lens_says_why(home, repo, profile, repo_file, verdict, why):
    save(repo / REPO_FILE, repo_file, days_ago=10)
    save(profile.with_name("bad.json"), {"skills": []}, days_ago=10)
    save(profile.with_name("late.json"), {"skills": {"allow": []}}, days_ago=1)
    profile.with_name("linked.json").symlink_to(repo / REPO_FILE)
    home.ingest(session("s", repo, 5, "tdd"))
    assert verdicts(home) == {"s": verdict}
    assert why in rows(home)["s"]["why"]


def test_another_machines_transcripts_open_no_repo(home, repo, profile, scratch_home):
    foreign = session("s", repo, 5, "tdd")
    path = scratch_home / "copied" / foreign.name
    path.parent.mkdir(parents=True)
    path.write_bytes(foreign.bytes)
    home.run("ingest", "--claude-home", scratch_home / "copied")
    assert verdicts(home) == {"s": "no profile"}
    assert home.sql("select path from sources where kind = 'scope-repo-file'") == []


def test_the_sample_shows_a_profile_that_held_and_one_session_where_it_did_not(tmp_path):
    sample = Home(tmp_path / "claude", ingest_sample(tmp_path, NOW))
    assert sample.sql("select verdict, count(*) from scope_checks where profile = 'docs' group by 1") == [
        ("got through", 1),
        ("held", 2),
    ]
