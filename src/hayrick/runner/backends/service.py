"""What backends for an HTTP API share: asking again, and judging what comes back."""

import logging
import math
import re
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, MediumRefusedError
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer, RequestLimits
from hayrick.runner.backends import Backend, Capacity, Endpoint, Outcome
from hayrick.runner.backends.keys import REAL_KEY_CHARACTERS, reason, redact
from hayrick.runner.backends.retries import SharedBackoff
from hayrick.runner.backends.transport import OTHER_SHAPE, RefusedError, RequestError, Response
from hayrick.runner.cost import token_rates
from hayrick.scores.refusals import Limit, Sizes, advice, is_filtered, limit_of, refuses_medium
from hayrick.scores.replies import DROPPED, Reply, reply_of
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


class _Turns:
    """Lets requests through together, until it is told that the server has room for only one."""

    def __init__(self) -> None:
        self._changed, self._active, self._single = threading.Condition(), 0, False

    def one_at_a_time(self) -> bool:
        """Gives whether this is a change."""
        with self._changed:
            was_single, self._single = self._single, True
        return not was_single

    @contextmanager
    def take(self) -> Iterator[bool]:
        """Gives whether the request is sure to be alone."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._single and self._active))
            self._active += 1
            alone = self._single
        try:
            yield alone
        finally:
            with self._changed:
                self._active -= 1
                self._changed.notify_all()


class _OutageError(RequestError):
    """It has the outcome to record if asking again does not help."""

    def __init__(self, outcome: Outcome, headers: Mapping[str, str]) -> None:
        super().__init__(str(outcome.reason), retryable=True, headers=headers)
        self.outcome = outcome


class ServiceBackend(Backend):
    """A subclass says how to send a case."""

    key_variable: ClassVar[str]
    reply_name: ClassVar[str]
    url_advice: ClassVar[str] = "--base-url, if you gave one"

    def __init__(self, renderer: Renderer, endpoint: Endpoint, host: str) -> None:
        self._renderer, self._manifest, self._host = renderer, renderer.stored.manifest, host
        self._generation, self._reply_limit = endpoint.generation, endpoint.reply_limit
        self._medium = medium_of(self._manifest)
        self._backoff, self._turns = SharedBackoff(), _Turns()
        self._api = endpoint.api
        self._admitted = False
        """Whether the server has taken a request, which shows that the key and the medium are right."""
        self._states_finish_reasons: bool | None = None
        self._capacity: Capacity | None = None

    @abstractmethod
    def _post(self, case: CaseRecord) -> Response:
        """Send the case once. Raises `RequestError` if nothing whole came back."""

    def _too_long(self, case: CaseRecord) -> str | None:
        """Why the case is too long, where that is certain without sending it."""
        return None

    def _least_tokens(self, case: CaseRecord) -> int:
        """A low estimate of the prompt."""
        return math.floor(case.length * min(token_rates(self._manifest)))

    def _refusal_under(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        if why := self._medium.service_refusal(limits):
            raise MediumRefusedError(why)
        return self._renderer.refusal(case, limits)

    def ask(self, case: CaseRecord) -> Outcome:
        if why := self._too_long(case):
            return Outcome("too_long", reason=why)
        try:
            outcome = self._backoff.call(lambda: self._attempt(case))
        except _OutageError as error:
            outcome = error.outcome
        except RequestError as error:
            outcome = Outcome("error", reason=str(error), outage=True)
        return replace(outcome, capacity=self._capacity)

    def _attempt(self, case: CaseRecord) -> Outcome:
        headers: Mapping[str, str] = {}
        with self._turns.take() as alone:
            start = time.monotonic()
            try:
                outcome = self._exchange(case)
            except RefusedError as refusal:
                outcome, headers = self._failure(case, refusal, alone), refusal.headers
            outcome = replace(outcome, latency_seconds=round(time.monotonic() - start, 3))
        if outcome.outage:
            raise _OutageError(outcome, headers)
        return outcome

    def _exchange(self, case: CaseRecord) -> Outcome:
        """Raises `RefusedError` if the server answers with an error."""
        response = self._post(case)
        try:
            reply = reply_of(response.json())
        except (HayrickError, *OTHER_SHAPE):
            return Outcome("error", reason=reason(f"not {self.reply_name}: {response.text}"))
        self._admitted = True
        reply = self._accept_if_whole(case, reply)
        outcome = Outcome(
            reply.status, warnings=reply.warnings, provider=reply.provider, **reply.usage._asdict()
        )
        if reply.status not in SCORED:
            why = reason(f"{reply.reason}: {response.text}")
            return replace(outcome, reason=why, outage=reply.reason == DROPPED)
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
            line = answer_line(case, self._manifest)
            if judge(line, Prediction(line["id"], "ok", reply.output))["score"] == 1:
                self._states_finish_reasons = False
        is_whole = self._states_finish_reasons is False and reply.output.strip()
        return reply._replace(status="ok", reason=None) if is_whole else reply

    def _failure(self, case: CaseRecord, refusal: RefusedError, alone: bool) -> Outcome:
        status, text, why = refusal.status, refusal.text, str(refusal)
        # A model that has read one case takes the medium, whatever it says of another.
        if not self._medium.has_plain_prompt and not self._admitted and refuses_medium(status, text):
            modality = self._manifest["modality"]
            raise MediumRefusedError(f"{self._generation.model!r} takes no {modality} ({why})")
        prompt_tokens = math.ceil(case.length * max(token_rates(self._manifest)))
        limit = limit_of(status, text, Sizes(prompt_tokens, self._reply_limit, self._least_tokens(case)))
        if limit is None:
            self._stop_if_all_would_fail(status, text, why)
            return Outcome("error", reason=why, outage=refusal.retryable)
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
        is_forbidden = status == 403 and not self._admitted and not is_filtered(text)
        if status == 401 or is_forbidden or _WRONG_KEY.search(why):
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
