"""What each batch service takes: the shape of a request, and its documented limits."""

import codecs
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.cache_breakpoints import NO_CACHING, Caching, anthropic_caching, openai_caching
from hayrick.media.rendering import RequestLimits, openai_block

Json = dict[str, Any]

_MB = 10**6  # the smaller reading of a limit given in "MB"
ANTHROPIC_MAX_TOKENS = 64_000
"""Anthropic has no default, and thinking counts against the limit. Every model from Claude 4.5 on allows this."""


@dataclass(frozen=True)
class Generation:
    """How a model is asked to reply: the same settings for batch files and for live runs."""

    model: str
    max_output_tokens: int | None = None
    temperature: float | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    system: str | None = None

    def with_defaults(self, fields: Mapping[str, Any]) -> "Generation":
        """With further fields for the request, which the user's own override."""
        return replace(self, extra_body={**fields, **self.extra_body})

    @property
    def is_given(self) -> bool:
        return bool(self.model) or self != Generation(self.model)


def read_system(path: Path) -> str:
    """A system prompt, the same however an editor saved it."""
    try:
        data = path.read_bytes()
        text = data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except OSError as error:
        raise HayrickError(f"--system takes a file, and cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise HayrickError(f"{path} is not UTF-8 text: save it as that")
    if not text.strip():
        raise HayrickError(f"{path} is empty: write the system prompt in it, or leave out --system")
    return re.sub(r"\r\n?", "\n", text).strip()


def _no_caching(model: str, case: CaseRecord) -> Caching:
    return NO_CACHING  # not a lambda, since a service is sent to other processes


@dataclass(frozen=True)
class Service:
    line: Callable[[str, Generation, list[Any]], Json]
    """A request from its id, settings and content blocks. The blocks come last in it."""
    block: Callable[[str, str], Json]
    """A content block from its media type, and its text or base 64."""
    file_bytes: int
    file_requests: int | None
    limits: RequestLimits
    rejected_settings: tuple[str, ...] = ()
    caching: Callable[[str, CaseRecord], Caching] = _no_caching


def given(**settings: Any) -> Json:
    return {key: value for key, value in settings.items() if value is not None}


def extra_body(generation: Generation) -> Mapping[str, Any]:
    for key in ("model", "messages", "contents"):
        if key in generation.extra_body:
            raise HayrickError(f"--extra-body may not set {key!r}, which Hayrick writes: take it out")
    if generation.system and {"system", "system_instruction"} & _snake_case(generation.extra_body).keys():
        raise HayrickError("--system and --extra-body both give a system prompt: keep one")
    return generation.extra_body


def chat_body(generation: Generation, blocks: list[Any], **limit: int | None) -> Json:
    settings = given(model=generation.model, **limit, temperature=generation.temperature)
    system = [{"role": "system", "content": generation.system}] if generation.system else []
    return {**settings, **extra_body(generation), "messages": [*system, {"role": "user", "content": blocks}]}


def _openai_line(case_id: str, generation: Generation, blocks: list[Any]) -> Json:
    body = chat_body(generation, blocks, max_completion_tokens=generation.max_output_tokens)
    return {"custom_id": case_id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def _anthropic_line(case_id: str, generation: Generation, blocks: list[Any]) -> Json:
    max_tokens = generation.max_output_tokens or ANTHROPIC_MAX_TOKENS
    body = chat_body(generation, blocks, max_tokens=max_tokens)
    params = given(system=generation.system) | body | {"messages": body["messages"][-1:]}
    return {"custom_id": case_id, "params": params}


def _anthropic_block(media_type: str, string: str) -> Json:
    if media_type == "text/plain":
        return {"type": "text", "text": string}
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": string}}


def _snake_case(table: Mapping[str, Any]) -> Json:
    """Gemini takes a key in either spelling, but not in both."""
    return {re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in table.items()}


def _gemini_line(case_id: str, generation: Generation, blocks: list[Any]) -> Json:
    extra = _snake_case(extra_body(generation))
    if not isinstance(extra_config := extra.pop("generation_config", {}), Mapping):
        raise HayrickError("generation_config in --extra-body must be a JSON object")
    config = given(max_output_tokens=generation.max_output_tokens, temperature=generation.temperature)
    model = generation.model if "/" in generation.model else f"models/{generation.model}"
    request = given(model=model, generation_config=config | _snake_case(extra_config) or None) | extra
    if generation.system:
        request["system_instruction"] = {"parts": [{"text": generation.system}]}
    return {"key": case_id, "request": request | {"contents": [{"role": "user", "parts": blocks}]}}


def gemini_video_settings(generation: Generation) -> dict[str, str]:
    """Left to itself Gemini may search a video and not read it, at a resolution too low for small text."""
    config = _gemini_line("", generation, [])["request"].get("generation_config", {})
    resolution = config.get("media_resolution", "MEDIA_RESOLUTION_HIGH")
    return {"media_processing": "STATIC", "media_resolution": resolution}


def _gemini_block(media_type: str, string: str) -> Json:
    if media_type == "text/plain":
        return {"text": string}
    return {"inline_data": {"mime_type": media_type, "data": string}}


OPENAI = Service(
    _openai_line,
    openai_block,
    file_bytes=200 * _MB,
    file_requests=50_000,
    limits=RequestLimits("OpenAI", bytes=200 * _MB, images=1_500, audio_format="wav"),
    caching=openai_caching,
)
ANTHROPIC = Service(
    _anthropic_line,
    _anthropic_block,
    file_bytes=255 * _MB,  # of 256: the client wraps the lines in a list
    file_requests=100_000,
    limits=RequestLimits("Anthropic", bytes=32 * _MB, images=600, audio_format=None),
    rejected_settings=("temperature", "top_p", "top_k"),  # from API version 2026-10-21
    caching=anthropic_caching,
)
GEMINI = Service(
    _gemini_line,
    _gemini_block,
    file_bytes=2_000 * _MB,
    file_requests=None,
    limits=RequestLimits("Gemini", bytes=100 * _MB, images=3_600, audio_format="flac"),
)
