"""All that `hayrick score --json` prints."""

import json
from collections import defaultdict
from typing import NotRequired, TypedDict, cast

from hayrick.scores import DEFAULT_THRESHOLD
from hayrick.scores.effective_length import EffectiveLength, effective_length
from hayrick.scores.makers import ScoreWarning, Tokens, main_maker, providers_of, tokens_of, warnings_of
from hayrick.scores.nll_scores import ContextWorth, NllPoint, bits_per_byte, context_worth, cumulative_nll
from hayrick.scores.tallies import (
    DepthTally,
    LengthTally,
    LoadTally,
    Tally,
    length_tallies,
    load_tallies,
    tally,
)
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine, Tier
from hayrick_scoring.capacity import add_capacity
from hayrick_scoring.headline import headline
from hayrick_scoring.intervals import grouped, wilson
from hayrick_scoring.records import SCORED, Record
from hayrick_scoring.totals import add_climb, coverage_of, signature, status_counts


class Headline(TypedDict):
    """1 is perfect and 0 is guessing. None unless every case of the tier was scored or too long."""

    score: float | None
    interval: list[float] | None


class TierCounts(Tier):
    scored: int
    too_long: int


class Capacity(TypedDict):
    statements: int
    interval: list[int]
    limited_by: str | None  # why the figure is only a bound


class Budget(TypedDict):
    reply_limit: int | None  # None for the server's own
    tokens_written: int | None  # None unless every reply has a count
    replies: int


class TaskScores(Tally):
    """A task on ledgers has `by_load` and `capacity`, and nothing by length or depth."""

    by_length: list[LengthTally]
    by_depth: list[DepthTally]
    effective_length: EffectiveLength | None
    by_load: list[LoadTally] | None
    capacity: Capacity | None


class QuestionTally(Tally):
    question: str
    answer: str
    needle: str
    by_length: list[LengthTally]
    fails_at_shortest: bool  # so the question is at fault, or too hard, whatever the length


class Counts(TypedDict):
    cases: int
    scored: int
    truncated: int
    too_long: int
    error: int
    missing: int
    unknown_skipped: int
    unreadable: NotRequired[int]  # only under the rules "exact" and "ledger". These are scored, as wrong
    not_needed: NotRequired[int]  # with no line, above the end of a climb. These are not `missing`


class Coverage(TypedDict):
    scored: int
    set_cases: int
    tier: str | None  # the longest whose every case was scored or too long
    partial: bool  # the run is not the whole set, exactly that tier, or a finished climb


class Scores(TypedDict):
    """What --json prints. The keys from `recall` to `by_depth` are those of the task "needle".

    In a set with tiers, `effective_length` and `by_length` are over all tasks. Other sets have no `headline`.
    """

    set: str
    version: str
    digest: str
    unit: str
    model: str | None
    settings: Record
    providers: dict[str, int]
    tokens: Tokens | None
    recall: float | None
    recall_interval: list[float] | None
    strict_recall: float | None
    strict_recall_interval: list[float] | None
    effective_length: EffectiveLength | None
    by_length: list[LengthTally] | None
    by_depth: list[DepthTally] | None
    by_task: dict[str, TaskScores]
    by_question: list[QuestionTally] | None  # for a user's own questions, the worst first
    headline: dict[str, Headline] | None
    tiers: dict[str, TierCounts] | None
    by_load: list[LoadTally] | None
    capacity: Capacity | None
    budget: Budget | None
    cumulative_nll: list[NllPoint]
    context_worth: ContextWorth | None
    bits_per_byte: float | None
    samples: int  # the most that any case has
    counts: Counts
    coverage: Coverage
    disagreements: list[str]
    warnings: list[ScoreWarning]
    signature: str


def recall_interval(needle: Tally | None) -> list[float] | None:
    """Wilson's, as if the cases were independent, so that it compares with published figures."""
    if needle is None or needle["score"] is None:
        return None
    return wilson(needle["score"], needle["scored"])


def task_scores(verdicts: list[Verdict], threshold: float) -> TaskScores:
    has_loads = "load" in verdicts[0]
    return {
        **tally(verdicts),
        "by_length": [] if has_loads else length_tallies(verdicts),
        "by_depth": [{"depth": depth, **tally(group)} for depth, group in grouped(verdicts, "depth")],
        "effective_length": None if has_loads else effective_length(verdicts, threshold),
        "by_load": load_tallies(verdicts) if has_loads else None,
        "capacity": None,
    }


def tier_counts(verdicts: list[Verdict], tier: Tier) -> TierCounts:
    """A case counts once, though a harness may run it several times."""
    within = [verdict for verdict in verdicts if verdict["length"] <= tier["length"]]
    scored = {verdict["id"] for verdict in within if verdict["status"] in SCORED}
    too_long = {verdict["id"] for verdict in within if verdict["status"] == "too_long"} - scored
    return {**tier, "scored": len(scored), "too_long": len(too_long)}


