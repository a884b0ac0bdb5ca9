"""Small homes made after faults that users of other tools reported. Each `case.json` says what is right."""

import json
import shutil
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in (Path(__file__).parents[2] / "data" / "reports").glob("*/case.json"))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_a_reported_case_gives_the_right_value(home, folder):
    case = json.loads((folder / "case.json").read_bytes())
    assert case.keys() & {"sql", "lens"}
    shutil.copytree(folder / "projects", home.path / "projects", dirs_exist_ok=True)
    home.ingest()
    if "sql" in case:
        assert list(map(list, home.sql(case["sql"]))) == case["expect"], case["about"]
    if "lens" in case:
        report = json.loads(home.run("lens", case["lens"], "--format", "json").stdout)
        assert {name: report["totals"][name] for name in case.get("totals", {})} == case.get("totals", {})
        rows = json.dumps(report["rows"])
        assert case.get("holds", "") in rows and case.get("lacks", "\0") not in rows, case["about"]
