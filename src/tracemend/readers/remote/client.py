"""Send requests to one tracker's server, with retries and within its rate limit."""

import base64
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, NoReturn, TypeVar

import httpx
import tenacity

from tracemend.core.errors import InputError, quoted
from tracemend.readers.remote.addresses import Address
from tracemend.readers.remote.credentials import RateLimit, Token, how_to_sign_in
from tracemend.readers.remote.page_sizes import PageSizes

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
FIRST_PAUSE = 1.0  # seconds after a fault; it doubles each time
FIRST_PAUSE_AT_A_LIMIT = 60.0  # where the service names no time

# Later versions drop `merge_commit_sha`. Without the header, GitHub chooses the version.
_GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

T = TypeVar("T")

# Links to the rest of the API make up most of a record.
_DROPPED_KEYS = frozenset({"_links", "avatarUrls", "iconUrl", "node_id", "reactions", "repo"})
_USEFUL_LINKS = frozenset({"commit_url", "html_url", "issue_url", "repository_url", "web_url"})


class ServiceError(InputError):
    """A request that failed, with the HTTP status if there was a response."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class AccessDeniedError(ServiceError):
    """The service is up, but will not give this data in this run."""


class UnavailableError(ServiceError):
    """The service kept failing, or could not be reached."""


class _RateLimitError(AccessDeniedError):
    """The rate limit lasts longer than this run may wait."""


class _TransientError(Exception):
    """A failure that trying again may cure."""

    def __init__(self, cause: str, *, wait: float | None = None, limited: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.limited = limited


@dataclass(frozen=True)
class Response:
    """The parsed JSON of one response."""

    body: Any
    next_url: str | None  # the next page, if the `Link` header names one


class Client:
    """An HTTP client for one API. It contacts no other server and redacts the token it sends."""

    def __init__(self, address: Address, api: str, token: Token | None, limit: RateLimit) -> None:
        self.api, self.token = api, token
        self._address, self._page_sizes = address, PageSizes()
        self.retry_policy = RetryPolicy(address, limit, signed_in=token is not None)
        self._headers = _auth_headers(address, token)
        self._secrets = [value.split()[-1] for value in self._headers.values()]
        self._secrets += [token.secret] if token else []
        headers = {"Accept": "application/json", "User-Agent": "tracemend"}
        headers |= _GITHUB_HEADERS if address.service == "github" else {}
        try:
            self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(120, connect=15))
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise ServiceError(
                "no connection can be set up; check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None

    @property
    def _origin(self) -> str:
        return _origin(httpx.URL(self.api))

    def close(self) -> None:
        self.retry_policy.ended.set()
        self._http.close()

    def url(self, path: str, query: Mapping[str, str | int | None]) -> str:
        """Build a URL under the API, leaving out parameters that are None."""
        given = {name: value for name, value in query.items() if value is not None}
        return str(httpx.URL(self.api + path, params=given))

    def request(self, url: str, *, graphql: object = None) -> Response:
        """GET the URL, or POST a GraphQL query to it, and retry failures that may pass.

        A page that keeps failing is asked for with fewer rows.
        """
        asked, faults = httpx.URL(url), 0

        def attempt() -> Response:
            nonlocal faults
            try:
                return self._attempt(self._page_sizes.limit(asked), graphql)
            except _TransientError as error:
                faults += not error.limited
                if faults > 1 and not error.limited:
                    self._page_sizes.shrink(asked)
                raise

        return self.retry_policy.call(attempt)

    def _attempt(self, url: httpx.URL, graphql: object) -> Response:
        response = self._send(url, graphql)
        body = self._parse(response)
        status, message = response.status_code, self._redact(_error_message(body))
        cause = f"it answered {status}" + (f" {quoted(message, 160)}" if message else "")
        # GraphQL reports its limit with status 200.
        if _is_rate_limit(response, message) or "RATE_LIMIT" in message:
            raise _TransientError(cause, wait=requested_wait(response), limited=True)
        if status == 408 or response.is_server_error:
            raise _TransientError(cause, wait=requested_wait(response))
        if self.token and _is_anonymous_response(response):
            status, cause = 401, "it refused the token"
        if status in (401, 403, 404, 410):
            raise AccessDeniedError(f"{cause}; {self.remedy(status)}", status)
        if not response.is_success:
            raise ServiceError(f"{cause}; {self.remedy()}", status)
        if body is None:
            raise ServiceError(f"it answered with a page that is not JSON; {self.remedy()}")
        return Response(body, self._next_url(response))

    def remedy(self, status: int | None = None) -> str:
        """Return advice for the user on a request that was refused with this status."""
        service, site = self._address.service, self._address.site
        if not self.token:
            check = "" if status in (401, 403) else "check the address, or if it is private "
            return check + how_to_sign_in(service, site)
        if status == 401:
            needs_email = service == "jira" and not self.token.user
            cloud = ", and for Jira Cloud set JIRA_EMAIL" if needs_email else ""
            return f"check that {self.token.variable} is current{cloud}"
        return f"check the address, and that {self.token.variable} may read it"

    def _send(self, url: httpx.URL, graphql: object) -> httpx.Response:
        method = "GET" if graphql is None else "POST"
        for _ in range(10):
            if _origin(url) != self._origin:
                raise ServiceError(
                    f"it sent us on to {quoted(self._redact(_origin(url)))}, which was not asked; "
                    f"give the new address if it has moved, or else {self.remedy(403)}"
                )
            url = url.copy_with(userinfo=b"")
            try:
                response = self._http.request(method, url, json=graphql, headers=self._headers)
            except httpx.RequestError as error:
                detail = self._redact(str(error) or type(error).__name__)
                raise _TransientError(f"it could not be reached ({detail})") from None
            self.retry_policy.last_response = response
            if response.next_request is None:
                return response
            url = response.next_request.url
        raise ServiceError("it redirects without end; check the address")

    def _parse(self, response: httpx.Response) -> Any:
        text = response.text
        # A short password could be any word in the text; a token is never that short.
        if all(len(secret) >= 12 for secret in self._secrets):
            text = self._redact(text)
        try:
            return json.loads(text, object_hook=_drop_api_links)
        except (ValueError, RecursionError):
            return None

    def _next_url(self, response: httpx.Response) -> str | None:
        """Return the URL of the next page.

        Behind a proxy a server links to its internal name, so only the query is taken from that.
        """
        if not (link := response.links.get("next", {}).get("url")):
            return None
        url = response.url.join(self._redact(link))
        return str(url if _origin(url) == self._origin else response.url.copy_with(query=url.query))

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "TOKEN")
        return text


class RetryPolicy:
    """Decides how long to wait before a request is tried again, and when to give up."""

    def __init__(self, address: Address, limit: RateLimit, *, signed_in: bool) -> None:
        self.reserve = 0  # how many requests of the quota to leave for the next run
        self.last_response: httpx.Response | None = None
        self.ended = threading.Event()  # wakes whoever is waiting
        self._address, self._limit, self._signed_in = address, limit, signed_in
        self._max_seconds = _max_wait(signed_in=signed_in)
        self._gave_up: _RateLimitError | None = None

    def call(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` until it succeeds, fails for good, or would have to wait too long."""
        self._respect_rate_limit()
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            wait=_backoff,
            stop=self._should_stop,
            before_sleep=self._announce_pause,
            sleep=self._sleep,
            retry_error_callback=self._give_up,
        )(attempt)

    def _respect_rate_limit(self) -> None:
        if self._gave_up:
            raise self._gave_up
        if (remaining := self._limit.lifts_at - time.monotonic()) > self._max_seconds:
            self._raise_rate_limit(remaining)
        if remaining > 0 or self._limit.stopped.is_set():
            self._sleep(max(remaining, 0))
        if self.reserve and (response := self.last_response):
            left, wait = _requests_left(response), _seconds_to_reset(response)
            if left is not None and left <= self.reserve and wait and wait > self._max_seconds:
                self._raise_rate_limit(wait)

    def _should_stop(self, state: tenacity.RetryCallState) -> bool:
        attempts = MAX_ATTEMPTS if self.last_response else 2  # a wrong host fails fast
        told_to_wait = _failure(state).limited or _failure(state).wait is not None
        too_long = told_to_wait and state.idle_for + state.upcoming_sleep > self._max_seconds
        return too_long or state.attempt_number >= attempts

    def _announce_pause(self, state: tenacity.RetryCallState) -> None:
        if _failure(state).limited or state.upcoming_sleep > 5:
            log.warning(
                "%s: %s; waiting %s. Stopping now loses nothing",
                self._address,
                "its rate limit is reached" if _failure(state).limited else _failure(state),
                _format_duration(state.upcoming_sleep),
            )

    def _sleep(self, seconds: float) -> None:
        if self.ended.wait(seconds) or self._limit.stopped.is_set():
            raise InputError(f"{self._address}: the download was stopped")

    def _give_up(self, state: tenacity.RetryCallState) -> NoReturn:
        if _failure(state).limited:
            self._limit.lifts_at = time.monotonic() + state.upcoming_sleep
            self._raise_rate_limit(state.upcoming_sleep)
        raise UnavailableError(f"{_failure(state)}; check the address, or run it again later")

    def _raise_rate_limit(self, wait: float) -> NoReturn:
        sign_in = how_to_sign_in(self._address.service, self._address.site)
        self._gave_up = _RateLimitError(
            f"its rate limit is reached; run it again in {_format_duration(wait)} to carry on"
            + ("" if self._signed_in else f", or {sign_in}")
        )
        raise self._gave_up


