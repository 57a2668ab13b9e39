"""How a request can fail, and how long a service asks us to wait."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from tracemend.core.errors import InputError


class ServiceError(InputError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class WithheldError(ServiceError):
    """Something that is not to be had in this run, though the service is up."""


class RateLimitError(WithheldError):
    pass


class PassingError(Exception):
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


def is_taken_for_a_stranger(response: httpx.Response) -> bool:
    """Jira can answer a bad token with status 200, and with only what anybody may see."""
    login, user = (
        response.headers.get(name, "") for name in ("x-seraph-loginreason", "x-ausername")
    )
    return response.is_success and ("FAILED" in login or user == "anonymous")


def requests_left(response: httpx.Response) -> int | None:
    left = response.headers.get("x-ratelimit-remaining", "")
    return int(left) if left.isdecimal() else None


def wait_asked(response: httpx.Response) -> float | None:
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
