"""Python and the Mod must read every profile alike."""

import json
from pathlib import Path

import pytest

from backtrail.scope.globs import matches
from backtrail.scope.profile import BrokenScopeFile, Profile, parse_repo_file

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())


@pytest.mark.parametrize("case", VECTORS["globs"])
def test_globs(case):
    assert matches(case["pattern"], case["name"]) == case["matches"]


@pytest.mark.parametrize("case", VECTORS["paths"])
def test_paths(case):
    profile = Profile.parse(json.dumps({"instructions": {"deny": [case["pattern"]]}}), case["home"])
    assert profile.is_off("instructions", [case["path"]]) == case["matches"]


@pytest.mark.parametrize("case", VECTORS["profiles"])
def test_profiles(case):
    if case["error"]:
        with pytest.raises(BrokenScopeFile) as raised:
            Profile.parse(case["text"], "/u/.claude")
        assert case["error"] in str(raised.value)
    else:
        assert list(Profile.parse(case["text"], "/u/.claude").rules) == list(json.loads(case["text"]))


@pytest.mark.parametrize("case", VECTORS["repo_files"])
def test_repo_files(case):
    if case["error"]:
        with pytest.raises(BrokenScopeFile) as raised:
            parse_repo_file(case["text"])
        assert case["error"] in str(raised.value)
    else:
        assert parse_repo_file(case["text"]) == case["name"]


@pytest.mark.parametrize("case", VECTORS["decisions"])
def test_decisions(case):
    profile = Profile.parse(json.dumps(case["profile"]), "/u/.claude")
    assert profile.is_off(case["category"], case["names"]) == case["off"]
