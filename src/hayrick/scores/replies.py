"""What one response from a model's API comes to: a status, an output and its token counts."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from hayrick.errors import HayrickError
from hayrick.scores.refusals import Limit, advice, error_text, limit_of

Record = dict[str, Any]

ONLY_REASONING = (
    "the reply was empty but had reasoning, which is not scored: check the server's reasoning parser"
)
UNKNOWN_STOP = "the reply ended for a reason that Hayrick does not know, and was scored as it stood"

DROPPED = "the reply has no finish reason, so it may have been dropped half way"

REASON_CHARACTERS = 500
_NAME_CHARACTERS = 100
_MOST_TOKENS = 10**12

# An error that comes after a stream has begun has a name, and no status.
_STATUS_OF_NAME = {
    "overloaded_error": 529,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "timeout_error": 504,
}


class Usage(NamedTuple):
    """The prompt's count includes cached tokens, and the output's includes reasoning. None is not stated."""

    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    output_tokens: int | None = None


def openai_usage(body: Record) -> Usage:
    """Of a chat completion or a response, from any server that speaks those."""
    usage = body.get("usage")
    prompt = _count(usage, "prompt_tokens", "input_tokens")
    output = _count(usage, "completion_tokens", "output_tokens")
    cached = _count(
        body,
        "usage.prompt_tokens_details.cached_tokens",
        "usage.input_tokens_details.cached_tokens",
        "usage.prompt_cache_hit_tokens",  # DeepSeek
        "usage.cache_read_input_tokens",  # gateways to Anthropic
        "usage.cached_tokens",
        "timings.cache_n",  # llama.cpp
    )
    reasoning = _count(
        usage,
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    )
    if prompt is not None and cached:
        left_out = cached > prompt or _count(usage, "total_tokens") == _sum(prompt, cached, output)
        if left_out:
            prompt += cached
    return Usage(prompt or None, cached, reasoning, output)


def anthropic_usage(usage: object) -> Usage:
    cached = _count(usage, "cache_read_input_tokens")
    prompt = _sum(_count(usage, "input_tokens"), _count(usage, "cache_creation_input_tokens"), cached)
    reasoning = _count(usage, "output_tokens_details.thinking_tokens")
    return Usage(prompt or None, cached, reasoning, _count(usage, "output_tokens"))


def gemini_usage(usage: object) -> Usage:
    prompt = _count(usage, "promptTokenCount", "prompt_token_count")
    cached = _count(usage, "cachedContentTokenCount", "cached_content_token_count")
    reasoning = _count(usage, "thoughtsTokenCount", "thoughts_token_count")
    spoken = _count(usage, "candidatesTokenCount", "candidates_token_count")
    return Usage(prompt or None, cached, reasoning, _sum(spoken, reasoning))


def inspect_usage(usage: object) -> Usage:
    cached = _count(usage, "input_tokens_cache_read")
    prompt = _sum(_count(usage, "input_tokens"), _count(usage, "input_tokens_cache_write"), cached)
    return Usage(prompt or None, cached, _count(usage, "reasoning_tokens"), _count(usage, "output_tokens"))


def _count(table: object, *paths: str) -> int | None:
    """The first of these that holds a count. An odd one must not cost the reply."""
    for path in paths:
        value = table
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _MOST_TOKENS:
            return int(value)
    return None


def _sum(*counts: int | None) -> int | None:
    stated = [count for count in counts if count is not None]
    return sum(stated) if stated else None


class Reply(NamedTuple):
    status: str
    output: str = ""
    reason: str | None = None
    """Why there is no output."""
    warnings: tuple[str, ...] = ()
    usage: Usage = Usage()
    provider: str | None = None
    """Who answered, where a router such as OpenRouter chooses among several."""
    reasoning: str | None = None
    """What the API gave apart from the output. It is never scored."""

    def row(self, case_id: str) -> Record:
        """As a line of predictions."""
        stated = {"reason": self.reason, "warnings": list(self.warnings) or None, **self.usage._asdict()}
        stated |= {"provider": self.provider, "reasoning": self.reasoning}
        row = {"id": case_id, "output": self.output, "status": self.status}
        return row | {key: value for key, value in stated.items() if value is not None}


def failure(status: int | None, error: object) -> Reply:
    limit = limit_of(status or named_status(error), error)
    reason = " ".join(error_text(error)[:REASON_CHARACTERS].split()) if error else None
    if limit is None:
        return Reply("error", reason=reason)
    warning = advice(limit, error)
    return Reply("too_long" if limit.is_length else "error", "", reason, (warning,) if warning else ())


def error_in(body: Record) -> object:
    """The error that a body holds in place of a reply, as it may even under HTTP 200. Otherwise None."""
    if body.get("object") == "error":
        return body
    choices = body.get("choices")
    for holder in [body, *(choices if isinstance(choices, list) else ())]:
        if isinstance(holder, dict) and holder.get("error"):
            return holder["error"]
    return None


def named_status(error: object) -> int | None:
    """The HTTP status that an error gives as its code, or that its name stands for."""
    if isinstance(error, dict):
        for key in ("code", "status", "status_code"):
            if re.fullmatch(r"[45]\d\d", str(error.get(key))):
                return int(error[key])
        return _STATUS_OF_NAME.get(str(error.get("code"))) or _STATUS_OF_NAME.get(str(error.get("type")))
    return None


def only(replies: Iterable[Reply], what: str) -> Reply:
    """The reply that all agree on. To pick among different ones would change the score unseen."""
    distinct = {(reply.status, reply.output): reply for reply in replies}
    if len(distinct) > 1:
        raise HayrickError(f"its {what} have different outputs: a score takes one reply for each case")
    return next(iter(distinct.values()), Reply("error", reason=f"it has no {what}"))


def text_of(content: str | list[Record] | None) -> str:
    """A message's text, without its thinking and tool calls."""
    if content is None or isinstance(content, str):
        return content or ""
    spoken = (part for part in content if part["type"] in ("text", "output_text", "refusal"))
    return "".join(part["refusal" if part["type"] == "refusal" else "text"] for part in spoken)


