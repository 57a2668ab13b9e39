"""Requests to one server: patient with its limits, and never sent to any other."""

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
from tracemend.readers.remote.credentials import Token, how_to_sign_in
from tracemend.readers.remote.rate_limit import RateLimit

log = logging.getLogger(__name__)


# MERGED:
# How a request can fail, and how long a service asks us to wait.


class ServiceError(InputError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class AccessDeniedError(ServiceError):
    """Something that is not to be had in this run, though the service is up."""


class RateLimitError(AccessDeniedError):
    pass


class TransientError(Exception):
    """A failure that trying again may cure."""

    def __init__(self, cause: str, *, wait: float | None = None, limited: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.limited = limited


def is_rate_limit(response: httpx.Response, complaint: str) -> bool:
    """GitHub answers 403 both to too many requests and to a lack of permission."""
    return response.status_code == 429 or (
        response.status_code == 403
        and (
            "retry-after" in response.headers
            or requests_left(response) == 0
            or "rate limit" in complaint.lower()
        )
    )


def is_anonymous_response(response: httpx.Response) -> bool:
    """Jira can answer a bad token with status 200, and with only what anybody may see."""
    login, user = (
        response.headers.get(name, "") for name in ("x-seraph-loginreason", "x-ausername")
    )
    return response.is_success and ("FAILED" in login or user == "anonymous")


def requests_left(response: httpx.Response) -> int | None:
    left = response.headers.get("x-ratelimit-remaining", "")
    return int(left) if left.isdecimal() else None


def requested_wait(response: httpx.Response) -> float | None:
    """In seconds, or None if the response does not say."""
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdecimal():
        return int(retry_after)
    if moment := _http_date(retry_after):
        return _seconds_until(moment, response)
    return seconds_to_reset(response) if requests_left(response) == 0 else None


def seconds_to_reset(response: httpx.Response) -> float | None:
    reset = response.headers.get("x-ratelimit-reset", "")
    return _seconds_until(int(reset), response) if reset.isdecimal() else None


def _seconds_until(moment: float, response: httpx.Response) -> float:
    """By the server's clock, which counts whole seconds: ours may be wrong."""
    now = _http_date(response.headers.get("date", "")) or time.time()
    return max(moment - now, 0) + 1


def _http_date(text: str) -> float | None:
    with suppress(ValueError):
        return parsedate_to_datetime(text).timestamp()
    return None


# MERGED:
# When to try a request again, and when to give up.

MAX_ATTEMPTS = 5
FIRST_PAUSE = 1.0  # seconds after a fault; it doubles each time
FIRST_PAUSE_AT_A_LIMIT = 60.0  # where the service names no time

T = TypeVar("T")


class RetryPolicy:
    def __init__(self, address: Address, limit: RateLimit, *, signed_in: bool) -> None:
        self.reserve = 0  # requests to leave of the allowance, for the next run
        self.last_response: httpx.Response | None = None
        self.ended = threading.Event()  # wakes whoever is waiting
        self._address, self._limit, self._signed_in = address, limit, signed_in
        self._longest = _max_wait(signed_in=signed_in)
        self._gave_up: RateLimitError | None = None

    def call(self, attempt: Callable[[], T]) -> T:
        self._respect_rate_limit()
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=_backoff,
            stop=self._should_stop,
            before_sleep=self._announce_pause,
            sleep=self._sleep,
            retry_error_callback=self._give_up,
        )(attempt)

    def _respect_rate_limit(self) -> None:
        if self._gave_up:
            raise self._gave_up
        if (rest := self._limit.lifts_at - time.monotonic()) > self._longest:
            self._raise_rate_limit(rest)
        if rest > 0 or self._limit.stopped.is_set():
            self._sleep(max(rest, 0))
        if self.reserve and (response := self.last_response):
            left, wait = requests_left(response), seconds_to_reset(response)
            if left is not None and left <= self.reserve and wait and wait > self._longest:
                self._raise_rate_limit(wait)

    def _should_stop(self, state: tenacity.RetryCallState) -> bool:
        attempts = MAX_ATTEMPTS if self.last_response else 2  # a wrong host fails fast
        was_asked = _failure(state).limited or _failure(state).wait is not None
        too_long = was_asked and state.idle_for + state.upcoming_sleep > self._longest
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
        raise ServiceError(f"{_failure(state)}; check the address, or run it again later")

    def _raise_rate_limit(self, wait: float) -> NoReturn:
        sign_in = how_to_sign_in(self._address.service, self._address.site)
        self._gave_up = RateLimitError(
            f"its rate limit is reached; run it again in {_format_duration(wait)} to carry on"
            + ("" if self._signed_in else f", or {sign_in}")
        )
        raise self._gave_up


def _max_wait(*, signed_in: bool) -> int:
    """Seconds for one request. Without a token, there is a better remedy than waiting an hour."""
    given = os.environ.get("TRACEMEND_WAIT", "").strip() or ("3900" if signed_in else "300")
    if not given.isdecimal():
        raise InputError(f"TRACEMEND_WAIT cannot be {quoted(given)}; give a number of seconds")
    return int(given)


def _failure(state: tenacity.RetryCallState) -> TransientError:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, TransientError)
    return failure


