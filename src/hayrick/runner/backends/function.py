"""Asking the user's own function, which may be a coroutine, and may take a batch."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Sequence
from functools import cache

from hayrick.case import CaseRecord
from hayrick.errors import MediumRefusedError, TooLongError
from hayrick.reply import Reply
from hayrick.runner.backends import Backend, Outcome
from hayrick.runner.backends.keys import reason
from hayrick.scores.replies import reply_of

_STARTING_LOOP = threading.Lock()


class FunctionBackend(Backend):
    def __init__(self, function: Callable[[CaseRecord], object]) -> None:
        self._function = function

    def ask(self, case: CaseRecord) -> Outcome:
        return _outcome_of(_result_of(lambda: self._function(case)))


class BatchFunctionBackend(Backend):
    def __init__(self, function: Callable[[Sequence[CaseRecord]], object], batch_size: int) -> None:
        self._function, self.batch_size = function, batch_size

    def ask(self, case: CaseRecord) -> Outcome:
        return self.ask_batch([case])[0]

    def ask_batch(self, cases: Sequence[CaseRecord]) -> list[Outcome]:
        replies = _result_of(lambda: self._function(cases))
        if isinstance(replies, TooLongError) and len(cases) > 1:  # it does not say which were too long
            return list(map(self.ask, cases))
        if isinstance(replies, Exception):
            return [_outcome_of(replies)] * len(cases)
        if not isinstance(replies, list | tuple) or len(replies) != len(cases):
            why = f"with batch_size, ask() must return a list with one reply for each case: here {len(cases)}"
            return [Outcome("error", reason=why)] * len(cases)
        return list(map(_outcome_of, replies))


def _result_of(call: Callable[[], object]) -> object:
    """What it returns, or the exception that it raises."""
    try:
        result = call()
        return _awaited(result) if inspect.isawaitable(result) else result
    except Exception as error:
        return error


def _outcome_of(result: object) -> Outcome:
    match result:
        case str():
            return Outcome("ok", result)
        case Reply():
            return _outcome_of_reply(result)
        case TooLongError():
            return Outcome("too_long", reason=reason(str(result)) or "refused for its length")
        case MediumRefusedError():
            raise result
        case Exception():
            return Outcome("error", reason=reason(f"{type(result).__name__}: {result}"))
    # Its repr could hold the prompt, and so the answer.
    return Outcome("error", reason=f"ask() must return text or a hayrick.Reply, not {type(result).__name__}")


def _outcome_of_reply(reply: Reply) -> Outcome:
    """Its stop reason is read as a compatible server's is, since those pass on every maker's words."""
    choice = {"message": {"content": reply.text}, "finish_reason": reply.stop_reason or "stop"}
    read = reply_of({"choices": [choice], "usage": {"completion_tokens": reply.output_tokens}})
    return Outcome(
        read.status,
        None if read.reason else read.output,
        read.reason,
        warnings=read.warnings,
        prompt_tokens=reply.prompt_tokens,
        cached_tokens=reply.cached_tokens,
        output_tokens=reply.output_tokens,
        reasoning=reply.reasoning or None,
    )


def _awaited(awaitable: Awaitable[object]) -> object:
    async def settle() -> tuple[object, BaseException | None]:
        try:
            return await awaitable, None
        except (KeyboardInterrupt, SystemExit) as stop:  # these would end the loop, and leave the run waiting
            return None, stop

    with _STARTING_LOOP:
        future = asyncio.run_coroutine_threadsafe(settle(), _event_loop())
    try:
        result, stop = future.result()
    finally:
        future.cancel()
    if stop:
        raise stop
    return result


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """On its own thread, as a notebook's is taken. It outlives a run, as a client's connections are bound to it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
