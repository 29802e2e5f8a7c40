"""Measuring a model's loss on each token of a set's NLL documents."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hayrick._util.workers import Progress, silent
from hayrick.errors import HayrickError, located
from hayrick.media.text.render import prompt
from hayrick.runner.backends import DEFAULT_DTYPE, LossModel, Tokenized
from hayrick.runner.backends.transformers import LocalLossModel
from hayrick.runner.backends.vllm import ServedModel
from hayrick.runner.context_worth import cut_contexts, extra_tokens, measure_worth, target_size
from hayrick.runner.journal import Journal
from hayrick.runner.token_bytes import covered_bytes
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet
from hayrick_scoring.records import SCORED

log = logging.getLogger(__name__)

_MARGIN = 256  # tokens near a cut in the text may differ from the whole document's


@dataclass(frozen=True)
class ModelOptions:
    name: str
    base_url: str | None = None
    """A vLLM server. Without one, the model is loaded here."""
    window: int | None = None
    device: str | None = None
    dtype: str = DEFAULT_DTYPE
    chunk_tokens: int = 256
    timeout: float = 3600
    context_worth: bool | None = None
    """Whether to measure it. By default, only in a set whose recipe has `per_document`."""

    @property
    def extra(self) -> str:
        return "run" if self.base_url else "transformers"

    def open(self) -> LossModel:
        if self.base_url:
            return ServedModel(self.name, self.base_url, self.window, self.timeout)
        return LocalLossModel(self.name, self.window, self.device, self.dtype, self.chunk_tokens)


class Measured(NamedTuple):
    documents: int
    already_there: int
    truncated: int


def measure_set(
    folder: Path, selection: Selection, out: Path, options: ModelOptions, progress: Progress
) -> Measured:
    """Add a line to `out` for each selected document that it lacks."""
    stored = StoredSet(folder)
    lengths = {line["id"]: line["length"] for line in selection.answers(stored) if line["rule"] == "nll"}
    ids = list(lengths)
    if not ids:
        raise HayrickError('no NLL document is selected: they come from a grid with task = "nll"')
    if options.base_url and (options.device or options.dtype != DEFAULT_DTYPE):
        raise HayrickError(
            "--device and --dtype are for a model loaded here: with --base-url, leave them out"
        )
    dtype = "the server's" if options.base_url else options.dtype
    settings = {"model": options.name, "dtype": dtype, "window": options.window}
    with Journal(out, stored.manifest, settings) as journal:
        if pending := [case_id for case_id in ids if journal.done.get(case_id) not in SCORED]:
            model = options.open()
            with_worth = _wants_worth(options, stored)
            # From the case's length, so that documents of one length score as many tokens as each other.
            sizes = {case_id: min(lengths[case_id], model.window) for case_id in pending}
            log.info(_cost(list(sizes.values()), with_worth=with_worth))
            for case in stored.cases(pending):
                target = target_size(sizes[case.id]) if with_worth else 0
                with located(case.id):
                    row = measure(model, case.id, prompt(stored, case), progress, target)
                journal.append(row)
                if row["status"] == "truncated":
                    log.warning(f"{case.id}: stopped at the window of {model.window:,} tokens")
                if "bytes" not in row:
                    log.warning(f"{case.id}: no `bytes`, as the tokens do not spell the text")
        if options.context_worth and len(pending) < len(ids):
            log.warning(f"lines already in {out} stay as they are, with or without what context is worth")
    truncated = sum(journal.done[case_id] == "truncated" for case_id in ids)
    return Measured(len(ids), len(ids) - len(pending), truncated)


def _wants_worth(options: ModelOptions, stored: StoredSet) -> bool:
    if options.context_worth is not None:
        return options.context_worth
    return any(grid.get("per_document") for grid in stored.manifest["recipe"]["grid"])


def _cost(sizes: list[int], *, with_worth: bool) -> str:
    curve, extra = sum(sizes), sum(extra_tokens(size, target_size(size)) for size in sizes)
    if with_worth:
        return (
            f"the model will read about {curve + extra:,} tokens, {extra:,} of them to measure what context "
            "is worth (--no-context-worth saves those)"
        )
    return (
        f"the model will read about {curve:,} tokens "
        f"(--context-worth would measure what context is worth, for {extra:,} more)"
    )


def measure(
    model: LossModel, case_id: str, text: str, progress: Progress = silent, target: int = 0
) -> dict[str, Any]:
    """With a `target`, also what context is worth to that many tokens at the end."""
    start = start_token(model)
    room = model.window - len(start)
    tokens = _head(model, text, room)
    ids, whole = tokens.ids[:room], len(tokens.ids) <= room
    if len(start + ids) < 2:
        raise HayrickError("there is nothing to score in fewer than 2 tokens")
    total = len(ids) + extra_tokens(len(ids), target)
    passes = _Passes(model, start, lambda done: progress(case_id, done, total))
    progress(case_id, 0, total)
    losses = passes.losses(ids)
    size = covered_bytes(text, tokens.pieces[:room], skip_first=not start, whole=whole)
    row: dict[str, Any] = {"id": case_id, "nll": losses, "status": "ok" if whole else "truncated"}
    if cut_contexts(len(ids), target):
        row["context_worth"] = measure_worth(passes.losses, ids, losses, target)
    return row if size is None else row | {"bytes": size}


@dataclass
class _Passes:
    """Passes over parts of one document, each after the start token, under one count of progress."""

    model: LossModel
    start: list[int]
    advance: Callable[[int], None]
    read: int = 0

    def losses(self, ids: list[int]) -> list[float | None]:
        before = self.read - len(self.start)
        losses = self.model.losses(self.start + ids, lambda done: self.advance(before + done))
        if not all(loss is not None and math.isfinite(loss) for loss in losses[1:]):
            raise HayrickError("the model gave a loss that is not finite: try --dtype float32")
        self.read += len(ids)
        return losses


def start_token(model: LossModel) -> list[int]:
    """What the tokenizer itself puts before a text. What it puts after is no part of the document."""
    plain, wrapped = (model.tokenize("hay", special=special).ids for special in (False, True))
    for count in (0, 1):
        if plain and wrapped[count : count + len(plain)] == plain:
            return wrapped[:count]
    raise HayrickError("this tokenizer puts several tokens before a text, or drops it: it cannot be scored")


def _head(model: LossModel, text: str, room: int) -> Tokenized:
    """All the tokens, or more than `room`. To tokenise 10M for a window of 8K would take gigabytes."""
    characters = 8 * (room + _MARGIN)
    while True:
        tokens = model.tokenize(text[:characters], special=False)
        if characters >= len(text) or len(tokens.ids) > room + _MARGIN:
            return tokens
        characters *= 2
