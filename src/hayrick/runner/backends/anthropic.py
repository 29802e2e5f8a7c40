"""Asking Anthropic's Messages API, through its own client."""

import os
import re

import anthropic

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.request_json import GAP
from hayrick.export.services import ANTHROPIC
from hayrick.media.rendering import Renderer
from hayrick.runner.backends import Endpoint, streams
from hayrick.runner.backends.keys import api_key
from hayrick.runner.backends.server import RequestBody, Server, parts_of
from hayrick.runner.backends.service import ServiceBackend
from hayrick.runner.backends.transport import Response, server_address

_URL = "https://api.anthropic.com"
_OVER_THE_CAP = re.compile(r"max_tokens: \d+ (?:>|\\u003e) (\d{1,9})")
# It gives the prompt, the limit and the window.
_OVER_THE_WINDOW = re.compile(r"(\d{1,9}) \+ \d+ (?:>|\\u003e) (\d{1,9})")


class AnthropicBackend(ServiceBackend):
    key_variable = "ANTHROPIC_API_KEY"
    reply_name = "a message"

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        generation = endpoint.generation
        self._request = {"stream": True} | ANTHROPIC.line("", generation, [GAP])["params"]
        for name in ANTHROPIC.rejected_settings:
            if self._request.get(name) is not None:
                raise HayrickError(f"Anthropic's API rejects {name}: leave it out")
        self._max_tokens = self._request["max_tokens"]
        if not isinstance(self._max_tokens, int):
            raise HayrickError("max_tokens in --extra-body must be a whole number")
        self._is_users_limit = bool(generation.max_output_tokens) or "max_tokens" in generation.extra_body
        address = server_address(endpoint.base_url or os.environ.get("ANTHROPIC_BASE_URL") or _URL)
        super().__init__(renderer, endpoint, address.host)
        if not self._is_users_limit:
            self._reply_limit = None  # the default gives way, so it never stops a run
        address = address._replace(url=address.url.removesuffix("/v1"))
        key = api_key(self.key_variable)
        self._server = Server(anthropic, anthropic.Anthropic, address, endpoint.timeout, api_key=key)

    def close(self) -> None:
        self._server.close()

    def _too_long(self, case: CaseRecord) -> str | None:
        return self._refusal_under(case, ANTHROPIC.limits)

    def _post(self, case: CaseRecord) -> Response:
        """The default limit on the reply gives way to a model's own cap, and to the room left in its window."""
        max_tokens = self._max_tokens
        while True:
            response = self._send(case, max_tokens)
            if self._is_users_limit or response.status != 400:
                return response
            allowed = 0
            if cap := _OVER_THE_CAP.search(response.text):
                allowed = self._max_tokens = int(cap[1])
            elif sizes := _OVER_THE_WINDOW.search(response.text):
                allowed = int(sizes[2]) - int(sizes[1])
            if not 0 < allowed < max_tokens:
                return response
            max_tokens = allowed

    def _send(self, case: CaseRecord, max_tokens: int) -> Response:
        breakpoint = ANTHROPIC.caching(self._generation.model, case).breakpoint
        parts = parts_of(self._renderer, case, breakpoint)
        body = RequestBody(self._request | {"max_tokens": max_tokens}, ANTHROPIC.block, parts)
        return self._server.post("/v1/messages", body, streams.message)
