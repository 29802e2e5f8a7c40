"""The HTTP client under the makers' clients, which bounds a response in time and size, and what its errors mean."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import httpx2

from hayrick._util.strings import format_bytes
from hayrick.errors import HayrickError
from hayrick.runner.backends.client import reason

MOST_REPLY_BYTES = 8_000_000  # many times the longest reply that a model writes
CONNECT_SECONDS = 30
_LONGEST_TIMEOUT_SECONDS = 10**9  # sockets overflow not far above


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    """Of a stream, the body that the server would have sent whole."""
    was_streamed: bool = False


class NoResponseError(Exception):
    def __init__(self, message: str, *, retryable: bool) -> None:
        super().__init__(message)
        self.retryable = retryable


def too_large(most_bytes: int) -> NoResponseError:
    return NoResponseError(f"the reply is too large: over {format_bytes(most_bytes)}", retryable=False)


class ClientErrors:
    """Says what an HTTP client's exception means for the run."""

    def __init__(self, host: str, timeout: float) -> None:
        self.reached = False
        self._host, self._timeout = host, timeout

    def explained(self, error: BaseException) -> Exception:
        why = reason(f"{type(error).__name__}: {error}")
        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) and not self.reached:
            return HayrickError(f"cannot reach {self._host} ({why}): is the server running?")
        self.reached = True
        if isinstance(error, httpx2.ReadTimeout):
            return self.timed_out()
        return NoResponseError(why, retryable=True)

    def timed_out(self) -> NoResponseError:
        """Not asked again, since the server may be charging for it still."""
        return NoResponseError(f"no whole reply within --timeout ({self._timeout:g} s)", retryable=False)


def http_client(seconds: float) -> httpx2.Client:
    """A client's own timeout starts anew with each byte, so a gateway's keep-alives would hold a run for ever."""
    seconds = min(seconds, _LONGEST_TIMEOUT_SECONDS)

    def start_clock(request: httpx2.Request) -> None:
        request.extensions = {"deadline": time.monotonic() + seconds, **request.extensions}

    def bound(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _BoundedBody(
            response.stream, response.request.extensions["deadline"], response.is_error
        )

    return httpx2.Client(
        timeout=httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
        limits=httpx2.Limits(max_connections=None),
        follow_redirects=True,
        event_hooks={"request": [start_clock], "response": [bound]},
    )


class _BoundedBody(httpx2.SyncByteStream):
    def __init__(self, body: httpx2.SyncByteStream, deadline: float, is_error: bool) -> None:
        self._body, self._deadline, self._is_error = body, deadline, is_error

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._body:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("past the deadline")
            yield chunk
            size += len(chunk)
            if self._is_error and size > MOST_REPLY_BYTES:
                return  # it may be quoting the request, and its start says what was wrong

    def close(self) -> None:
        self._body.close()
