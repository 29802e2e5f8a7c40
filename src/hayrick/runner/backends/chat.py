"""Asking an OpenAI-compatible server's chat API."""

import re

from hayrick.case import CaseRecord
from hayrick.export.cache_breakpoints import Breakpoint
from hayrick.export.request_json import GAP
from hayrick.export.services import Json, chat_body
from hayrick.media.rendering import Renderer, openai_block
from hayrick.results.refusals import limit_of
from hayrick.runner.backends import Endpoint
from hayrick.runner.backends.compatible import CompatibleBackend
from hayrick.runner.backends.transport import Response

# Ollama ignores the newer name, OpenAI refuses the older, and some refuse the newer. These are tried in turn.
_LIMIT_NAMES = (("max_completion_tokens", "max_tokens"), ("max_completion_tokens",), ("max_tokens",))
_NAMES_THE_LIMIT = re.compile(r"max_(completion_)?tokens")


class ChatBackend(CompatibleBackend):
    route = "/chat/completions"
    reply_name = "a chat completion"

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        extra = endpoint.generation.extra_body
        own = [extra[name] for name in _LIMIT_NAMES[0] if isinstance(extra.get(name), int)]
        super().__init__(renderer, endpoint, own[0] if own else endpoint.generation.max_output_tokens)
        # A user who names the limit in --extra-body knows the server.
        is_named = any(name in extra for name in _LIMIT_NAMES[0])
        self._limit_names = _LIMIT_NAMES[1:2] if is_named or not self._reply_limit else _LIMIT_NAMES
        self._names_refused = 0

    def _send(self, case: CaseRecord, defaults: Json, breakpoint: Breakpoint | None) -> Response:
        """Under the first names for the limit that the server takes."""
        while True:
            choice = self._names_refused
            limit = dict.fromkeys(self._limit_names[choice], self._generation.max_output_tokens)
            request = chat_body(self._generation.with_defaults(defaults), [GAP], **limit)
            response = self._send_body(case, request, openai_block, breakpoint)
            if choice + 1 == len(self._limit_names) or not _refuses_the_names(response):
                return response
            self._names_refused = max(self._names_refused, choice + 1)


def _refuses_the_names(response: Response) -> bool:
    """Whether the server objects to how the reply limit was named, and not to its size."""
    if response.status not in (400, 422) or not _NAMES_THE_LIMIT.search(response.text):
        return False
    return limit_of(response.status, response.text) is None
