"""The page over HTTP, for the user who started it and no one else."""

import secrets
import socket
from collections.abc import Callable
from pathlib import PurePath

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from levelvote._page.front_end import MEDIA_TYPES, SOURCES
from levelvote._page.session import Session

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    """A socket on the loopback interface. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise ValueError(f"Cannot listen on port {port} ({error}). Choose another.") from error
    # Or a reply's body would wait 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(session: Session, listener: socket.socket, on_ready: Callable[[str, str], None]) -> None:
    """Serve until a signal comes. `on_ready` gets the page's address, and one that works once."""
    app = App(session, listener.getsockname()[1])
    on_ready(app.address, app.single_use_address)
    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", proxy_headers=False
    )
    uvicorn.Server(config).run([listener])


class App:
    """Everything is under a secret path. Unlike a cookie, that is sent to no other local port.

    Other users can read a browser's command line, so it is opened on an address that works once.
    """

    def __init__(self, session: Session, port: int) -> None:
        self._session, self._token = session, secrets.token_urlsafe(24)
        self._tickets = [secrets.token_urlsafe(24)]
        self._hosts = (f"{_HOST}:{port}", f"localhost:{port}")
        self.address = f"http://{self._hosts[0]}/{self._token}/"
        self.single_use_address = f"http://{self._hosts[0]}/{self._tickets[0]}/"
        calls = Route("/{token}/api/{name}", self._call, methods=["POST"])
        pages = (Route(path, self._file) for path in ("/{token}/", "/{token}/{name}"))
        self._routes = Starlette(routes=[calls, *pages])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._turned_away(Request(scope)) or self._routes)(scope, receive, send)

    def _turned_away(self, request: Request) -> Response | None:
        # Another Host is a site that points its own name at this computer (DNS rebinding).
        host = request.headers.get("host")
        if host not in self._hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return _refusal("This page answers only at its own address.", 403)
        given = request.scope["path"].removeprefix("/").partition("/")[0].encode()
        if any(secrets.compare_digest(given, ticket.encode()) for ticket in self._tickets):
            self._tickets.clear()
            return RedirectResponse(self.address, headers=_HEADERS)
        if not secrets.compare_digest(given, self._token.encode()):
            return _refusal("Open the whole address that `levelvote label` printed last.", 403)
        return None

    async def _file(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in SOURCES:
            return _refusal("There is no such file.", 404)
        return Response(SOURCES[name], 200, _HEADERS, MEDIA_TYPES[PurePath(name).suffix])

    async def _call(self, request: Request) -> Response:
        try:
            name, body = request.path_params["name"], await request.json()
            result = await run_in_threadpool(self._session.call, name, body)
        except (ValueError, OSError) as error:
            return _refusal(str(error), 400)
        if isinstance(result, bytes):
            return Response(result, 200, _HEADERS, "application/octet-stream")
        return JSONResponse(result, 200, _HEADERS)


def _refusal(text: str, status: int) -> Response:
    return PlainTextResponse(text, status, _HEADERS)
