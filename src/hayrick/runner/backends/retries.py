"""The one policy for asking a busy server again.

The makers' clients have theirs turned off: OpenAI's does not ask again for a stream that breaks off, or for an
error inside a 200, and its waits stop growing at 8 seconds.
"""

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from hayrick.runner.backends.transport import RequestError

log = logging.getLogger(__name__)

ATTEMPTS = 7
FIRST_WAIT_SECONDS = 1.0  # doubling, the waits outlast a limit on tokens a minute
LONGEST_WAIT_SECONDS = 3600

T = TypeVar("T")


class SharedBackoff:
    """A pause holds all requests, since a server's limits are on them all."""

    def __init__(self) -> None:
        self._until, self._lock = 0.0, threading.Lock()

    def call(self, request: Callable[[], T]) -> T:
        """Calls it again after a `RequestError` that is retryable, and raises the last."""
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, RequestError) and error.retryable),
            stop=stop_after_attempt(ATTEMPTS),
            before=self._wait,
            before_sleep=self._pause_all,
            reraise=True,
        )
        return retrying(request)

    def _wait(self, state: RetryCallState) -> None:
        while (left := self._until - time.monotonic()) > 0:
            time.sleep(min(left, 60))

    def _pause_all(self, state: RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, RequestError)
        seconds = _retry_after(error.headers)
        if seconds is None:
            seconds = FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1) * random.uniform(1, 1.25)
        if seconds > LONGEST_WAIT_SECONDS:
            why = f"the server's Retry-After is over an hour away: run again later ({error})"
            raise RequestError(why, retryable=False)
        log.info("waiting %.0f s to ask again: %s", seconds, error)
        with self._lock:
            self._until = max(self._until, time.monotonic() + seconds)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asked for, as a number or a date."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / scale) >= 0:
                return seconds
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):  # a year that no calendar has
        return math.inf
