"""The cases that a harness's options ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import hayrick
from hayrick.errors import HayrickError
from hayrick.model.selection import Answer, Selection
from hayrick.store.manifest import read_answers

if TYPE_CHECKING:  # Inspect imports this module in every run, whatever the task
    from hayrick.api import HaystackSet

Several = str | float | Sequence[str | float] | None
"""A list, one value, or values with commas between: each harness parses options in its own way."""


@dataclass(frozen=True)
class Chosen:
    haystack: "HaystackSet"
    answers: dict[str, Answer]
    """By id, shortest first."""

    @property
    def identity(self) -> dict[str, Any]:
        return {key: getattr(self.haystack, key) for key in ("name", "version", "digest", "revision")}


def choose(
    set: str,
    revision: str | None = None,
    source: str | None = None,
    ids: Several = None,
    task: str | None = None,
    lengths: Several = None,
    depths: Several = None,
    max_length: int | str | None = None,
) -> Chosen:
    """Open the set and select from it. NLL cases are left out, as they ask for no reply."""
    try:
        percentages = [float(depth) for depth in _listed(depths)]
    except ValueError:
        raise HayrickError(f"depths are numbers from 0 to 100, such as 0,50,100, not {depths!r}") from None
    haystack = hayrick.open(set, revision=revision, source=source, max_length=max_length)
    selection = Selection(_listed(ids), task, _listed(lengths), percentages, max_length)
    lines = selection.apply(read_answers(haystack.path, haystack.manifest), haystack.manifest["recipe"])
    answers = {line["id"]: line for line in lines if line["rule"] != "nll"}
    if not answers:
        raise HayrickError(f"{set}: these are all NLL cases, which ask for no reply: use `hayrick nll`")
    return Chosen(haystack, answers)


def _listed(values: Several) -> list[str]:
    if values is None:
        return []
    items = values if isinstance(values, list | tuple) else str(values).split(",")
    return [str(item).strip() for item in items]
