"""Build the wheel, install it outside the checkout, and use it as a stranger would."""

import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
WRITE_SAMPLE = """
import datetime, pathlib, backtrail.sample
backtrail.sample.write_sample(pathlib.Path("sample"), datetime.datetime.now())
"""


class Stranger:
    """Has a home, a Claude home and an environment of its own, and sees nothing of the checkout."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.claude_home = home / "sample" / "claude"
        self.store = home / "store"
        self.environment = {
            "PATH": f"{home}/venv/bin:/usr/bin:/bin",
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(self.claude_home),
            "BACKTRAIL_HOME": str(self.store),
        }

    def run(self, *command: str, given: str = "") -> str:
        return subprocess.check_output(
            command, input=given, cwd=self.home, env=self.environment, text=True, timeout=300
        )

    def report(self, *arguments: str) -> dict:
        return json.loads(self.run("backtrail", *arguments, "--format", "json"))


def install(home: Path) -> Path:
    subprocess.check_call([sys.executable, "-m", "venv", home / "venv"])
    pip = [home / "venv/bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.check_call([*pip, "wheel", "--no-deps", "--wheel-dir", home, TOP])
    (wheel,) = home.glob("*.whl")
    subprocess.check_call([*pip, "install", wheel])
    return wheel


def check_contents(wheel: Path) -> None:
    tracked = subprocess.check_output(["git", "ls-files", "ingest", "datasette_plugins"], cwd=TOP, text=True)
    with zipfile.ZipFile(wheel) as packed:
        names = set(packed.namelist())
    missing = {name.partition("/")[2] for name in tracked.splitlines()} - names
    assert not missing, f"not in the wheel: {missing}"
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names), "our licence is missing"
    for name in names:
        if library := re.fullmatch(r"(.*/vendor/.*)-[\d.]+\.min\.js", name):
            assert f"{library[1]}.LICENSE" in names, f"{name} has no licence"


def check_reports(stranger: Stranger) -> None:
    stranger.run("python", "-c", WRITE_SAMPLE)
    stranger.run("backtrail", "ingest")
    assert stranger.report("summary")["totals"]["sessions"] > 0
    documented = set(re.findall(r"^### (.+)", (TOP / "docs/lenses.md").read_text(encoding="utf-8"), re.MULTILINE))
    answered = {report["lens"] for report in stranger.report("lens", "all")["lenses"]}
    assert answered == documented, f"lenses in only one of the wheel and the manual: {answered ^ documented}"


def check_site(stranger: Stranger) -> None:
    command = ["backtrail", "--port", "0", "--no-open"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path: str) -> str:
        with opener.open(f"{origin[0]}{path}", timeout=60) as response:
            return response.read().decode()

    with subprocess.Popen(command, cwd=stranger.home, env=stranger.environment, stdout=subprocess.PIPE) as site:
        try:
            origin = re.search(r"http://127\.0\.0\.1:\d+", site.stdout.readline().decode())
            assert origin, "the site did not start"
            opener.addheaders = [("Authorization", f"Bearer {(stranger.store / 'token').read_text().strip()}")]
            session = json.loads(get("/backtrail/sessions.json?_shape=objects"))["rows"][0]
            paths = ["/", "/-/lenses", "/backtrail/usage", "/backtrail/tool_calls", "/-/chain", "/-/search?q=tea"]
            paths += [f"/-/session/{session['id']}", f"/-/evidence/{session['source_id']}/1"]
            assets = {asset for path in paths for asset in re.findall(r'(?:src|href)="(/-/assets/[^"]+)"', get(path))}
            assert any("vega-lite" in asset for asset in assets), "no page has a chart"
            assert all(map(get, assets))
        finally:
            site.terminate()


def check_recorder(stranger: Stranger) -> None:
    stranger.run("backtrail", "hooks", "install")
    settings = json.loads((stranger.claude_home / "settings.json").read_text())
    hook = settings["hooks"]["SessionStart"][-1]["hooks"][0]["command"]
    stranger.run("sh", "-c", hook, given=json.dumps({"hook_event_name": "SessionStart", "session_id": "wheel"}))
    # The recorder writes after it has let its caller go.
    deadline = time.monotonic() + 30
    while not any(path.stat().st_size for path in stranger.store.glob("state/trace/*.jsonl")):
        assert time.monotonic() < deadline, "the recorder wrote nothing"
        time.sleep(0.1)
    assert stranger.report("verify", str(stranger.store / "state"))["verdict"] == "intact"


def check_mod(stranger: Stranger) -> None:
    stranger.run("backtrail", "scope", "install")
    for name in ".claude-plugin/plugin.json", "hooks/register.mjs":
        assert (stranger.claude_home / "skills/backtrail-scope" / name).is_file(), f"the Mod has no {name}"
    assert stranger.report("scope", "show", "--profile", "writing")["profile"] == "writing"


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="backtrail-wheel-") as scratch:
        stranger = Stranger(Path(scratch).resolve())
        wheel = install(stranger.home)
        check_contents(wheel)
        for check in check_reports, check_site, check_recorder, check_mod:
            check(stranger)
    print(f"{wheel.name} works outside the checkout.")


if __name__ == "__main__":
    main()
