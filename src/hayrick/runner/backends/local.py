"""Asking a transformers model in this process, which reads each context once."""

import logging
import math
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, MediumRefusedError
from hayrick.export.cache_breakpoints import split_text
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer
from hayrick.media.text.render import prompt
from hayrick.runner.backends import DEFAULT_DTYPE, Backend, Endpoint, Outcome, started
from hayrick.runner.backends.keys import reason
from hayrick.runner.backends.transformers import LocalModel, Reading, load_model
from hayrick.runner.backends.windows import stated_window

log = logging.getLogger(__name__)

_CHUNK_TOKENS = 1024
_UNSETTLED_TOKENS = 4  # at the end of the shared text, which what follows may split otherwise


class LocalBackend(Backend):
    """It takes one case at a time, and keeps the latest context."""

    def __init__(self, renderer: Renderer, endpoint: Endpoint, own: LocalModel | None = None) -> None:
        self._stored, generation = renderer.stored, endpoint.generation
        if not medium_of(self._stored.manifest).has_plain_prompt:
            raise MediumRefusedError(f"--api transformers takes no {self._stored.manifest['modality']}")
        if generation.temperature:
            raise HayrickError("--api transformers decodes greedily: leave out --temperature")
        extra = dict(generation.extra_body)
        self._template_options = extra.pop("chat_template_kwargs", {})
        if extra or not isinstance(self._template_options, dict):
            raise HayrickError(
                "with --api transformers, --extra-body takes only the object chat_template_kwargs"
            )
        # A patch, such as a quantised cache, may make the two differ on purpose.
        if own and (gap := own.gap_between_chunks_and_one_pass(generation.model)):
            log.warning("this model is %.2g nats apart in chunks and in one pass: it is read in chunks", gap)
        self._local = own or load_model(generation.model, endpoint.device, endpoint.dtype or DEFAULT_DTYPE)
        self._tokenizer, self._system = self._local.tokenizer, generation.system
        self._window = stated_window(self._local.config) or math.inf
        self._reply_limit = endpoint.max_output_tokens or math.inf
        ends = self._local.model.generation_config.eos_token_id
        self._end_tokens = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._starts_replies = False
        self._context_id: str | None = None
        self._context = Reading()

    def choose_asking(self) -> str:
        self._starts_replies = True
        self._template_options = self._template_options or started.NO_THINKING
        return "logprob"

    def ask(self, case: CaseRecord) -> Outcome:
        start = time.monotonic()
        with self._local.within_memory("lower --max-length or --max-load, or choose a smaller --dtype"):
            outcome = self._finish_reply(case) if self._starts_replies else self._reply(case)
        return replace(outcome, latency_seconds=round(time.monotonic() - start, 3))

    def _reply(self, case: CaseRecord) -> Outcome:
        text = self._chat(prompt(self._stored, case))
        ids = self._encode(text)
        if len(ids) >= self._window:
            return self._too_long(ids)
        reading, logits, cached = self._read(case, ids)
        limit = int(min(self._reply_limit, self._window - len(ids)))
        reply = list(islice(self._greedy(reading, logits), limit))
        return Outcome(
            "truncated" if len(reply) == limit else "ok",
            # With its opening tag, thinking that was cut off is not taken for an answer.
            started.open_thinking(text) + self._tokenizer.decode(reply),
            prompt_tokens=len(ids),
            cached_tokens=cached,
            output_tokens=len(reply),
        )

    def _finish_reply(self, case: CaseRecord) -> Outcome:
        text = f"{self._before_reply(prompt(self._stored, case))}{case.reply_start}"
        begun, answered = self._encode(text), self._encode(f"{text} {case.answers[0]}")
        target = started.target_of(begun, answered, self._tokenizer.decode)
        if len(answered) > self._window:
            return self._too_long(answered)
        reading, logits, cached = self._read(case, target.prompt)
        logprob = started.recorded(logits.log_softmax(-1)[target.token].item())
        if logprob is None:
            return Outcome("error", reason=started.NO_NUMBER)
        limit = int(min(target.reply_tokens, self._window - len(target.prompt)))
        reply, output = [], ""
        for token in islice(self._greedy(reading, logits), limit):
            reply.append(token)
            output = self._tokenizer.decode(reply)
            if any(mark in output for mark in started.stops(case.answers)):
                break
        return Outcome(
            "ok",
            output,
            prompt_tokens=len(target.prompt),
            cached_tokens=cached,
            output_tokens=len(reply),
            logprob=logprob,
        )

    def _too_long(self, ids: list[int]) -> Outcome:
        why = f"the prompt has {len(ids):,} tokens, and the model's window is {self._window:,}"
        return Outcome("too_long", reason=why)

    def _read(self, case: CaseRecord, ids: list[int]) -> tuple[Reading, Any, int]:
        """Gives the reading, the logits that follow, and how many tokens came from the kept context."""
        was_kept = case.context_id == self._context_id
        if not was_kept:
            self._keep_context(case, ids)
        kept = self._context.ids
        # A copy, since a sliding window or a recurrent state cannot be cut back to the context afterwards.
        reading = deepcopy(self._context) if len(kept) < len(ids) and ids[: len(kept)] == kept else Reading()
        cached = len(reading.ids) if was_kept else 0
        return reading, self._local.read(reading, ids[len(reading.ids) :], _CHUNK_TOKENS), cached

    def _keep_context(self, case: CaseRecord, ids: list[int]) -> None:
        self._context_id, self._context = case.context_id, Reading()
        if case.context_id:
            shared_text = prompt(self._stored, split_text(self._stored, case)[0])
            count = started.shared_count(ids, self._encode(self._chat(shared_text))) - _UNSETTLED_TOKENS
            if count > 0:
                self._local.read(self._context, ids[:count], _CHUNK_TOKENS)

    def _greedy(self, reading: Reading, logits: Any) -> Iterator[int]:
        while (token := int(logits.argmax())) not in self._end_tokens:
            yield token
            logits = self._local.read(reading, [token], 1)

    def _encode(self, text: str) -> list[int]:
        """A chat template writes its own start token."""
        return self._local.encode(text, special=not self._tokenizer.chat_template)

    def _before_reply(self, question: str) -> str:
        text = self._chat(question)
        return text + (started.thinking_closer(text) if self._tokenizer.chat_template else "\n")

    def _chat(self, question: str) -> str:
        if not self._tokenizer.chat_template:
            return f"{self._system}\n\n{question}" if self._system else question
        messages = started.messages(self._system, question)
        options = self._template_options | {"tokenize": False, "add_generation_prompt": True}
        try:
            return str(self._tokenizer.apply_chat_template(messages, **options))
        except Exception as error:  # a template is a program, and may raise anything
            raise HayrickError(
                f"the model's chat template refused the prompt: {reason(str(error))}"
            ) from None
