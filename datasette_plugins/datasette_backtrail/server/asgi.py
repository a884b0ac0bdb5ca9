"""The shapes of ASGI, for the layers that wrap Datasette."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

Scope = dict[str, Any]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]


def headers_of(message: Message) -> dict[str, str]:
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in message.get("headers", [])}


def with_headers(message: Message, changes: Mapping[str, str | None]) -> Message:
    """A copy of a scope or a response's start, with these headers replaced. None removes one."""
    kept = [pair for pair in message.get("headers", []) if pair[0].decode("latin-1").lower() not in changes]
    added = [(name.encode(), value.encode("latin-1")) for name, value in changes.items() if value is not None]
    return {**message, "headers": kept + added}
