"""Who may ask: only the page that this run opened."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, as a tunnel may end at another. A site that points its own name here fails this.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_HEADERS = {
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


class Guard:
    """The page's own files hold no data, and need no secret. All that is under /api does.

    The secret travels in a header and not in a cookie, which a browser would also send to
    whoever listens on another port.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._expected = app, f"Bearer {secret}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        answer = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await answer(scope, receive, send_guarded)

    def _refusal(self, path: str, headers: Headers) -> str | None:
        host, given = headers.get("host", ""), headers.get("authorization", "").encode()
        if not _LOOPBACK.fullmatch(host):
            return "this page answers only as 127.0.0.1 or localhost"
        if headers.get("origin") not in (None, f"http://{host}"):
            return "requests from other pages are refused"
        if path.startswith("/api/") and not secrets.compare_digest(given, self._expected):
            return "open the whole address that tracemend review printed; each run has its own"
        return None
