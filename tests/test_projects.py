import pytest

from backtrail.books.folders import project_of
from backtrail.projects import covers, ending_in, linked_repository, path_key, repository, with_parents

SAME = [
    ("C:\\Users\\Ann\\Client", "c:\\Users\\Ann\\Client"),
    ("C:\\Users\\Ann\\Client", "/mnt/c/users/ann/client/"),
    ("C:\\Users\\Ann\\Client", "/c/Users/Ann/Client"),
    ("C:\\Users\\Ann\\Client", "\\\\?\\C:\\Users\\Ann\\Client"),
    ("D:\\", "/mnt/d"),
    ("\\\\server\\Share\\x", "\\\\?\\UNC\\SERVER\\share\\X"),
    ("/home/ann/app", "\\\\wsl.localhost\\Ubuntu\\home\\ann\\app"),
    ("/Users/ann/Code/Shop", "/Users/Ann/code/shop"),
    ("/private/tmp/app", "/tmp/app"),
    ("/home/ann/caf\u00e9", "/home/ann/cafe\u0301//"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_spellings_of_a_folder_are_one(one, other):
    assert path_key(one) == path_key(other)
    assert covers(one, other + "/src") and covers(other, one + "/src")


@pytest.mark.parametrize(
    ("folder", "path"),
    [
        ("/home/ann/Shop", "/home/ann/shop"),
        ("/home/ann/Shop", "\\\\wsl$\\Ubuntu\\home\\ann\\shop"),
        ("/mnt/data/Shop", "/mnt/data/shop"),
        ("/home/ann/shop", "/home/ann/shop-2"),
        ("C:\\shop", "D:\\shop"),
        ("/Users/ann/ma\u00dfe", "/Users/ann/masse"),
        ("/srv/shop/api", "/srv/shop"),
        ("/srv/shop/.worktrees/1", "/srv/shop"),
        ("/srv/shop/.worktrees/1", "/srv/shop/.worktrees/10"),
    ],
)
def test_other_folders_are_not_covered(folder, path):
    assert not covers(folder, path)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/srv/shop/.claude/worktrees/calm-heron", "/srv/shop"),
        ("/srv/shop/.worktrees/ann/fix/src", "/srv/shop"),
        ("/srv/shop/.worktrees/1/.claude/worktrees/x", "/srv/shop"),
        ("/srv/shop.worktrees/fix", "/srv/shop"),
        ("C:\\code\\shop\\.claude\\worktrees\\x", "C:\\code\\shop"),
        ("/srv/elsewhere/src", "/srv/shop"),
        ("/srv/shop/api/", "/srv/shop/api"),
        ("/home/ann/.worktrees/shop", "/home/ann/.worktrees/shop"),
        ("/srv/worktrees/shop", "/srv/worktrees/shop"),
        ("/", "/"),
    ],
)
def test_a_worktree_is_its_repository(path, expected):
    assert repository(path, {path_key("/srv/elsewhere"): "/srv/shop"}) == expected


def test_a_git_file_names_a_repository_only_for_a_worktree():
    assert linked_repository("/srv/fix", "gitdir: /srv/shop/.git/worktrees/fix\r\n") == "/srv/shop"
    assert linked_repository("/srv/shop/lib", "gitdir: ../.git/modules/lib\n") is None


def test_parents_and_ends_of_paths_from_any_system():
    assert list(with_parents("C:\\a\\b\\")) == ["C:\\a\\b", "C:\\a", "C:\\"]
    assert list(with_parents("/a")) == ["/a", "/"]
    paths = ["C:\\a\\Shop", "c:\\a\\Shop", "/home/b/shop"]
    assert ending_in("Shop", paths) == ending_in("A/SHOP", paths) == {"C:\\a\\Shop"}
    assert ending_in("shop/", paths) == {"/home/b/shop"}


@pytest.mark.parametrize(("top", "slash"), [("/srv/", "/"), ("C:\\", "\\")])
def test_an_archived_folder_gives_the_same_project_on_every_system(top, slash):
    assert project_of(f"{top}shop{slash}harness{slash}state") == f"{top}shop"
    assert linked_repository(f"{top}fix", "gitdir: ../shop/.git/worktrees/fix") == f"{top}shop"
