"""What backends share: the address, keeping keys out of what is written, and asking a busy server again."""

import json
import logging
import math
import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt

from hayrick.errors import HayrickError
from hayrick.runner.backends import Outcome
from hayrick.scores.replies import REASON_CHARACTERS

log = logging.getLogger(__name__)

ATTEMPTS = 7
FIRST_WAIT_SECONDS = 1.0  # doubling, the waits outlast a limit on tokens a minute
LONGEST_WAIT_SECONDS = 3600
REAL_KEY_CHARACTERS = 16  # a placeholder such as "none" must not be redacted from a reply

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


class Address(NamedTuple):
    url: str
    """What comes before a route."""
    query: dict[str, str]
    """What comes after it, such as Azure's api-version."""

    @property
    def host(self) -> str:
        """For messages, so without any password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def server_address(given: str | None) -> Address:
    """Never the client's default: that would send a set to a paid service unasked."""
    url = (given or os.environ.get("OPENAI_BASE_URL", "")).strip()
    advice = "give --base-url, such as http://localhost:8000/v1, or set OPENAI_BASE_URL"
    if not url:
        raise HayrickError(f"no server was named: {advice}")
    try:
        split = urlsplit(url)
        usable = (
            split.scheme in ("http", "https") and split.hostname and split.port != 0 and url.isprintable()
        )
    except ValueError:
        usable = False
    if not usable:
        raise HayrickError(f"the server's address is not an http or https URL: {advice}")
    path = re.sub(r"(/chat/completions|/completions|/responses)$", "", split.path.rstrip("/"))
    return Address(split._replace(path=path, query="", fragment="").geturl(), dict(parse_qsl(split.query)))


def api_key(*variables: str, default: str = "") -> str:
    """From the first of these environment variables that is set."""
    for name in variables:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise HayrickError(f"{name} has a line break or a character outside ASCII: set it again")
            return key
    if not default:
        raise HayrickError(f"this API needs a key: set {variables[0]}")
    return default


def redact(text: str, shortest: int = 4) -> str:
    """The text without the environment's keys, save those too short to tell from ordinary words."""
    keys = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    for key in sorted((key for key in keys if len(key) >= shortest), key=len, reverse=True):
        for spelling in (key, json.dumps(key)[1:-1], key.replace("/", "\\/"), quote(key, safe="")):
            text = text.replace(spelling, "[key]")
    return text


def reason(text: str) -> str:
    """An error as one short line. It is cut after redacting, so that no start of a key is left."""
    return " ".join(redact(text).split(maxsplit=REASON_CHARACTERS))[:REASON_CHARACTERS]


def is_outage(status: int) -> bool:
    """Whether the same request may pass later."""
    return status in (408, 409, 429) or status >= 500


class Turns:
    """Lets requests through together, until it is told that the server has room for only one."""

    def __init__(self) -> None:
        self._changed, self._active, self._single = threading.Condition(), 0, False

    def one_at_a_time(self) -> bool:
        """Gives whether this is a change."""
        with self._changed:
            was_single, self._single = self._single, True
        return not was_single

    @contextmanager
    def take(self) -> Iterator[bool]:
        """Gives whether the request is sure to be alone."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._single and self._active))
            self._active += 1
            alone = self._single
        try:
            yield alone
        finally:
            with self._changed:
                self._active -= 1
                self._changed.notify_all()


class Attempt(NamedTuple):
    outcome: Outcome
    retry_headers: Mapping[str, str] | None = None
    """The response's headers, if it is worth asking again."""


class SharedBackoff:
    """The one retry policy. A pause holds all requests, since a server's limits are on them all.

    The makers' clients have theirs turned off: OpenAI's does not ask again for a stream that breaks off, or for an
    error inside a 200, and its waits stop growing at 8 seconds.
    """

    def __init__(self) -> None:
        self._until, self._lock = 0.0, threading.Lock()

    def ask(self, request: Callable[[], Attempt]) -> Outcome:
        retrying = Retrying(
            retry=retry_if_result(lambda attempt: attempt.retry_headers is not None),
            stop=stop_after_attempt(ATTEMPTS),
            before=self._wait,
            before_sleep=self._pause_all,
            retry_error_callback=_last_attempt,
        )
        return retrying(lambda: _unless_too_late(request())).outcome

    def _wait(self, state: RetryCallState) -> None:
        while (left := self._until - time.monotonic()) > 0:
            time.sleep(min(left, 60))

    def _pause_all(self, state: RetryCallState) -> None:
        outcome, headers = _last_attempt(state)
        seconds = retry_after(headers or {})
        if seconds is None:
            seconds = FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1) * random.uniform(1, 1.25)
        log.info("waiting %.0f s to ask again: %s", seconds, outcome.reason)
        with self._lock:
            self._until = max(self._until, time.monotonic() + seconds)


def _unless_too_late(attempt: Attempt) -> Attempt:
    if (retry_after(attempt.retry_headers or {}) or 0) <= LONGEST_WAIT_SECONDS:
        return attempt
    why = f"the server's Retry-After is over an hour away: run again later ({attempt.outcome.reason})"
    return Attempt(replace(attempt.outcome, reason=why))


def _last_attempt(state: RetryCallState) -> Attempt:
    assert state.outcome
    attempt: Attempt = state.outcome.result()
    return attempt


def retry_after(headers: Mapping[str, str]) -> float | None:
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
