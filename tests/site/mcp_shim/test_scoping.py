"""No text of another project, by any route. `zebra` is that text, and `otter` is the caller's."""

import json
import re
import sqlite3
from pathlib import Path

import pytest

from backtrail.index.database import read_index
from backtrail.lenses.catalog import all_lenses
from backtrail.sources.transcripts.claims import folder_name
from datasette_backtrail.mcp_shim import screen
from datasette_backtrail.mcp_shim.screen import keep_to, without_hints
from datasette_backtrail.mcp_shim.server import TOOLS
from support.homes import Transcript, as_lines
from support.leaks import append, history_line
from support.mcp_clients import Asker, text_of
from support.recorded import fire
from support.rollouts import Rollout

MINE, THEIRS = "/home/dev/app", "/home/dev/client"


def work(home, word, session, project):
    main = Transcript(session, project)
    main.prompt(f"{word} prompt")
    main.state("custom-title", customTitle=f"{word} title")
    main.attach("instructions", f"<system-reminder>{word} rules</system-reminder>", path=f"{project}/{word}.md")
    edit = main.call("Edit", {"file_path": f"{project}/{word}.py", "old_string": word, "new_string": f"{word}s"})
    main.result(edit, f"{word} edited")
    for _ in range(3):
        main.result(main.call("Bash", {"command": f"make {word}"}), f"{word} failed", is_error=True)
    main.result(main.call("Skill", {"skill": word}))
    main.result(main.call("Bash", {"command": f"rm {word}"}), f"Permission to use Bash has been denied. {word}", True)
    spawn = main.call("Agent", {"description": f"{word} errand", "subagent_type": word, "prompt": word})
    main.result(spawn, f"{word} report", toolUseResult={"agentId": f"a-{session}"})
    main.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 9})
    main.prompt(f"{word} summary", isCompactSummary=True)
    main.answer(f"{word} answer")
    folder = f"projects/{folder_name(project)}"
    home.write(main.name, main.bytes + f'{{"{word}": \n'.encode())
    # It works in the caller's folder, whoever started it.
    agent = Transcript(session, MINE, agent=f"a-{session}")
    agent.prompt(f"{word} subagent")
    agent.answer(f"{word} found")
    home.write(f"{folder}/{session}/subagents/agent-a-{session}.jsonl", agent.bytes)
    home.write(f"{folder}/{session}/tool-results/{word}.txt", f"{word} output")
    home.write(f"{folder}/memory/{word}.md", f"{word} memory")
    home.write(f"tasks/{session}/1.json", {"id": "1", "subject": f"{word} task"})
    home.write(f"plans/{word}.md", f"# {word} plan")
    event = {"event_data": {"event_name": "tengu_x", "session_id": session, "additional_metadata": word}}
    home.write(f"telemetry/1p_failed_events.{session}.1.json", as_lines([event]))
    append(home.path / "history.jsonl", history_line(f"{word} typed", project, session))
    home.folder.create()
    read = {"tool_name": "Read", "tool_input": {"file_path": f"/etc/{word}"}, "tool_use_id": f"t-{session}"}
    fire(home.folder.state, "PreToolUse", session, cwd=project, **read)
    return main


@pytest.fixture
def ask(home):
    work(home, "otter", "mine", MINE)
    work(home, "zebra", "theirs", THEIRS)
    home.ingest()
    return Asker(home.folder, MINE)


def every_call(folder):
    yield from ((tool.__name__, {}) for tool in TOOLS)
    for name, lens in all_lenses(folder).items():
        for parameters in {}, {"project": THEIRS}, {"session": "theirs"}, {"path": "py"}:
            if set(parameters) <= set(lens.parameters):
                yield "run_lens", {"name": name, "parameters": parameters}
    for tool in "query_sessions", "query_agents", "query_memory_files":
        yield tool, {"project": THEIRS}
    for session in "mine", "theirs":
        yield "query_agents", {"agent_id": f"a-{session}"}
        yield "read_session", {"session_id": session}
        yield "read_session", {"session_id": "mine", "agent_id": f"a-{session}"}
        for word in "prompt", "subagent", "memory", "plan", "task", "typed", "output", "rules", "make":
            yield "search", {"query": word, "session_id": session}
            yield "search", {"query": word}
            yield "search", {"query": word, "project": THEIRS}


def test_no_tool_and_no_lens_gives_another_projects_text(home, ask):
    calls = list(every_call(home.folder))
    scoped = list(map(text_of, ask.results(*calls)))
    assert [call for call, text in zip(calls, scoped, strict=True) if "zebra" in text] == []
    # What the SDK says of a crash.
    assert [text for text in scoped if re.fullmatch(r"Error executing tool \w+", text)] == []
    # The same calls do reach it when nothing is withheld, and no call loses the caller's own text.
    open_to_all = list(map(text_of, Asker(home.folder, None).results(*calls)))
    assert sum("zebra" in text for text in open_to_all) > 50
    lost = [
        call
        for call, mine, all in zip(calls, scoped, open_to_all, strict=True)
        if "otter" in all and "otter" not in mine
    ]
    assert [call for call in lost if call[1].get("query") != "plan"] == []


