"""Starting replies on a server: finding out whether it can, and asking a case in that way."""

from functools import cache, partial

from hayrick.errors import HayrickError
from hayrick.export.services import Generation
from hayrick.runner.backends import Outcome, started
from hayrick.runner.backends.engines import ENGINES, Engine
from hayrick.runner.backends.keys import REAL_KEY_CHARACTERS, reason, redact
from hayrick.runner.backends.retries import SharedBackoff
from hayrick.runner.backends.server import Server
from hayrick.runner.backends.transport import OTHER_SHAPE, RefusedError, RequestError
from hayrick.scores.refusals import Limit, limit_of

_NOT_IMPLEMENTED = 501
_TEMPLATE_END_TOKENS = 16
# No model would say this answer, so a server that gives only its likeliest tokens does not pass.
_PROBE_QUESTION, _PROBE_START, _PROBE_ANSWER = "What is two and two?", "Two and two make", "marmalade"


class Starter:
    """Making one tries the engine's routes on a short prompt, and raises as an `Engine` does."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._decode = cache(lambda token: engine.decode([token]))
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
        except RefusedError as error:
            if limit_of(error.status, error.text) is not Limit.REPLY:
                raise
            return Outcome("too_long", reason=str(error))  # no option can lower a reply of a few tokens
        except OTHER_SHAPE as error:
            return Outcome("error", reason=reason(f"the server's reply has changed its shape: {error!r}"))
        if usage.prompt_tokens and usage.prompt_tokens < len(target.prompt):
            read = f"{usage.prompt_tokens:,} of {len(target.prompt):,} tokens"
            return Outcome("too_long", reason=f"the server cut the prompt: it read {read}")
        if not self.gives_logprobs:
            return Outcome("ok", output, **usage._asdict())
        if logprob is None or (logprob := started.recorded(logprob)) is None:
            return Outcome("error", reason=started.NO_NUMBER)
        return Outcome("ok", output, logprob=logprob, **usage._asdict())

    def _target(self, prompt: list[int], reply_start: str, answer: str) -> started.Target:
        begun, answered = (
            self.engine.encode(f"{self._opening}{reply_start}{end}") for end in ("", f" {answer}")
        )
        target = started.target_of(begun, answered, self._decode)
        return target._replace(prompt=prompt + target.prompt)


def find_starter(server: Server, generation: Generation, backoff: SharedBackoff) -> Starter | None:
    """None only if the server plainly has none of the engines' routes."""
    for engine in ENGINES:
        try:
            if starter := backoff.call(partial(_starter_for, engine(server, generation))):
                return starter
        except RequestError as error:
            raise HayrickError(
                f"cannot tell whether the server gives log-probabilities: run again once it is well ({error})"
            ) from None
    return None


def _starter_for(engine: Engine) -> Starter | None:
    try:
        return Starter(engine)
    except RefusedError as error:
        if _may_pass(error):
            raise
        return None
    except OTHER_SHAPE:
        return None


def _may_pass(error: RefusedError) -> bool:
    return error.retryable and error.status != _NOT_IMPLEMENTED
