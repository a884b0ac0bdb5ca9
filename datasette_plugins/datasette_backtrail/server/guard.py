"""The outermost layer: who may ask, from where, and what a browser may do with the answer."""

import html
import re
import secrets
from contextvars import ContextVar
from pathlib import Path
from string import Template

from datasette import Request, Response

from backtrail.lenses.gaps import fixed_gaps
from datasette_backtrail.server.asgi import App, Message, Receive, Scope, Send, with_headers
from datasette_backtrail.server.login import HOST, LOGIN_PATH, is_another_user, is_same, is_valid_ticket

# Marks the scripts of our own templates, for the response in hand.
script_nonce: ContextVar[str] = ContextVar("script_nonce", default="")
# For programs alone: any method, and never the cookie, which a browser sends to every port of this machine.
BEARER_ONLY_PATHS = ("/mcp",)
_REFUSAL_PAGE = Template((Path(__file__).parents[1] / "html" / "refused.html").read_text(encoding="utf-8"))
_HOW_TO_LOG_IN = (
    "You are not logged in. Run `backtrail` in a terminal and open the address that it prints. "
    "A script sends `Authorization: Bearer` with the content of the file `token` in the data folder."
)


def wants_explorer(request: Request) -> bool:
    """Whether this page loads datasette-vega, which cannot run without eval."""
    return bool(request.args.get("_chart")) and request.path.split("/")[1] == "backtrail"


class Guard:
    def __init__(self, app: App, token: str, port: int) -> None:
        self._app = app
        self._token = token
        self._port = port
        suffixes = (":80", "") if port == 80 else (f":{port}",)
        self._hosts = [name + suffix for name in (HOST, "localhost") for suffix in suffixes]
        self._cookie_name = f"backtrail_{port}"
        self._cookie = secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope, receive)
        script_nonce.set(nonce := secrets.token_urlsafe(16))

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = with_headers(message, _protections(request, nonce, message["status"]))
            await send(message)

        if answer := self._own_answer(request):
            await answer.asgi_send(send_protected)
            return None
        # What the inner layers never see, they cannot print.
        return await self._app(with_headers(scope, {"authorization": None, "cookie": None}), receive, send_protected)

    def _own_answer(self, request: Request) -> Response | None:
        if request.headers.get("host", "").lower() not in self._hosts:
            return _refusal(request, 403, f"This site answers only at http://{HOST}:{self._port}/.")
        if self._is_from_another_site(request):
            return _refusal(request, 403, "Another site may not make requests to this one.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and is_same(bearer.strip(), self._token)
        if request.path.rstrip("/") in BEARER_ONLY_PATHS:
            return None if has_token else _refusal(request, 401, _HOW_TO_LOG_IN)
        if request.method not in ("GET", "HEAD"):
            return _refusal(request, 405, "This site only reads: it answers GET and HEAD.")
        has_cookie = self._has_cookie(request)
        if request.path == LOGIN_PATH:
            return self._log_in(request, has_cookie)
        return None if has_token or has_cookie else _refusal(request, 401, _HOW_TO_LOG_IN)

    def _is_from_another_site(self, request: Request) -> bool:
        origin = request.headers.get("origin")
        if origin is not None and origin not in [f"http://{host}" for host in self._hosts]:
            return True
        is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return is_foreign and request.headers.get("sec-fetch-dest") != "document"

    def _has_cookie(self, request: Request) -> bool:
        # Split by hand: the standard parser gives up at another local program's malformed cookie.
        cookies = request.headers.get("cookie", "").split(";")
        return any(is_same(cookie.strip(), f"{self._cookie_name}={self._cookie}") for cookie in cookies)

    def _log_in(self, request: Request, has_cookie: bool) -> Response:
        if not has_cookie:
            if not is_valid_ticket(request.args.get("ticket", ""), self._token, self._port):
                return _refusal(request, 401, "This address is out of date. Run `backtrail` for a new one.")
            if (client := request.scope.get("client")) and is_another_user(client[1], self._port):
                return _refusal(request, 403, "This site belongs to another user of this machine.")
        response = Response.redirect("/")
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="lax")
        return response


def _refusal(request: Request, status: int, reason: str) -> Response:
    headers = {401: {"www-authenticate": "Bearer"}, 405: {"allow": "GET, HEAD"}}.get(status, {})
    if "text/html" in request.headers.get("accept", ""):
        marked_up = re.sub("`(.+?)`", r"<code>\1</code>", html.escape(reason))
        return Response.html(_REFUSAL_PAGE.substitute(reason=marked_up), status, headers)
    gaps = [gap.as_json() for gap in fixed_gaps()]
    return Response.json({"ok": False, "error": reason, "status": status, "not_measured": gaps}, status, headers)


def _protections(request: Request, nonce: str, status: int) -> dict[str, str]:
    scripts = f"'nonce-{nonce}'" + (" 'unsafe-eval'" if wants_explorer(request) else "")
    is_asset = status in (200, 304) and request.path.startswith(("/-/assets/", "/-/static/", "/-/static-plugins/"))
    return {
        "content-security-policy": (
            f"default-src 'none'; script-src 'self' {scripts}; style-src 'self' 'unsafe-inline'; "
            "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
        "cache-control": "private, max-age=86400" if is_asset else "no-store",
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "referrer-policy": "no-referrer",
        "x-content-type-options": "nosniff",
    }
