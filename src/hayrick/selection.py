"""Choosing some of a set's cases, in the same way for every command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from hayrick.errors import HayrickError, suggest
from hayrick.media import scale_of
from hayrick.media.lengths import parse_depth
from hayrick.recipe import parse_load
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import Manifest

if TYPE_CHECKING:
    from hayrick.case import CaseRecord
    from hayrick.store.reader import StoredSet

Several = str | float | Iterable[str | float] | None


@dataclass(frozen=True)
class Selection:
    ids: Sequence[str] = ()
    task: str | None = None
    lengths: Sequence[int | str] = ()
    depths: Sequence[float] = ()
    max_length: int | str | None = None
    max_load: int | str | None = None

    @classmethod
    def of(
        cls,
        ids: Several = None,
        task: str | None = None,
        lengths: Several = None,
        depths: Several = None,
        max_length: int | str | None = None,
        max_load: int | str | None = None,
    ) -> Selection:
        """From a user's arguments, in which one value may stand for a list of one."""
        return cls(
            _listed(ids),
            task,
            _listed(lengths),
            [parse_depth(depth) for depth in _listed(depths)],
            max_length,
            max_load,
        )

    def apply(self, answers: Sequence[AnswerLine], manifest: Manifest) -> list[AnswerLine]:
        """The chosen lines. Asking for what the set does not have is an error, never a smaller result."""
        scale = scale_of(manifest)
        offered = {answer["depth"] for answer in answers if answer["depth"] is not None}
        wanted: dict[Literal["id", "task", "length", "depth"], set[Any]] = {
            "id": set(self.ids),
            "task": {self.task.lower()} if self.task else set(),
            "length": {scale.parse(length) for length in self.lengths},
            "depth": {nearest_depth(depth, offered) for depth in self.depths},
        }
        chosen = list(answers)
        for field, values in wanted.items():
            if values:
                _refuse_absent(field, values, {answer[field] for answer in answers} - {None})
                chosen = [answer for answer in chosen if answer[field] in values]
        if self.max_length is not None:
            longest = scale.parse(self.max_length)
            chosen = [answer for answer in chosen if answer["length"] <= longest]
        if self.max_load is not None:
            highest = self.highest_load(sorted({answer["load"] for answer in answers if "load" in answer}))
            chosen = [answer for answer in chosen if answer["load"] <= highest]
        if not chosen:
            shortest = min(answer["length"] for answer in answers)
            raise HayrickError(f"no case fits the whole selection (the shortest length is {shortest:,})")
        return chosen

    def highest_load(self, loads: Sequence[int]) -> int:
        """Of a set's loads, the highest that a chosen case may have."""
        if not loads:
            raise HayrickError("--max-load is for ledgers, and this set has none: give --max-length")
        limit = max(loads) if self.max_load is None else parse_load(self.max_load)
        if limit < min(loads):
            raise HayrickError(f"--max-load {limit} leaves no case: the lowest load is {min(loads):,}")
        allowed = [load for load in loads if load <= limit]
        named = [load for load in allowed if any(f"-{load}-" in case_id for case_id in self.ids)]
        return max(named or allowed)

    def may_name_length(self, length: int) -> bool:
        """False when there are ids, and all are of other lengths."""
        return not self.ids or any(f"-{length}-" in case_id for case_id in self.ids)

    def answers(self, stored: StoredSet) -> list[AnswerLine]:
        return self.apply(stored.answers, stored.manifest)

    def cases(self, stored: StoredSet) -> Iterator[CaseRecord]:
        """Shortest first. A wrong selection is refused at once, and cases are read as they are asked for."""
        return stored.cases([line["id"] for line in self.answers(stored)])


def _listed(values: Several) -> list[str]:
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [str(values).strip()]
    return [str(value).strip() for value in values]


def nearest_depth(depth: float, offered: set[float]) -> float:
    """Lets 33 or 33.3 stand for 33.3333."""
    nearest = min(offered, key=lambda other: abs(other - depth), default=depth)
    return nearest if depth in (round(nearest, digits) for digits in range(5)) else depth


def _refuse_absent(field: str, wanted: set[Any], present: set[Any]) -> None:
    for value in sorted(wanted - present):
        if field == "id":
            raise HayrickError(f"the set has no case {value!r}: its ids are in answers.jsonl")
        if field == "task":
            raise HayrickError(f"the set has no task {value!r}: {suggest(value, present)}")
        listed = ", ".join(f"{other:.10g}" for other in sorted(present)) or "none"
        raise HayrickError(f"the set has no case of {field} {value:.10g}; it has: {listed}")
