"""Capacity: the load at which a model gets half right, by the Spearman-Kärber estimate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from hayrick_scoring.intervals import Z_FOR_95_PERCENT, grouped
from hayrick_scoring.records import SCORED, Record, Verdict

LEAST_MARGIN = 0.03
MOST_MARGIN = 0.4  # or with very few scenes, even a perfect score would be at chance
BOUNDS = {
    "run": "the run stopped early",
    "window": "a longer ledger was refused",
    "set": "the set has no higher load",
}


class Climb(NamedTuple):
    """One task's verdicts at each load that counts, lowest first."""

    lowest: int
    levels: list[list[Verdict]]
    end: str  # "chance", or a key of BOUNDS
    next_load: int | None = None  # the one that a run should ask next, unless the task is dropped


def above_chance(verdict: Verdict) -> float:
    """1 if right, and 0 on average for a guess. A refusal, or a reply with no answer, counts as a guess."""
    if not verdict.get("readable"):
        return 0.0
    return float((verdict["strict"] - verdict["readable"] * verdict["chance"]) / (1 - verdict["chance"]))


def is_at_chance(level: Sequence[Verdict]) -> bool:
    """Within two standard errors of what guessing scores. Only the cases with an answer add to that error."""
    odds = sum(each.get("readable", 0) * each["chance"] / (1 - each["chance"]) for each in level)
    margin = min(max(LEAST_MARGIN, 2 * math.sqrt(odds) / len(level)), MOST_MARGIN)
    return fmean(map(above_chance, level)) <= margin


def climb_of(case: Verdict, task: str, verdicts: Sequence[Verdict]) -> Climb:
    """Up to the second load in a row at chance. A load counts only if each case was scored or too long."""
    settled = [each for each in verdicts if each["task"] == task and each["status"] in (*SCORED, "too_long")]
    by_load, loads = dict(grouped(settled, "load")), case["loads"]
    levels: list[list[Verdict]] = []
    was_at_chance = was_refused = False
    for load in loads:
        level = by_load.get(load, [])
        if len({each["id"] for each in level}) < case["cases_per_load"][task]:
            return Climb(loads[0], levels, "window" if was_refused else "run", load)
        levels.append(level)
        refused = sum(each["status"] == "too_long" for each in level)
        was_refused = was_refused or (refused > 0 and not was_at_chance)
        if refused == len(level) or (was_at_chance and is_at_chance(level)):
            return Climb(loads[0], levels, "window" if was_refused else "chance")
        was_at_chance = is_at_chance(level)
    return Climb(loads[0], levels, "window" if was_refused else "chance" if was_at_chance else "set")


def climbs_of(case: Verdict, verdicts: Sequence[Verdict]) -> dict[str, Climb]:
    """For each task of the set that `case` is from."""
    return {task: climb_of(case, task, verdicts) for task in case["cases_per_load"]}


def doublings(climb: Climb) -> float:
    """log2 of the capacity."""
    return math.log2(climb.lowest) - 0.5 + sum(fmean(map(above_chance, level)) for level in climb.levels)


def scene_scores(climbs: Sequence[Climb]) -> list[dict[int, float]]:
    """For each load, what each of its scenes adds to the mean over the tasks. A dropped task adds 0."""
    loads: list[dict[int, float]] = [{} for _ in range(max(len(climb.levels) for climb in climbs))]
    for climb in climbs:
        for scenes, level in zip(loads, climb.levels):
            for scene, asked in grouped(level, "scene"):
                scenes[scene] = scenes.get(scene, 0) + fmean(map(above_chance, asked)) / len(climbs)
    return loads


def sampling_margin(loads: Sequence[Sequence[float]]) -> float:
    """Half of a 95% interval for the sum of the loads' means, given each scene's score."""
    spread = sum(variance(scenes) / len(scenes) if len(scenes) > 1 else 0.25 for scenes in loads)
    student = Z_FOR_95_PERCENT + 2.5 / max(1, len(loads[0]) - 1)
    return student * math.sqrt(spread)


def grid_margin(climb: Climb) -> float:
    """A fall from all to nothing within one doubling may lie anywhere in it. A slower fall shows its place."""
    shares = [min(1, max(0, fmean(map(above_chance, level)))) for level in climb.levels]
    return 0.5 * max(0, 1 - 4 * sum(share * (1 - share) for share in shares))


def limit_of(climb: Climb) -> str | None:
    is_refused = all(each["status"] == "too_long" for each in climb.levels[0])
    if is_at_chance(climb.levels[0]) and not is_refused and doublings(climb) < math.log2(climb.lowest):
        return "floor"
    return climb.end if climb.end in BOUNDS else None


def capacity_of(climbs: Sequence[Climb]) -> Record | None:
    """Of one task, or the geometric mean of several. None unless each has a whole lowest load."""
    if not all(climb.levels for climb in climbs):
        return None
    middle = fmean(map(doublings, climbs))
    sampling = sampling_margin([list(scenes.values()) for scenes in scene_scores(climbs)])
    margin = math.hypot(sampling, fmean(map(grid_margin, climbs)))
    limits = set(map(limit_of, climbs))
    bound = next((name for name in BOUNDS if name in limits), None)
    return {
        "statements": round(2**middle),
        "interval": [math.floor(2 ** (middle - margin)), math.ceil(2 ** (middle + margin))],
        "limited_by": "floor" if limits == {"floor"} else bound,
    }


def capacity_text(capacity: Record | None, lowest: int) -> str:
    if capacity is None:
        return "none: some cases of the lowest load were not run, or ended in an error"
    if capacity["limited_by"] == "floor":
        return f"under {lowest:,} statements"
    if capacity["limited_by"]:
        bound = "at least {statements:,} statements [95%: {interval[0]:,} or more]".format_map(capacity)
        return f"{bound}: {BOUNDS[capacity['limited_by']]}"
    return "{statements:,} statements [95%: {interval[0]:,} to {interval[1]:,}]".format_map(capacity)


def budget_of(verdicts: Sequence[Verdict]) -> Record:
    """The reply limit, or None for the server's own; and the tokens written, where every line has a count."""
    scored = [each for each in verdicts if each["status"] in SCORED]
    limit = max((each.get("reply_limit", 0) for each in scored), default=0)
    counts = [each["output_tokens"] for each in scored if type(each.get("output_tokens")) is int]
    written = sum(counts) if counts and len(counts) == len(scored) else None
    replies = sum(each.get("samples", 1) for each in scored)
    return {"reply_limit": limit or None, "tokens_written": written, "replies": replies}


def budget_text(budget: Record) -> str:
    limit = "{reply_limit:,} tokens" if budget["reply_limit"] else "the server's own"
    is_counted = budget["tokens_written"] is not None
    written = "{tokens_written:,} in {replies:,} replies" if is_counted else "not counted"
    return f"reply limit: {limit}; tokens written: {written}".format_map(budget)


def capacity_lines(scores: Record, lowest: int) -> list[str]:
    rows = {**scores["by_task"], "all tasks": scores}
    lines = [f"  {name:<11}{capacity_text(row['capacity'], lowest)}" for name, row in rows.items()]
    return ["capacity, the load at which half the answers are right:", *lines, budget_text(scores["budget"])]


def add_capacity(scores: Record, verdicts: Sequence[Verdict]) -> list[str]:
    first = verdicts[0]
    climbs = climbs_of(first, verdicts)
    scores["capacity"], scores["budget"] = capacity_of(list(climbs.values())), budget_of(verdicts)
    for task, row in scores["by_task"].items():
        row["capacity"] = capacity_of([climbs[task]])
    return capacity_lines(scores, first["loads"][0])
