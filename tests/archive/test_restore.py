import shutil

from support.homes import Transcript


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def full_session(home):
    main, agent, beside = Transcript("abc-1"), Transcript("abc-1", agent="a1"), Transcript("abc-1", agent="a2")
    for transcript in main, agent, beside:
        transcript.prompt("hello")
    folder = main.name.removesuffix(".jsonl")
    files = {
        main.name: b"\xef\xbb\xbf" + main.bytes + b'\xff{"torn',
        agent.name: agent.bytes,
        "projects/-home-dev-app/agent-a2.jsonl": beside.bytes,
        f"{folder}/subagents/agent-a1.meta.json": b'{"agentType": "Explore"}',
        f"{folder}/subagents/model-calls/calls.jsonl.record": b"{}\n",
        f"{folder}/custom-title.json": b'{"customTitle": "x"}',
        f"{folder}/tool-results/big.txt": b"output\r\n",
        f"{folder}/tool-results/image-1.png": bytes(range(256)),
        "tasks/abc-1/1.json": b'{"subject": "x"}',
    }
    for name, content in files.items():
        home.write(name, content)
    return files


def test_a_cleaned_up_session_comes_back_byte_for_byte(home, tmp_path):
    files = full_session(home)
    other = Transcript("abd-2")
    other.prompt("other")
    home.ingest(other)
    shutil.rmtree(home.path)
    home.ingest()
    output = home.run("restore", tmp_path / "one", "--session", "abc").output
    assert tree(tmp_path / "one") == files
    assert "claude --resume abc-1" in output
    home.run("restore", tmp_path / "all")
    assert tree(tmp_path / "all") == {**files, other.name: other.bytes}
    assert "2 archived sessions" in home.run("restore", tmp_path / "x", "--session", "ab", exit_code=1).output


def test_restore_never_overwrites(home):
    files = full_session(home)
    home.ingest()
    home.write("tasks/abc-1/1.json", "newer")
    (home.path / "projects/-home-dev-app/abc-1.jsonl").unlink()
    output = home.run("restore", home.path, exit_code=1).output
    assert tree(home.path) == {**files, "tasks/abc-1/1.json": b"newer"}
    assert "1.json exists with other content" in output


def test_an_earlier_version_can_be_restored(home, tmp_path):
    name = "projects/p/memory/MEMORY.md"
    for text in "first", "first, and more", "third":
        home.write(name, text)
        home.ingest()
    home.run("restore", tmp_path / "old", "--version", "2")
    home.run("restore", tmp_path / "new")
    assert (tree(tmp_path / "old"), tree(tmp_path / "new")) == ({name: b"first, and more"}, {name: b"third"})
    assert "version 4" in home.run("restore", tmp_path / "x", "--version", "4", exit_code=1).output
