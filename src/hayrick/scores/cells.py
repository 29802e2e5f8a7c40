"""The cells of every heat map, in the terminal or on the page: verdicts by length, and by depth or task."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TypeVar

from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick_scoring.intervals import level_of

Place = TypeVar("Place")


@dataclass
class Cell:
    scores: list[float] = field(default_factory=list)
    unscored: Counter[str] = field(default_factory=Counter)

    @property
    def share(self) -> float | None:
        return sum(self.scores) / len(self.scores) if self.scores else None

    @property
    def status(self) -> str:
        """The commonest reason for a case to have no score."""
        return max(("error", "too_long", "missing", "not_needed"), key=self.unscored.__getitem__)


def cells_of(
    judged: Iterable[tuple[AnswerLine, Verdict]],
    places_of: Callable[[AnswerLine], Sequence[Place]],
    *,
    strict: bool,
) -> dict[tuple[int, Place], Cell]:
    """By length (or load) and place. `places_of` gives one place for a whole case, or one for each of its targets."""
    cells: dict[tuple[int, Place], Cell] = defaultdict(Cell)
    for case, verdict in judged:
        if "score" in verdict:
            for place, score in scores_by_place(case, verdict, places_of(case), strict=strict).items():
                cells[level_of(case), place].scores.append(score)
        else:
            for place in set(places_of(case)):
                cells[level_of(case), place].unscored[verdict["status"]] += 1
    return dict(cells)


def scores_by_place(
    case: AnswerLine, verdict: Verdict, places: Sequence[Place], *, strict: bool
) -> dict[Place, float]:
    """Of a scored case. Targets that share a place count once, by their mean."""
    if len(places) == 1:
        return {places[0]: verdict["strict"] if strict else verdict["score"]}
    found = defaultdict(list)
    for place, score in zip(places, target_scores(case, verdict, strict=strict), strict=True):
        found[place].append(score)
    return {place: fmean(scores) for place, scores in found.items()}


def target_scores(case: AnswerLine, verdict: Verdict, *, strict: bool) -> list[float]:
    """A score for each target of a scored case. Their mean is the case's score."""
    if case["rule"] == "order":  # its hits only say that a value was found, in whatever order
        return [verdict["strict"] if strict else verdict["score"]] * len(verdict["hits"])
    return [hit.strict if strict else hit.score for hit in verdict["hits"]]


def target_depths(case: AnswerLine) -> list[float]:
    """The depth that was asked for, or else each target's own."""
    if case["depth"] is not None:
        return [case["depth"]]
    return [needle["depth"] for needle in case["needles"] if needle["role"] == "target"]


def rounded_depths(case: AnswerLine) -> Sequence[float | None]:
    """Measured depths are taken to the nearest 10%. A case with no target has a depth of None."""
    if case["depth"] is not None or not target_depths(case):
        return [case["depth"]]
    return [round(depth, -1) for depth in target_depths(case)]
