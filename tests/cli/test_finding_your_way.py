"""The help, and messages for someone whose PATH does not have the command."""

import html
import re
import shlex
import subprocess

import click
import pytest

from backtrail import __version__, invocation
from backtrail.cli import TASKS, cli
from support.homes import Transcript
from support.sites import running_site

ROOT = click.Context(cli)
COMMANDS = {name: cli.get_command(ROOT, name) for name in cli.list_commands(ROOT)}


def test_help_lists_each_command_once_under_its_task(home):
    listed = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", home.run("--help").stdout)
    assert listed == [name for names in TASKS.values() for name in names]
    assert sorted(listed) == list(COMMANDS)


@pytest.mark.parametrize("words", [[], *([name] for name, each in COMMANDS.items() if isinstance(each, click.Group))])
def test_no_summary_is_cut_off(home, words):
    group = COMMANDS[words[0]] if words else cli
    printed = " ".join(home.run(*words, "--help").stdout.split())
    for name in group.list_commands(ROOT):
        sentence = " ".join(group.get_command(ROOT, name).help.split()).split(". ")[0]
        assert f"{name} {sentence}." in printed


@pytest.fixture
def off_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    return invocation.command()


@pytest.mark.posix("a POSIX shell's quoting")
def test_what_is_given_in_place_of_the_command_runs_from_any_folder(off_the_path, tmp_path):
    ran = subprocess.run(
        [*shlex.split(off_the_path), "--version"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert __version__ in ran.stdout


def test_a_terminal_message_says_what_to_type_only_if_it_names_a_command(home, off_the_path):
    assert f"type: {off_the_path}" in home.run("lens", "usage", exit_code=1).stderr
    home.ingest(Transcript())
    assert f"type: {off_the_path}" in home.run("lens", "hook-timeline").stderr
    assert home.run("lens", "hook-timeline", "--format", "json").stderr == ""


def test_nothing_is_added_where_the_command_is_found(home):
    assert "PATH" not in home.run("lens", "usage", exit_code=1).stderr


def test_the_site_gives_commands_as_they_must_be_typed_and_leaves_a_transcript_alone(home, off_the_path):
    t = Transcript("one")
    t.prompt("Go.")
    t.answer("Run `backtrail verify` now.")
    home.ingest(t)
    with running_site(home.folder) as site:
        for path in "/", "/-/lenses", "/-/chain", "/backtrail/hook-timeline":
            page = html.unescape(site.get(path).text)
            assert f"<code>{off_the_path} " in page and "<code>backtrail " not in page, path
        assert "<code>backtrail verify</code>" in site.get("/-/session/one").text


@pytest.mark.parametrize(
    ("word", "offered"),
    [
        ("49c8629b-c058", "49c8629b-c058"),
        (r"C:\shop\a & calc.txt", r'"C:\shop\a & calc.txt"'),
        ("it's; calc", '"it\'s; calc"'),
        ('a" & calc', '"a? & calc"'),
        ("a”; calc", '"a?; calc"'),
        ("$(calc)`calc`%PATH%!x", '"?(calc)?calc??PATH??x"'),
        ("C:\\", '"C:/"'),
        ("", '""'),
    ],
)
def test_a_name_stays_text_in_every_shell_of_windows(word, offered):
    assert invocation.quoted_for_windows(word) == offered
