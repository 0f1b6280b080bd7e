"""Who may read positions over HTTP, and who may change a scene."""

import hmac
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from floortrack.common.errors import InputError

STATIC = Path(__file__).with_name("static")

# Probes, and what the sign-in page is made of.
OPEN_PATHS = {"/healthz", "/readyz", "/metrics"} | {
    f"/view/static/{name}" for name in ("sign-in.js", "theme.css", "icon.svg")
}
PAGE_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
}
ALL_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}
LOCKED = (
    "The page and the data are locked, because HTTP is not on loopback and no token is set. "
    "Set FLOORTRACK_HTTP_TOKEN, or pass --http-public to let anyone on the network read positions."
)
READ_ONLY = (
    "Without a token, changes are taken only by a service that listens on loopback, and only from "
    "its own machine. Set FLOORTRACK_HTTP_TOKEN, and send it."
)
FOREIGN_HOST = (
    "Without a token this service does not answer to that host name, which another site may "
    "control. Use its IP address, list the name in --http-hosts, or set FLOORTRACK_HTTP_TOKEN."
)


class Access:
    """The policy.

    Args:
        bind_host: The address that the server listens on.
        token: Required for the page and the data whenever it is set.
        public: Serve them beyond loopback although there is no token.
        hosts: DNS names to answer to when there is no token.
    """

    def __init__(
        self,
        bind_host: str,
        token: str | None = None,
        public: bool = False,
        hosts: Sequence[str] = (),
    ) -> None:
        self._token = (token or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError("the HTTP token must be printable ASCII, so that browsers can send it")
        self._public = public
        self._exposed = not _is_loopback(bind_host)
        self._hosts = {_host_name(host) for host in (bind_host, "localhost", *hosts)} - {""}
        # Cookies ignore ports, so services that share a host need different names for theirs.
        digest = hmac.new(self._token.encode(), b"floor view session", "sha256").hexdigest()
        self._cookie, self._session = f"floortrack_{digest[:4]}", digest[4:]

    @property
    def warning(self) -> str | None:
        """What the operator should know at start-up."""
        if self._token or not self._exposed:
            return None
        return "Anyone who can reach the HTTP port can read positions." if self._public else LOCKED

    def answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a sign-in; None lets the request through."""
        path = request.scope["path"]
        if path in OPEN_PATHS:
            return None
        if _is_cross_site(request):
            return _refusal(403, "Pages of other sites may not read this service.")
        if not self._token:
            if self._exposed and not self._public:
                return _refusal(403, LOCKED)
            return None if self._is_own_host(request) else _refusal(403, FOREIGN_HOST)
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _equal(offered.strip(), self._token):
            return self._sign_in(request) if path == "/view/session" else None
        if _equal(request.cookies.get(self._cookie, ""), self._session):
            return None
        if path == "/":
            page = (STATIC / "sign-in.html").read_bytes()
            return HTMLResponse(page, 401, PAGE_HEADERS | {"www-authenticate": "Bearer"})
        return _refusal(401, "Send the header 'Authorization: Bearer TOKEN', or sign in at /.")

    def forbids_writing(self, request: HTTPConnection) -> str | None:
        """Why a request that `answer` has let through may still not change anything.

        That lets another site's page navigate here, which a form's POST does too.
        """
        headers = request.headers
        origin, host = headers.get("origin"), headers.get("host", "")
        own_origin = origin is None or origin.partition("://")[2] == host
        site = headers.get("sec-fetch-site", "none" if own_origin else "cross-site")
        if site not in ("same-origin", "none"):
            return "Pages of other sites may not change anything here."
        proxied = any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))
        local = not self._exposed and _is_loopback(_host_name(host)) and not proxied
        return None if self._token or local else READ_ONLY

    def _is_own_host(self, request: HTTPConnection) -> bool:
        """Against DNS rebinding: another site can point its own name here, but not these."""
        name = _host_name(request.headers.get("host", ""))
        on_local_network = self._public and name != "" and "." not in name
        return name in self._hosts or _is_address(name) or on_local_network

    def _sign_in(self, request: HTTPConnection) -> Response:
        response = Response(status_code=204)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._cookie, self._session, httponly=True, secure=secure)
        return response


class Guard:
    """ASGI middleware that applies an `Access` to every route."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(ALL_HEADERS)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._access.answer(HTTPConnection(scope))
        await (answer or self._app)(scope, receive, send_with_headers)


def _is_cross_site(request: HTTPConnection) -> bool:
    """Whether another origin's page sent the request. Following its link here is harmless."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none") and headers.get("sec-fetch-dest") != "document"
    origin = headers.get("origin")  # browsers send only this one to plain HTTP off loopback
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _refusal(status: int, reason: str) -> Response:
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": reason}, status, headers)


def _equal(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(), secret.encode())


def _host_name(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or (_is_address(host) and ip_address(host).is_loopback)
