"""Shell commands that a page offers for copying. Paths and ids come from transcripts, so each is quoted."""

from pathlib import Path

from backtrail import invocation
from backtrail.parser import Home


def resume_command(session_id: str, project: str | None, home: str | None, kind: Home) -> str | None:
    if not kind.resume:
        return None
    words = [] if not project else ["cd", _path(project), "&&"]
    if home and home != str(Path.home().resolve() / f".{kind.kind}"):
        words.append(f"{kind.variable}={_path(home)}")
    *start, last = kind.resume
    if last.startswith("-"):
        return _if_plain([*words, *start, _option(last, session_id)])
    return _if_plain([*words, *kind.resume, *["--"] * session_id.startswith("-"), invocation.quoted(session_id)])


def restore_command(session_id: str, home: str | None) -> str | None:
    return _if_plain(
        [invocation.command(), "restore", _path(home) if home else "~/.claude", _option("--session", session_id)]
    )


def recover_command(path: str, output: str, version: int = 0, is_part: bool = False, before: str = "") -> str | None:
    choice = [f"--version {version}"] if version else [_option("--before", before)] if before else []
    return _if_plain(
        [invocation.command(), "recover", _path(path), *choice, *["--best-effort"] * is_part, "-o", _path(output)]
    )


def digest_command(path: str, line: int | None) -> str | None:
    """Prints the SHA-256 of a line, or of the whole file, as it is on disk now."""
    if line is None:
        return _if_plain(["shasum -a 256", _path(path)])
    return _if_plain([f"sed -n {line}p", _path(path), r"| tr -d '\n' | shasum -a 256"])


def _path(path: str) -> str:
    return invocation.quoted("./" + path if path.startswith("-") else path)


def _option(name: str, value: str) -> str:
    return name + ("=" if value.startswith("-") else " ") + invocation.quoted(value)


def _if_plain(words: list[str]) -> str | None:
    """A terminal obeys a pasted control character, whatever quotes are around it."""
    command = " ".join(words)
    return command if command.replace("\u3000", " ").isprintable() else None
