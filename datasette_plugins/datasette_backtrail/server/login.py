"""The token that scripts send, and what a browser is given in its place: a ticket, a secret path and a cookie."""

import hmac
import math
import os
import secrets
import subprocess
import sys
import time
from functools import lru_cache
from pathlib import Path

from backtrail.places import DataFolder

HOST = "127.0.0.1"
LOGIN_PATH = "/-/login"
# Sent to /mcp beside the token: the one folder whose text the caller is given, percent-encoded.
PROJECT_HEADER = "Backtrail-Project"
TICKET_SECONDS = 24 * 3600
COOKIE_SECONDS = 30 * 24 * 3600


def load_token(folder: DataFolder) -> str:
    """Made on first use."""
    folder.create()
    with open(os.open(folder.token, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="utf-8-sig") as file:
        folder.token.chmod(0o600)
        if not (token := file.read().strip()):
            token = secrets.token_urlsafe(32)
            file.buffer.write(f"{token}\n".encode())
    return token


def login_address(token: str, port: int) -> str:
    return f"http://{HOST}:{port}{LOGIN_PATH}?ticket={_dated(token, f'login {port}', int(time.time()))}"


def is_valid_ticket(ticket: str, token: str, port: int) -> bool:
    return _age(ticket, token, f"login {port}") < TICKET_SECONDS


def secret_path(token: str, port: int) -> str:
    """The same after a restart, so that bookmarks last. It opens nothing without the cookie."""
    return f"/s/{_signed(token, f'path {port}')}"


def new_cookie(token: str, port: int) -> str:
    return _dated(token, f"cookie {port}", int(time.time()))


def is_valid_cookie(cookie: str, token: str, port: int) -> bool:
    return _age(cookie, token, f"cookie {port}") < COOKIE_SECONDS


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def is_another_user(client_port: int, port: int, sockets: Path = Path("/proc/net")) -> bool:
    """Another user can read a ticket in a browser's command line, or take our port while it is free and get a cookie.

    On Linux and macOS we can tell whose a connection is, so neither is any use to them.
    """
    if sys.platform == "darwin":
        return is_missing_from_own_sockets(client_port, port)
    if sys.platform == "win32":
        return False
    for table in sockets.glob("tcp*"):
        for line in table.read_text(encoding="ascii").splitlines()[1:]:
            _, local, remote, _, _, _, _, owner, *_ = line.split()
            if local.endswith(f":{client_port:04X}") and remote.endswith(f":{port:04X}"):
                # WSL relays the connections of a Windows browser as root.
                return int(owner) not in (os.getuid(), 0)
    return False


def is_missing_from_own_sockets(client_port: int, port: int) -> bool:
    """Whether `lsof` lists our end of the connection among this user's sockets, and not the client's."""
    ours, theirs = f"n{HOST}:{port}->{HOST}:{client_port}", f"n{HOST}:{client_port}->{HOST}:{port}"
    # A page makes many requests over few connections, and a port that was closed is not free again so soon.
    if theirs in _own_sockets(port, int(time.monotonic() / 10)):
        return False
    _own_sockets.cache_clear()
    listed = _own_sockets(port, int(time.monotonic() / 10))
    return ours in listed and theirs not in listed


@lru_cache(maxsize=1)
def _own_sockets(port: int, _period: int) -> list[str]:
    command = ["lsof", "-nPbw", "-Fn", "-a", f"-u{os.getuid()}", f"-iTCP:{port}"]
    try:
        done = subprocess.run(command, env={"PATH": "/usr/sbin:/usr/bin"}, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return done.stdout.decode(errors="replace").splitlines()


def _signed(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), "sha256").hexdigest()[:32]


def _dated(token: str, purpose: str, issued: int) -> str:
    return f"{issued}-{_signed(token, f'{purpose} {issued}')}"


def _age(given: str, token: str, purpose: str) -> float:
    """In seconds. Infinite for what this token did not sign."""
    try:
        issued = int(given.partition("-")[0])
    except ValueError:
        return math.inf
    return time.time() - issued if is_same(given, _dated(token, purpose, issued)) else math.inf
