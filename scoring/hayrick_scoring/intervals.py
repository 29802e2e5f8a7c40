"""Groups of verdicts, and the intervals of their scores."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hayrick_scoring.records import Case, Verdict

Z_FOR_95_PERCENT = 1.959964
WORST_CASE_WEIGHT = 0.25  # in haystacks


class Observation(NamedTuple):
    verdict: Verdict
    score: float  # from 0 to 1
    weight: float = 1.0


class Estimate(NamedTuple):
    share: float
    worth: float  # how many independent cases would fix the share as well


def grouped(verdicts: Iterable[Verdict], key: str) -> list[tuple[Any, list[Any]]]:
    """Each value of the key but None, in order, with the verdicts that have it."""
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict[key]].append(verdict)
    return sorted(group for group in groups.items() if group[0] is not None)


def wilson(share: float, count: float, z: float = Z_FOR_95_PERCENT) -> list[float]:
    """The Wilson score interval, as [low, high]."""
    middle = share + z * z / (2 * count)
    spread = z * math.sqrt(share * (1 - share) / count + (z / count) ** 2 / 4)
    scale = 1 + z * z / count
    ends = [(middle - spread) / scale, (middle + spread) / scale]
    # Rounding error must not leave an end just short of 0 or 1, or past it.
    return [min(1, max(0, round(end, 12))) for end in ends]


def bounds(estimate: Estimate, z: float = Z_FOR_95_PERCENT) -> list[float]:
    """Wilson's interval with a continuity correction, without which it misses too often on a few cases."""
    share, worth = estimate
    half_a_case = 0.5 / worth
    low, _ = wilson(max(0, share - half_a_case), worth, z)
    _, high = wilson(min(1, share + half_a_case), worth, z)
    return [low, high]


def weighted_mean(observations: Sequence[Observation]) -> float:
    total = math.fsum(each.weight for each in observations)
    return math.fsum(each.weight * each.score for each in observations) / total


def count_units(observations: Sequence[Observation], unit: str) -> int:
    return len({each.verdict[unit] for each in observations})


def level_of(case: Case) -> int:
    """Its place on the set's axis: its load if it is a ledger's, whose lengths all differ, or else its length."""
    return int(case.get("load") or case["length"])


def haystack_of(case: Case) -> str:
    if "scene" in case:
        return f"{level_of(case)}, scene {case['scene']}"
    # At every length, trial 0 starts where the source does.
    return f"{case['length']}, trial {case['trial']}" if case.get("trial") else "start"


def strata_of(observations: Sequence[Observation], unit: str) -> list[list[Observation]]:
    """One for each length, or load. One with one unit shows no spread, so it joins its neighbour."""
    by_level = defaultdict(list)
    for each in observations:
        by_level[level_of(each.verdict)].append(each)
    strata: list[list[Observation]] = []
    for level in sorted(by_level):
        if not strata or count_units(strata[-1], unit) > 1:
            strata.append([])
        strata[-1] += by_level[level]
    if len(strata) > 1 and count_units(strata[-1], unit) < 2:
        strata[-2:] = [strata[-2] + strata[-1]]
    return strata


def estimate_of(observations: Sequence[Observation]) -> Estimate:
    """The unit is the haystack or, if there is only one, the case. Differences between lengths add no doubt.

    docs/statistics.md gives how often the intervals that rest on this hold the truth.
    """
    unit = "haystack" if count_units(observations, "haystack") > 1 else "id"
    share, cases = weighted_mean(observations), count_units(observations, "id")
    if unit == "id" and cases == 1:
        return Estimate(share, 1)
    freedom = 0
    residuals: dict[str, float] = defaultdict(float)
    weights: dict[str, float] = defaultdict(float)
    for stratum in strata_of(observations, unit):
        mean, units = weighted_mean(stratum), count_units(stratum, unit)
        freedom += units - 1
        correction = math.sqrt(units / (units - 1))  # Bessel's
        for verdict, score, weight in stratum:
            residuals[verdict[unit]] += weight * (score - mean) * correction
            weights[verdict[unit]] += weight
    total = sum(weights.values())
    # Any one case could have gone otherwise. `seen` is 1 ÷ the worth that the spread suggests.
    variance = max(sum(each**2 for each in residuals.values()) / total**2, 1 / cases**2)
    seen = variance / (share * (1 - share)) if 0 < share < 1 else 1 / cases
    least = total**2 / sum(each**2 for each in weights.values())  # if each unit is all right or all wrong
    # A few units may agree by luck. So the worst case has some weight, and a discount does as Student's t does.
    worth = (freedom + WORST_CASE_WEIGHT) / (freedom * seen + WORST_CASE_WEIGHT / least)
    return Estimate(share, max(least, worth * freedom / (freedom + 2)))