def has_reasoning(content: str | list[Record] | None) -> bool:
    kinds = ("reasoning", "thinking", "redacted_thinking")
    return isinstance(content, list) and any(part["type"] in kinds for part in content)


def reasoning_in(message: object) -> str:
    """The text of a message's reasoning, or of a streamed piece of one. Reasoning that is encrypted has none."""
    if not isinstance(message, dict):
        return ""
    parts = message.get("content") or message.get("parts")
    thoughts = [
        part
        for part in (parts if isinstance(parts, list) else ())
        if isinstance(part, dict) and (part.get("thought") or part.get("type") in ("reasoning", "thinking"))
    ]
    # A server may give the same text in several fields.
    return next(filter(None, map(_reasoning_text, (*map(message.get, REASONING_FIELDS), thoughts))), "")


def _reasoning_text(value: object) -> str:
    """An odd shape must not cost the reply."""
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(_reasoning_text, value)))
    if isinstance(value, dict):
        texts = (_reasoning_text(value.get(name)) for name in ("text", "thinking", "content", "summary"))
        return next(filter(None, texts), "")
    return value if isinstance(value, str) else ""


def finished(status: str | None, stop: object, text: str, *, reasoned: bool) -> Reply:
    """A reply that stopped for the reason `stop`. With no `status`, it is not one to score."""
    if status is None:
        return Reply("error", reason=f"the reply did not finish: it stopped with {stop!r:.80}")
    only_reasoning = status == "ok" and reasoned and not text.strip()
    return Reply(status, text, warnings=(ONLY_REASONING,) if only_reasoning else ())


def window_filled(text: str, usage: Usage, *, reasoned: bool) -> Reply:
    """A reply that stopped at the model's window. If nothing was written, the prompt alone had filled it."""
    if text.strip() or reasoned or (usage.output_tokens or 0) > 1:  # one may be an end token
        return Reply("truncated", text)
    return Reply("too_long", reason=Limit.WINDOW.value)


