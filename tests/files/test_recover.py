import json
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from backtrail import places
from backtrail.files import events, writing
from backtrail.parser.file_facts import FileFact
from backtrail.parser.registry import Parsers
from support.homes import START, Transcript
from support.user_files import Work

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def listed(home, *arguments):
    return json.loads(home.run("recover", *arguments, "--format", "json").stdout)


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_exact_bytes_come_back_unmasked_after_the_cleanup_and_nothing_is_overwritten(home, out):
    original = f"\ufefftoken {TOKEN}\r\nslow".encode()
    work = Work({"run.bat": original}, backs_up=True)
    edit = work.edit("run.bat", "slow", "fast\nend")
    work.shell("rm run.bat")
    work.save(home)
    for name in "projects", "file-history":
        shutil.rmtree(home.path / name)
    home.ingest(rebuild=True)
    assert [(row["from"], row["fidelity"], row["then"]) for row in listed(home, work.path("run.bat"))["rows"]] == [
        ("a backup", "exact", "edited"),
        ("after Edit", "exact", "deleted"),
    ]
    home.run("recover", work.path("run.bat"), "--before", edit, "-o", out)
    assert "exists" in home.run("recover", work.path("run.bat"), "-o", out, exit_code=1).output
    assert out.read_bytes() == original
    home.run("recover", work.path("run.bat"), "-o", f"{out}2")
    assert out.with_name("out2").read_bytes() == original.replace(b"slow", b"fast\r\nend")


@pytest.mark.parametrize(
    ("look", "part"),
    [
        (lambda work: work.read("a", 2, 1), b"two"),
        (lambda work: work.shell("cat a", "one\ntwo\ncaf\ufffd"), "one\ntwo\ncaf\ufffd".encode()),
        (lambda work: work.read("a"), "one\ntwo\ncaf\ufffd\n".encode()),
    ],
)
def test_a_part_never_gets_the_name_of_the_file(home, out, look, part):
    work = Work({"a": b"one\ntwo\ncaf\xe9\n"})
    look(work)
    work.shell("rm a")
    work.save(home)
    assert "Only a part" in home.run("recover", work.path("a"), "-o", out / "a", exit_code=1).output
    home.run("recover", work.path("a"), "--version", 1, "-o", out / "a", exit_code=1)
    assert not out.exists()
    home.run("recover", work.path("a"), "--best-effort", "-o", out / "a")
    assert tree(out) == {"a.partial": part}


@pytest.mark.parametrize("command", ["sed -i s/a/b/ a", "echo b >> a; false", "git reset --hard", "cp other a"])
def test_a_version_that_is_known_to_be_stale_is_refused(home, out, command):
    work = Work({"a": b"a\n"})
    work.read("a")
    work.shell(command, is_error=command.endswith("false"))
    removal = work.shell("rm a")
    work.save(home)
    refusal = home.run("recover", work.path("a"), "--before", removal, "-o", out, exit_code=1).output
    assert "--version 1" in refusal and not out.exists()


@pytest.mark.parametrize(
    "command",
    [
        *("make", "sed -i s/a/b/ *.txt", "git stash", "cd sub && git reset --hard", "git -C sub pull"),
        *("git restore '*.txt'", "cp -r ../other/. .", "rsync -a x.example:app/ ."),
    ],
)
def test_a_call_that_may_have_changed_it_is_named(home, command):
    work = Work({"a.txt": b"a\n"})
    work.read("a.txt")
    suspect = work.shell(command)
    work.shell("rm a.txt")
    work.save(home)
    assert suspect in " ".join(listed(home, work.path("a.txt"))["notes"])


def test_what_a_script_overwrote_is_not_taken_from_a_later_read(home, out):
    work = Work({"a": b"new\n"})
    script = work.shell("python3 fix.py")
    harmless = work.shell("ls")
    work.read("a")
    work.save(home)
    home.run("recover", work.path("a"), "--before", script, "-o", out, exit_code=1)
    home.run("recover", work.path("a"), "--before", harmless, "-o", out)
    assert out.read_bytes() == b"new\n"


def test_a_clock_that_runs_backwards_does_not_reorder_a_conversation(home, out):
    work = Work()
    work.write("a", "first\n")
    work.wait(hours=-1)
    work.edit("a", "first", "second")
    work.save(home)
    home.run("recover", work.path("a"), "-o", out)
    assert out.read_bytes() == b"second\n"


def test_an_edit_without_the_original_is_rebuilt_only_if_its_patch_fits(home):
    work = Work()
    work.write("a", "one\ntwo\n")
    work.edit("a", "two", "2", keeps_original=False)
    work.disk["a"] = b"zero\none\n2\n"
    work.edit("a", "2", "II", keeps_original=False)
    work.save(home)
    answer = listed(home, work.path("a"))
    assert [row["fidelity"] for row in answer["rows"]] == ["exact", "rebuilt"] and answer["version"] is None


