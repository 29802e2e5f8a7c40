"""Starting replies on a server: finding out whether it can, and asking a case in that way."""

from collections.abc import Iterable
from functools import lru_cache, partial

from hayrick.errors import HayrickError
from hayrick.runner.backends import Outcome, started
from hayrick.runner.backends.client import (
    REAL_KEY_CHARACTERS,
    Attempt,
    SharedBackoff,
    is_outage,
    reason,
    redact,
)
from hayrick.runner.backends.engines import Engine, RefusedError
from hayrick.runner.backends.transport import NoResponseError
from hayrick.scores.refusals import is_busy

_OTHER_SHAPE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_NOT_IMPLEMENTED = 501
_TEMPLATE_END_TOKENS = 16
# No model would say this answer, so a server that gives only its likeliest tokens does not pass.
_PROBE_QUESTION, _PROBE_START, _PROBE_ANSWER = "What is two and two?", "Two and two make", "marmalade"


class Starter:
    """Making one tries the engine's routes on a short prompt, and raises as an `Engine` does."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._decode = lru_cache(maxsize=None)(lambda *tokens: engine.decode(list(tokens)))
        prompt = engine.prompt_tokens(_PROBE_QUESTION)
        self._opening = started.thinking_closer(engine.decode(prompt[-_TEMPLATE_END_TOKENS:]))
        target = self._target(prompt, _PROBE_START, _PROBE_ANSWER)
        try:
            self.gives_logprobs = engine.continuation(target, ["."], with_logprob=True).logprob is not None
        except RefusedError as error:
            if _may_pass(error):
                raise
            engine.continuation(target, ["."], with_logprob=False)
            self.gives_logprobs = False

    def ask(self, question: str, reply_start: str, answers: tuple[str, ...]) -> Outcome:
        try:
            target = self._target(self.engine.prompt_tokens(question), reply_start, answers[0])
            text, logprob, usage = self.engine.continuation(
                target, started.stops(answers), with_logprob=self.gives_logprobs
            )
            output = redact(text, REAL_KEY_CHARACTERS)
        except _OTHER_SHAPE as error:
            return Outcome("error", reason=reason(f"the server's reply has changed its shape: {error!r}"))
        if usage.prompt_tokens and usage.prompt_tokens < len(target.prompt):
            why = (
                f"the server cut the prompt: it read {usage.prompt_tokens:,} of {len(target.prompt):,} tokens"
            )
            return Outcome("too_long", reason=why)
        if not self.gives_logprobs:
            return Outcome("ok", output, **usage._asdict())
        if logprob is None or (logprob := started.recorded(logprob)) is None:
            return Outcome("error", reason=started.NO_NUMBER)
        return Outcome("ok", output, logprob=logprob, **usage._asdict())

    def _target(self, prompt: list[int], reply_start: str, answer: str) -> started.Target:
        begun, answered = (
            self.engine.encode(f"{self._opening}{reply_start}{end}") for end in ("", f" {answer}")
        )
        target = started.target_of(begun, answered, lambda tokens: self._decode(*tokens))
        return target._replace(prompt=prompt + target.prompt)


def find_starter(engines: Iterable[Engine], backoff: SharedBackoff) -> Starter | None:
    """None only if the server plainly has none of these engines' routes."""
    found: list[Starter] = []

    def attempt(engine: Engine) -> Attempt:
        try:
            found.append(Starter(engine))
        except NoResponseError as error:
            return Attempt(Outcome("error", reason=str(error)), {} if error.retryable else None)
        except RefusedError as error:
            if _may_pass(error):
                return Attempt(Outcome("error", reason=reason(str(error))), error.response.headers)
        except _OTHER_SHAPE:
            pass
        return Attempt(Outcome("ok"))

    for engine in engines:
        outcome = backoff.ask(partial(attempt, engine))
        if outcome.status == "error":
            raise HayrickError(
                f"cannot tell whether the server gives log-probabilities: run again once it is well ({outcome.reason})"
            )
        if found:
            return found[0]
    return None


def _may_pass(error: RefusedError) -> bool:
    status, _, text, _ = error.response
    return status != _NOT_IMPLEMENTED and (is_outage(status) or is_busy(status, text))
