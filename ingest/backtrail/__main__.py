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
    # Or Windows would run a git.exe or claude.bat in the current folder, which may be anyone's repository.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    # Imports and ingests make millions of containers and hardly any cycle. Nor need the last ones be looked for.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # The same bytes on every system. Windows would double the CR in a CSV file.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="")
    from backtrail.cli import cli

    # On Windows, click would put file names in place of the * in a search, and variables in place of %NAME% in SQL.
    cli(prog_name="backtrail", windows_expand_args=False)


if __name__ == "__main__":
    main()