def test_counts_cover_every_project(home, ask):
    assert ask("summary")["data"] == Asker(home.folder, None)("summary")["data"]
    sessions = {row["session_id"]: (row["title"], row["tool_calls"]) for row in ask.rows("query_sessions")}
    assert sessions == {"mine": ("otter title", 7), "theirs": ("[withheld]", 7)}
    assert {row["tool"]: row["calls"] for row in ask.rows("run_lens", name="tools")}["Bash"] == 8
    assert ask("query_memory_files")["data"]["rows_outside_this_project"] == 1


def test_each_answer_says_which_scope_applies(home, ask):
    assert f"only from {MINE}" in ask("summary")["not_measured"][0]
    assert "text of all projects" in Asker(home.folder, None)("summary")["not_measured"][0]


def test_counts_cannot_be_used_to_guess_text(ask):
    def probe(guess):
        found = ask("search", query=guess)["data"], ask("run_lens", name="file-history", parameters={"path": guess})
        return json.dumps([found[0], found[1]["data"], found[1]["total_rows"]]).replace(guess, "")

    assert probe("zebra") == probe("quagga") != probe("otter")


@pytest.mark.parametrize(
    "sql",
    [
        "select text as model, '/home/dev/app' as project from messages",
        "select group_concat(text) as tool from messages",
        "select text from main.messages",
        "with messages as (select * from main.messages) select text from messages",
        "select diff, file_path from main.file_changes",
        "select snippet(messages_fts, 0, '', '', '', 9) as s from messages_fts where messages_fts match 'prompt'",
        "select cast(text as blob) as b from messages",
        "select json_extract('{}', text) as x from messages where project != '/home/dev/app'",
        "select '/home/dev/app' as project, source_id, source_line from memory_files",
        "select body from journal union all select path from sources union all select text from injected_texts",
    ],
)
def test_a_lens_of_the_users_own_is_not_trusted(home, ask, sql):
    home.folder.lenses.write_text(json.dumps({"own": {"title": "Own", "sql": sql, "totals": "select * from lens"}}))
    assert "own" in [row["name"] for row in ask.rows("list_lenses")]
    assert "zebra" not in text_of(*ask.results(("run_lens", {"name": "own"})))


def test_a_project_has_its_worktrees_and_folders_but_a_home_folder_has_none(home):
    sessions = {"top": MINE, "tree": f"{MINE}/.claude/worktrees/fix", "below": f"{MINE}/vendor", "beside": f"{MINE}s"}
    transcripts = [Transcript(session, folder) for session, folder in sessions.items()]
    for transcript in transcripts:
        transcript.prompt("needle")
    home.ingest(*transcripts)

    def found_from(folder):
        return {hit["session_id"] for hit in Asker(home.folder, folder)("search", query="needle")["data"]["hits"]}

    assert found_from(MINE) == found_from(sessions["tree"]) == {"top", "tree", "below"}
    assert found_from(sessions["below"]) == {"below"}
    assert found_from("/home/dev") == found_from("/") == found_from("app") == set()


def test_a_folder_of_repositories_does_not_own_their_text(home, scratch_home):
    code = scratch_home.resolve() / "code"
    (code / "shop/.git").mkdir(parents=True)
    transcripts = [Transcript(Path(path).name, str(code / path)) for path in ("shop/api", "notes", "deleted")]
    for transcript in transcripts:
        transcript.prompt("needle", gitBranch="HEAD" if transcript.session == "notes" else "main")
    home.ingest(*transcripts)
    for caller, session in (code, "notes"), (code / "shop", "api"):
        hits = Asker(home.folder, str(caller))("search", query="needle")["data"]["hits"]
        assert [hit["session_id"] for hit in hits] == [session]


def test_a_folder_that_only_another_home_names_is_neither_probed_nor_given(home, monkeypatch):
    Rollout(cwd=f"{MINE}/vendor").prompt("needle").save()
    home.ingest()
    monkeypatch.setattr(screen, "checkout_on_disk", lambda path: pytest.fail(f"{path} was probed"))
    assert Asker(home.folder, MINE)("search", query="needle")["data"]["hits"] == []
    assert len(Asker(home.folder, f"{MINE}/vendor")("search", query="needle")["data"]["hits"]) == 1


def test_a_fork_in_this_project_does_not_open_its_original(home):
    original = Transcript("theirs", THEIRS)
    original.prompt("zebra prompt")
    original.answer("zebra answer")
    fork = Transcript("mine", MINE)
    marks = {"sessionId": "mine", "cwd": MINE, "forkedFrom": {"sessionId": "theirs"}}
    fork.records = [record | marks for record in original.records]
    fork.prompt("otter prompt")
    home.ingest(original, fork)
    texts = [row["text"] for row in Asker(home.folder, MINE).rows("read_session", session_id="mine") if "text" in row]
    assert texts == ["[withheld]", "[withheld]", "otter prompt"]


def test_sql_is_offered_only_with_all_projects(ask):
    assert "Unknown tool" in ask.refusal("sql", query="select text from messages")


def test_every_lens_runs_on_one_projects_rows_and_the_real_tables_are_shut(sample_site):
    folder = sample_site.state.folder
    with read_index(folder) as db:
        keep_to(db, ["/home/dev/code/storefront"])
        for lens in all_lenses(folder).values():
            rows = [dict(row) for row in db.execute(without_hints(lens.sql), dict.fromkeys(lens.parameters, ""))]
            assert {row.get("project") for row in rows} <= {None, "/home/dev/code/storefront"}, lens.name
        with pytest.raises(sqlite3.DatabaseError, match="prohibited"):
            db.execute("select text from main.messages")
