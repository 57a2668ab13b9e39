"""When to try a request again, and when to give up."""

import logging
import os
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypeVar

import httpx
import tenacity

from tracemend.core.errors import InputError, quoted
from tracemend.read.services.addresses import Address
from tracemend.read.services.failures import (
    PassingError,
    RateLimitError,
    ServiceError,
    requests_left,
    seconds_to_reset,
)
from tracemend.read.services.rate_limit import RateLimit
from tracemend.read.services.tokens import how_to_sign_in

log = logging.getLogger(__name__)

ATTEMPTS = 5
FIRST_PAUSE = 1.0  # seconds after a fault; it doubles each time
FIRST_PAUSE_AT_A_LIMIT = 60.0  # where the service names no time

T = TypeVar("T")


class Patience:
    def __init__(self, address: Address, limit: RateLimit, *, signed_in: bool) -> None:
        self.reserve = 0  # requests to leave of the allowance, for the next run
        self.last_response: httpx.Response | None = None
        self.ended = threading.Event()  # wakes whoever is waiting
        self._address, self._limit, self._signed_in = address, limit, signed_in
        self._longest = _longest_wait(signed_in=signed_in)
        self._gave_up: RateLimitError | None = None

    def insist(self, attempt: Callable[[], T]) -> T:
        self._spare_the_allowance()
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            wait=_pause,
            stop=self._is_hopeless,
            before_sleep=self._announce_pause,
            sleep=self._sleep,
            retry_error_callback=self._give_up,
        )(attempt)

    def _spare_the_allowance(self) -> None:
        if self._gave_up:
            raise self._gave_up
        if (rest := self._limit.lifts_at - time.monotonic()) > self._longest:
            self._stop_asking(rest)
        if rest > 0 or self._limit.stopped.is_set():
            self._sleep(max(rest, 0))
        if self.reserve and (response := self.last_response):
            left, wait = requests_left(response), seconds_to_reset(response)
            if left is not None and left <= self.reserve and wait and wait > self._longest:
                self._stop_asking(wait)

    def _is_hopeless(self, state: tenacity.RetryCallState) -> bool:
        attempts = ATTEMPTS if self.last_response else 2  # a wrong host fails fast
        was_asked = _failure(state).limited or _failure(state).wait is not None
        too_long = was_asked and state.idle_for + state.upcoming_sleep > self._longest
        return too_long or state.attempt_number >= attempts

    def _announce_pause(self, state: tenacity.RetryCallState) -> None:
        if _failure(state).limited or state.upcoming_sleep > 5:
            log.warning(
                "%s: %s; waiting %s. Stopping now loses nothing",
                self._address,
                "its rate limit is reached" if _failure(state).limited else _failure(state),
                _in_words(state.upcoming_sleep),
            )

    def _sleep(self, seconds: float) -> None:
        if self.ended.wait(seconds) or self._limit.stopped.is_set():
            raise InputError(f"{self._address}: the download was stopped")

    def _give_up(self, state: tenacity.RetryCallState) -> NoReturn:
        if _failure(state).limited:
            self._limit.lifts_at = time.monotonic() + state.upcoming_sleep
            self._stop_asking(state.upcoming_sleep)
        raise ServiceError(f"{_failure(state)}; check the address, or run it again later")

    def _stop_asking(self, wait: float) -> NoReturn:
        sign_in = how_to_sign_in(self._address.service, self._address.site)
        self._gave_up = RateLimitError(
            f"its rate limit is reached; run it again in {_in_words(wait)} to carry on"
            + ("" if self._signed_in else f", or {sign_in}")
        )
        raise self._gave_up


def _longest_wait(*, signed_in: bool) -> int:
    """Seconds for one request. Without a token, there is a better remedy than waiting an hour."""
    given = os.environ.get("TRACEMEND_WAIT", "").strip() or ("3900" if signed_in else "300")
    if not given.isdecimal():
        raise InputError(f"TRACEMEND_WAIT cannot be {quoted(given)}; give a number of seconds")
    return int(given)


def _failure(state: tenacity.RetryCallState) -> PassingError:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, PassingError)
    return failure


def _pause(state: tenacity.RetryCallState) -> float:
    failure, doubling = _failure(state), float(2 ** (state.attempt_number - 1))
    if failure.wait is not None:
        return max(failure.wait, FIRST_PAUSE * doubling)
    return (FIRST_PAUSE_AT_A_LIMIT if failure.limited else FIRST_PAUSE) * doubling


def _in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
