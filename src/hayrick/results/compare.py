"""The regression gate: a candidate against a baseline, on one set or a whole suite."""

from collections.abc import Sequence

from hayrick.errors import HayrickError
from hayrick.results.compare_text import set_sentence, suite_sentence
from hayrick.results.comparison import Comparison, Outcome, SetComparison, Side, Totals
from hayrick.results.details import flat_settings
from hayrick.results.doubts import doubts, is_length_search
from hayrick.results.matching import Matched, match
from hayrick.results.paired import USUAL_LEVEL, Difference, difference_of, direction, pooled
from hayrick.results.parts import findings, parts_of
from hayrick.results.scored import Scored
from hayrick.results.summary_text import printable

# The test over all cases raises a false alarm in 2.5% of runs. The other tests share as much again.
_SETS_SHARE = 0.5  # of its level, for a suite's sets
_READABLE_SHARE = 0.2  # of a set's level. Its parts have the rest
_SEARCHED = "a run was made with --find-length, which asks each model other cases, so run both without it"


def compare(runs: Sequence[tuple[Scored, Scored | None]], not_in_baseline: Sequence[str] = ()) -> Comparison:
    """One verdict from each set's baseline and candidate. None is a candidate with no predictions for its set.

    `not_in_baseline` names the sets that only the candidate ran. The sets share one rate of false alarms, so
    a set's intervals are wider in a suite than alone.
    """
    matched, skipped = _matched_sets(runs)
    level = USUAL_LEVEL * (_SETS_SHARE / len(matched) if len(matched) > 1 else 1)
    sets = {name: _compare_set(each, level) for name, each in matched.items()}
    pairs = pooled(each.pairs() for name, each in matched.items() if not sets[name]["find_length"])
    overall = difference_of(pairs) if pairs else None
    if overall:
        overall["few_haystacks"] = any(each["few_haystacks"] for each in sets.values())
    sign = direction(overall) if overall else 0
    doubted = [
        f"on {printable(name)}, {doubt}" if len(sets) > 1 else doubt
        for name, each in sets.items()
        for doubt in each["doubts"]
    ]
    doubted += [f"the baseline did not run {printable(name)}" for name in not_in_baseline]
    is_regression = sign < 0 or any(each["regression"] for each in sets.values())
    loss_allowed = max(each["loss_ruled_out"] or 0 for each in sets.values())
    outcome = _outcome(overall, is_regression, doubted, loss_allowed)
    result: Comparison = {**outcome, "sets": sets, "skipped": skipped}
    result["sentence"] = suite_sentence(result, sign)
    return result


def _matched_sets(runs: Sequence[tuple[Scored, Scored | None]]) -> tuple[dict[str, Matched], dict[str, str]]:
    """And why each other set is skipped."""
    matched: dict[str, Matched] = {}
    skipped: dict[str, str] = {}
    for baseline, candidate in runs:
        name = _free_name(baseline, {*matched, *skipped})
        if all(case["rule"] == "nll" for case in baseline.cases):
            skipped[name] = "NLL cases are neither right nor wrong, so read their losses with `hayrick score`"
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
    return read or matched, skipped


def _free_name(scored: Scored, taken: set[str]) -> str:
    """Twins share their name."""
    name = scored.manifest["name"]
    free = name if name not in taken else f"{name}-{scored.manifest['digest'][:12]}"
    if free in taken:
        raise HayrickError(f"the set {printable(name)} is given more than once")
    return free


def _compare_set(matched: Matched, level: float) -> SetComparison:
    pairs, answered, counts = matched.pairs(), matched.answered_pairs(), matched.counts
    is_search = is_length_search(matched)
    has_scenes = "scene" in matched.baseline.cases[0]
    parts = parts_of(pairs, answered, level, has_scenes=has_scenes) if pairs and not is_search else []
    replies = [] if is_search else matched.answered_pairs("readable")
    readable = difference_of(replies, level * _READABLE_SHARE) if replies else None
    worse, overall = findings(parts, -1), parts[0].found if parts else None
    # A window that has shrunk, or a case that is lacking, is no matter of chance, so it needs no test.
    is_lacking = bool(matched.refused_lengths or counts["missing"] or counts["error"])
    is_regression = not is_search and bool(worse or is_lacking or (readable and direction(readable) < 0))
    loss_allowed = None
    if overall and answered:  # a longer window must not hide a loss
        loss_allowed = max(0.0, -overall["interval"][0], -difference_of(answered, level)["interval"][0])
    doubted = [_SEARCHED] if is_search else list(doubts(matched, loss_allowed))
    result: SetComparison = {
        **_outcome(overall, is_regression, doubted, loss_allowed),
        "unit": matched.baseline.manifest["unit"],
        "worse": worse,
        "better": findings(parts, 1),
        "refused_lengths": matched.refused_lengths,
        "readable": readable,
        "find_length": is_search,
        "counts": counts,
        "by_length": [
            {"length": part.pairs[0].length, **part.found} for part in parts if part.kind == "length"
        ],
        "by_task": {part.pairs[0].task: part.found for part in parts if part.kind == "task"},
        "models": {
            "baseline": _side(matched.baseline),
            "candidate": _side(matched.candidate) if matched.candidate else None,
        },
        "settings_that_differ": _settings_that_differ(matched),
    }
    result["sentence"] = set_sentence(result)
    return result


def _outcome(
    overall: Difference | None, is_regression: bool, doubted: list[str], loss_allowed: float | None
) -> Outcome:
    return {
        "verdict": "regression" if is_regression else "inconclusive" if doubted else "pass",
        "regression": is_regression,
        "sentence": "",
        "doubts": doubted,
        "loss_ruled_out": None if is_regression or doubted else loss_allowed,
        **_totals(overall),
    }


def _totals(overall: Difference | None) -> Totals:
    if overall:
        return {**overall}
    return {
        "cases": 0,
        "baseline": None,
        "candidate": None,
        "difference": None,
        "interval": None,
        "confidence": None,
        "p_value": None,
        "few_haystacks": False,
    }


def _side(scored: Scored) -> Side:
    summary = scored.summary
    return {
        "model": summary["model"],
        "settings": summary["settings"],
        "tokens": summary["tokens"],
        "warnings": summary["warnings"],
        "signature": summary["signature"],
    }


def _settings_that_differ(matched: Matched) -> dict[str, list[object]]:
    if not matched.candidate:
        return {}
    first, second = (
        flat_settings(scored.summary["settings"]) for scored in (matched.baseline, matched.candidate)
    )
    names = sorted(name for name in first | second if first.get(name) != second.get(name))
    return {name: [first.get(name), second.get(name)] for name in names}
