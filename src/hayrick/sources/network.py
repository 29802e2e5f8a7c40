"""Network calls that time out, try again, and fail with a message a user can act on."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

from huggingface_hub import constants, get_session, get_token
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from hayrick.errors import HayrickError

T = TypeVar("T")

TRIES = 6
FIRST_WAIT_SECONDS = 1.0
HUB_ADVICE = "check the name, and that your token (`hf auth login` or HF_TOKEN) has access"
_LONGEST_WAIT_SECONDS = 3600
_RETRYABLE = (408, 429, 500, 502, 503, 504)
_REFUSED = (401, 403, 404, 410, 451)
_INVALID = (400, 422)
_REPO_NAME = re.compile(r"\w([\w.-]*\w)?/\w([\w.-]*\w)?", re.ASCII)

log = logging.getLogger(__name__)


class NetworkError(HayrickError):
    """`status` is the HTTP status, or None when the server was not reached."""

    def __init__(self, message: str, status: int | None, retry_after: float, *, exhausted: bool) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after
        self.exhausted = exhausted
        """Whether this process should stop trying, even if a later one may succeed."""

    @property
    def retryable(self) -> bool:
        return self.status is None or self.status in _RETRYABLE


class _ClientSettings:
    """Two settings that the Hub's client takes in no call. They hold only while one of our calls is under way.

    It has no timeout for a commit or a list of tags, so a stalled connection would hang for ever. And it resumes
    a download after its last whole chunk of 10 MB, so one that drops every 250 kB would never finish.
    """

    def __init__(self) -> None:
        self._lock, self._calls = threading.Lock(), 0

    def __enter__(self) -> None:
        timeout = float(os.environ.get("HAYRICK_HUB_TIMEOUT") or 60)
        with self._lock:
            if not self._calls:
                self._usual = get_session().timeout, constants.DOWNLOAD_CHUNK_SIZE
            get_session().timeout, constants.DOWNLOAD_CHUNK_SIZE = timeout, 1 << 16
            self._calls += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                get_session().timeout, constants.DOWNLOAD_CHUNK_SIZE = self._usual


_client_settings = _ClientSettings()


def check_repo_name(repo: str) -> None:
    if not _REPO_NAME.fullmatch(repo) or "--" in repo or ".." in repo:
        raise HayrickError(f"{repo!r} is not a Hub repository: write it as OWNER/NAME")


def call(doing: str, request: Callable[[], T], tries: int = TRIES, *, if_refused: str = HUB_ADVICE) -> T:
    """`request` must be safe to repeat: one that seemed to fail may have taken effect.

    `if_refused` is the advice for a server that denies access, or has no such thing.
    """

    def wait(state: RetryCallState) -> float:
        return _failure(state).retry_after or wait_exponential(FIRST_WAIT_SECONDS)(state)

    def warn(state: RetryCallState) -> None:
        status = _failure(state).status or "no answer"
        log.warning("could not %s (%s): trying again in %g s", doing, status, state.upcoming_sleep)

    retrying = Retrying(
        retry=retry_if_exception(_is_worth_retrying),
        stop=stop_after_attempt(tries),
        wait=wait,
        before_sleep=warn,
        reraise=True,
    )
    result: T = retrying(_attempt, doing, request, if_refused)
    return result


def _attempt(doing: str, request: Callable[[], T], if_refused: str) -> T:
    try:
        with _client_settings:
            return request()
    except NetworkError as error:
        error.exhausted = True  # it comes from an inner call, which has had its tries
        raise
    except HayrickError:
        raise
    except Exception as error:  # the client raises its own, its HTTP library's and built-in errors
        raise _explained(doing, error, if_refused) from None


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, NetworkError) and error.retryable and not error.exhausted


def _failure(state: RetryCallState) -> NetworkError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, NetworkError)
    return error


def is_busy(error: BaseException) -> bool:
    """Whether a server answered that it may do better later."""
    response = _response(error)
    return response is not None and response.status_code in _RETRYABLE


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    return chain


def _response(error: BaseException) -> Any:
    responses = (getattr(link, "response", None) for link in _causes(error))
    return next((response for response in responses if response is not None), None)


def _explained(doing: str, error: BaseException, if_refused: str) -> NetworkError:
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
        raise error  # this machine's fault, such as a full disk
    chain, response = _causes(error), _response(error)
    status = None if response is None else response.status_code
    said = next((words for link in chain if (words := getattr(link, "server_message", None))), None)
    # A server's reason may be a list of faults. After a library's first line comes only its own advice.
    reason = " ".join(str(said).split())[:1000] if said else str(chain[-1]).strip().partition("\n")[0]
    reason = reason or type(chain[-1]).__name__
    if token := get_token():
        reason = reason.replace(token, "<token>")
    wait = 0 if response is None or status not in _RETRYABLE else _seconds_asked(status, response.headers)
    advice = "run the same command again to go on"
    if status in _REFUSED:
        advice = if_refused
    elif status in _INVALID:
        advice = "the server will not take this request as it is"
    elif wait >= 60:
        advice = f"the server asks for a wait of {wait / 60:,.0f} min, so then {advice}"
    message = f"cannot {doing} ({f'HTTP {status}: ' if status else ''}{reason}): {advice}"
    exhausted = isinstance(error, OfflineModeIsEnabled) or wait > _LONGEST_WAIT_SECONDS
    return NetworkError(message, status, wait, exhausted=exhausted)


def _seconds_asked(status: int, headers: Mapping[str, str]) -> float:
    """The longest wait that the reply asks for, or 0."""
    waits = [0.0]
    retry_after = headers.get("Retry-After", "")
    if retry_after.isdecimal():
        waits.append(float(retry_after))
    elif date := parsedate_tz(retry_after):
        with suppress(ValueError, OverflowError):
            waits.append(mktime_tz(date) - time.time())
    # The Hub puts RateLimit on every reply. It is the cause only when nothing is left.
    for quota in headers.get("RateLimit", "").split(","):
        limit = parse_ratelimit_headers({"ratelimit": quota})
        if status == 429 and limit and limit.remaining == 0:
            waits.append(limit.reset_in_seconds + 1)  # it is rounded down
    return max(waits)
