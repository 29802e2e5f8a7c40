"""The ratio of two capacities, paired by scene, with its interval and its odds."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean
from typing import TypedDict

from hayrick.scores.paired import USUAL_LEVEL
from hayrick.scores.student import standard_error
from hayrick_scoring.capacity import Climb, climbs_of, doublings, grid_margin, limit_of, scene_scores
from hayrick_scoring.records import Case, Verdict

_MOST_DOUBLINGS = 30  # past any set, where a very few scenes leave the interval without an end


class CapacityRatio(TypedDict):
    ratio: float
    """The candidate's capacity over the baseline's. A ledger that was too long counts as a guess."""
    interval: list[float]
    confidence: float
    p_value: float
    """Two-sided. It is under 1 - `confidence` exactly when the interval leaves out 1."""
    to_load: int | None
    """If a run stopped early, the highest load that both finished. The ratio leaves out those above it."""


def capacity_ratio(
    baseline: Sequence[Verdict], candidate: Sequence[Verdict], case: Case, level: float = USUAL_LEVEL
) -> CapacityRatio | None:
    """Over all tasks. None unless both runs have the whole lowest load.

    `case` is any line of the set's answers. The runs may be on twins, or in different media, of one seed.
    """
    before, after = climbs_of(case, baseline), climbs_of(case, candidate)
    return ratio_of_climbs(list(before.values()), list(after.values()), level)


def ratio_of_climbs(
    baseline: Sequence[Climb], candidate: Sequence[Climb], level: float
) -> CapacityRatio | None:
    """Each run has a climb for each task."""
    if not all(climb.levels for climb in (*baseline, *candidate)):
        return None
    finished = min((len(each.levels) for each in (*baseline, *candidate) if each.end == "run"), default=None)
    if finished:
        baseline, candidate = ([cut_to(each, finished) for each in run] for run in (baseline, candidate))
    change = fmean(map(doublings, candidate)) - fmean(map(doublings, baseline))
    loads = _scene_changes(baseline, candidate)
    error = standard_error(loads, least=1 / len(loads[0]) / len(baseline))  # one task of one scene
    sampling, grid = error.margin(level), math.hypot(_grid_margin(baseline), _grid_margin(candidate))
    return {
        "ratio": 2**change,
        "interval": [2 ** _low_end(change, sampling, grid), 2 ** -_low_end(-change, sampling, grid)],
        "confidence": 1 - level,
        "p_value": error.p_value(change),
        "to_load": baseline[0].lowest * 2 ** (finished - 1) if finished else None,
    }


def ratio_direction(found: CapacityRatio) -> int:
    """1 for a gain beyond chance, -1 for such a loss, and otherwise 0."""
    low, high = found["interval"]
    return (low > 1) - (high < 1)


def cut_to(climb: Climb, loads: int) -> Climb:
    """As if the run had stopped after that many loads."""
    return climb if len(climb.levels) <= loads else Climb(climb.lowest, climb.levels[:loads], "run")


def _scene_changes(baseline: Sequence[Climb], candidate: Sequence[Climb]) -> list[list[float]]:
    """For each load. Where a climb has ended, its scenes score 0."""
    dropped: dict[int, float] = {}
    return [
        [after.get(scene, 0) - before.get(scene, 0) for scene in before | after]
        for before, after in zip_longest(scene_scores(baseline), scene_scores(candidate), fillvalue=dropped)
    ]


def _grid_margin(climbs: Sequence[Climb]) -> float:
    """A figure that is only a bound has no fall to place."""
    return fmean(0 if limit_of(climb) else grid_margin(climb) for climb in climbs)


def _low_end(change: float, sampling: float, grid: float) -> float:
    """The least true change, in doublings, that lies within hypot(sampling, min(grid, |itself|)) of that seen.

    The gaps between loads can misplace a change, but cannot make one out of nothing.
    """
    end = change - math.hypot(sampling, grid)
    is_within_grid = change > 0 and abs(end) < grid
    return (change**2 - sampling**2) / (2 * change) if is_within_grid else max(end, -_MOST_DOUBLINGS)
