"""What was offered, and the lens on what was never used."""

import json
from datetime import timedelta

from support.homes import START, Transcript
from support.listings import list_agents, list_deferred_tools, list_instructions, list_skills, load_tools


def offers(home):
    return home.sql("select category, name, chars from offers order by 1, 2")


def unused(home, *filters):
    rows = json.loads(home.run("lens", "unused", "--format", "json", *filters).output)["rows"]
    return {row["name"]: row for row in rows}


def test_offers_are_read_from_what_was_rendered(home):
    session = Transcript()
    lines = "a: See\n- b: a bullet", "dir (alias): Text.", "b", "two words: Text."
    list_skills(session, *lines, names=["a", "dir", "b", "two words"], withheld=["filtered"])
    list_deferred_tools(session, "LSP", withheld=["CronList"])
    in_blocks = list_instructions(session, {"/u/CLAUDE.md": "User"})["rendered"][0]
    in_blocks["content"] = [{"type": "text", "text": in_blocks["content"]}]
    left_out = session.attach("nested_memory", content={"path": "/u/rules/py.md", "type": "User", "content": ""})
    left_out["textRewritten"] = {"leftOut": True}
    load_tools(session, {"name": "Bash"}, {"name": "Workflow", "defer_loading": True})
    home.ingest(session)
    assert offers(home) == [
        ("instruction", "/u/CLAUDE.md", len("Be brief.\n")),
        ("skill", "a", len("- a: See\n- b: a bullet\n")),
        ("skill", "b", len("- b\n")),
        ("skill", "dir", len("- dir (alias): Text.\n")),
        ("skill", "two words", len("- two words: Text.\n")),
        ("tool", "Bash", len('{"name":"Bash"}')),
        ("tool", "LSP", len("LSP\n")),
    ]


def test_older_versions_stored_neither_the_rendered_text_nor_names(home):
    session = Transcript(version="2.1.143")
    session.attach("skill_listing", content="- kit:a: One.\nTRIGGER: often\n- not a skill: x\n- b", skillCount=2)
    session.attach("deferred_tools_delta", addedNames=["LSP"], addedLines=["LSP: A hint."])
    session.attach("agent_listing_delta", addedTypes=["Plan"], addedLines=["- Plan: Plans."])
    session.attach("mcp_instructions_delta", addedNames=["mail"], addedBlocks=["## mail\nSend."])
    home.ingest(session)
    assert offers(home) == [
        ("agent", "Plan", 15),
        ("mcp-server", "mail", 14),
        ("skill", "b", 4),
        ("skill", "kit:a", 14 + 15 + 17),
        ("tool", "LSP", 13),
    ]


def test_a_listing_is_stored_once_and_a_forks_copy_counts_once(home):
    sessions = [Transcript(f"s{number}") for number in range(3)]
    for session in sessions:
        list_skills(session, "a: One.", "b: Two.")
        home.ingest(session)
    fork = Transcript("fork")
    fork.records = [
        {**record, "sessionId": "fork", "forkedFrom": {"sessionId": "s0"}} for record in sessions[0].records
    ]
    home.ingest(fork)
    assert home.sql("select count(*) from listing_entries") == [(2,)]
    assert home.sql("select session_id, count(*) from offers group by 1") == [("s0", 2), ("s1", 2), ("s2", 2)]


def test_unused_lists_what_nobody_asked_for(home):
    first, second = Transcript("first"), Transcript("second", "/home/dev/other", start=START + timedelta(days=2))
    agent = Transcript("first", agent="a1")
    skills = "idle: 12345", "called: x", "typed: x", "dir (alias): x", "kit:lint: x", "kit:called: x", "in-agent: x"
    for session in first, second, agent:
        session.prompt("Go.")
        list_skills(session, *skills, withheld=["filtered"])
        list_deferred_tools(session, "LSP", "mcp__a_b__get", "mcp__a_b__put", "mcp__used__get", "mcp__used__put")
    first.attach("mcp_instructions_delta", "## a.b\nUse.", addedNames=["a.b"], addedBlocks=["## a.b\nUse."])
    list_agents(first, "Plan", "Explore", "general-purpose")
    list_skills(second, "late: x")
    for skill in "called", "alias", "lint":
        first.call("Skill", {"skill": skill})
    first.call("Agent", {"subagent_type": "Explore"})
    first.call("Task", {"prompt": "Look."})
    first.call("mcp__used__get")
    first.prompt("<command-message>typed</command-message>\n<command-name>/typed</command-name>")
    first.prompt("Is /idle any good?")
    agent.call("Skill", {"skill": "in-agent"})
    home.ingest(first, second, agent)

    figures = ("category", "sessions", "offered_pct", "chars", "chars_in_all", "session_id")
    assert {name: tuple(row[figure] for figure in figures) for name, row in unused(home).items()} == {
        "a_b": ("mcp-server", 2, 100, 28, 28 + 28 + 12, "second"),
        "kit:called": ("skill", 2, 100, 16, 32, "second"),
        "idle": ("skill", 2, 100, 14, 28, "second"),
        "Plan": ("agent", 1, 100, 15, 15, "first"),
        "late": ("skill", 1, 50, 10, 10, "second"),
    }
    assert unused(home)["idle"]["source_line"] == 2
    assert "called" in unused(home, "--project", "other")
    assert set(unused(home, "--until", "2026-03-02")) == {"a_b", "kit:called", "idle", "Plan"}
