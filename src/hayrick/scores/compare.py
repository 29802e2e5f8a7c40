"""The regression gate: one verdict on a candidate against a baseline, on any kind of set."""

from collections.abc import Mapping, Sequence
from typing import TypeVar, cast

from hayrick.errors import HayrickError
from hayrick.scores import DEFAULT_TOLERANCE
from hayrick.scores.compare_capacity import Climbed, climbed, compare_capacity
from hayrick.scores.compare_logprobs import compare_logprobs
from hayrick.scores.comparison import (
    Breakdown,
    CapacityComparison,
    Comparison,
    LogprobComparison,
    Outcome,
    SetComparison,
    Side,
    Totals,
)
from hayrick.scores.comparison_sentences import set_sentence, suite_sentence
from hayrick.scores.doubts import SEARCHED, asked_differently, baseline_gaps, doubts, is_length_search
from hayrick.scores.matching import Matched, match
from hayrick.scores.paired import USUAL_LEVEL, Difference, difference_of, direction, pooled
from hayrick.scores.parts import breakdown, parts_of
from hayrick.scores.scored import Scored
from hayrick.scores.summary_text import printable
from hayrick.scores.verdicts import flat_settings

# The test over all cases raises a false alarm in 2.5% of runs. The other tests share as much again.
_SETS_SHARE = 0.5  # of its level, for a suite's sets
_READABLE_SHARE = 0.2  # of a set's level. Its parts have the rest
_SHARE_BESIDE_LOGPROBS = 0.25  # of a set's level, for right and wrong

_NO_TOTALS = cast(Totals, dict.fromkeys(Totals.__annotations__) | {"cases": 0, "few_haystacks": False})
_Part = TypeVar("_Part", Totals, Side)


def compare(
    runs: Sequence[tuple[Scored, Scored | None]],
    not_in_baseline: Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
) -> Comparison:
    """One verdict from each set's baseline and candidate. None is a candidate with no predictions for its set.

    `not_in_baseline` names the sets that only the candidate ran. The sets share one rate of false alarms, so
    a set's intervals are wider in a suite than alone. `tolerance` is in nats.
    """
    matched, ledgers, skipped = _matched_sets(runs)
    level = USUAL_LEVEL * (_SETS_SHARE / len(matched) if len(matched) > 1 else 1)
    sets = {
        name: _compare_ledgers(ledgers[name], level)
        if name in ledgers
        else _compare_set(each, level, tolerance)
        for name, each in matched.items()
    }
    not_run = [f"the baseline did not run {printable(name)}" for name in not_in_baseline]
    first, *others = sets.values()
    outcome = _suite_outcome(sets, matched, not_run) if others else _lone_outcome(first, not_run)
    return {**outcome, "sets": sets, "skipped": skipped}


def _lone_outcome(only: SetComparison, not_run: list[str]) -> Outcome:
    doubted, loss_allowed = only["doubts"] + not_run, only["loss_ruled_out"]
    outcome = _outcome(only, only["regression"], doubted, loss_allowed, only["logprob"], only["capacity"])
    outcome["sentence"] = set_sentence({**only, **outcome})
    return outcome


def _suite_outcome(
    sets: dict[str, SetComparison], matched: dict[str, Matched], not_run: list[str]
) -> Outcome:
    """The sets that are judged by their share right are also tested together."""
    by_share = [name for name, each in sets.items() if each["by_length"] and not each["logprob"]]
    pairs = pooled(matched[name].pairs() for name in by_share)
    overall = difference_of(pairs) if pairs else None
    if overall:
        overall["few_haystacks"] = any(each["few_haystacks"] for each in sets.values())
    sign = direction(overall) if overall else 0
    doubted = [f"on {printable(name)}, {doubt}" for name, each in sets.items() for doubt in each["doubts"]]
    is_regression = sign < 0 or any(each["regression"] for each in sets.values())
    loss_allowed = max((sets[name]["loss_ruled_out"] or 0 for name in by_share), default=None)
    outcome = _outcome(overall, is_regression, doubted + not_run, loss_allowed)
    outcome["sentence"] = suite_sentence(outcome, sets, sign)
    return outcome


def _matched_sets(
    runs: Sequence[tuple[Scored, Scored | None]],
) -> tuple[dict[str, Matched], dict[str, Climbed], dict[str, str]]:
    """With the climbs of those that are ledgers, and why each other set is skipped."""
    matched: dict[str, Matched] = {}
    ledgers: dict[str, Climbed] = {}
    skipped: dict[str, str] = {}
    for baseline, candidate in runs:
        name = _free_name(baseline, {*matched, *skipped})
        if all(case["rule"] == "nll" for case in baseline.cases):
            skipped[name] = "NLL cases are neither right nor wrong, so read their losses with `hayrick score`"
        elif "load" in baseline.cases[0]:
            ledgers[name] = climbed(baseline, candidate)
            matched[name] = ledgers[name].matched
        else:
            matched[name] = match(baseline, candidate)
    if not matched:
        reasons = "; ".join(f"{printable(name)}: {reason}" for name, reason in skipped.items())
        raise HayrickError(f"there is nothing to compare ({reasons or 'no set was given'})")
    read = {
        name: each
        for name, each in matched.items()
        if each.pairs() or set(each.unpaired) - {"answered_by_neither"}
    }
    if read:
        skipped |= {name: "it was too long for both" for name in matched if name not in read}
    return read or matched, ledgers, skipped


