"""Setting up the process for the `backtrail` command."""

import atexit
import gc
import io
import os
import sys


def main() -> None:
    os.umask(0o077)
    if sys.argv[1:] == ["statusline"] and not sys.stdin.isatty():
        # Claude Code is waiting, and loading the commands would take ten times as long.
        from backtrail.hooks import status_line

        status_line.run(status_line.record_in_data_folder)
    # Imports and ingests make millions of containers and hardly any cycle. Nor need the last ones be looked for.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    from backtrail.cli import cli

    cli(prog_name="backtrail")


if __name__ == "__main__":
    main()
