import os
from pathlib import Path

import pytest

from real_cli.rig import Rig


@pytest.fixture
def rig(tmp_path):
    binary = os.environ.get("BACKTRAIL_TEST_CLAUDE")
    if not binary:
        pytest.skip("set BACKTRAIL_TEST_CLAUDE to the Claude Code binary (see docs/development.md)")
    rig = Rig(Path(binary).resolve(strict=True), tmp_path.resolve())
    yield rig
    rig.close()
