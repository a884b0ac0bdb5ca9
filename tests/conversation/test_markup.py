import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.conversation.markup import as_typed, highlighted, markdown
from backtrail.sources.transcripts.claims import HOME
from datasette_backtrail.reader import diffs
from datasette_backtrail.reader.commands import resume_command


def test_markdown_has_lists_tables_and_coloured_code():
    html = markdown("- **one**\n\n| a |\n|---|\n| b |\n\n```python\ndef f(): pass\n```")
    assert all(piece in html for piece in ("<strong>one</strong>", "<td>b</td>", '<span class="k">def</span>'))


@pytest.mark.parametrize(
    "source",
    [
        "![x](http://localhost/hidden)",
        "[x](http://localhost/hidden)",
        '[x](/ "hidden")',
        "[x](javascript:hidden())",
        "<http://localhost/hidden>",
        "[//]: # (hidden)",
        "<!-- hidden -->",
        "<a href=x>hidden</a>",
        '```"><img src=hidden>\nx\n```',
        "| a |\n|---|\n| `x | hidden` |",
        ">" * 200 + " hidden",
    ],
)
def test_markdown_hides_nothing_and_links_nowhere(source):
    html = markdown(source)
    assert "hidden" in html.striptags()
    assert "<a" not in html and "<img" not in html


@pytest.mark.parametrize(
    "source",
    [
        "pkg/__init__.py and __main__",
        "src/*/test_*.py",
        "*.py or src/*",
        "**/*.ts and docs/**",
        "2*3*4 and 2**8**2",
        "match .*foo.* or a*(b+c)*d",
        r"C:\Users\_me\.claude and \\server\*",
    ],
)
def test_markdown_leaves_names_globs_and_formulas_as_written(source):
    assert markdown(source) == f"<p>{source}</p>\n"


def test_markdown_keeps_emphasis_and_the_numbers_of_a_list():
    html = markdown("**__init__.py**, *so.* (**.env**) 这是**重点**内容 **Note:** x\n\n1. a\n7. b")
    assert html.count("<strong>") == 4
    assert all(piece in html for piece in ("<strong>__init__.py</strong>", "<em>so.</em>", '<li value="7">b'))


def test_a_prompt_keeps_its_stars_and_indents():
    assert "__init__ *args\n    x" in as_typed("__init__ *args\n    x")


def test_colour_codes_go_and_other_controls_are_spelled_out():
    assert highlighted("\x1b[31mred\x1b[0m \u202eexe\x07") == "red \\u202eexe\\u0007"


@pytest.mark.parametrize("most_pairs", [0, 1000])
@given(st.lists(st.sampled_from("abcd"), max_size=12), st.lists(st.sampled_from("abcd"), max_size=12))
@settings(max_examples=60)
def test_a_diff_accounts_for_every_line_of_both_sides(most_pairs, old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diffs, "_MOST_PAIRS", most_pairs)
        steps = list(diffs.steps(old, new))
    assert [index for kind, index, _ in steps if kind != "added"] == list(range(len(old)))
    assert [index for kind, _, index in steps if kind != "removed"] == list(range(len(new)))
    assert all(old[i] == new[j] for kind, i, j in steps if kind == "same")


def test_a_diff_leaves_out_what_is_far_from_a_change_and_marks_the_change():
    old = [f"line {number} end" for number in range(30)]
    new = ["line x end", *old[1:-1]]
    diff = diffs.diff_texts("\n".join(old), "\n".join(new))
    assert [row.kind for row in diff.rows] == ["removed", "added", *["same"] * 3, "gap", *["same"] * 3, "removed"]
    assert (diff.rows[1].html, diff.added, diff.removed, diff.is_cut) == ("line <b>x</b> end", 1, 2, False)
    assert diffs.diff_texts("\n".join(old), "\n".join(new), most_rows=4).is_cut


@pytest.mark.posix("its way of quoting")
def test_a_command_cannot_be_bent_by_a_path_or_an_id():
    words = shlex.split(resume_command("--yes", "/a b/$(x)'; y", "/other", HOME))
    assert words == ["cd", "/a b/$(x)'; y", "&&", "CLAUDE_CONFIG_DIR=/other", "claude", "--resume=--yes"]
    assert resume_command("s1", "/a\x15x\n", None, HOME) is None
