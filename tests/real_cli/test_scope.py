"""Scope profiles, judged by what the API received."""

import json
import re

import pytest

from real_cli.rig import call, say, sent_text

PROFILE = {
    "skills": {"allow": ["prose-*", "toolkit:lint", "simplify", "no-such-skill"]},
    "agents": {"allow": ["reviewer"]},
    "instructions": {"deny": ["~/.claude/rules/*"]},
    "tools": {"deny": ["Workflow", "Cron*"]},
}
KEPT_SKILLS = {"prose-edit", "toolkit:lint", "simplify", "deploy"}
PERMITTED = ("--permission-mode", "default", "--allowedTools", "Skill,Agent,Read")


def definition(name):
    return f"---\nname: {name}\ndescription: About {name}.\n---\nBody of {name}.\n"


def listed(request, heading):
    listings = re.findall(heading + r":\n\n?(.*?)(?:\n\n|</system|\Z)", sent_text(request), re.DOTALL)
    return set(re.findall(r"^- (\S+?)(?:: | \(|$)", "\n".join(listings), re.MULTILINE))


def skills(request):
    return listed(request, "with the Skill tool")


def agents(request):
    return listed(request, "agent types for the Agent tool")


def tools(request):
    deferred = re.findall(r"deferred tools are now available.*?:\n((?:\S+\n)*)", sent_text(request))
    return {tool["name"] for tool in request["tools"] if not tool.get("defer_loading")} | set("".join(deferred).split())


def offer(request):
    return skills(request), agents(request), tools(request), re.findall(r"MARK-\S+", sent_text(request))


@pytest.fixture
def repo(rig):
    rig.env["ENABLE_TOOL_SEARCH"] = "true"
    market = rig.home / "market"
    for path, content in {
        rig.claude_home / "CLAUDE.md": "MARK-user",
        rig.claude_home / "rules/style.md": "MARK-rule @../imported.md",
        rig.claude_home / "imported.md": "MARK-import",
        rig.claude_home / "rules/python.md": '---\npaths: ["**/*.py"]\n---\nMARK-late-rule',
        rig.claude_home / "skills/prose-edit/SKILL.md": definition("prose-edit"),
        rig.claude_home / "skills/tdd/SKILL.md": definition("tdd"),
        rig.claude_home / "skills/folder/SKILL.md": definition("another-name"),
        rig.claude_home / "commands/git/push.md": "Push.",
        rig.claude_home / "agents/reviewer.md": definition("reviewer"),
        rig.claude_home / "agents/translator.md": definition("translator"),
        rig.claude_home / "harness-scope/profiles/essay.json": PROFILE,
        market / ".claude-plugin/marketplace.json": {
            "name": "local",
            "owner": {"name": "Dev"},
            "plugins": [{"name": "toolkit", "source": "./toolkit"}],
        },
        market / "toolkit/.claude-plugin/plugin.json": {"name": "toolkit", "version": "1.0.0"},
        market / "toolkit/skills/lint/SKILL.md": definition("lint"),
        market / "toolkit/skills/bench/SKILL.md": definition("bench"),
        market / "toolkit/agents/profiler.md": definition("profiler"),
    }.items():
        rig.write(path, content)
    rig.claude("plugin", "marketplace", "add", market)
    rig.claude("plugin", "install", "toolkit@local")
    own = {".claude/skills/deploy/SKILL.md": definition("deploy"), ".claude/agents/db.md": definition("db")}
    return rig.repo(files={**own, "CLAUDE.md": "MARK-repo", "src/a.py": "x = 1"})


def scope(rig, repo, *args):
    return rig.run("backtrail", "scope", *args, cwd=repo).stdout


def enforce(rig, repo):
    scope(rig, repo, "install")
    scope(rig, repo, "use", "essay")


def test_the_first_request_holds_what_the_profile_keeps_and_show_foretells_it(rig, repo):
    before = rig.ask("Hello", cwd=repo).requests[0]
    assert skills(before) > KEPT_SKILLS | {"tdd", "toolkit:bench", "code-review"}
    assert agents(before) > {"translator", "toolkit:profiler", "Explore"}
    assert sorted(offer(before)[3]) == ["MARK-import", "MARK-repo", "MARK-rule", "MARK-user"]
    enforce(rig, repo)
    shown = json.loads(scope(rig, repo, "show", "--format", "json"))
    rig.write(rig.claude_home / "skills/added-later/SKILL.md", definition("added-later"))

    after = rig.ask("Hello", cwd=repo / "src").requests[0]
    kept_tools = tools(before) - {"Workflow", "CronCreate", "CronDelete", "CronList"}
    assert offer(after) == (KEPT_SKILLS, {"reviewer", "db"}, kept_tools, ["MARK-user", "MARK-repo"])
    for category, offered in {"skills": skills, "agents": agents, "tools": tools}.items():
        assert set(shown[category]["kept"]) == offered(after)
        assert set(shown[category]["off"]) == offered(before) - offered(after)


