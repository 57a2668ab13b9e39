"""Serve the review page on loopback. Each request for data is a POST of JSON to /api/NAME."""

import os
import re
import secrets
import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracemend.core.errors import InputError
from tracemend.core.options import require
from tracemend.reviewing.decisions import ConflictError
from tracemend.reviewing.endpoints import ENDPOINTS, Endpoint, PageRequest
from tracemend.reviewing.session import ReviewSession

_PAGE_FOLDER = Path(__file__).with_name("page")
# Not left to the system's table, which on Windows may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

# Any port, as a tunnel may end at another. A site that points its own name here fails this.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}

_HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Open a socket on loopback. Port 0 is any that is free."""
    require("port", port, isinstance(port, int) and 0 <= port < 65536, "from 0 to 65535")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(
            f"--port {port} cannot be used ({os.strerror(error.errno or 0)}); "
            "give another, or leave it out"
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serve(session: ReviewSession, listener: socket.socket) -> Iterator[str]:
    """Serve for the length of the block, and give the address, which holds the run's secret."""
    secret = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        _SecurityMiddleware(_create_app(session), secret),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    # A thread of its own leaves Ctrl-C to the caller, and works inside a notebook's event loop.
    thread = Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield f"http://{_HOST}:{listener.getsockname()[1]}/#{secret}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def open_browser(address: str) -> Iterator[None]:
    """Open the address by way of a private file, as other users can read a browser's arguments."""
    with TemporaryDirectory(prefix="tracemend-") as folder:
        redirect = Path(folder, "review.html")
        redirect.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
        Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()
        yield


class _SecurityMiddleware:
    """Answers only the page that this run opened, and adds the security headers.

    All under /api needs the run's secret; the page's own files hold no data. The secret travels in
    a header, as a browser would also send a cookie to whoever listens on another port.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._expected = app, f"Bearer {secret}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        app = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> str | None:
        host, given = headers.get("host", ""), headers.get("authorization", "").encode()
        if not _LOOPBACK.fullmatch(host):
            return "this page answers only as 127.0.0.1 or localhost"
        if headers.get("origin") not in (None, f"http://{host}"):
            return "requests from other pages are refused"
        if path.startswith("/api/") and not secrets.compare_digest(given, self._expected):
            return "open the whole address that tracemend review printed; each run has its own"
        return None


def _create_app(session: ReviewSession) -> Starlette:
    files = {
        f"/{file.name}": file for file in _PAGE_FOLDER.iterdir() if file.suffix in _MEDIA_TYPES
    }
    files["/"] = files.pop("/index.html")
    return Starlette(
        routes=[_file_route(*entry) for entry in files.items()]
        + [_api_route(session, *entry) for entry in ENDPOINTS.items()]
    )


def _file_route(path: str, file: Path) -> Route:
    return Route(path, lambda _: FileResponse(file, media_type=_MEDIA_TYPES[file.suffix]))


def _api_route(session: ReviewSession, name: str, endpoint: Endpoint) -> Route:
    async def respond(request: Request) -> Response:
        try:
            asked = PageRequest(session, await request.body())
            return JSONResponse(await run_in_threadpool(endpoint, asked))
        except ConflictError as error:
            return JSONResponse({"error": str(error)}, 409)
        except InputError as error:
            return JSONResponse({"error": str(error)}, 400)
        except KeyboardInterrupt:  # polars passes it on to whichever thread is using it
            return JSONResponse({"error": "tracemend review is ending"}, 503)

    return Route(f"/api/{name}", respond, methods=["POST"])
