"""The statistics of two results on the same cases: their difference, with its interval and its odds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple, TypedDict, TypeVar

from hayrick.scores.student import standard_error
from hayrick_scoring.intervals import Observation, bounds, estimate_of

USUAL_LEVEL = 0.05
"""The share of runs in which a 95% interval misses the truth."""
FEWEST_HAYSTACKS = 15
"""With fewer, a test over haystacks could miss a candidate that lost every case. The case is then the unit."""
_LEAST_ERROR_IN_NATS = 0.001

_Key = TypeVar("_Key", int, str)


class Pair(NamedTuple):
    """One case's two scores, each from 0 to 1, or its two log-probabilities."""

    id: str
    task: str
    length: int
    haystack: str
    baseline: float
    candidate: float
    weight: float = 1.0
    depth: float | None = None
    """Of its earliest target."""


class Difference(TypedDict):
    cases: int
    baseline: float
    """The share right, or the mean log-probability."""
    candidate: float
    difference: float
    """The candidate's less the baseline's."""
    interval: list[float]
    confidence: float
    """Of the interval: 0.95, or more where it is one of several tests."""
    p_value: float
    """Two-sided. It is under 1 - `confidence` exactly when the interval leaves out 0."""
    few_haystacks: bool
    """So the case is the unit, and the interval holds for these haystacks only."""


def difference_of(
    pairs: Sequence[Pair], level: float = USUAL_LEVEL, fewest_haystacks: int = FEWEST_HAYSTACKS
) -> Difference:
    """The interval is the scorer's, on each case's difference moved into the range of a score.

    The p-value is the level at which that interval just reaches 0.
    """
    by_case = has_few_haystacks(pairs, fewest_haystacks)
    observations = []
    for pair in pairs:
        place = {"id": pair.id, "length": pair.length, "haystack": pair.id if by_case else pair.haystack}
        observations.append(Observation(place, (1 + pair.candidate - pair.baseline) / 2, pair.weight))
    share, worth = estimate = estimate_of(observations)
    ends = bounds(estimate, NormalDist().inv_cdf(1 - level / 2))
    scale = fmean([pair.weight for pair in pairs])
    interval = [round(scale * (2 * end - 1), 12) for end in ends]
    z_seen = max(0, abs(share - 0.5) - 0.5 / worth) * 2 * math.sqrt(worth)
    return _difference(pairs, interval, level, math.erfc(z_seen / math.sqrt(2)), few_haystacks=by_case)


def logprob_difference_of(pairs: Sequence[Pair], level: float) -> Difference:
    """Student's interval, with the scene as the unit. Differences between lengths add no doubt."""
    lengths = grouped(pairs, lambda pair: pair.length).values()
    error = standard_error((_scene_changes(group, len(pairs)) for group in lengths), _LEAST_ERROR_IN_NATS)
    change, margin = change_in(pairs) / len(pairs), error.margin(level)
    return _difference(pairs, [change - margin, change + margin], level, error.p_value(change))


def _difference(
    pairs: Sequence[Pair], interval: list[float], level: float, p_value: float, *, few_haystacks: bool = False
) -> Difference:
    return {
        "cases": len(pairs),
        "baseline": fmean([pair.weight * pair.baseline for pair in pairs]),
        "candidate": fmean([pair.weight * pair.candidate for pair in pairs]),
        "difference": change_in(pairs) / len(pairs),
        "interval": interval,
        "confidence": 1 - level,
        "p_value": p_value,
        "few_haystacks": few_haystacks,
    }


def _scene_changes(pairs: Sequence[Pair], all_cases: int) -> list[float]:
    """Their mean is what these pairs add to the mean over all cases. A scene's size alone adds no spread."""
    scenes, total = grouped(pairs, lambda pair: pair.haystack).values(), change_in(pairs)
    mean = total / len(pairs)
    residuals = [change_in(scene) - mean * len(scene) for scene in scenes]
    return [(total + len(scenes) * residual) / all_cases for residual in residuals]


def direction(found: Difference, tolerance: float = 0) -> int:
    """1 for a gain beyond chance and `tolerance`, -1 for such a loss, and otherwise 0. Verdicts rest on this."""
    low, high = found["interval"]
    return (low > 0) - (high < 0) if abs(found["difference"]) > tolerance else 0


def change_in(pairs: Iterable[Pair]) -> float:
    """How many more cases the candidate has right, or how many more nats it has in all."""
    return math.fsum(pair.weight * (pair.candidate - pair.baseline) for pair in pairs)


def pooled(sets: Iterable[Sequence[Pair]]) -> list[Pair]:
    """Several sets' pairs, each set keeping the unit that it has alone."""
    found: list[Pair] = []
    for number, pairs in enumerate(sets):
        by_case = has_few_haystacks(pairs)
        for pair in pairs:
            case = f"set {number}, {pair.id}"
            found.append(pair._replace(id=case, haystack=case if by_case else pair.haystack))
    return found


def grouped(pairs: Iterable[Pair], key: Callable[[Pair], _Key]) -> dict[_Key, list[Pair]]:
    """In the keys' order."""
    groups = defaultdict(list)
    for pair in pairs:
        groups[key(pair)].append(pair)
    return {name: groups[name] for name in sorted(groups)}


def has_few_haystacks(pairs: Sequence[Pair], fewest: int = FEWEST_HAYSTACKS) -> bool:
    return len({pair.haystack for pair in pairs}) < fewest


def points_text(difference: float, interval: Sequence[float]) -> str:
    low, high = (end_text(end, "+") for end in interval)
    return f"{100 * difference:+z.1f} [{low}, {high}]"


def end_text(end: float, sign: str = "") -> str:
    """An interval's end in points."""
    return rounded_end(100 * end, 1, sign)


def rounded_end(end: float, decimals: int, sign: str) -> str:
    """It is never rounded to 0, which would hide the side that it lies on."""
    if end and not round(end, decimals):
        to_one_digit = float(f"{abs(end):.1g}")
        decimals = -math.floor(math.log10(to_one_digit))
    return f"{end:{sign}z.{decimals}f}"


def confidence_text(confidence: float) -> str:
    return f"{100 * confidence:.4g}%"