def _free_name(scored: Scored, taken: set[str]) -> str:
    """Twins share their name."""
    name = scored.manifest["name"]
    free = name if name not in taken else f"{name}-{scored.manifest['digest'][:12]}"
    if free in taken:
        raise HayrickError(f"the set {printable(name)} is given more than once")
    return free


def _compare_set(matched: Matched, level: float, tolerance: float) -> SetComparison:
    if is_length_search(matched):
        return _set_result(matched, _outcome(None, False, [SEARCHED]), breakdown([]), is_search=True)
    if unlike := asked_differently(matched):
        return _set_result(matched, _outcome(None, matched.is_lacking, [unlike]), breakdown([]))
    logprob, logprob_doubts = compare_logprobs(matched, level, tolerance)
    level *= _SHARE_BESIDE_LOGPROBS if logprob else 1
    pairs, answered, replies = matched.pairs(), matched.answered_pairs(), matched.answered_pairs("readable")
    has_scenes = "scene" in matched.baseline.cases[0]
    is_gate = bool(logprob) or any("reply_start" in case for case in matched.baseline.cases)
    parts = parts_of(pairs, answered, level, has_scenes=has_scenes, by_depth=is_gate) if pairs else []
    readable = difference_of(replies, level * _READABLE_SHARE) if replies else None
    found, overall = breakdown(parts), parts[0].found if parts else None
    is_worse = found["worse"] or (logprob and logprob["worse"]) or (readable and direction(readable) < 0)
    loss_allowed = None
    if overall and answered:  # a longer window must not hide a loss
        loss_allowed = max(0.0, -overall["interval"][0], -difference_of(answered, level)["interval"][0])
    doubted = [*doubts(matched, loss_allowed, has_logprobs=bool(logprob)), *logprob_doubts]
    outcome = _outcome(overall, bool(is_worse) or matched.is_lacking, doubted, loss_allowed, logprob)
    return _set_result(matched, outcome, found, readable)


def _compare_ledgers(runs: Climbed, level: float) -> SetComparison:
    matched = runs.matched
    capacity, doubted = compare_capacity(runs, level)
    if unlike := asked_differently(matched):
        capacity["worse"], capacity["better"], doubted = [], [], [unlike]
    is_regression = bool(capacity["worse"]) or matched.is_lacking
    outcome = _outcome(None, is_regression, [*baseline_gaps(matched), *doubted], capacity=capacity)
    return _set_result(matched, outcome, breakdown([]))


def _set_result(
    matched: Matched,
    outcome: Outcome,
    found: Breakdown,
    readable: Difference | None = None,
    *,
    is_search: bool = False,
) -> SetComparison:
    result: SetComparison = {
        **outcome,
        **found,
        "unit": "statements" if outcome["capacity"] else matched.baseline.manifest["unit"],
        "refused_lengths": matched.refused_lengths,
        "readable": readable,
        "find_length": is_search,
        "counts": matched.counts,
        "models": {
            "baseline": _part_of(matched.baseline.summary, Side),
            "candidate": _part_of(matched.candidate.summary, Side) if matched.candidate else None,
        },
        "settings_that_differ": _settings_that_differ(matched),
    }
    result["sentence"] = set_sentence(result)
    return result


def _outcome(
    overall: Difference | Totals | None,
    is_regression: bool,
    doubted: list[str],
    loss_allowed: float | None = None,
    logprob: LogprobComparison | None = None,
    capacity: CapacityComparison | None = None,
) -> Outcome:
    """Only a pass rules out a loss."""
    if is_regression or doubted:
        loss_allowed = None
        logprob = {**logprob, "loss_ruled_out": None} if logprob else None
        capacity = {**capacity, "loss_ruled_out": None} if capacity else None
    return {
        "verdict": "regression" if is_regression else "inconclusive" if doubted else "pass",
        "regression": is_regression,
        "sentence": "",
        "doubts": doubted,
        "loss_ruled_out": loss_allowed,
        **(_part_of(overall, Totals) if overall else _NO_TOTALS),
        "logprob": logprob,
        "capacity": capacity,
    }


def _part_of(record: Mapping[str, object], part: type[_Part]) -> _Part:
    """The keys that the smaller type declares."""
    return cast(_Part, {key: record[key] for key in part.__annotations__})


def _settings_that_differ(matched: Matched) -> dict[str, list[object]]:
    if not matched.candidate:
        return {}
    first = flat_settings(matched.baseline.summary["settings"])
    second = flat_settings(matched.candidate.summary["settings"])
    names = sorted(name for name in first | second if first.get(name) != second.get(name))
    return {name: [first.get(name), second.get(name)] for name in names}
