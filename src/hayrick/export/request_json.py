"""A request's JSON as a stream of bytes, so that no case is ever whole in memory."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator

from hayrick.export.cache_breakpoints import Breakpoint
from hayrick.export.services import Json
from hayrick.media.rendering import TEXT, Part

GAP = "<content>"
"""Stands in a request for its content blocks."""


def request_chunks(
    request: Json,
    block: Callable[[str, str], object],
    parts: Iterable[Part | Breakpoint],
    escaped: Callable[[bytes], bytes],
) -> Iterator[bytes]:
    """`request` with a `block` for each part in place of its `GAP`. A breakpoint joins the block before it."""
    head, tail = _around(request, f'"{GAP}"')
    yield head
    closing = b""
    for part in parts:
        if isinstance(part, Breakpoint):
            closing = closing.removesuffix(b"}") + b"," + _compact(part.fields).removeprefix("{").encode()
            continue
        if closing:
            yield closing + b","
        opening, closing = _around(block(part.media_type, GAP), GAP)
        yield opening
        yield from map(escaped, part.chunks) if part.media_type == TEXT else _base64(part.chunks)
    yield closing + tail


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _around(template: object, gap: str) -> tuple[bytes, bytes]:
    """The JSON on either side of the last gap, into which content is streamed."""
    head, _, tail = _compact(template).rpartition(gap)
    return head.encode(), tail.encode()


def _base64(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        whole = len(data) - len(data) % 3  # anything else would be padded
        rest = data[whole:]
        yield base64.b64encode(data[:whole])
    yield base64.b64encode(rest)
