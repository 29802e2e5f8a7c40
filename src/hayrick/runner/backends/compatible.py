"""What the chat, completions and Responses APIs of an OpenAI-compatible server share."""

import logging
import re
from contextlib import suppress
from typing import ClassVar

from hayrick.case import CaseRecord
from hayrick.export.cache_breakpoints import NO_CACHING, Breakpoint, openai_caching
from hayrick.export.services import Json
from hayrick.media.rendering import Renderer, openai_block
from hayrick.runner.backends import Capacity, Endpoint, streams
from hayrick.runner.backends.server import RequestBody, openai_server, parts_of
from hayrick.runner.backends.service import ServiceBackend
from hayrick.runner.backends.transport import OTHER_SHAPE, RequestError, Response, server_address
from hayrick.scores.refusals import limit_of

log = logging.getLogger(__name__)

# What a request can do without, in the order in which it is given up, and how a server's refusal names it.
_OPTIONS = {
    "max_tokens": re.compile(r"max_(completion_)?tokens"),
    "max_completion_tokens": re.compile(r"max_(completion_)?tokens"),
    "prompt_cache": re.compile(r"prompt_cache_"),
    "stream_options": re.compile(r"stream_options|include_usage"),
    "stream": re.compile(r"\bstream(ing)?\b", re.IGNORECASE),
}
_GATEWAY_GAVE_UP = (408, 502, 504, 524)
_COUNTS_OR_ERROR = re.compile(r'"(prompt|input)_tokens": ?[1-9]|"error": ?\{')
_FROM_VLLM = re.compile(r'"(prompt_token_ids|prompt_logprobs|kv_transfer_params|vllm-[^"]*)"')
_FRAME_ORDER = (
    "this server seems to be vLLM: start it with --interleave-mm-strings, or a chat template that takes only strings "
    "gets all the frames before their times"
)


class CompatibleBackend(ServiceBackend):
    key_variable = "OPENAI_API_KEY"
    url_advice = "--base-url, which usually ends in /v1"
    route: ClassVar[str]
    assemble = staticmethod(streams.completion)
    takes_breakpoints: ClassVar[bool] = True
    must_ask_for_usage: ClassVar[bool] = True

    def __init__(self, renderer: Renderer, endpoint: Endpoint, request: Json) -> None:
        """`request` has a gap for the case. Its fields override the optional ones."""
        address = server_address(endpoint.base_url)
        super().__init__(renderer, endpoint, address.host)
        self._request = request
        self._server = openai_server(address, endpoint.timeout)
        self._asked_for_slots = self._named_frame_order = False
        self._asks_for_whole: bool | None = None
        self._options = frozenset(_OPTIONS)
        if not endpoint.generation.extra_body.get("stream", True):
            self._options -= {"stream"}

    def close(self) -> None:
        self._server.close()

    def _too_long(self, case: CaseRecord) -> str | None:
        return self._renderer.unsendable(case)

    def _block(self, media_type: str, string: str) -> object:
        """What stands in the request's gap for one part of a case."""
        return openai_block(media_type, string)

    def _body(self, case: CaseRecord, request: Json, breakpoint: Breakpoint | None) -> RequestBody:
        return RequestBody(request, self._block, parts_of(self._renderer, case, breakpoint))

    def _post(self, case: CaseRecord) -> Response:
        """A cut prompt shows only in the token counts, and some servers leave them out of a stream.

        Such a server is asked for whole replies, for as long as those arrive and have counts.
        """
        if not self._asks_for_whole:
            response = self._send_with(case, self._options)
            if self._asks_for_whole is None and response.was_streamed and _lacks_counts(response):
                self._asks_for_whole = True
            return response
        try:
            response = self._send_with(case, self._options - {"stream"})
        except RequestError:
            self._asks_for_whole = False
            raise
        if response.status in _GATEWAY_GAVE_UP or _lacks_counts(response):
            self._asks_for_whole = False
        return response

    def _send_with(self, case: CaseRecord, options: frozenset[str]) -> Response:
        """Without the options that the server refuses. They stay off once a request has passed without them."""
        given_up: set[str] = set()
        while True:
            is_cached = self.takes_breakpoints and "prompt_cache" in options
            caching = openai_caching(self._generation.model, case) if is_cached else NO_CACHING
            optional = {**caching.settings, **self._optional_fields(options)}
            body = self._body(case, optional | self._request, caching.breakpoint)
            response = self._server.post(self.route, body, self.assemble)
            sent = {option for option in options if any(name.startswith(option) for name in optional)}
            if not (refused := _refused_option(response, sent)):
                break
            given_up.add(refused)
            options -= given_up
        if response.status < 300:
            self._options -= given_up
            self._learn_from(case, response)
        return response

    def _optional_fields(self, options: frozenset[str]) -> Json:
        """Replies are streamed, as a gateway gives up on a long request that stays silent."""
        if "stream" not in options:
            return {}
        asks = self.must_ask_for_usage and "stream_options" in options
        return {"stream": True} | ({"stream_options": {"include_usage": True}} if asks else {})

    def _learn_from(self, case: CaseRecord, response: Response) -> None:
        if case.in_scene and not self._asked_for_slots and '"cache_n"' in response.text:  # llama.cpp's word
            self._asked_for_slots = True
            self._capacity = self._capacity or self._llama_slots()
        if self._medium.has_frames and not self._named_frame_order and _FROM_VLLM.search(response.text):
            self._named_frame_order = True
            log.warning(_FRAME_ORDER)

    def _llama_slots(self) -> Capacity | None:
        """By default all slots share one slot's tokens. The server does not say if they do, so that is assumed."""
        with suppress(RequestError, *OTHER_SHAPE):
            props = self._server.get(f"{self._server.root}/props", model=self._generation.model).json()
            slots, tokens = int(props["total_slots"]), int(props["default_generation_settings"]["n_ctx"])
            return Capacity(slots, tokens) if slots > 0 and tokens > 0 else None
        return None


def _lacks_counts(response: Response) -> bool:
    return response.status < 300 and not _COUNTS_OR_ERROR.search(response.text)


def _refused_option(response: Response, sent: set[str]) -> str | None:
    """An objection to the size of the reply limit is none to its name."""
    if response.status not in (400, 422, 501) or limit_of(response.status, response.text):
        return None
    named = (option for option, words in _OPTIONS.items() if option in sent and words.search(response.text))
    return next(named, None)
