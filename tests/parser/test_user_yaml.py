"""One bad file of the user's costs what is in it, and nothing else."""

import os

import pytest

from backtrail.errors import BacktrailError
from backtrail.hooks.settings_file import SettingsFile
from backtrail.lenses.catalog import lens_faults
from backtrail.parser.user_yaml import read_yaml
from support.homes import Transcript

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
MERGES = "a0: &a0 {x: y}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 60))
BAD = {
    "aliases of aliases": (LAUGHS, "aliases written out"),
    "merges": (MERGES, "aliases written out"),
    "one alias often": (f"c: &c [{'a,' * 3000}]\nchains: [{'*c,' * 3000}]", "aliases written out"),
    "a long text often": (f"c: &c {'a ' * 50_000}\nchains: [[{'*c,' * 20}]]", "aliases written out"),
    "a circle": ("chains: &c [*c]", "aliases written out"),
    "deep": ("[" * 100_000, "nest"),
    "large": ("a: b\n" * 200_001, "larger than 1 MB"),
    "a long number": ("a: 1" + ":1" * 400_000, "line 1 has a number"),
    "half a surrogate pair": ('chains: [[a, "\\ud800"]]', "not valid YAML"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_yaml_is_refused_with_its_cause_and_the_rest_goes_on(home, case):
    text, cause = BAD[case]
    session = Transcript()
    session.prompt("hello")
    home.write("skill-chains.yaml", text)
    home.folder.create()
    home.folder.lenses.write_text(text)
    home.ingest(session)
    assert [cause in detail for (detail,) in home.sql("select detail from problems")] == [True, True]
    assert cause in lens_faults(home.folder)[0]
    home.run("lens", "usage")
    home.run("forget", "--session", session.session, "--yes")
    home.folder.lenses.unlink()
    home.ingest()
    assert home.sql("select kind from problems") == [("damaged_file",)]


@pytest.mark.parametrize("value", ["!!bool x", "!!timestamp x", '!!int ""', "2026-02-30", "!!python/name:os.getcwd"])
def test_a_value_that_does_not_fit_its_type_is_refused(value):
    with pytest.raises(BacktrailError, match="not valid YAML"):
        read_yaml(f"a: {value}".encode())


def test_ordinary_aliases_work():
    assert read_yaml(b"a: &a {x: no}\nb: {<<: *a, y: 1}")[0]["b"] == {"x": False, "y": 1}
    assert read_yaml(b"a: &a [no]\nb: *a", as_text=True)[0]["b"] == ["no"]


def test_settings_that_are_a_pipe_or_huge_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "huge").write_bytes(b" " * 10_000_001)
    for name, cause in ("pipe", "not a regular file"), ("huge", "larger than 10 MB"):
        with pytest.raises(BacktrailError, match=cause):
            SettingsFile.read(tmp_path / name)


def test_a_payload_nested_too_deeply_is_refused(home):
    result = home.run("record", "gate_pass", "--hook", "g", "--stdin", input="[" * 100_000, exit_code=1)
    assert "not a hook payload" in result.output