def test_a_folder_comes_back_with_its_moved_files_and_what_is_lost_is_named(home, out):
    work = Work({"old/b": b"b\n", "src/big": b"1\n2\n3\n"})
    work.shell("cat > src/run.sh <<'END'\n  echo $HOME\nEND")
    work.shell("cat > src/expanded <<END\n$HOME\nEND")
    work.read("old/b")
    work.read("src/big", 1, 2)
    work.shell("mv old src/new")
    work.shell("rm -rf src")
    work.save(home)
    rows = listed(home, work.path("src"), "-o", out)["rows"]
    assert tree(out) == {"run.sh": b"  echo $HOME\n", "new/b": b"b\n"}
    assert {row["file"] for row in rows if not row["written"]} == {"big", "expanded"}


def test_a_file_that_is_moved_into_a_folder_comes_back_inside_it(home, out):
    disk = {"a": b"a\n", "b": b"b\n", "docs/c": b"c\n"}
    earlier, work = Work(disk, session="s0", start=START - timedelta(days=1)), Work(disk)
    earlier.read("docs/c")
    for name in "ab":
        work.read(name)
    work.shell("mkdir new && mv a new; mv b docs")
    work.shell("rm -r new docs")
    home.ingest(earlier, work)
    for name in "new", "docs":
        home.run("recover", work.path(name), "-o", out / name)
    assert tree(out) == {"new/a": b"a\n", "docs/b": b"b\n", "docs/c": b"c\n"}
    assert {row["file"] for row in listed(home, "--session", "s1")["rows"]} == {"a", "b", "new/a", "docs/b", "docs/c"}


def test_a_copy_that_may_not_have_landed_there_does_not_lend_its_bytes(home):
    commands = "[ -f 0 ] || cp a 0", "cp -n a 1", "if x; then cp a 2; fi", "[ ! -f 3 ] && cp a 3; ls", "cp a 4"
    work = Work({"a": b"a\n", "old/x": b"old\n", "src/x": b"new\n"})
    for name in work.disk:
        work.read(name)
    for command in *commands, "cp -r old src":
        work.shell(command)
    work.save(home)
    assert [listed(home, work.path(str(name)))["version"] for name in range(5)] == [None, None, None, None, 1]
    assert [row["bytes"] for row in listed(home, work.path("src/x"))["rows"]] == [4]


def test_a_change_by_pattern_is_named_under_the_files_new_name_too(home):
    work = Work({"a": b"a\n"})
    work.read("a")
    work.shell("mv a b.txt")
    suspect = work.shell("sed -i s/a/b/ *.txt")
    work.save(home)
    assert suspect in " ".join(listed(home, work.path("b.txt"))["notes"])


def test_a_here_document_counts_among_other_commands_if_it_surely_was_written(home, out):
    work = Work()
    work.shell("mkdir -p d && cat > d/a <<'E'\n a\nE\nchmod +x d/a\ncat <<'E' > b\nb\nE\necho x > other")
    work.shell("cat > edited <<'E'\nx\nE\nsed -i s/x/y/ edited")
    work.shell("cat > twice <<'E'\nx\nE\ncd d\ncat > twice <<'E'\ny\nE")
    work.shell("test -f maybe || cat > maybe <<'E'\nx\nE")
    work.shell("cat > denied <<'E'\nx\nE\ntrue", "bash: denied: Permission denied")
    work.shell("cd d && cat seen && rm seen", "text")
    work.save(home)
    home.run("recover", work.cwd, "-o", out, "--best-effort")
    assert tree(out) == {"d/a": b" a\n", "b": b"b\n", "edited.older": b"x\n", "d/seen.partial": b"text"}


def test_a_read_with_only_its_numbered_lines_is_whole_unless_it_may_be_cut(home, out):
    work, shown = Work(), "1\tone\n2\t\ttwo\n3\t"
    for name, given, text in [
        ("whole", {}, shown + "\n\n<system-reminder>Take care.</system-reminder>"),
        ("limited", {"limit": 3}, shown),
        ("cut", {}, shown + "\n\n<system-reminder>The file was truncated.</system-reminder>"),
        ("long", {}, "\n".join(f"{number}\t" for number in range(1, 2001))),
    ]:
        work.result(work.call("Read", {"file_path": work.path(name), **given}), text)
    work.save(home)
    home.run("recover", work.cwd, "-o", out)
    assert tree(out) == {"whole": b"one\n\ttwo\n"}


def test_a_session_gives_its_files_as_it_left_them_or_as_they_were_before_a_call(home, out):
    disk = {"a": b"mine\n", "only-read": b"x\n"}
    work, later = Work(disk), Work(disk, session="s2", start=START + timedelta(days=1))
    first = work.read("only-read")
    work.edit("a", "mine", "ours")
    work.write("docs/b", "b\n")
    later.write("a", "theirs\n")
    home.ingest(work, later)
    home.run("recover", "--session", "s1", "-o", out / "after")
    home.run("recover", "--session", "s1", "--before", first, "-o", out / "before")
    assert tree(out) == {"after/a": b"ours\n", "after/docs/b": b"b\n", "before/a": b"mine\n"}


