"""The token that scripts send, and the tickets with which a browser logs in without ever seeing it."""

import hmac
import os
import secrets
import time
from pathlib import Path

from backtrail.places import DataFolder

HOST = "127.0.0.1"
LOGIN_PATH = "/-/login"
TICKET_SECONDS = 24 * 3600


def load_token(folder: DataFolder) -> str:
    """Made on first use."""
    folder.create()
    with open(os.open(folder.token, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="utf-8-sig") as file:
        os.fchmod(file.fileno(), 0o600)
        if not (token := file.read().strip()):
            token = secrets.token_urlsafe(32)
            file.buffer.write(f"{token}\n".encode())
    return token


def login_address(token: str, port: int) -> str:
    return f"http://{HOST}:{port}{LOGIN_PATH}?ticket={_ticket(token, port, int(time.time()))}"


def is_valid_ticket(ticket: str, token: str, port: int) -> bool:
    try:
        issued = int(ticket.partition("-")[0])
    except ValueError:
        return False
    return is_same(ticket, _ticket(token, port, issued)) and time.time() - issued < TICKET_SECONDS


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def is_another_user(client_port: int, port: int, sockets: Path = Path("/proc/net")) -> bool:
    """On Linux a browser's command line, with the ticket in it, is public. So is the owner of every socket."""
    for table in sockets.glob("tcp*"):
        for line in table.read_text().splitlines()[1:]:
            _, local, remote, _, _, _, _, owner, *_ = line.split()
            if local.endswith(f":{client_port:04X}") and remote.endswith(f":{port:04X}"):
                # WSL relays the connections of a Windows browser as root.
                return int(owner) not in (os.getuid(), 0)
    return False


def _ticket(token: str, port: int, issued: int) -> str:
    return f"{issued}-{hmac.new(token.encode(), f'login {port} {issued}'.encode(), 'sha256').hexdigest()[:32]}"
