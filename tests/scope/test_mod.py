import re
import shutil
import subprocess
from pathlib import Path

import pytest

from backtrail.scope.choice import MOD_SOURCE


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("script", ["vectors.test.mjs", "mod.test.mjs"])
def test_javascript(script):
    done = subprocess.run(["node", Path(__file__).with_name(script)], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_mod_only_reads_and_shows():
    source = "".join(path.read_text() for path in MOD_SOURCE.rglob("*.mjs"))
    assert set(re.findall(r"\$\.(\w+\.\w+)", source)) == {
        *("fs.exists", "fs.read", "env.get", "plugin.root", "command.register", "ui.log", "ui.status"),
        *("session.root", "session.repo", "session.surfaces", "session.usage"),
    }
