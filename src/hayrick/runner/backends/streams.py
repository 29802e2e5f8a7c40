"""Putting a streamed reply together, as the body that its API would have sent whole."""

import io
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from httpx2 import ServerSentEvent

from hayrick.export.services import Json
from hayrick.runner.backends.transport import MOST_REPLY_BYTES, RequestError, too_large
from hayrick.scores.replies import (
    REASONING_FIELDS,
    error_in,
    has_reasoning,
    named_status,
    reasoning_in,
    text_of,
)

Assemble = Callable[[Iterable[ServerSentEvent]], Json]

_DONE = "[DONE]"


class ReplyText:
    """What has been said so far. Reasoning is not scored, so too much of it is cut, and fails no reply."""

    def __init__(self) -> None:
        self._spoken, self._reasoning, self.has_reasoning = io.StringIO(), io.StringIO(), False

    def add(self, text: str | None, *, is_reasoning: bool = False) -> None:
        if is_reasoning:
            self.has_reasoning = True
            self._reasoning.write((text or "")[: MOST_REPLY_BYTES - self._reasoning.tell()])
        elif text:
            self._spoken.write(text)
            if self._spoken.tell() > MOST_REPLY_BYTES:
                raise too_large(MOST_REPLY_BYTES)

    @property
    def spoken(self) -> str:
        return self._spoken.getvalue()

    @property
    def reasoning(self) -> str:
        return self._reasoning.getvalue()


def completion(events: Iterable[ServerSentEvent]) -> Json:
    """Of OpenAI's chat or completions API."""
    body: Json = {}
    choice: Json = {"finish_reason": None}
    text, is_done = ReplyText(), False
    for event in events:
        if is_done := event.data.strip() == _DONE:
            break
        chunk = json.loads(event.data)
        if error := error_in(chunk) or (event.event == "error" and chunk):
            return _failure(error)
        for piece in chunk.pop("choices", None) or ():
            delta = piece.pop("delta", None) or {"content": piece.pop("text", None)}
            text.add(text_of(delta.get("content") or delta.get("refusal")))
            if has_reasoning(delta.get("content")) or any(map(delta.get, REASONING_FIELDS)):
                text.add(reasoning_in(delta), is_reasoning=True)
            _update(choice, piece)
        _update(body, chunk)
    if not is_done and not choice["finish_reason"]:
        raise ended_early()
    choice.setdefault("message", {"content": text.spoken, "reasoning": text.reasoning or text.has_reasoning})
    return {"choices": [choice], **body}


def response(events: Iterable[ServerSentEvent]) -> Json:
    """Of OpenAI's Responses API, whose last event holds the whole reply."""
    items = []
    for event in events:
        if event.data.strip() == _DONE:
            break
        chunk = json.loads(event.data)
        kind = chunk.get("type", event.event)
        if error := error_in(chunk) or (kind == "error" and chunk):
            return _failure(error)
        if kind == "response.output_item.done":
            items.append(chunk["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            whole = chunk["response"]
            output = whole.get("output") or items  # a gateway may omit it
            return {"object": "response", **whole, "output": output}
    raise ended_early()


def message(events: Iterable[ServerSentEvent]) -> Json:
    """Of Anthropic's Messages API."""
    body: Json = {"type": "message", "stop_reason": None}
    usage: Json = {}
    text = ReplyText()
    for event in events:
        chunk = json.loads(event.data)
        kind = chunk.get("type", event.event)
        if error := error_in(chunk):
            return _failure(error)
        if kind == "message_start":
            _update(usage, chunk["message"].get("usage") or {})
        elif kind == "content_block_start":
            block = chunk["content_block"]
            text.add(block.get("text") or block.get("thinking"), is_reasoning=has_reasoning([block]))
        elif kind == "content_block_delta":
            delta = chunk["delta"]
            text.add(delta.get("text") or delta.get("thinking"), is_reasoning="thinking" in delta)
        elif kind == "message_delta":
            _update(body, chunk["delta"])
            _update(usage, chunk.get("usage") or {})
        elif kind == "message_stop":
            break
    if not body["stop_reason"]:
        raise ended_early()
    thinking = [{"type": "thinking", "thinking": text.reasoning}] if text.has_reasoning else []
    return body | {"content": [*thinking, {"type": "text", "text": text.spoken}], "usage": usage}


def _update(kept: Json, later: Json) -> None:
    """A later null does not undo what was stated."""
    kept |= {key: value for key, value in later.items() if value or kept.get(key) is None}


def _failure(error: Any) -> Json:
    """The server had taken the request, so an error is its own unless it names a status or blames the request."""
    details = error if isinstance(error, dict) else {"message": error}
    is_explained = named_status(details) or re.search(
        "invalid|filter|policy", f"{details.get('type')} {details.get('code')}"
    )
    return {"error": details if is_explained else details | {"status_code": 500}}


def ended_early() -> RequestError:
    return RequestError("the stream ended before the reply did", retryable=True)
