"""What backends for an HTTP API share: asking again, and judging what comes back."""

import json
import logging
import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, MediumRefusedError
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer, RequestLimits
from hayrick.runner.backends import Capacity, Endpoint, Outcome
from hayrick.runner.backends.client import (
    REAL_KEY_CHARACTERS,
    Attempt,
    SharedBackoff,
    Turns,
    is_outage,
    reason,
    redact,
)
from hayrick.runner.backends.transport import NoResponseError, Response
from hayrick.runner.tokens import highest_rate
from hayrick.scores.refusals import Limit, Sizes, advice, is_busy, is_filtered, limit_of, refuses_medium
from hayrick.scores.replies import DROPPED, Reply, error_in, named_status, reply_of
from hayrick.scores.verdicts import judge
from hayrick.store.manifest import answer_line
from hayrick_scoring.records import SCORED, Prediction

log = logging.getLogger(__name__)

LIMIT_IGNORED = "the server wrote more tokens than --max-output-tokens allows"

_WRONG_KEY = re.compile(r"invalid.api.key|api.key.not.valid|valid api key|incorrect api key", re.IGNORECASE)
_WRONG_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|server is pinned to"
    r"|\bmodel\b\W{1,8}\S{0,200}\W{0,8}(was |is )?(not found|does not exist)",
    re.IGNORECASE,
)
_NEEDS_RESPONSES_API = re.compile(
    r"v1\W+responses|\bresponses (api|endpoint)|chatcompletion operation does not work"
    r"|not (supported|accessible) (in|via|on) the \W?(v1)?\W+chat\W+completions",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")


class ServiceBackend(ABC):
    """A subclass says how to send a case."""

    key_variable: ClassVar[str]
    reply_name: ClassVar[str]
    url_advice: ClassVar[str] = "--base-url, if you gave one"

    def __init__(self, renderer: Renderer, endpoint: Endpoint, host: str, reply_limit: int | None) -> None:
        self._renderer, self._generation = renderer, endpoint.generation
        self._host, self._reply_limit = host, reply_limit
        self._is_text = medium_of(renderer.stored.manifest).has_plain_prompt
        self._backoff, self._turns = SharedBackoff(), Turns()
        self._api, self._admitted = endpoint.api, False
        self._states_finish_reasons: bool | None = None
        self._capacity: Capacity | None = None

    @abstractmethod
    def _post(self, case: CaseRecord) -> Response:
        """Send the case once. Raises `NoResponseError` if nothing whole came back."""

    @abstractmethod
    def close(self) -> None: ...

    def _too_long(self, case: CaseRecord) -> str | None:
        """Why the case is too long, where that is certain without sending it."""
        return None

    def _least_tokens(self, case: CaseRecord) -> int:
        """A low estimate of the prompt."""
        manifest = self._renderer.stored.manifest
        rates = medium_of(manifest).token_rates(manifest["recipe"])
        return math.floor(case.length * min(rates.values(), default=1))

    def ask(self, case: CaseRecord) -> Outcome:
        if why := self._too_long(case):
            return Outcome("too_long", reason=why)
        return replace(self._backoff.ask(lambda: self._attempt(case)), capacity=self._capacity)

    def _refusal_under(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        if why := medium_of(self._renderer.stored.manifest).service_refusal(limits):
            raise MediumRefusedError(why)
        return self._renderer.refusal(case, limits)

    def _attempt(self, case: CaseRecord) -> Attempt:
        try:
            with self._turns.take() as alone:
                start = time.monotonic()
                outcome, headers = self._exchange(case, alone)
                seconds = time.monotonic() - start
        except NoResponseError as error:
            return Attempt(Outcome("error", reason=str(error), outage=True), {} if error.retryable else None)
        return Attempt(
            replace(outcome, latency_seconds=round(seconds, 3)), headers if outcome.outage else None
        )

    def _exchange(self, case: CaseRecord, alone: bool) -> tuple[Outcome, Mapping[str, str]]:
        """Gives the response's headers too."""
        response = self._post(case)
        if response.status < 300:
            return self._reply(case, response.text, alone), response.headers
        return self._failure(case, response.status, response.text, alone), response.headers

    def _reply(self, case: CaseRecord, text: str, alone: bool) -> Outcome:
        try:
            body = json.loads(text)
            error = error_in(body)
            reply = reply_of(body)
        except (HayrickError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Outcome("error", reason=reason(f"not {self.reply_name}: {text}"))
        if error:
            return self._failure(case, named_status(error) or 200, json.dumps(error), alone)
        self._admitted = True
        reply = self._accept_if_whole(case, reply)
        outcome = Outcome(
            reply.status, warnings=reply.warnings, provider=reply.provider, **reply.usage._asdict()
        )
        if reply.status not in SCORED:
            return replace(outcome, reason=reason(f"{reply.reason}: {text}"), outage=reply.reason == DROPPED)
        if self._reply_limit and (reply.usage.output_tokens or 0) > self._reply_limit + 1:  # an end token
            outcome = replace(outcome, warnings=(*outcome.warnings, LIMIT_IGNORED))
        reasoning = reply.reasoning and redact(reply.reasoning, REAL_KEY_CHARACTERS)
        return replace(outcome, output=redact(reply.output, REAL_KEY_CHARACTERS), reasoning=reasoning)

    def _accept_if_whole(self, case: CaseRecord, reply: Reply) -> Reply:
        """A reply with no finish reason was dropped, unless this server gives none even with a right answer."""
        if reply.reason != DROPPED:
            self._states_finish_reasons = True
            return reply
        if self._states_finish_reasons is None:
            line = answer_line(case, self._renderer.stored.manifest)
            if judge(line, Prediction(line["id"], "ok", reply.output))["score"] == 1:
                self._states_finish_reasons = False
        is_whole = self._states_finish_reasons is False and reply.output.strip()
        return reply._replace(status="ok", reason=None) if is_whole else reply

    def _failure(self, case: CaseRecord, status: int, text: str, alone: bool) -> Outcome:
        why = reason(f"HTTP {status}: {text}")
        manifest = self._renderer.stored.manifest
        # A model that has read one case takes the medium, whatever it says of another.
        if not self._is_text and not self._admitted and refuses_medium(status, text):
            raise MediumRefusedError(f"{self._generation.model!r} takes no {manifest['modality']} ({why})")
        prompt_tokens = math.ceil(case.length * highest_rate(manifest))
        limit = limit_of(status, text, Sizes(prompt_tokens, self._reply_limit, self._least_tokens(case)))
        if limit is None:
            self._stop_if_all_would_fail(status, text, why)
            return Outcome("error", reason=why, outage=is_outage(status) or is_busy(status, text))
        if limit is Limit.REPLY:
            raise HayrickError(f"{limit.value}, and use another --out if this one holds replies ({why})")
        if limit is Limit.SHARED_CACHE and self._turns.one_at_a_time():
            self._capacity = Capacity(contexts=1)
            log.info("the server's cache is full, so cases now go one at a time, as with --concurrency 1")
        if limit is Limit.SHARED_CACHE and alone and 400 <= status < 500:
            limit = Limit.WINDOW  # LM Studio words one long prompt this way too
        warning = advice(limit, text)
        return Outcome(
            "too_long" if limit.is_length else "error",
            reason=f"{limit.value} ({why})" + (f"; {warning}" if warning and limit.is_length else ""),
            warnings=(warning,) if warning else (),
            outage=limit is Limit.SHARED_CACHE,
        )

    def _stop_if_all_would_fail(self, status: int, text: str, why: str) -> None:
        # Once the key has worked, a 403 is about one case, such as a filter on its content.
        if (
            status == 401
            or (status == 403 and not (self._admitted or is_filtered(text)))
            or _WRONG_KEY.search(why)
        ):
            raise HayrickError(f"{self._host} refused the key: check {self.key_variable} ({why})")
        if self._api in ("chat", "completions") and status < 500 and _NEEDS_RESPONSES_API.search(why):
            raise HayrickError(
                f"{self._generation.model!r} needs the Responses API: add --api responses ({why})"
            )
        if status in (404, 405) or _WRONG_MODEL.search(why):
            raise HayrickError(
                f"{self._host} does not serve {self._generation.model!r} there: check --model, "
                f"and {self.url_advice} ({why})"
            )
        if status == 402 or _NO_CREDIT.search(text):
            raise HayrickError(f"the account is out of credit: add some, and run again to go on ({why})")
