"""A Claude home in which each session leaves a word of its own in every kind of file, and a search for those words."""

import os

from backtrail.archive.store import read_archive
from backtrail.sources.transcripts.claims import folder_name
from support.homes import START, Transcript, as_lines
from support.recorded import fire


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def history_line(word, project, session=None, when=START, **fields):
    line = {"display": word, "timestamp": int(when.timestamp() * 1000), "project": project, **fields}
    return as_lines([line | ({"sessionId": session} if session else {})])


def work(home, word, project, start=START):
    """The session is called `session-WORD` with WORD reversed, so that its id does not pass for its text."""
    session = f"session-{word[::-1]}"
    transcript = Transcript(session, project, start=start)
    transcript.state("queue-operation", content=word)
    transcript.prompt(f"{word} prompt", slug=f"plan-{word}")
    transcript.answer(f"{word} answer")
    folder = f"projects/{folder_name(project)}"
    home.write(transcript.name, transcript.bytes)
    agent = Transcript(session, "/tmp/elsewhere", agent=f"a{word}", start=start)
    agent.prompt(f"{word} subagent")
    home.write(f"{folder}/{session}/subagents/agent-a{word}.jsonl", agent.bytes)
    old_agent = Transcript(session, project, agent=f"b{word}", start=start)
    old_agent.prompt(f"{word} old subagent")
    home.write(f"{folder}/agent-b{word}.jsonl", old_agent.bytes)
    home.write(f"{folder}/{session}/tool-results/out.txt", f"{word} output")
    home.write(f"tasks/{session}/1.json", {"id": "1", "subject": f"{word} task"})
    home.write(f"plans/plan-{word}.md", f"# {word} plan")
    home.write(f"paste-cache/{word}.txt", f"{word} paste")
    event = {"event_data": {"event_name": f"{word}_event", "session_id": session}}
    home.write(f"telemetry/1p_failed_events.{session}.1.json", as_lines([event]))
    pasted = {"1": {"contentHash": word}}
    append(home.path / "history.jsonl", history_line(word, project, session, start, pastedContents=pasted))
    return transcript


def hook_events(home, word, transcript):
    home.folder.create()
    fire(home.folder.state, "SessionStart", transcript.session, cwd=transcript.cwd)
    skill = {"tool_name": "Skill", "tool_input": {"skill": word}}
    fire(home.folder.state, "PreToolUse", transcript.session, cwd=transcript.cwd, **skill)


def backdate(path, when=START):
    os.utime(path, (when.timestamp(), when.timestamp()))


def archived_with(home, word):
    """The names of the archived files that hold the word."""
    with read_archive(home.folder) as archive:
        return {file.name for file in archive.files() if word.encode() in archive.read(file)}


def stores_with(home, word):
    """The files of both stores in whose raw bytes the word stands."""
    return {path.name for path in home.folder.path.glob("*.db*") if word.encode() in path.read_bytes()}


def packed_chunks(home):
    with read_archive(home.folder) as archive:
        return {packed for (packed,) in archive.db.execute("select zstd from chunks")}
