"""Listening on the loopback address."""

import errno
import socket

import uvicorn

from backtrail.errors import BacktrailError
from datasette_backtrail.server.asgi import App
from datasette_backtrail.server.login import HOST


class PortTaken(BacktrailError):
    pass


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortTaken(f"Port {port} is taken by another program. Choose a free one with --port.") from error
        raise BacktrailError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error


def create_server(app: App) -> uvicorn.Server:
    # An access log would hold login tickets and whatever was searched for.
    config = uvicorn.Config(
        app,
        interface="asgi3",
        ws="none",
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)