def reply_of(body: Record) -> Reply:
    """Read a response body of OpenAI, Anthropic or Gemini."""
    if error := error_in(body):
        return failure(None, error)
    if "choices" in body:
        usage = openai_usage(body)
        reply = only((_openai_choice(choice, usage) for choice in body["choices"]), "choices")
        message = next((choice.get("message") for choice in body["choices"]), None)
    elif body.get("object") == "response":
        usage, reply = openai_usage(body), _openai_response(body)
        message = {"content": body["output"]}
    elif body.get("type") == "message":
        usage = anthropic_usage(body.get("usage"))
        reply, message = _anthropic_message(body, usage), {"content": body["content"]}
    elif body.keys() & _GEMINI_KEYS:  # a blocked prompt has no candidates
        usage = gemini_usage(body.get("usageMetadata") or body.get("usage_metadata"))
        reply = only(map(_gemini_candidate, body.get("candidates") or ()), "candidates")
        message = next((candidate.get("content") for candidate in body.get("candidates") or ()), None)
    else:
        raise HayrickError("the response is not a reply from OpenAI, Anthropic or Gemini")
    provider = body.get("provider")
    return reply._replace(
        usage=usage,
        provider=provider[:_NAME_CHARACTERS] if isinstance(provider, str) else None,
        reasoning=reasoning_in(message) or None,
    )


# These APIs list their reasons. Any other, such as a filter cutting in, is an error and is not scored.
_RESPONSE_STOPS = {"completed": "ok", "max_output_tokens": "truncated"}
_ANTHROPIC_STOPS = {"end_turn": "ok", "stop_sequence": "ok", "tool_use": "ok", "max_tokens": "truncated"}
_GEMINI_STOPS = {"STOP": "ok", "MAX_TOKENS": "truncated"}
_GEMINI_KEYS = {"candidates", "promptFeedback", "prompt_feedback", "usageMetadata", "usage_metadata"}

# Each server that speaks OpenAI's chat API has words of its own.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking")
_BROKEN_OFF = re.compile(
    r"filter|safety|block|prohibit|recitation|refus|guardrail|sensitive|moderat|policy|censor|toxic|spii"
    r"|error|abort|cancel|fail|interrupt|time.?out|insufficient|malformed|pause|incomplete"
)
_WINDOW_FILLED = re.compile(r"context.?(window|length|size|limit)|model.length")
_RAN_OUT = re.compile(r"length|max.*tokens?|limit")
_ENDED = re.compile(r"stop|eos|eot|eog|^end|complete|finish|done|tool|function")


def _openai_choice(choice: Record, usage: Usage) -> Reply:
    # Gemini's layer leaves out the message when reasoning has spent the limit.
    message = choice.get("message") or {"content": choice.get("text")}
    content = message.get("content")
    text = text_of(content or message.get("refusal"))
    reasoned = (
        any(map(message.get, REASONING_FIELDS)) or has_reasoning(content) or bool(usage.reasoning_tokens)
    )
    stop = str(choice.get("finish_reason") or "").lower()
    for said in (stop, str(choice.get("native_finish_reason")).lower()):  # OpenRouter gives both
        if _WINDOW_FILLED.search(said):
            return window_filled(text, usage, reasoned=reasoned)
        if _BROKEN_OFF.search(said):
            return finished(None, said, text, reasoned=reasoned)
    if _RAN_OUT.search(stop):
        return finished("truncated", stop, text, reasoned=reasoned)
    if _ENDED.search(stop):
        return finished("ok", stop, text, reasoned=reasoned)
    if not stop and "finish_reason" in choice:
        return Reply("error", text, DROPPED)
    if not text.strip():
        return finished(None, stop or None, text, reasoned=reasoned)
    return Reply("ok", text, warnings=(UNKNOWN_STOP,) if stop else ())


def _openai_response(body: Record) -> Reply:
    text = "".join(text_of(item["content"]) for item in body["output"] if item["type"] == "message")
    stop = (body.get("incomplete_details") or {}).get("reason") or body["status"]
    if stop == "in_progress":
        return Reply("error", text, DROPPED)
    return finished(_RESPONSE_STOPS.get(stop), stop, text, reasoned=has_reasoning(body["output"]))


def _anthropic_message(body: Record, usage: Usage) -> Reply:
    stop, content = body["stop_reason"], body["content"]
    if stop is None:
        return Reply("error", text_of(content), DROPPED)
    if stop == "model_context_window_exceeded":
        return window_filled(text_of(content), usage, reasoned=has_reasoning(content))
    return finished(_ANTHROPIC_STOPS.get(stop), stop, text_of(content), reasoned=has_reasoning(content))


def _gemini_candidate(candidate: Record) -> Reply:
    parts = (candidate.get("content") or {}).get("parts") or ()
    text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    stop = candidate.get("finishReason") or candidate.get("finish_reason", "")
    return finished(_GEMINI_STOPS.get(stop), stop, text, reasoned=any(part.get("thought") for part in parts))