def _auth_headers(address: Address, token: Token | None) -> dict[str, str]:
    if token is None:
        return {}
    if token.user:
        pair = base64.b64encode(f"{token.user}:{token.secret}".encode()).decode()
        return {"Authorization": f"Basic {pair}"}
    if address.service == "gitlab":
        return {"PRIVATE-TOKEN": token.secret}
    return {"Authorization": f"Bearer {token.secret}"}


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _error_message(body: Any) -> str:
    match body:
        case {"errorMessages": [message, *_]} | {"message": message} | {"error": message}:
            return str(message)
        case {"errors": [{"message": message} as error, *_]}:
            return f"{error.get('type', 'ERROR')}: {message}"
    return ""


def _drop_api_links(record: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in record.items()
        if key not in _DROPPED_KEYS and (not key.endswith("_url") or key in _USEFUL_LINKS)
    }


def _max_wait(*, signed_in: bool) -> int:
    """Return the seconds that one request may wait. Without a token, signing in beats waiting."""
    given = os.environ.get("TRACEMEND_WAIT", "").strip() or ("3900" if signed_in else "300")
    if not given.isdecimal():
        raise InputError(f"TRACEMEND_WAIT cannot be {quoted(given)}; give a number of seconds")
    return int(given)


def _failure(state: tenacity.RetryCallState) -> _TransientError:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, _TransientError)
    return failure


