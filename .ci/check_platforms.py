"""Check that an install needs no compiler, on each platform and Python that the README names.

An installer takes the newest release that fits, even if only its source does. So it is not enough that some release
has a wheel: the releases picked freely must be those picked from wheels alone.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
OLDEST_MACOS = "13.0"
PLATFORMS = (
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "aarch64-manylinux_2_28",
    "x86_64-manylinux_2_28",
)


def claimed_pythons() -> list[str]:
    classifiers = tomllib.loads((TOP / "pyproject.toml").read_text(encoding="utf-8"))["project"]["classifiers"]
    return re.findall(r"Python :: (3\.\d+)", "\n".join(classifiers))


def resolve(platform: str, python: str, *options: str) -> set[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--extra", "parquet", *options]
    command += ["--python", sys.executable, "--python-platform", platform, "--python-version", python]
    command += ["--quiet", "--no-header", "--no-annotate"]
    environment = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    return set(subprocess.check_output(command, cwd=TOP, env=environment, encoding="utf-8").split())


def main() -> None:
    targets = [(platform, python) for platform in PLATFORMS for python in claimed_pythons()]
    assert targets, "pyproject.toml names no version of Python"
    faults = []
    for platform, python in targets:
        picked, with_wheels = resolve(platform, python), resolve(platform, python, "--only-binary", ":all:")
        if picked != with_wheels:
            faults.append(
                f"{platform}, Python {python}: picks {', '.join(sorted(picked - with_wheels))}, "
                f"but wheels end at {', '.join(sorted(with_wheels - picked))}"
            )
    if faults:
        sys.exit("\n".join([*faults, "Limit these releases for those platforms in pyproject.toml."]))
    print(f"All {len(targets)} pairs of platform and Python install from wheels.")


if __name__ == "__main__":
    main()