def test_nothing_is_written_outside_the_folder_whatever_a_record_says(home, tmp_path, out):
    work = Work()
    for name in "ok", "a\\..\\..\\escaped", "link/escaped", "dangling", ".git/config":
        work.write(name, "x")
    work.save(home)
    out.mkdir()
    (out / "link").symlink_to(tmp_path)
    (out / "dangling").symlink_to(tmp_path / "escaped")
    rows = listed(home, "--session", "s1", "-o", out)["rows"]
    assert [row["file"] for row in rows if row["written"]] == ["ok"] and len(rows) == 5
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_windows_path_is_found_in_any_spelling_and_a_linux_path_in_one(home):
    windows, linux = Work(cwd="C:\\Users\\dev\\app"), Work(session="s2")
    windows.write("Src/a.txt", "a\n")
    linux.write("a.txt", "a\n")
    home.ingest(windows, linux)
    assert listed(home, "c:/users/dev/app/src/A.txt")["version"] == 1
    assert [row["file"] for row in listed(home, "C:\\Users\\dev\\app")["rows"]] == ["Src\\a.txt"]
    assert "It does name" in home.run("recover", "/home/dev/app/A.txt", exit_code=1).output


def test_the_text_of_a_call_comes_from_its_own_parser(home, out, monkeypatch):
    def facts(call, result, tool_use_id):
        return [FileFact(path, found=text, verbatim=True) for path, text in result.raw["deleted"].items()]

    work = Work()
    patch = "*** Begin Patch\n*** Delete File: a\n*** Delete File: b\n*** End Patch"
    work.result(work.call("apply_patch", {"input": patch}), deleted={"a": "a\r\n", work.path("b"): "b"})
    work.save(home)
    claim_of = Parsers.claim_of
    monkeypatch.setattr(Parsers, "claim_of", lambda *given: replace(claim_of(*given), file_facts=facts))
    home.run("recover", work.cwd, "-o", out)
    assert tree(out) == {"a": b"a\r\n", "b": b"b"}


def test_backups_are_their_sessions_and_their_text_stays_out_of_the_index(home, out):
    work = Work({"a": f"xylophone {TOKEN}\n".encode()}, backs_up=True)
    work.write("a", "")
    work.records[-1]["toolUseResult"]["originalFile"] = None
    work.save(home)
    assert home.sql("select session_id from secret_sightings") == [("s1",)]
    assert len(home.lens("secrets").rows) == len(home.lens("secrets", project=work.cwd).rows) == 1
    assert b"xylophone" not in b"".join(path.read_bytes() for path in home.folder.path.glob("backtrail.db*"))
    home.run("restore", out / "before", "--session", "s1")
    assert tree(out / "before/file-history/s1") == work.backups
    home.run("forget", "--session", "s1", "--yes")
    home.ingest()
    assert home.sql("select path from sources") == []


def test_backups_of_an_excluded_project_stay_out(home):
    kept, excluded = Work({"a": b"a"}, True), Work({"a": b"a"}, True, session="s2", cwd="/home/dev/private")
    home.run("ingest", "--exclude", excluded.cwd)
    for work in kept, excluded:
        work.write("a", "b")
        work.save(home)
    assert [path.split("/")[-2] for (path,) in home.sql("select path from sources where kind = 'backup'")] == ["s1"]


def test_a_file_that_could_not_be_written_is_closed_and_then_removed(tmp_path, monkeypatch):
    opened, unlink = [], writing.os.unlink

    def noting_open(*arguments, **options):
        opened.append(open(*arguments, **options))  # noqa: SIM115
        return opened[-1]

    def unlink_as_on_windows(path):
        if not opened[0].closed:
            raise PermissionError(13, "It is in use")
        unlink(path)

    with monkeypatch.context() as patched, pytest.raises(TypeError):
        patched.setattr(places, "open", noting_open, raising=False)
        patched.setattr(writing.os, "unlink", unlink_as_on_windows)
        writing.write_new(tmp_path / "half", "no bytes, so the write fails")
    assert not (tmp_path / "half").exists()


def test_later_calls_in_other_projects_are_not_even_loaded(home, monkeypatch):
    work = Work({"a.txt": b"one\n"})
    work.read("a.txt")
    later = {cwd: Transcript(cwd[-3:], cwd, start=START + timedelta(days=1)) for cwd in (work.cwd, "/home/dev/far")}
    for session in later.values():
        session.result(session.call("Bash", {"command": "make && touch b && git checkout other"}))
    home.ingest(work, *later.values())
    loaded, load = [], events.actions_where
    monkeypatch.setattr(events, "actions_where", lambda *query: loaded.extend(found := load(*query)) or found)
    assert "so may 1 call whose effects" in " ".join(home.run("recover", work.path("a.txt")).output.split())
    assert {event.project for event in loaded} == {work.cwd}