def _backoff(state: tenacity.RetryCallState) -> float:
    failure, doubling = _failure(state), float(2 ** (state.attempt_number - 1))
    if failure.wait is not None:
        return max(failure.wait, FIRST_PAUSE * doubling)
    return (FIRST_PAUSE_AT_A_LIMIT if failure.limited else FIRST_PAUSE) * doubling


def _format_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


def _is_rate_limit(response: httpx.Response, message: str) -> bool:
    """Detect a rate limit. GitHub answers 403 both to that and to a lack of permission."""
    return response.status_code == 429 or (
        response.status_code == 403
        and (
            "retry-after" in response.headers
            or _requests_left(response) == 0
            or "rate limit" in message.lower()
        )
    )


def _is_anonymous_response(response: httpx.Response) -> bool:
    """Detect that Jira ignored a bad token: it can answer 200, with only the public data."""
    login, user = (
        response.headers.get(name, "") for name in ("x-seraph-loginreason", "x-ausername")
    )
    return response.is_success and ("FAILED" in login or user == "anonymous")


def _requests_left(response: httpx.Response) -> int | None:
    left = response.headers.get("x-ratelimit-remaining", "")
    return int(left) if left.isdecimal() else None


def requested_wait(response: httpx.Response) -> float | None:
    """Return the seconds that the server asks us to wait, or None if it does not say."""
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdecimal():
        return int(retry_after)
    if timestamp := _http_date(retry_after):
        return _seconds_until(timestamp, response)
    return _seconds_to_reset(response) if _requests_left(response) == 0 else None


def _seconds_to_reset(response: httpx.Response) -> float | None:
    reset = response.headers.get("x-ratelimit-reset", "")
    return _seconds_until(int(reset), response) if reset.isdecimal() else None


def _seconds_until(timestamp: float, response: httpx.Response) -> float:
    """Measure by the server's clock, as ours may be wrong. That clock counts whole seconds."""
    now = _http_date(response.headers.get("date", "")) or time.time()
    return max(timestamp - now, 0) + 1


def _http_date(text: str) -> float | None:
    with suppress(ValueError):
        return parsedate_to_datetime(text).timestamp()
    return None
