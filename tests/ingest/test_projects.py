"""One meaning of "project", in the index, the filters, exclusions and `forget`."""

import itertools
import shutil

import pytest

from backtrail.errors import BacktrailError
from backtrail.sources.transcripts.claims import folder_name
from support.homes import Transcript
from support.leaks import append, archived_with, history_line

SHOP = "/srv/shop"
CLIENT = ["c:\\Users\\Ann\\Client", "/mnt/c/Users/ann/client/.worktrees/1", "C:\\Users\\Ann\\Client"]
OWN_LENSES = """
equal: {title: Equal, sql: "select id from sessions as s where (:project = '' or s.project = :project)"}
among: {title: Among, sql: "select id from sessions where :project in ('', project)"}
"""


def session(name, folder):
    transcript = Transcript(name, folder)
    transcript.prompt(f"{name} needle")
    transcript.answer()
    return transcript


@pytest.fixture
def shop(home):
    folders = {"top": SHOP, "tree": f"{SHOP}/.worktrees/a/b", "below": f"{SHOP}/api", "beside": f"{SHOP}-2"}
    recorded = session("recorded", "/srv/trees/fix")
    recorded.state("worktree-state", worktreeSession={"originalCwd": SHOP, "worktreePath": "/srv/trees/fix"})
    for transcript in recorded, *itertools.starmap(session, (folders | {"upper": "/srv/Shop"}).items()):
        home.write(transcript.name, transcript.bytes)
    return home


def test_worktrees_fold_into_their_repository_and_keep_their_folder(shop):
    shop.ingest()
    assert shop.sql("select id, folder from sessions where project = ? order by id", SHOP) == [
        ("recorded", "/srv/trees/fix"),
        ("top", SHOP),
        ("tree", f"{SHOP}/.worktrees/a/b"),
    ]


def test_a_filter_covers_what_lies_below_it_in_built_in_and_own_lenses(shop):
    shop.ingest()
    shop.folder.lenses.write_text(OWN_LENSES)
    for name in SHOP, SHOP + "/", "shop", "srv/shop", f"{SHOP}/.worktrees/a/b", "/srv/trees/fix":
        assert sum(row["calls"] for row in shop.lens("usage", project=name).rows) == 4
    for lens in "equal", "among":
        assert {row["id"] for row in shop.lens(lens, project="shop").rows} == {"top", "tree", "below", "recorded"}
        assert [len(shop.lens(lens, project=name).rows) for name in ("", "/srv", "api")] == [6, 6, 1]
    with pytest.raises(BacktrailError, match="no project called"):
        shop.lens("usage", project="/srv/SHOP")


@pytest.mark.parametrize("command", [["forget", "--yes", "--project"], ["ingest", "--exclude"]])
@pytest.mark.parametrize(
    ("folder", "left"),
    [(SHOP, {"beside", "upper"}), (f"{SHOP}/.worktrees/a", {"top", "below", "recorded", "beside", "upper"})],
)
def test_forget_and_exclusions_take_a_repository_whole_and_a_worktree_alone(shop, command, folder, left):
    if command[0] == "forget":
        shop.ingest()
    shop.run(*command, folder)
    assert {id for (id,) in shop.sql("select id from sessions")} == left


def test_forget_takes_a_worktree_by_the_end_of_its_path(shop):
    shop.ingest()
    shop.run("forget", "--yes", "--project", "a/b")
    assert {id for (id,) in shop.sql("select id from sessions")} == {"top", "below", "recorded", "beside", "upper"}


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_spellings_are_one_project_in_any_order_of_arrival(home, order):
    for number in order:
        append(home.path / "history.jsonl", history_line(f"typed {number}", CLIENT[number]))
        home.ingest(session(f"s{number}", CLIENT[number]))
    tables = ("sessions", "api_calls", "usage_rollup", "messages", "prompt_history")
    assert home.sql(" union ".join(f"select project from {table}" for table in tables)) == [(CLIENT[2],)]
    assert sum(row["calls"] for row in home.lens("usage", project="/mnt/c/USERS").rows) == 3
    folders = home.sql("select * from project_folders")
    home.ingest(rebuild=True)
    assert home.sql("select * from project_folders") == folders


@pytest.mark.parametrize("command", [["forget", "--yes", "--project"], ["ingest", "--exclude"]])
def test_forget_and_exclusions_know_every_spelling(home, command):
    for number, folder in enumerate(CLIENT):
        transcript = session(f"s{number}", folder)
        home.write(transcript.name, transcript.bytes)
        append(home.path / "history.jsonl", history_line("needle", folder))
    home.write(f"projects/{folder_name('/mnt/c/users/ann/CLIENT')}/memory/MEMORY.md", "needle")
    if command[0] == "forget":
        home.ingest()
    home.run(*command, "C:/users/ann/client/")
    assert not archived_with(home, "needle")
    if command[0] == "ingest":
        home.run("exclusions", "--lift", CLIENT[0])
        assert len(archived_with(home, "needle")) == 5


@pytest.mark.parametrize("command", [None, ["forget", "--yes", "--project"], ["ingest", "--exclude"]])
def test_a_worktree_beside_its_repository_is_known_by_its_git_file(home, scratch_home, command):
    repo, tree = scratch_home.resolve() / "code/shop", scratch_home.resolve() / "code/fix"
    tree.mkdir(parents=True)
    (tree / ".git").write_text(f"gitdir: {repo}/.git/worktrees/fix\n")
    transcript = session("s1", str(tree))
    home.write(transcript.name, transcript.bytes)
    if command != ["ingest", "--exclude"]:
        home.ingest()
        assert home.sql("select project from sessions") == [(str(repo),)]
        shutil.rmtree(tree)
        home.ingest(rebuild=True)
        assert home.sql("select project from sessions union select project from api_calls") == [(str(repo),)]
    if command:
        home.run(*command, repo)
        assert home.sql("select * from sources") == []
