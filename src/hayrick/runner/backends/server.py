"""Requests through OpenAI's or Anthropic's client, whose replies may be streamed or whole."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from types import ModuleType
from typing import Any

import httpx2

from hayrick.case import CaseRecord
from hayrick.export.cache_breakpoints import Breakpoint, marked_parts
from hayrick.export.lines import json_escaper
from hayrick.export.request_json import request_chunks
from hayrick.export.services import Json
from hayrick.media.rendering import Part, Renderer
from hayrick.runner.backends.keys import api_key, reason
from hayrick.runner.backends.streams import Assemble
from hayrick.runner.backends.transport import (
    CONNECT_SECONDS,
    MOST_REPLY_BYTES,
    OTHER_SHAPE,
    Address,
    ClientErrors,
    RequestError,
    Response,
    http_client,
    too_large,
)

_BLOCK_BYTES = 1 << 18
_EVENT_START = re.compile(rb"\s*+(data|event|id|retry|):")


Parts = Callable[[], Iterable[Part | Breakpoint]]


def parts_of(renderer: Renderer, case: CaseRecord, breakpoint: Breakpoint | None) -> Parts:
    return partial(marked_parts, renderer.stored, case, breakpoint, renderer.parts)


@dataclass(frozen=True)
class RequestBody:
    """A request's JSON, rendered afresh each time it is read, so that no case is ever whole in memory."""

    request: Json
    block: Callable[[str, str], object]
    parts: Parts

    def __iter__(self) -> Iterator[bytes]:
        buffer = bytearray()
        for chunk in request_chunks(self.request, self.block, self.parts(), json_escaper()):
            buffer += chunk
            if len(buffer) >= _BLOCK_BYTES:
                yield bytes(buffer)
                buffer.clear()
        yield bytes(buffer)


class Server:
    """Threads may share one. `package` is `openai` or `anthropic`, whose clients are alike."""

    def __init__(
        self, package: ModuleType, client_type: Any, address: Address, timeout: float, **account: Any
    ) -> None:
        self._package, self._errors = package, ClientErrors(address.host, timeout)
        self.root = address.url.removesuffix("/v1")
        """Where an engine has its own routes."""
        http = http_client(timeout)
        self._client = client_type(
            base_url=address.url,
            default_query=address.query,
            http_client=http,
            timeout=http.timeout,
            max_retries=0,
            **account,
        )

    def close(self) -> None:
        self._client.close()

    def post(
        self,
        route: str,
        body: Iterable[bytes],
        assemble: Assemble | None = None,
        most_bytes: int = MOST_REPLY_BYTES,
    ) -> Response:
        """`body` is read twice: its size is stated, because some servers take no chunked request."""
        options = {"headers": {"Content-Length": str(sum(map(len, body)))}}
        return self._request(self._client.post, route, assemble, most_bytes, content=body, options=options)

    def get(self, route: str, **query: str) -> Response:
        """For what a server can say at once."""
        options = {"params": query, "timeout": CONNECT_SECONDS}
        return self._request(self._client.get, route, None, MOST_REPLY_BYTES, options=options)

    def _request(
        self, send: Callable[..., Any], route: str, assemble: Assemble | None, most_bytes: int, **request: Any
    ) -> Response:
        try:
            with closing(send(route, cast_to=httpx2.Response, stream=True, **request)) as response:
                whole = _read(response, assemble, most_bytes)
        except self._package.APIStatusError as error:
            whole = Response(error.response.status_code, error.response.headers, error.response.text)
        except self._package.APIConnectionError as error:
            raise self._errors.explained(error.__cause__ or error) from None
        except httpx2.RequestError as error:
            raise self._errors.explained(error) from None
        self._errors.reached = True
        return whole


def openai_server(address: Address, timeout: float) -> Server:
    import openai

    key = api_key("OPENAI_API_KEY", default="no-key")
    azure_headers = {"api-key": key} if "api-version" in address.query else None
    return Server(openai, openai.OpenAI, address, timeout, api_key=key, default_headers=azure_headers)


def _read(response: httpx2.Response, assemble: Assemble | None, most_bytes: int) -> Response:
    """A stream is known by its start, since a server may ignore `stream`, and a gateway may mislabel either kind."""
    chunks, data = response.iter_bytes(), bytearray()
    for chunk in chunks:
        data += chunk
        if assemble and _EVENT_START.match(data):
            try:
                body = assemble(_events(chain([bytes(data)], chunks), response.request))
                return Response(response.status_code, response.headers, json.dumps(body), was_streamed=True)
            except OTHER_SHAPE as error:
                raise RequestError(reason(f"the stream broke off: {error!r}"), retryable=True) from None
        if len(data) > most_bytes:
            raise too_large(most_bytes)
    if assemble and not data.strip():
        raise RequestError("the stream ended before the reply began", retryable=True)
    return Response(response.status_code, response.headers, data.decode(errors="replace"))


def _events(chunks: Iterator[bytes], request: httpx2.Request) -> Iterator[httpx2.ServerSentEvent]:
    content = chain(chunks, [b"\n\n"])  # not every server ends its last event
    stream = httpx2.Response(
        200, headers={"Content-Type": "text/event-stream"}, content=content, request=request
    )
    return (event for event in httpx2.EventSource(stream, MOST_REPLY_BYTES) if event.data)
