"""Everything that users can call is described, and what the manual tells them to type is there."""

import re
import runpy
import shlex
from datetime import UTC, datetime
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from backtrail.cli import cli
from backtrail.index.database import read_index
from backtrail.lenses.definitions import GRADES, built_in_lenses
from backtrail.sample import write_sample
from support.homes import Home, Transcript
from support.sites import running_site

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", *sorted((TOP / "docs").glob("*.md"))]
REFERENCE = runpy.run_path(str(TOP / "docs" / "reference.py"))
COMMANDS = {context.command_path: context for context in REFERENCE["command_contexts"]()}
TABLES = REFERENCE["shown_tables"]()
LENSES = built_in_lenses()


@pytest.mark.parametrize("path", COMMANDS)
def test_a_command_has_help_with_an_example_and_so_has_each_option(path):
    sentence, *rest = REFERENCE["help_of"](COMMANDS[path])
    assert sentence.endswith(".")
    assert any(part.startswith("Example: ") and path in part for part in rest)
    options = [option for option in COMMANDS[path].command.params if isinstance(option, click.Option)]
    assert [option.name for option in options if not option.help and not isinstance(option.type, click.Choice)] == []


@pytest.mark.parametrize("name", LENSES)
def test_a_lens_has_a_question_its_own_not_measured_and_a_grade_for_each_figure(name, sample_site):
    lens = LENSES[name]
    assert lens.title.endswith("?") and lens.description and lens.not_measured
    for grade in lens.grades.values():
        word, _, method = grade.partition(":")
        assert word in GRADES and (method or word == "measured")
    report = Home(sample_site.state.folder.path.parent / "claude", sample_site.state.folder).lens(name)
    numbers = {
        key for row in (*report.rows, report.totals) for key, value in row.items() if type(value) in (int, float)
    }
    places = {key for key in numbers if key == "id" or key.endswith(("_id", "_line", "_offset"))}
    assert lens.grades and numbers - places - set(lens.grades) == set()


def test_every_table_that_the_site_lists_is_described(site):
    listed = set(re.findall(r'href="/backtrail/(\w+)"', site.get("/backtrail").text)) - set(LENSES)
    assert listed == set(TABLES)
    for name, columns in TABLES.items():
        about = REFERENCE["table_metadata"](name)
        assert about.get("description"), name
        assert set(about.get("columns", {})) <= set(columns), name


def without_fences(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_fences(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", without_fences(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_options_and_lenses_that_a_page_names_exist(page):
    for typed in re.findall(r"(?:^|^\$ |`|&& )(backtrail [a-z-][^`#|&>\n]*)", page.read_text(), re.MULTILINE):
        path, *words = typed.split()
        while words and isinstance(COMMANDS[path].command, click.Group) and words[0].islower() and words[0][0] != "-":
            path += f" {words.pop(0)}"
            assert path in COMMANDS, typed
        options = COMMANDS[path].command.get_params(COMMANDS[path])
        flags = {flag for option in options for flag in option.opts + option.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags, typed
        if path == "backtrail lens" and words and words[0].islower() and words[0][0] != "-":
            assert words[0] in {*LENSES, "all", "git-commands"}, typed


def test_the_equivalents_of_other_tools_commands_work(tmp_path, monkeypatch):
    sample = write_sample(tmp_path / "sample", datetime.now(UTC))
    home = Home(sample.claude_home)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(sample.claude_home))
    (tmp_path / "repo" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    session = Transcript(cwd=str(tmp_path / "repo"))
    session.prompt("Read it")
    session.call("Read")
    home.ingest(session)
    home.run("record", "gate_pass", "--hook", "my-gate")
    home.ingest()
    page = (TOP / "docs" / "coming-from.md").read_text()
    for typed in re.findall(r"`backtrail ([^`]+)`", page):
        line, _, saved_as = typed.replace("DIR", home.folder.state.as_posix()).partition(" > ")
        # These serve or change the machine, and have tests of their own.
        if line.split()[0] not in ("serve", "setup", "status"):
            said = home.run(*shlex.split(line), *(["--no-follow"] if line == "tail" else [])).stdout
            if saved_as:
                Path(saved_as).write_text(said)
    with running_site(home.folder) as site:
        for address in re.findall(r"`(/(?:backtrail|-)/[\w/]+)`", page):
            site.get(address)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (TOP / "README.md").read_text().partition("## Manual")[2]))
    assert listed == {page.name for page in (TOP / "docs").glob("*.md")}


def comparable(text):
    """Lines wrap at any width, and the sample's figures depend on the day and the price list."""
    return re.sub(r"\b\d+[,.][\d,.]*\d\b", "N", " ".join(text.replace("`", "").split()))


def test_the_readme_and_the_guide_show_what_their_commands_print(tmp_path, monkeypatch):
    own = write_sample(tmp_path / "own", datetime.now(UTC)).claude_home
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(own))
    monkeypatch.chdir(tmp_path)

    def run(program, *words):
        if program == "export":
            monkeypatch.setenv(*words[0].replace("$PWD", str(tmp_path)).split("="))
            return ""
        if program == "cat":
            return Path(words[0]).read_text()
        as_on_a_terminal = ["--format", "table"] if words[0] in ("lens", "request") else []
        result = CliRunner().invoke(cli, [*words, *as_on_a_terminal], env={"COLUMNS": "100"}, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    def blocks(page):
        return re.findall(r"```console\n(.*?)```", (TOP / page).read_text(encoding="utf-8"), re.DOTALL)

    set_up, *guide = blocks("docs/incident.md")
    for step in re.split(r"^\$ ", "".join([set_up, *blocks("README.md"), *guide]), flags=re.MULTILINE)[1:]:
        typed, _, shown = step.partition("\n")
        printed = comparable(run(*shlex.split(typed)))
        for piece in re.split("[…\n]", shown):
            assert comparable(piece) in printed, typed

    assert "feed-check.example" in Path("report.html").read_text(encoding="utf-8")
    homes = run("backtrail", "sql", "select distinct home from sessions", "--format", "csv")
    assert str(tmp_path / "sample") in homes and str(own) not in homes
    refused = CliRunner().invoke(cli, ["demo", "--into", "sample"])
    assert refused.exit_code == 1 and "is not empty" in refused.output


def test_the_sql_in_the_manual_finds_rows_in_the_sample(sample_site):
    queries = [query for page in PAGES for query in re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL)]
    with read_index(sample_site.state.folder) as db:
        assert queries and [query for query in queries if not db.execute(query).fetchone()] == []