def _backoff(state: tenacity.RetryCallState) -> float:
    failure, doubling = _failure(state), float(2 ** (state.attempt_number - 1))
    if failure.wait is not None:
        return max(failure.wait, FIRST_PAUSE * doubling)
    return (FIRST_PAUSE_AT_A_LIMIT if failure.limited else FIRST_PAUSE) * doubling


def _format_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


# MERGED:
# Requests to one server: patient with its limits, and never sent to any other.

# Links to the rest of the API make up most of a record.
_DROPPED_KEYS = frozenset({"_links", "avatarUrls", "iconUrl", "node_id", "reactions", "repo"})
_USEFUL_LINKS = frozenset({"commit_url", "html_url", "issue_url", "repository_url", "web_url"})


@dataclass(frozen=True)
class Response:
    body: Any
    next_url: str | None  # the next page, if the `Link` header names one


class Client:
    def __init__(self, address: Address, api: str, token: Token | None, limit: RateLimit) -> None:
        self.api, self.token = api, token
        self._address, self._origin = address, _origin(httpx.URL(api))
        self.retry_policy = RetryPolicy(address, limit, signed_in=token is not None)
        self._headers = _auth_headers(address, token)
        self._secrets = [value.split()[-1] for value in self._headers.values()]
        self._secrets += [token.secret] if token else []
        plain = {"Accept": "application/json", "User-Agent": "tracemend"}
        try:
            self._http = httpx.Client(headers=plain, timeout=httpx.Timeout(120, connect=15))
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise ServiceError(
                "no connection can be set up; check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None

    def close(self) -> None:
        self.retry_policy.ended.set()
        self._http.close()

    def url(self, path: str, query: Mapping[str, str | int | None]) -> str:
        given = {name: value for name, value in query.items() if value is not None}
        return str(httpx.URL(self.api + path, params=given))

    def request(self, url: str, *, graphql: object = None) -> Response:
        return self.retry_policy.call(lambda: self._attempt(httpx.URL(url), graphql))

    def _attempt(self, url: httpx.URL, graphql: object) -> Response:
        response = self._send(url, graphql)
        body = self._parse(response)
        status, complaint = response.status_code, self._redact(_error_message(body))
        cause = f"it answered {status}" + (f" {quoted(complaint, 160)}" if complaint else "")
        # GraphQL reports its limit with status 200.
        if is_rate_limit(response, complaint) or "RATE_LIMIT" in complaint:
            raise TransientError(cause, wait=requested_wait(response), limited=True)
        if status in (408, 500, 502, 503, 504):
            raise TransientError(cause, wait=requested_wait(response))
        if self.token and is_anonymous_response(response):
            status, cause = 401, "it refused the token"
        if status in (401, 403, 404, 410):
            raise AccessDeniedError(f"{cause}; {self.remedy(status)}", status)
        if not response.is_success:
            raise ServiceError(f"{cause}; {self.remedy()}", status)
        if body is None:
            raise ServiceError(f"it answered with a page that is not JSON; {self.remedy()}")
        return Response(body, self._next_url(response))

    def remedy(self, status: int | None = None) -> str:
        service, site = self._address.service, self._address.site
        if not self.token:
            check = "" if status in (401, 403) else "check the address, or if it is private "
            return check + how_to_sign_in(service, site)
        if status == 401:
            also = service == "jira" and not self.token.user
            cloud = ", and for Jira Cloud set JIRA_EMAIL" if also else ""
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
                raise TransientError(f"it could not be reached ({detail})") from None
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
        """Behind a proxy a server links to its inner name, so only the query is taken from it."""
        if not (link := response.links.get("next", {}).get("url")):
            return None
        url = response.url.join(self._redact(link))
        return str(url if _origin(url) == self._origin else response.url.copy_with(query=url.query))

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "TOKEN")
        return text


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
