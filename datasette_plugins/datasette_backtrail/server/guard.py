"""The outermost layer: who may ask, from where, and what a browser may do with the answer.

A browser sends a cookie to every port of a host, so ours is limited to a secret path that no other server knows. Only
this layer knows it either. It takes the path off each request, and pages, plugins and exports write plain addresses.
When a page below the secret path asks for a plain address, its Referer shows that, and the request is redirected there.
"""

import html
import re
import secrets
from contextvars import ContextVar
from pathlib import Path
from string import Template, punctuation
from urllib.parse import quote

from datasette import Request, Response

from backtrail.lenses.gaps import fixed_gaps
from datasette_backtrail.server import login
from datasette_backtrail.server.asgi import App, Message, Receive, Scope, Send, headers_of, with_headers
from datasette_backtrail.server.login import HOST, LOGIN_PATH, is_same

# Marks the scripts of our own templates, for the response in hand.
script_nonce: ContextVar[str] = ContextVar("script_nonce", default="")
# For programs alone: any method, and never the cookie.
BEARER_ONLY_PATHS = ("/mcp",)
# Scripts and styles, the same for everyone who has the packages.
_STATIC_FILE = re.compile(r"/-/(assets|static|static-plugins)(/[\w-][\w.-]*)+")
# Ours, or that of a bookmark from before the token changed.
_ANY_SECRET_PATH = re.compile(rb"/s/[0-9a-f]{32}(?=/)")
_REFUSAL_PAGE = Template((Path(__file__).parents[1] / "html" / "refused.html").read_text(encoding="utf-8"))
_HOW_TO_LOG_IN = (
    "You are not logged in. Run `backtrail` in a terminal and open the address that it prints. "
    "A script sends `Authorization: Bearer` with the content of the file `token` in the data folder."
)


def wants_explorer(request: Request) -> bool:
    """Whether this page loads datasette-vega, which cannot run without eval."""
    return bool(request.args.get("_chart")) and request.path.split("/")[1] == "backtrail"


