"""Setting up the process for the `backtrail` command."""

import atexit
import gc
import io
import os
import sys


def main() -> None:
    os.umask(0o077)
    # Imports and ingests make millions of containers and hardly any cycle. Nor need the last ones be looked for.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    from backtrail.cli import cli

    cli(prog_name="backtrail")


if __name__ == "__main__":
    main()
