"""A comparison, as JSON. Every difference is the candidate's figure less the baseline's."""

from typing import Any, Literal, TypedDict

from hayrick.scores.capacity_ratio import CapacityRatio
from hayrick.scores.makers import ScoreWarning, Tokens
from hayrick.scores.paired import Difference
from hayrick.scores.summary import Capacity

Verdict = Literal["regression", "inconclusive", "pass"]


class Totals(TypedDict):
    """A `Difference`, whose figures are None if no case could be paired."""

    cases: int
    baseline: float | None
    candidate: float | None
    difference: float | None
    interval: list[float] | None
    confidence: float | None
    p_value: float | None
    few_haystacks: bool


class LengthDifference(Difference):
    length: int


class DepthDifference(Difference):
    depths: list[int]
    """From and to, in percent."""


class Finding(Difference):
    """A part of a set on which the two differ beyond chance."""

    task: str | None
    from_length: int
    to_length: int
    that_length_only: bool
    depths: list[list[int]] | None
    """Each stretch from and to, in percent. None for all depths."""


class Breakdown(TypedDict):
    worse: list[Finding]
    """The one that fits best is first."""
    better: list[Finding]
    by_length: list[LengthDifference]
    by_task: dict[str, Difference]
    by_depth: list[DepthDifference]
    """Only for a gate."""


class WithinReach(Difference):
    """The cases that either run got right."""

    worse: list[Finding]
    better: list[Finding]


class LogprobComparison(Difference, Breakdown):
    """In nats."""

    within_reach: WithinReach | None
    """None if that is every case, or none. Where it shows a loss, `worse` is its own, and `better` always is."""
    tolerance: float
    capped: int
    """The cases whose change was held to the most that one case counts for."""
    loss_ruled_out: float | None


class CapacityRow(TypedDict):
    baseline: Capacity | None
    candidate: Capacity | None
    ratio: CapacityRatio | None


class CapacityFinding(CapacityRatio):
    task: str | None


class CapacityComparison(CapacityRow):
    by_task: dict[str, CapacityRow]
    worse: list[CapacityFinding]
    better: list[CapacityFinding]
    lowest_load: int
    holds_to_load: int | None
    """If a run stopped early, or the baseline's capacity is only a bound, a loss above this load would not show."""
    budgets: dict[str, dict[str, Any]]
    loss_ruled_out: float | None
    """As a share of the baseline's capacity."""


class Outcome(Totals):
    verdict: Verdict
    regression: bool
    sentence: str
    doubts: list[str]
    """What stands in the way of a pass, other than a regression."""
    loss_ruled_out: float | None
    """In a pass, the candidate has lost no more than this share of the cases."""
    logprob: LogprobComparison | None
    """Where both runs have log-probabilities. Of several sets, each has its own."""
    capacity: CapacityComparison | None
    """Of ledgers, which have no figures for the share right. Of several sets, each has its own."""


class PairCounts(TypedDict):
    wins: int
    losses: int
    """With every new refusal."""
    newly_refused: int
    newly_answered: int
    missing: int
    """Of the cases that the baseline answered, those for which the candidate has no line."""
    error: int
    not_in_baseline: int
    """Of the cases that the candidate answered, those for which the baseline has no line."""
    failed_in_baseline: int
    failed_in_both: int
    """Errors of the baseline that the candidate did not answer."""
    answered_by_neither: int


class Side(TypedDict):
    """These keys of one run's scores."""

    model: str | None
    settings: dict[str, Any]
    tokens: Tokens | None
    warnings: list[ScoreWarning]
    signature: str


class Sides(TypedDict):
    baseline: Side
    candidate: Side | None


class SetComparison(Outcome, Breakdown):
    unit: str
    refused_lengths: list[int]
    """Where the baseline answered, and the candidate only refused."""
    readable: Difference | None
    """In the share of replies that give an answer, right or wrong. None where the set's rule cannot tell."""
    find_length: bool
    """A run's cases were chosen by `--find-length`, so the two cannot be compared."""
    counts: PairCounts
    models: Sides
    settings_that_differ: dict[str, list[object]]
    """By dotted name: the baseline's value, then the candidate's."""


class Comparison(Outcome):
    sets: dict[str, SetComparison]
    skipped: dict[str, str]
    """The reason, by set."""
