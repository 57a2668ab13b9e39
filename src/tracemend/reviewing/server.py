"""Serve the review page on loopback. Each request for data is a POST of JSON to /api/NAME."""

import json
import os
import re
import secrets
import socket
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, Literal, TypeAlias, get_args

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Side, require
from tracemend.reviewing import views
from tracemend.reviewing.session import RelationReview, ReviewSession, UndoStep
from tracemend.reviewing.views import QueueFilter, QueueOrder, QueueQuery

_ApiHandler: TypeAlias = Callable[[RelationReview, "_RequestFields"], object]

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


class _RequestFields:
    """The fields of a request's JSON body, each checked when it is read."""

    def __init__(self, body: bytes) -> None:
        try:
            self._fields = dict(json.loads(body))
        except (ValueError, TypeError, RecursionError):
            raise InputError("the request is no JSON object") from None

    def text(self, name: str) -> str:
        return _replace_surrogates(self._field(name, str, ""))

    def texts(self, name: str) -> list[str]:
        values = self._field(name, list, [])
        self._require(name, all(isinstance(value, str) for value in values))
        return list(dict.fromkeys(map(_replace_surrogates, values)))

    def number(self, name: str) -> float:
        value = self._field(name, int | float, 0)
        self._require(name, 0 <= value < 1e9)
        return float(value)

    def choice(self, name: str, choices: object) -> Any:
        """Return one of `choices`, a Literal type whose first value is the default."""
        value = self._fields.get(name, get_args(choices)[0])
        self._require(name, value in get_args(choices))
        return value

    def pairs(self) -> list[tuple[str, str]]:
        pairs = self._field("pairs", list, [])
        for pair in pairs:
            self._require("pairs", isinstance(pair, list) and list(map(type, pair)) == [str, str])
        cleaned = ((_replace_surrogates(a), _replace_surrogates(b)) for a, b in pairs)
        return list(dict.fromkeys(cleaned))

    @property
    def side(self) -> Side:
        side: Side = self.choice("side", Side)
        return side

    @property
    def query(self) -> QueueQuery:
        show, order = self.choice("show", QueueFilter), self.choice("order", QueueOrder)
        return QueueQuery(side=self.side, show=show, order=order, search=self.text("search"))

    def _field(self, name: str, kind: Any, default: object) -> Any:
        value = self._fields.get(name, default)
        self._require(name, isinstance(value, kind))
        return value

    def _require(self, name: str, holds: bool) -> None:
        if not holds:
            raise InputError(f"the request's {name} cannot be {quoted(self._fields[name])}")


def _create_app(session: ReviewSession) -> Starlette:
    files = {
        f"/{file.name}": file for file in _PAGE_FOLDER.iterdir() if file.suffix in _MEDIA_TYPES
    }
    files["/"] = files.pop("/index.html")
    handlers = _status_handlers(session) | _view_handlers() | _decision_handlers(session)
    return Starlette(
        routes=[_file_route(*entry) for entry in files.items()]
        + [_api_route(session, *entry) for entry in handlers.items()]
    )


def _file_route(path: str, file: Path) -> Route:
    return Route(path, lambda _: FileResponse(file, media_type=_MEDIA_TYPES[file.suffix]))


def _api_route(session: ReviewSession, name: str, handler: _ApiHandler) -> Route:
    def handle(body: bytes) -> Any:
        fields = _RequestFields(body)
        if (relation := int(fields.number("relation"))) >= len(session.reviews):
            raise InputError("there is no such relation; reload the page")
        return handler(session.reviews[relation], fields)

    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(handle, await request.body()))
        except InputError as error:
            return JSONResponse({"error": str(error)}, 400)
        except KeyboardInterrupt:  # polars passes it on to whichever thread is using it
            return JSONResponse({"error": "tracemend review is ending"}, 503)

    return Route(f"/api/{name}", endpoint, methods=["POST"])


def _replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which a browser's text can hold and no table or file can."""
    return text.encode(errors="replace").decode()


def _status_handlers(session: ReviewSession) -> dict[str, _ApiHandler]:
    def project(review: RelationReview, _: _RequestFields) -> object:
        return {
            "by": review.recorder.by,
            "file": _replace_surrogates(str(review.recorder.store.path)),
            "is_calibrated": review.state().guesses.fitted.model.is_calibrated,
            "side": "source" if review.loaded.in_range is None else "target",
            "relations": [
                {side: index.name for side, index in each.indexes.items()}
                for each in session.reviews
            ],
        }

    def status(review: RelationReview, _: _RequestFields) -> object:
        is_learning = review.needs_refit() and not session.error
        return {"revision": review.revision, "is_learning": is_learning, "error": session.error}

    return {"project": project, "status": status}


def _view_handlers() -> dict[str, _ApiHandler]:
    return {
        "queue": lambda review, fields: views.build_queue(
            review.state(), fields.query, fields.texts("seen")
        ),
        "matrix": lambda review, fields: views.build_grid(
            review.state(), fields.query, int(fields.number("page"))
        ),
        "above": lambda review, fields: views.find_pairs_above(
            review.state(), fields.query, fields.number("least")
        ),
        "partners": lambda review, fields: views.search_partners(
            review.state(), fields.side, fields.text("id"), fields.text("search")
        ),
        "card": lambda review, fields: views.build_card(
            review.state(),
            fields.side,
            fields.text("id"),
            fields.texts("pinned"),
            int(fields.number("count")),
        ),
        "comparison": lambda review, fields: views.build_comparison(
            review, fields.side, fields.text("id"), fields.text("partner")
        ),
        "diagnosis": lambda review, fields: review.diagnose(fields.side, fields.text("id")),
    }


def _decision_handlers(session: ReviewSession) -> dict[str, _ApiHandler]:
    stack = session.undo_stack

    def describe_step(step: UndoStep | None) -> object:
        if step is None or not step.decisions:
            return {"count": 0}
        relation, ends = session.reviews.index(step.review), step.decisions[0].ids
        return {"count": len(step.decisions), "relation": relation, "ends": ends}

    def decide(review: RelationReview, fields: _RequestFields) -> object:
        verdict = fields.choice("verdict", Literal["accept", "reject", "withdraw"])
        step = stack.decide_links(review, verdict, fields.pairs(), fields.text("reason"))
        return describe_step(step)

    def waive(review: RelationReview, fields: _RequestFields) -> object:
        verdict = fields.choice("verdict", Literal["waive", "withdraw"])
        reason, side, identifier = fields.text("reason"), fields.side, fields.text("id")
        return describe_step(stack.decide_artifact(review, verdict, side, identifier, reason))

    def bulk(review: RelationReview, fields: _RequestFields) -> object:
        return describe_step(stack.accept_in_bulk(review, fields.pairs(), fields.number("least")))

    return {
        "decide": decide,
        "waive": waive,
        "bulk": bulk,
        "undo": lambda *_: describe_step(stack.undo()),
    }