def add_tiers(result: Scores, first: AnswerLine, verdicts: list[Verdict], threshold: float) -> None:
    """The scores that are taken over all tasks."""
    shortest_first = sorted(first["tiers"].items(), key=lambda item: item[1]["length"])
    tiers = {name: tier_counts(verdicts, tier) for name, tier in shortest_first}
    result["tiers"] = tiers or None
    headlines = {name: cast(Headline, headline(verdicts, tier)) for name, tier in tiers.items()}
    result["headline"] = headlines or None
    result["by_length"] = length_tallies(verdicts)
    base_length = first.get("base_length") or min(verdict["length"] for verdict in verdicts)
    result["effective_length"] = effective_length(verdicts, threshold, base_length)


def question_tally(case: AnswerLine, verdicts: list[Verdict]) -> QuestionTally:
    by_length = length_tallies(verdicts)
    at_base = next((row["strict_score"] for row in by_length if row["length"] == case["base_length"]), None)
    return {
        "question": case["question"],
        "answer": case["answers"][0],
        "needle": case["needles"][0]["text"],
        **tally(verdicts),
        "by_length": by_length,
        "fails_at_shortest": at_base is not None and at_base < 0.5,
    }


def add_questions(result: Scores, cases: list[AnswerLine], verdicts: list[Verdict]) -> None:
    """No question is left out of the effective length, or a model would gain by failing at the shortest."""
    by_id = {case["id"]: case for case in cases}
    groups = defaultdict(list)
    for verdict in verdicts:
        case = by_id[verdict["id"]]
        groups[case["question"], case["needles"][0]["text"]].append(verdict)
    rows = [question_tally(by_id[group[0]["id"]], group) for _, group in sorted(groups.items())]
    result["by_question"] = sorted(rows, key=lambda row: (not row["scored"], row["strict_score"] or 0))
    scores = result["by_task"][cases[0]["task"]]
    failing = sum(row["fails_at_shortest"] for row in rows)
    if failing and scores["effective_length"] and scores["effective_length"]["length"] is None:
        cause = f"{failing:,} of the {len(rows):,} questions fail even at the shortest length"
        scores["effective_length"]["reason"] = f"{scores['effective_length']['reason']}: {cause}"
    result["effective_length"] = scores["effective_length"]
    result["by_length"], result["by_depth"] = scores["by_length"], scores["by_depth"]


def counts_of(cases: list[AnswerLine], verdicts: list[Verdict], skipped: int) -> Counts:
    counts = cast(Counts, status_counts(verdicts) | {"unknown_skipped": skipped})
    if cases[0]["rule"] in ("exact", "ledger"):
        counts["unreadable"] = sum(not verdict.get("readable", True) for verdict in verdicts)
    return counts


def summarise(
    cases: list[AnswerLine], verdicts: list[Verdict], threshold: float = DEFAULT_THRESHOLD, skipped: int = 0
) -> Scores:
    first = cases[0]  # every line repeats what is true of the whole set
    counts = counts_of(cases, verdicts, skipped)
    coverage = cast(Coverage, coverage_of(first, verdicts))
    by_task = {
        task: task_scores(group, threshold) for task, group in grouped(verdicts, "task") if task != "nll"
    }
    needle = by_task.get("needle")
    documents = [verdict for verdict in verdicts if "nll" in verdict]
    disagreements = [verdict["id"] for verdict in verdicts if verdict.get("score") != verdict.get("strict")]
    settings = json.loads(main_maker(verdicts))
    model = settings.pop("model", None)
    result: Scores = {
        "set": first["set"],
        "version": first["version"],
        "digest": first["digest"],
        "unit": first["unit"],
        "model": model,
        "settings": settings,
        "providers": providers_of(verdicts),
        "tokens": tokens_of(verdicts),
        "recall": needle["score"] if needle else None,
        "recall_interval": recall_interval(needle),
        "strict_recall": needle["strict_score"] if needle else None,
        "strict_recall_interval": needle["strict_interval"] if needle else None,
        "effective_length": needle["effective_length"] if needle else None,
        "by_length": needle["by_length"] if needle else None,
        "by_depth": needle["by_depth"] if needle else None,
        "by_task": by_task,
        "by_question": None,
        "headline": None,
        "tiers": None,
        "by_load": None,
        "capacity": None,
        "budget": None,
        "cumulative_nll": cumulative_nll(documents),
        "context_worth": context_worth(documents),
        "bits_per_byte": bits_per_byte(documents),
        "samples": max(verdict.get("samples", 1) for verdict in verdicts),
        "counts": counts,
        "coverage": coverage,
        "disagreements": disagreements,
        "warnings": warnings_of(verdicts),
        "signature": signature(first, coverage),
    }
    if first["rule"] == "exact" and "tiers" in first:  # a set that was built short of its first tier has none
        add_tiers(result, first, verdicts, threshold)
    if first["rule"] == "ledger":
        result["by_task"] = {task: by_task[task] for task in first["cases_per_load"] if task in by_task}
        result["by_load"] = load_tallies(verdicts)
        add_capacity(cast(Record, result), verdicts)
        add_climb(first, cast(Record, result), verdicts)
    if first["rule"] == "any":
        add_questions(result, cases, verdicts)
    return result
