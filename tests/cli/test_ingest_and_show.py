import random
import string

from support.homes import Transcript

TOKEN = "ghp_" + "".join(random.Random(3).choices(string.ascii_letters + string.digits, k=36))


def test_only_the_first_run_says_that_history_is_kept(home):
    t = Transcript()
    t.prompt("hello")
    home.write(t.name, t.bytes + b"torn\n")
    first, second = home.run("ingest").output, home.run("ingest").output
    assert "30-day cleanup" in first and str(home.folder.archive) in first
    assert "30-day cleanup" not in second
    assert second.splitlines()[-1].startswith("1 problem")


def test_without_a_home_it_says_where_it_looked(home, monkeypatch, scratch_home):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(scratch_home / "nowhere"))
    assert f"no Claude home at {scratch_home / 'nowhere'}" in home.run("ingest").output


def test_a_folder_that_is_no_home_is_refused(home):
    assert "not a Claude home" in home.run("ingest", "--claude-home", home.path / "projects", exit_code=1).output


def test_a_report_before_any_ingest_says_what_to_do(home):
    assert "backtrail ingest" in home.run("summary", exit_code=1).output


def test_show_masks_unless_asked_for_the_raw_bytes(home):
    t = Transcript()
    t.prompt(f"use\n{TOKEN}")
    torn = t.bytes[: t.bytes.index(TOKEN.encode()) + 42]
    home.write(t.name, t.bytes + torn + b"\x1b[2J\n" + b'{"a": "%s", "a": 1}\n' % TOKEN.encode())
    home.ingest()
    for line in 1, 2, 3:
        shown = home.run("show", f"s1.jsonl:{line}", color=True).stdout
        assert "[masked" in shown and TOKEN not in shown and "\x1b" not in shown
    assert home.run("show", f"{home.path / t.name}:1", "--raw").stdout_bytes == t.bytes
    assert "no line 4" in home.run("show", "s1.jsonl:4", exit_code=1).output
    assert "no file called" in home.run("show", "1.jsonl:1", exit_code=1).output


def test_show_masks_the_middle_of_a_key_that_spans_lines(home):
    body = [TOKEN[4:] + TOKEN[:3:-1][:28], TOKEN[:3:-1] + TOKEN[4:32]]
    edge = "-----{} PRIVATE KEY-----"
    home.write("projects/p/memory/a.md", "\n".join(["note", edge.format("BEGIN"), *body, edge.format("END")]))
    home.ingest()
    assert home.run("show", "a.md:1").stdout == "note\n"
    assert body[1] not in home.run("show", "a.md:4").stdout


def test_a_secret_is_masked_before_a_title_is_cut_short(home):
    t = Transcript()
    t.prompt("x" * 95 + " " + TOKEN)
    home.ingest(t)
    assert all(
        TOKEN[4:20].lower().encode() not in p.read_bytes().lower() for p in home.folder.path.glob("backtrail.db*")
    )
    assert home.sql("select count(*) from secret_sightings") == [(1,)]


def test_what_is_too_long_to_mask_is_shown_only_raw(home, site, monkeypatch):
    monkeypatch.setattr("backtrail.evidence.LONGEST_LINE", 2000)
    session = Transcript()
    session.prompt("heron " * 500)
    session.prompt("short")
    home.write("plans/long.md", "heron\n" * 500)
    home.ingest(session)
    for location in f"{session.name}:1", "plans/long.md:1":
        assert "show --raw" in home.run("show", location, exit_code=1).output
        assert "heron" in home.run("show", "--raw", location).output
    assert "short" in home.run("show", f"{session.name}:2").output
    for (source,) in home.sql("select id from sources"):
        assert "too long to mask" in site.get(f"/-/evidence/{source}/1").text
