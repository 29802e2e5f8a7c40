"""Adding verdicts up into the scores that every set has."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

from hayrick_scoring.capacity import add_capacity, climbs_of
from hayrick_scoring.intervals import grouped, wilson
from hayrick_scoring.records import SCORED, UNSCORED, VERSION, Case, Record, Verdict


def score_haystack(predictions: Sequence[str], gold_needles: Sequence[str]) -> float:
    """The published metric: the share of predictions that contain their needle."""
    if len(predictions) != len(gold_needles) or len(predictions) == 0:
        raise ValueError("predictions and gold_needles must be equally long, and not empty")
    return sum(gold in output for output, gold in zip(predictions, gold_needles)) / len(predictions)


def settled_within(verdicts: Sequence[Verdict], tier: Mapping[str, Any]) -> list[Verdict]:
    """The tier's verdicts, if each of its cases was scored or too long. A harness may run a case twice."""
    within = [each for each in verdicts if each["length"] <= tier["length"]]
    settled = [each for each in within if each["status"] in (*SCORED, "too_long")]
    return settled if len({each["id"] for each in settled}) == tier["cases"] else []


def coverage_of(case: Case, verdicts: Sequence[Verdict]) -> Record:
    """A run is partial unless it is the whole set, or exactly a whole tier."""
    scored, tiers = sum(each["status"] in SCORED for each in verdicts), case.get("tiers", {})
    settled = len({each["id"] for each in verdicts if each["status"] in (*SCORED, "too_long")})
    whole = [name for name, tier in tiers.items() if settled_within(verdicts, tier)]
    longest = max(whole, key=lambda name: tiers[name]["length"], default=None)
    is_whole = scored >= case["set_cases"] or (longest is not None and settled == tiers[longest]["cases"])
    return {"scored": scored, "set_cases": case["set_cases"], "tier": longest, "partial": not is_whole}


def signature(case: Case, coverage: Mapping[str, Any]) -> str:
    """The line to publish beside a score."""
    parts = ["hayrick", f"set:{case['set']}", f"version:{case['version']}", f"digest:{case['digest'][:12]}"]
    if case.get("substituted"):
        parts.append("substituted")
    parts += [f"scorer:{VERSION}", f"scored:{coverage['scored']}/{coverage['set_cases']}"]
    if coverage["partial"]:
        parts.append("partial")
    elif coverage["scored"] < coverage["set_cases"]:
        parts.append(f"tier:{coverage['tier']}" if coverage["tier"] else "climb:finished")
    return "|".join(parts)


def status_counts(verdicts: Sequence[Verdict]) -> dict[str, int]:
    statuses = Counter(verdict["status"] for verdict in verdicts)
    counts = {"cases": len(verdicts), "scored": statuses["ok"] + statuses["truncated"]}
    return counts | {status: statuses[status] for status in ("truncated", *UNSCORED)}


def mean_of(verdicts: Sequence[Verdict], key: str) -> float | None:
    values = [verdict[key] for verdict in verdicts if key in verdict]
    return math.fsum(values) / len(values) if values else None


def averaged(samples: Sequence[Verdict]) -> Record:
    """One verdict for the scored samples of a case, so that it weighs the same however many it has."""
    verdict = dict(max(samples, key=lambda each: each["status"] == "truncated"), samples=len(samples))
    for key in verdict.keys() & {"score", "strict", "readable"}:
        verdict[key] = mean(float(each[key]) for each in samples)
    written = [each["output_tokens"] for each in samples if type(each.get("output_tokens")) is int]
    return verdict | {"output_tokens": sum(written) if len(written) == len(samples) else None}


def totals_of(verdicts: Sequence[Verdict]) -> Record:
    by_task = {
        task: {"score": mean_of(group, "score"), "strict_score": mean_of(group, "strict")}
        for task, group in grouped(verdicts, "task")
        if task != "nll"
    }
    return {
        **dict.fromkeys(("recall", "strict_recall", "recall_interval")),  # only needle cases have these
        "by_task": by_task,
        "counts": status_counts(verdicts),
        "signature": signature(verdicts[0], coverage_of(verdicts[0], verdicts)),
    }


def add_recall(scores: Record, verdicts: Sequence[Verdict]) -> list[str]:
    needles = [verdict for verdict in verdicts if verdict["task"] == "needle" and "score" in verdict]
    if needles:
        scores["recall"], scores["strict_recall"] = mean_of(needles, "score"), mean_of(needles, "strict")
        scores["recall_interval"] = wilson(scores["recall"], len(needles))
    return []  # the task's own line gives it


def finished_climbs(case: Case, verdicts: Sequence[Verdict]) -> dict[str, int]:
    """For each task that was asked as far as it needed to be, the highest load that counts."""
    climbs = climbs_of(case, verdicts)
    return {task: climb.levels[-1][0]["load"] for task, climb in climbs.items() if climb.end != "run"}


def not_needed(case: Case, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The cases with no line that lie above the end of their task's climb, where no reply could count."""
    ends = finished_climbs(case, verdicts)
    missing = (each for each in verdicts if each["status"] == "missing")
    return [each for each in missing if each["load"] > ends.get(each["task"], math.inf)]


def add_climb(case: Case, scores: Record, verdicts: Sequence[Verdict]) -> None:
    """A run on ledgers is whole once every task's climb has ended, however few of the cases that took."""
    is_finished = len(finished_climbs(case, verdicts)) == len(case["cases_per_load"])
    scores["coverage"] = {**coverage_of(case, verdicts), "partial": not is_finished}
    scores["signature"] = signature(case, scores["coverage"])
    scores["counts"]["not_needed"] = len(not_needed(case, verdicts))
    scores["counts"]["missing"] -= scores["counts"]["not_needed"]


def add_ledger_figures(scores: Record, verdicts: Sequence[Verdict]) -> list[str]:
    add_climb(verdicts[0], scores, verdicts)
    return add_capacity(scores, verdicts)
