"""The longest length at which a model still meets a threshold. docs/statistics.md gives the method."""

import math
from collections import Counter
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple, TypedDict

from hayrick.scores import DEFAULT_THRESHOLD
from hayrick.scores.tallies import figure_of, less
from hayrick.scores.verdicts import Verdict
from hayrick_scoring.intervals import Estimate, Observation, bounds, estimate_of, grouped

NOT_RUN = "no case was scored"
LACKS_TASKS = "no length was scored on every task"
NO_BASE = "the set's shortest length, the base, was not scored on every task"
NEAR_CHANCE = "the base is too near chance to measure a fall from it"
CANNOT_TELL = "the cases cannot tell where the score falls under the threshold"
UNDER_THRESHOLD = "even the shortest length is under the threshold"
POOL_SIZES = (1, 2, 4)
CERTAIN = Estimate(1, math.inf)  # stands in for the base where the threshold is a plain score


class EffectiveLength(TypedDict):
    length: int | None
    at_least: bool  # there is no next length, or it has no score, so the model may reach further
    interval: list[int | None] | None  # the longest that surely passes or 0; the shortest that surely fails
    reason: str | None  # why there is no length
    cases: int
    lengths_not_run: list[int]
    threshold: float
    base: float | None  # if not None, `threshold` is a share of this score, the shortest length's


class Level(NamedTuple):
    """The strict score at one length."""

    length: int
    cases: int
    estimate: Estimate


def levels_of(verdicts: list[Verdict]) -> list[Level]:
    """Each task weighs the same, however many of its cases were run."""
    levels = []
    for length, group in grouped((verdict for verdict in verdicts if "strict" in verdict), "length"):
        cases = Counter(verdict["task"] for verdict in group)
        most = max(cases.values())
        observations = [Observation(each, each["strict"], most / cases[each["task"]]) for each in group]
        levels.append(Level(length, len(group), estimate_of(observations)))
    return levels


def at_lengths_with_every_task(verdicts: list[Verdict]) -> list[Verdict]:
    """A length at which only the easy tasks were run says nothing of the set."""
    whole = []
    for _, group in grouped(verdicts, "length"):
        if {each["task"] for each in group} == {each["task"] for each in group if "strict" in each}:
            whole += group
    return whole


def pooled(levels: list[Level]) -> Estimate:
    cases = sum(level.cases for level in levels)
    right = sum(level.cases * level.estimate.share for level in levels)
    return Estimate(right / cases, cases**2 / sum(level.cases**2 / level.estimate.worth for level in levels))


def never_rising(levels: list[Level]) -> list[list[Level]]:
    """Isotonic regression: a length that outscores those before it is pooled with them."""
    pools: list[list[Level]] = []
    for level in levels:
        pools.append([level])
        while len(pools) > 1 and pooled(pools[-1]).share > pooled(pools[-2]).share:
            pools[-2:] = [pools[-2] + pools[-1]]
    return pools


def sure_run(levels: list[Level], is_sure: Callable[[list[Level]], bool]) -> list[int]:
    """The lengths before the first that leaves doubt, alone and when pooled with those after it.

    Scores do not rise, so longer lengths can help to show a pass, and shorter ones a failure. Stopping at the
    first doubt keeps one lucky length in many from deciding.
    """
    lengths = []
    for index, level in enumerate(levels):
        if not any(is_sure(levels[index : index + size]) for size in (*POOL_SIZES, len(levels))):
            break
        lengths.append(level.length)
    return lengths


def longest_passing(levels: list[Level], least_score: float) -> int:
    """By the smoothed scores, or 0 if none passes."""
    passing = [pool for pool in never_rising(levels) if round(pooled(pool).share - least_score, 12) >= 0]
    return passing[-1][-1].length if passing else 0


def base_problem(verdicts: list[Verdict], first: Level, threshold: float, base_length: int) -> str | None:
    if first.length != base_length:
        return NO_BASE
    chance = fmean(verdict.get("chance", 0) for verdict in verdicts if verdict["length"] == base_length)
    return NEAR_CHANCE if threshold * bounds(first.estimate)[0] <= chance else None


def is_flawless(levels: list[Level], threshold: float) -> bool:
    """No miss in more cases than luck explains. They may lie in too few scenes to narrow the interval."""
    cases = sum(level.cases for level in levels)
    return all(level.estimate.share == 1 for level in levels) and threshold**cases < 0.05


def length_and_interval(
    levels: list[Level], threshold: float, has_base: bool
) -> tuple[int, list[int | None], str | None]:
    """The length, its interval, and any reason not to give the length."""
    base = levels[0].estimate if has_base else CERTAIN
    length = longest_passing(levels, threshold * base.share)
    # The base passes by definition.
    given, others = (levels[0].length, levels[1:]) if has_base else (0, levels)

    def margin(pool: list[Level]) -> list[float]:
        """A 95% interval for how far these lengths lie above the threshold, with the base's doubt added."""
        return less(figure_of(pooled(pool)), figure_of(base), threshold)["interval"]

    passes = sure_run(others, lambda pool: margin(pool)[0] >= 0)
    fails = sure_run(others[::-1], lambda pool: margin(pool)[1] < 0)
    low = min(length, max(passes, default=given))
    high = min((each for each in fails if each > length), default=None)
    if high == levels[0].length:
        return length, [low, high], UNDER_THRESHOLD
    none_is_sure = bool(others) and not passes and high is None
    in_doubt = not length or (none_is_sure and not is_flawless(levels, threshold))
    return length, [low, high], CANNOT_TELL if in_doubt else None


def effective_length(
    verdicts: list[Verdict], threshold: float = DEFAULT_THRESHOLD, base_length: int | None = None
) -> EffectiveLength:
    """The longest length whose strict score, smoothed so that it never rises, meets the threshold.

    With `base_length`, the threshold is a share of that length's score. Lengths may have any number of cases.
    """
    levels = levels_of(at_lengths_with_every_task(verdicts))
    if levels:
        reason = base_problem(verdicts, levels[0], threshold, base_length) if base_length else None
    else:
        reason = LACKS_TASKS if any("strict" in each for each in verdicts) else NOT_RUN
    length, interval = 0, None
    if not reason:
        length, interval, reason = length_and_interval(levels, threshold, bool(base_length))
    reached = 0 if reason else length
    scored = {level.length for level in levels}
    lengths = sorted({verdict["length"] for verdict in verdicts})
    next_length = min((each for each in lengths if each > reached), default=None)
    return {
        "length": reached or None,
        "at_least": bool(reached) and next_length not in scored,
        "interval": interval,
        "reason": reason,
        "cases": sum(level.cases for level in levels if level.length <= reached),
        "lengths_not_run": [each for each in lengths if each < reached and each not in scored],
        "threshold": threshold,
        "base": levels[0].estimate.share if base_length in scored else None,
    }
