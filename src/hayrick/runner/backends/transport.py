"""HTTP under the makers' clients: a server's address, a response bounded in time and size, and how a request fails."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import httpx2

from hayrick._util.strings import format_bytes
from hayrick.errors import HayrickError
from hayrick.runner.backends.keys import reason
from hayrick.scores.refusals import is_busy
from hayrick.scores.replies import error_in, named_status

OTHER_SHAPE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
"""What reading a reply raises, if it is not the JSON that was expected."""

MOST_REPLY_BYTES = 8_000_000  # many times the longest reply that a model writes
CONNECT_SECONDS = 30
_LONGEST_TIMEOUT_SECONDS = 10**9  # sockets overflow not far above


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


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    """Of a stream, the body that the server would have sent whole."""
    was_streamed: bool = False

    def json(self) -> Any:
        """Raises `RefusedError` if the status, or the body under any status, tells of an error."""
        if self.status >= 300:
            raise RefusedError(self)
        body = json.loads(self.text)
        if error := error_in(body):
            raise RefusedError(Response(named_status(error) or 200, self.headers, json.dumps(error)))
        return body


class RequestError(Exception):
    """A request got no reply. If it is `retryable`, `headers` may say when to ask again."""

    def __init__(self, message: str, *, retryable: bool, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.retryable, self.headers = retryable, headers or {}


class RefusedError(RequestError):
    def __init__(self, response: Response) -> None:
        status, headers, text, _ = response
        is_outage = status in (408, 409, 429) or status >= 500 or is_busy(status, text)
        super().__init__(reason(f"HTTP {status}: {text}"), retryable=is_outage, headers=headers)
        self.status, self.text = status, text


def too_large(most_bytes: int) -> RequestError:
    return RequestError(f"the reply is too large: over {format_bytes(most_bytes)}", retryable=False)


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
        return RequestError(why, retryable=True)

    def timed_out(self) -> RequestError:
        """Not asked again, since the server may be charging for it still."""
        return RequestError(f"no whole reply within --timeout ({self._timeout:g} s)", retryable=False)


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