def test_a_subagent_and_a_rule_that_loads_late_are_filtered_too(rig, repo):
    enforce(rig, repo)
    delegate = call("Agent", subagent_type="reviewer", prompt="Look.", description="Look", run_in_background=False)
    answers = [call("Read", file_path=str(repo / "src/a.py")), delegate, say("Fine.")]
    _, after_read, subagent, _ = rig.ask("Review", *PERMITTED, cwd=repo, answers=answers).requests
    assert "MARK-late-rule" not in json.dumps(after_read)
    assert skills(subagent) == KEPT_SKILLS
    assert offer(subagent)[3] == ["MARK-user", "MARK-repo"]
    assert "CronList" not in tools(subagent)


def test_a_call_to_what_is_off_is_refused_with_the_reason(rig, repo):
    enforce(rig, repo)
    off = [
        *(call("Skill", skill=name) for name in ("tdd", "toolkit:bench", "another-name", "bench")),
        call("Agent", subagent_type="Explore", prompt="Look.", description="Look"),
        call("CronList"),
    ]
    run = rig.ask("Go", *PERMITTED, cwd=repo, answers=[*off, call("Skill", skill="deploy")])
    assert ['is off in this repo: scope profile "essay"' in result for result in run.tool_results] == [True] * 6 + [
        False
    ]
    assert re.findall(r"Body of (\S+)\.", sent_text(run.requests[-1])) == ["deploy"]
    resumed = rig.ask("On", "--resume", run.session_id, *PERMITTED, cwd=repo, answers=off[:1])
    assert 'The skill "tdd" is off' in resumed.tool_results[-1]
    assert "Body of tdd." in sent_text(rig.ask("/tdd", cwd=repo).requests[0])


def test_the_slash_command_reports(rig, repo):
    enforce(rig, repo)
    report = rig.ask("/backtrail-scope", cwd=repo).result["result"]
    assert re.search(r'Profile "essay".*off: [^\n]*tdd.*matched nothing: no-such-skill', report, re.DOTALL)


def test_a_synced_tool_is_gone_without_the_mod_until_undone(rig, repo):
    no_search = {"ENABLE_TOOL_SEARCH": "false"}
    rig.write(repo / ".claude/settings.local.json", {"permissions": {"deny": ["WebFetch"]}})
    before = tools(rig.ask("Hello", cwd=repo, env=no_search).requests[0])
    scope(rig, repo, "use", "essay")
    scope(rig, repo, "sync")
    synced = tools(rig.ask("Hello", cwd=repo, env=no_search).requests[0])
    assert before - synced == {"Workflow", "CronCreate", "CronDelete", "CronList"}
    assert "WebFetch" not in synced
    scope(rig, repo, "sync", "--undo")
    assert tools(rig.ask("Hello", cwd=repo, env=no_search).requests[0]) == before


def test_no_file_a_broken_profile_and_an_unknown_name_change_nothing(rig, repo):
    before = offer(rig.ask("Hello", cwd=repo).requests[0])
    scope(rig, repo, "install")
    assert offer(rig.ask("Hello", cwd=repo).requests[0]) == before
    rig.write(rig.claude_home / "harness-scope/profiles/writing.json", {**PROFILE, "hooks": {"deny": []}})
    for name, reason in {"writing": 'unknown key "hooks"', "missing": 'no profile "missing"'}.items():
        rig.write(repo / ".claude/harness-scope.json", {"profile": name})
        assert offer(rig.ask("Hello", cwd=repo).requests[0]) == before
        assert reason in rig.ask("/backtrail-scope", cwd=repo).result["result"]


def test_the_lens_flags_a_run_with_the_mod_switched_off(rig, repo):
    unscoped = rig.ask("Hello", cwd=repo)
    enforce(rig, repo)
    held = rig.ask("Read", *PERMITTED, cwd=repo / "src", answers=[call("Read", file_path=str(repo / "src/a.py"))])
    leaked = rig.ask("Hello", "--settings", '{"disableAllHooks": true}', cwd=repo)
    rig.run("backtrail", "ingest")
    rows = json.loads(rig.run("backtrail", "lens", "scope", "--format", "json").stdout)["rows"]
    by_session = {row["session_id"]: row for row in rows}
    assert [by_session[run.session_id]["verdict"] for run in (unscoped, held, leaked)] == [
        "no profile",
        "held",
        "got through",
    ]
    off_skills = skills(leaked.requests[0]) - KEPT_SKILLS
    assert set(re.findall(r"skill (\S+?)(?:,|$)", by_session[leaked.session_id]["got_through"])) == off_skills
    assert by_session[held.session_id]["listing_chars"] < by_session[leaked.session_id]["listing_chars"] / 4