class Guard:
    def __init__(self, app: App, token: str, port: int, realm: str) -> None:
        self._app = app
        self._token = token
        self._port = port
        self._realm = realm
        suffixes = (":80", "") if port == 80 else (f":{port}",)
        self._hosts = [name + suffix for name in (HOST, "localhost") for suffix in suffixes]
        self._cookie_name = f"backtrail_{port}"
        self._secret_path = login.secret_path(token, port)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        scope, given_path = _without_secret_path(scope)
        is_below_secret = is_same(given_path, self._secret_path)
        request = Request(scope, receive)
        script_nonce.set(nonce := secrets.token_urlsafe(16))

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = with_headers(message, _protections(request, nonce, message["status"]))
                if message["status"] == 401:
                    message = with_headers(message, {"www-authenticate": f'Bearer realm="{self._realm}"'})
                if is_below_secret and re.match(r"/(?![/\\])", location := headers_of(message).get("location", "")):
                    plain = location.removeprefix(self._secret_path)
                    message = with_headers(message, {"location": self._secret_path + plain})
            await send(message)

        if answer := self._own_answer(request, is_below_secret):
            await answer.asgi_send(send_protected)
            return None
        # What the inner layers never see, they cannot print.
        hidden = dict.fromkeys(("authorization", "cookie", "referer"))
        return await self._app(with_headers(scope, hidden), receive, send_protected)

    def _own_answer(self, request: Request, is_below_secret: bool) -> Response | None:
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
        if request.path == LOGIN_PATH:
            return self._log_in(request, is_below_secret)
        if has_token or _is_own_static_file(request):
            return None
        if is_below_secret and self._has_cookie(request):
            return self._refusal_of_another_user(request)
        if not is_below_secret and self._is_from_below_secret(request):
            query = request.scope["query_string"].decode("latin-1")
            address = quote(request.path + (query and f"?{query}"), safe=punctuation, encoding="latin-1")
            return Response.redirect(self._secret_path + address, 307)
        return _refusal(request, 401, _HOW_TO_LOG_IN)

    def _is_from_below_secret(self, request: Request) -> bool:
        """Only one who sends the secret path is told it."""
        starts = [f"http://{host}{self._secret_path}/" for host in self._hosts]
        return any(is_same(request.headers.get("referer", "")[: len(start)], start) for start in starts)

    def _is_from_another_site(self, request: Request) -> bool:
        origin = request.headers.get("origin")
        if origin is not None and origin not in [f"http://{host}" for host in self._hosts]:
            return True
        is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return is_foreign and request.headers.get("sec-fetch-dest") != "document"

    def _has_cookie(self, request: Request) -> bool:
        # Split by hand: the standard parser gives up at another local program's malformed cookie.
        cookies = (cookie.strip().partition("=") for cookie in request.headers.get("cookie", "").split(";"))
        ours = [value for name, _, value in cookies if name == self._cookie_name]
        return any(login.is_valid_cookie(value, self._token, self._port) for value in ours)

    def _refusal_of_another_user(self, request: Request) -> Response | None:
        if (client := request.scope.get("client")) and login.is_another_user(client[1], self._port):
            return _refusal(request, 403, "This site belongs to another user of this machine.")
        return None

    def _log_in(self, request: Request, is_below_secret: bool) -> Response:
        has_ticket = login.is_valid_ticket(request.args.get("ticket", ""), self._token, self._port)
        if not has_ticket and not (is_below_secret and self._has_cookie(request)):
            return _refusal(request, 401, "This address is out of date. Run `backtrail` for a new one.")
        if refusal := self._refusal_of_another_user(request):
            return refusal
        response = Response.redirect(home := f"{self._secret_path}/")
        if has_ticket:
            cookie = login.new_cookie(self._token, self._port)
            lasts = login.COOKIE_SECONDS
            response.set_cookie(self._cookie_name, cookie, max_age=lasts, path=home, httponly=True, samesite="lax")
        return response


def _without_secret_path(scope: Scope) -> tuple[Scope, str]:
    """The request at its plain address, and what was taken off."""
    if not (found := _ANY_SECRET_PATH.match(scope["raw_path"])):
        return scope, ""
    plain = {"path": scope["path"][found.end() :], "raw_path": scope["raw_path"][found.end() :]}
    return {**scope, **plain}, found[0].decode()


def _is_own_static_file(request: Request) -> bool:
    """These need no redirect, and so load even on a page whose address is too long for a Referer."""
    return request.headers.get("sec-fetch-site") == "same-origin" and bool(_STATIC_FILE.fullmatch(request.path))


def _refusal(request: Request, status: int, reason: str) -> Response:
    headers = {"allow": "GET, HEAD"} if status == 405 else {}
    if "text/html" in request.headers.get("accept", ""):
        marked_up = re.sub("`(.+?)`", r"<code>\1</code>", html.escape(reason))
        page = _REFUSAL_PAGE.substitute(reason=marked_up, nonce=script_nonce.get(), lacks_login=int(status == 401))
        return Response.html(page, status, headers)
    gaps = [gap.as_json() for gap in fixed_gaps()]
    return Response.json({"ok": False, "error": reason, "status": status, "not_measured": gaps}, status, headers)


def _protections(request: Request, nonce: str, status: int) -> dict[str, str]:
    scripts = f"'nonce-{nonce}'" + (" 'unsafe-eval'" if wants_explorer(request) else "")
    is_asset = status in (200, 304) and _STATIC_FILE.fullmatch(request.path)
    return {
        "content-security-policy": (
            f"default-src 'none'; script-src 'self' {scripts}; style-src 'self' 'unsafe-inline'; "
            "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
        "cache-control": "private, max-age=86400" if is_asset else "no-store",
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "referrer-policy": "same-origin",
        "x-content-type-options": "nosniff",
    }
