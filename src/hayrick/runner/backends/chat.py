"""Asking an OpenAI-compatible server's chat API."""

import re
from collections.abc import Mapping

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.cache_breakpoints import Breakpoint
from hayrick.export.request_json import GAP
from hayrick.export.services import Json, chat_body
from hayrick.media.rendering import Renderer, openai_block
from hayrick.media.text.render import prompt
from hayrick.runner.backends import Endpoint, Outcome
from hayrick.runner.backends.client import reason
from hayrick.runner.backends.compatible import CompatibleBackend
from hayrick.runner.backends.engines import ENGINES, LlamaCpp, RefusedError
from hayrick.runner.backends.starter import Starter, find_starter
from hayrick.runner.backends.transport import Response
from hayrick.scores.refusals import Limit, limit_of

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
        self._starter: Starter | None = None

    def choose_asking(self) -> str | None:
        self._starter = self._find_starter() if self._is_text else None
        if self._starter is None:
            return None
        if self._generation.temperature:
            raise HayrickError("a started reply is decoded greedily: leave out --temperature")
        self._admitted = True
        if isinstance(self._starter.engine, LlamaCpp):
            self._capacity = self._llama_slots()
        return "logprob" if self._starter.gives_logprobs else "started"

    def _find_starter(self) -> Starter | None:
        engines = (engine(self._server, self._url, self._generation) for engine in ENGINES)
        return find_starter(engines, self._backoff)

    def _exchange(self, case: CaseRecord, alone: bool) -> tuple[Outcome, Mapping[str, str]]:
        if self._starter is None:
            return super()._exchange(case, alone)
        assert case.reply_start
        try:
            return self._starter.ask(prompt(self._renderer.stored, case), case.reply_start, case.answers), {}
        except RefusedError as error:
            status, headers, text, _ = error.response
            if limit_of(status, text) is Limit.REPLY:  # a few tokens, which no option can lower
                return Outcome("too_long", reason=reason(str(error))), headers
            return self._failure(case, status, text, alone), headers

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
