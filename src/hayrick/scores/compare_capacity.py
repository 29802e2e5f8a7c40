"""Two runs on ledgers, by their capacities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from hayrick._util.strings import plural
from hayrick.scores.capacity_ratio import CapacityRatio, cut_to, ratio_direction, ratio_of_climbs
from hayrick.scores.comparison import CapacityComparison, CapacityFinding, CapacityRow
from hayrick.scores.matching import Matched, counterparts, match
from hayrick.scores.scored import Scored
from hayrick.scores.summary import Capacity
from hayrick.scores.verdicts import Verdict
from hayrick_scoring.capacity import Climb, above_chance, budget_of, capacity_of, climb_of, limit_of

LARGE_LOSS = 0.5
"""Of a capacity: one step of the loads."""
_TASKS_SHARE = 0.8  # of the level of the test over all tasks, split among them

Climbs = Mapping[str, Climb]
"""By task."""


@dataclass(frozen=True)
class Climbed:
    """`matched` leaves out the loads above a climb that has ended, which count as guesses."""

    matched: Matched
    baseline: Climbs
    candidate: Climbs


def climbed(baseline: Scored, candidate: Scored | None) -> Climbed:
    first, asked = baseline.cases[0], {case["task"] for case in baseline.cases}
    tasks = [task for task in first["cases_per_load"] if task in asked]
    others = [each for each in counterparts(baseline, candidate) if each] if candidate else []
    runs = [{task: climb_of(first, task, run) for task in tasks} for run in (baseline.verdicts, others)]
    ends = {task: min(_last_load(run[task]) for run in runs) for task in tasks}
    dropped = {case["id"] for case in baseline.cases if case["load"] > ends[case["task"]]}
    return Climbed(match(baseline, candidate, dropped), *runs)


def _last_load(climb: Climb) -> float:
    """The highest that counts. A climb that only stopped early has no end."""
    return math.inf if climb.end == "run" else climb.lowest * 2 ** (len(climb.levels) - 1)


def compare_capacity(runs: Climbed, level: float) -> tuple[CapacityComparison, list[str]]:
    """And its doubts. Nothing is found to be worse if the candidate's lower reply limit may be the cause."""
    before, after = list(runs.baseline.values()), list(runs.candidate.values())
    overall, by_task, tested = ratio_tests(runs.baseline, runs.candidate, level)
    if read := _loads_within_window(runs):  # so that a longer window cannot hide a loss
        within = ratio_tests(_lowest(runs.baseline, read), _lowest(runs.candidate, read), level)[2]
        tested += [each for each in within if ratio_direction(each) < 0 or each["task"] is None]
    budgets = [budget_of(_verdicts(run)) for run in (before, after)]
    cut_short = _cut_by_lower_limit(before, after, [budget["reply_limit"] for budget in budgets])
    losses_allowed = [max(0.0, 1 - each["interval"][0]) for each in tested if each["task"] is None]
    bounded = [climb for climb in before if climb.levels and limit_of(climb) not in (None, "floor")]
    tops = [*map(_highest_read, bounded), *([overall["to_load"]] if overall and overall["to_load"] else [])]
    result: CapacityComparison = {
        **_row(before, after, overall),
        "by_task": {
            task: _row([runs.baseline[task]], [runs.candidate[task]], by_task[task]) for task in by_task
        },
        "worse": [] if "candidate" in cut_short else [each for each in tested if ratio_direction(each) < 0],
        "better": [] if "baseline" in cut_short else [each for each in tested if ratio_direction(each) > 0],
        "lowest_load": before[0].lowest,
        "holds_to_load": min(tops, default=None),
        "budgets": {"baseline": budgets[0], "candidate": budgets[1]},
        "loss_ruled_out": max(losses_allowed, default=None),
    }
    limits = [
        f"the runs have different reply limits, and the {role}'s cut short {count:,} of its replies, "
        "so run both with one --max-output-tokens"
        for role, count in cut_short.items()
    ]
    return result, [*limits, *_doubts(runs, result)]


def ratio_tests(
    baseline: Climbs, candidate: Climbs, level: float
) -> tuple[CapacityRatio | None, dict[str, CapacityRatio | None], list[CapacityFinding]]:
    """Over all tasks; by task; and all of those together, in that order."""
    overall = ratio_of_climbs(list(baseline.values()), list(candidate.values()), level)
    own_level = level * _TASKS_SHARE / len(baseline) if len(baseline) > 1 else level
    by_task = {task: ratio_of_climbs([baseline[task]], [candidate[task]], own_level) for task in baseline}
    named = [(None, overall), *(by_task.items() if len(by_task) > 1 else ())]
    return overall, by_task, [{"task": task, **found} for task, found in named if found]


def _lowest(climbs: Climbs, loads: int) -> Climbs:
    return {task: cut_to(climb, loads) for task, climb in climbs.items()}


def _row(baseline: Sequence[Climb], candidate: Sequence[Climb], ratio: CapacityRatio | None) -> CapacityRow:
    before, after = (cast(Capacity | None, capacity_of(run)) for run in (baseline, candidate))
    return {"baseline": before, "candidate": after, "ratio": ratio}


def _verdicts(climbs: Sequence[Climb]) -> list[Verdict]:
    return [cast(Verdict, each) for climb in climbs for level in climb.levels for each in level]


def _highest_read(climb: Climb) -> int:
    return max((each["load"] for each in _verdicts([climb]) if "strict" in each), default=climb.lowest)


def _loads_within_window(runs: Climbed) -> int:
    """How many loads lie below the first ledger that only the baseline refused, or 0 if there is none."""
    lowest = next(iter(runs.baseline.values())).lowest
    first_refused = min((own["load"] for own, _ in runs.matched.newly_answered), default=lowest)
    return int(math.log2(first_refused // lowest))


def _cut_by_lower_limit(
    baseline: Sequence[Climb], candidate: Sequence[Climb], limits: Sequence[int | None]
) -> dict[str, int]:
    """By role, the replies that the other run's limit might have let finish. The server's own may be the lower."""
    cut, roles = {}, ("baseline", "candidate")
    for role, run, own, other in zip(roles, (baseline, candidate), limits, reversed(limits), strict=True):
        count = sum(each["status"] == "truncated" and not each.get("readable") for each in _verdicts(run))
        if count and own != other and not (own and other and own > other):
            cut[role] = count
    return cut


def _doubts(runs: Climbed, result: CapacityComparison) -> Iterator[str]:
    if failed := runs.matched.counts["failed_in_both"]:
        yield f"the baseline failed on {plural(failed, 'case')}, which ends its climb early, so run it again"
    allowed, lowest = result["loss_ruled_out"], result["lowest_load"]
    if allowed is None or result["baseline"] is None:
        yield f"a capacity needs every case of load {lowest:,}, and a run lacks some"
    elif not runs.matched.answered:
        yield "there is no case that both answered"
    elif result["baseline"]["limited_by"] == "floor":
        yield f"the baseline is at chance on the lowest load, {lowest:,} statements, so it has nothing to lose"
    elif max(map(_doublings_gained, runs.baseline.values())) <= 1:
        yield f"the baseline's capacity is too near {lowest:,} statements, the lowest load, for a large loss to show"
    elif allowed >= LARGE_LOSS and not result["worse"]:
        yield f"the interval still allows a loss of {allowed:.0%} of the capacity, so run more scenes"


def _doublings_gained(climb: Climb) -> float:
    """Over a model that only guesses."""
    return sum(sum(map(above_chance, level)) / len(level) for level in climb.levels)
