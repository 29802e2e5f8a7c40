"""Asking an OpenAI-compatible server's chat API."""

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.request_json import GAP
from hayrick.export.services import Json, chat_body
from hayrick.media.rendering import Renderer
from hayrick.media.text.render import prompt
from hayrick.runner.backends import Endpoint, Outcome
from hayrick.runner.backends.compatible import CompatibleBackend
from hayrick.runner.backends.engines import LlamaCpp
from hayrick.runner.backends.starter import Starter, find_starter

_LIMIT_NAMES = ("max_completion_tokens", "max_tokens")


class ChatBackend(CompatibleBackend):
    route = "/chat/completions"
    reply_name = "a chat completion"

    def __init__(self, renderer: Renderer, endpoint: Endpoint) -> None:
        super().__init__(renderer, endpoint, chat_body(endpoint.generation, [GAP]))
        if any(name in self._request for name in _LIMIT_NAMES):  # a user who names it knows the server
            self._options -= {"max_tokens"}
        self._starter: Starter | None = None

    def choose_asking(self) -> str | None:
        if self._medium.has_plain_prompt:
            self._starter = find_starter(self._server, self._generation, self._backoff)
        if self._starter is None:
            return None
        if self._generation.temperature:
            raise HayrickError("a started reply is decoded greedily: leave out --temperature")
        self._admitted = True
        if isinstance(self._starter.engine, LlamaCpp):
            self._capacity = self._llama_slots()
        return "logprob" if self._starter.gives_logprobs else "started"

    def _exchange(self, case: CaseRecord) -> Outcome:
        if self._starter is None:
            return super()._exchange(case)
        assert case.reply_start
        return self._starter.ask(prompt(self._renderer.stored, case), case.reply_start, case.answers)

    def _optional_fields(self, options: frozenset[str]) -> Json:
        """Ollama ignores the reply limit's newer name, OpenAI refuses the older, and some refuse the newer.

        So it goes under both, then under the newer alone, and then under the older alone.
        """
        fields = super()._optional_fields(options)
        if limit := self._generation.max_output_tokens:
            names = [name for name in _LIMIT_NAMES if name in options] or ["max_tokens"]
            fields |= dict.fromkeys(names, limit)
        return fields
