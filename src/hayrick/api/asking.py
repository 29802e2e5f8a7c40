"""Asking a program's own function or model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hayrick.api.case import Case
from hayrick.errors import HayrickError
from hayrick.reply import Reply
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet

if TYPE_CHECKING:
    from hayrick.sets.run import RunOne


@dataclass(frozen=True)
class TransformersModel:
    """A causal language model of your own, to give to `run` in place of a function.

    It is put in evaluation mode, and asked as `hayrick run --api transformers` would ask it.
    """

    model: Any = field(repr=False)
    tokenizer: Any = field(repr=False)
    _: KW_ONLY
    max_output_tokens: int | None = None
    system: str | None = None
    chat_template_kwargs: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (hasattr(self.model, "config") and hasattr(self.tokenizer, "apply_chat_template")):
            raise HayrickError(
                "TransformersModel takes a loaded model and then its tokenizer, not their names"
            )
        if self.max_output_tokens is not None:
            check_counts(max_output_tokens=self.max_output_tokens)


_Replies = Sequence[str | Reply | Exception]
Ask = (
    Callable[[Case], str | Reply | Awaitable[str | Reply]]
    | Callable[[list[Case]], _Replies | Awaitable[_Replies]]
    | TransformersModel
)


def check_counts(**counts: object) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, int) or count < 1:
            raise HayrickError(f"{name} takes a whole number from 1, not {count!r}")


def runner_of(ask: Ask, model: str, batch_size: int | None) -> "RunOne":
    from hayrick.export.services import Generation, given
    from hayrick.runner.agenda import Limits
    from hayrick.runner.backends import Backend, Endpoint
    from hayrick.runner.backends.function import BatchFunctionBackend, FunctionBackend
    from hayrick.runner.backends.transformers import LocalModel
    from hayrick.runner.run import RunResult, run_backend, run_own_model

    # A bare torch model can be called too, but not with a case.
    is_askable = isinstance(ask, TransformersModel) or (callable(ask) and not hasattr(ask, "forward"))
    if not is_askable:
        raise HayrickError("run() takes a function ask(case) or a TransformersModel")
    if batch_size is not None:
        check_counts(batch_size=batch_size)
        if isinstance(ask, TransformersModel):
            raise HayrickError("a TransformersModel is asked one case at a time: leave out batch_size")

    def run_one(stored: StoredSet, selection: Selection, out: Path, limits: Limits) -> RunResult:
        if isinstance(ask, TransformersModel):
            extra = given(chat_template_kwargs=ask.chat_template_kwargs or None)
            generation = Generation(model, ask.max_output_tokens, extra_body=extra, system=ask.system)
            local = LocalModel(ask.model, ask.tokenizer)
            endpoint = Endpoint(generation, api="transformers", dtype=local.dtype)
            return run_own_model(stored, selection, out, endpoint, local, limits)
        function = cast(Callable[[Case | list[Case]], object], ask)
        backend: Backend = FunctionBackend(lambda record: function(Case(stored, record)))
        if batch_size:
            backend = BatchFunctionBackend(
                lambda records: function([Case(stored, record) for record in records]), batch_size
            )
        return run_backend(stored, selection, out, backend, model, limits)

    return run_one
