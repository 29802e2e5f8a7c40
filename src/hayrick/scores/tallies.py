"""Mean scores with their intervals, over all of some cases and by length or load."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from hayrick.scores.verdicts import Verdict
from hayrick_scoring.intervals import Estimate, Observation, bounds, count_units, estimate_of, grouped


class Tally(TypedDict):
    """Mean scores and their 95% intervals over some cases, or None if none was scored."""

    cases: int
    scored: int
    score: float | None
    interval: list[float] | None
    strict_score: float | None
    strict_interval: list[float] | None
    one_haystack: bool  # so the intervals hold for that haystack only


class LengthTally(Tally):
    length: int


class LoadTally(Tally):
    load: int


class DepthTally(Tally):
    depth: float


class Figure(TypedDict):
    """A share right, or a difference of such shares, with its 95% interval."""

    value: float
    interval: list[float]


def figure_of(estimate: Estimate) -> Figure:
    return {"value": estimate.share, "interval": bounds(estimate)}


def less(figure: Figure, base: Figure, share: float = 1) -> Figure:
    """The figure less that share of the base, with Newcombe's interval. The two must rest on different cases."""
    (low, high), (base_low, base_high) = figure["interval"], base["interval"]
    value = figure["value"] - share * base["value"]
    down = math.hypot(figure["value"] - low, share * (base_high - base["value"]))
    up = math.hypot(high - figure["value"], share * (base["value"] - base_low))
    return {"value": value, "interval": [value - down, value + up]}


def observed(verdicts: Iterable[Verdict], key: Literal["score", "strict"]) -> list[Observation]:
    return [Observation(verdict, verdict[key]) for verdict in verdicts if key in verdict]


def mean_and_interval(observations: Sequence[Observation]) -> tuple[float | None, list[float] | None]:
    """The mean score and its 95% interval, which allows for shared haystacks. A case may be observed twice."""
    if not observations:
        return None, None
    estimate = estimate_of(observations)
    return estimate.share, bounds(estimate)


def tally(verdicts: Sequence[Verdict]) -> Tally:
    lenient, strict = observed(verdicts, "score"), observed(verdicts, "strict")
    score, interval = mean_and_interval(lenient)
    strict_score, strict_interval = (score, interval) if strict == lenient else mean_and_interval(strict)
    return {
        "cases": len(verdicts),
        "scored": len(strict),
        "score": score,
        "interval": interval,
        "strict_score": strict_score,
        "strict_interval": strict_interval,
        "one_haystack": count_units(strict, "haystack") == 1,
    }


def length_tallies(verdicts: list[Verdict]) -> list[LengthTally]:
    return [{"length": length, **tally(group)} for length, group in grouped(verdicts, "length")]


def load_tallies(verdicts: list[Verdict]) -> list[LoadTally]:
    return [{"load": load, **tally(group)} for load, group in grouped(verdicts, "load")]
