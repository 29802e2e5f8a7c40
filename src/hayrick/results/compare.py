"""The regression gate: a candidate against a baseline, and what keeps the result from being a pass."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from hayrick._util.strings import plural
from hayrick.errors import HayrickError
from hayrick.results.comparison import (
    Comparison,
    Outcome,
    SetComparison,
    Side,
    Totals,
    set_sentence,
    suite_sentence,
)
from hayrick.results.matching import Matched, match
from hayrick.results.paired import USUAL_LEVEL, Difference, difference_of, direction, pooled
from hayrick.results.parts import findings, parts_of
from hayrick.results.scored import Scored
from hayrick.results.summary_text import printable
from hayrick.results.tallies import observed
from hayrick.results.verdicts import flat_settings
from hayrick_scoring.intervals import bounds, estimate_of

# The test over all cases raises a false alarm in 2.5% of runs. The other tests share as much again.
_SETS_SHARE = 0.5  # of its level, for a suite's sets
_READABLE_SHARE = 0.2  # of a set's level. Its parts have the rest
_SEARCHED = "a run was made with --find-length, which asks each model other cases, so run both without it"
LARGE_LOSS = 0.1
_MOST_FAILED_IN_BOTH = 0.05  # a server may reject a few prompts whatever the model
_FIRST_SEARCHED = 4  # the scenes or cases that `run --find-length` first asks at a length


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


def doubts(matched: Matched, loss_allowed: float | None) -> Iterator[str]:
    """Each as a clause. `loss_allowed` is the largest that the interval allows, if any case was paired."""
    counts = matched.counts
    if failed := counts["failed_in_baseline"]:
        yield f"the baseline failed on {plural(failed, 'case')} that the candidate answered, so run it again"
    if lacking := counts["not_in_baseline"]:
        yield (
            f"the baseline lacks {plural(lacking, 'case')} that the candidate answered, so run those "
            "or select what both ran, as with --max-length"
        )
    if (failed := counts["failed_in_both"]) > _MOST_FAILED_IN_BOTH * len(matched.answered):
        yield f"the baseline failed on {plural(failed, 'case')} that the candidate did not answer either"
    if loss_allowed is None or not matched.answered:
        yield "there is no case that both answered"
    elif loss_allowed >= LARGE_LOSS:
        yield (
            f"with {plural(len(matched.answered), 'case')} answered by both, the interval still allows a loss "
            f"of {100 * loss_allowed:.1f} points, so run more"
        )
    if loss_allowed is not None and matched.answered:
        yield from _near_chance(matched, loss_allowed)


def is_length_search(matched: Matched) -> bool:
    """Whether `run --find-length` chose either run's cases, and no later run filled them in."""
    differ = any(matched.unpaired[name] for name in ("missing", "not_in_baseline"))
    return any(_searched(run, differ) for run in (matched.baseline, matched.candidate) if run)


def _near_chance(matched: Matched, loss_allowed: float) -> Iterator[str]:
    chances, verdicts = matched.baseline.chances, [own for own, _ in matched.answered]
    verdicts = [each for each in verdicts if chances[each["id"]] < 1] or verdicts  # declining needs no skill
    chance = fmean(matched.baseline.guesses[each["id"]] for each in verdicts)
    estimate = estimate_of(observed(verdicts, "strict"))
    figures = f"{estimate.share:.1%} right, where guessing gets {chance:.1%}"
    if bounds(estimate)[0] <= chance:
        yield f"the baseline is not shown to be above chance ({figures})"
    elif estimate.share - chance <= max(LARGE_LOSS, loss_allowed):
        yield f"the baseline is too near chance for a large loss to show ({figures})"


def _searched(run: Scored, coverage_differs: bool) -> bool:
    """Lines may lack the runner's mark, so a search is also known by the cases that it leaves out."""
    units: dict[tuple[str, int], dict[str, set[bool]]] = defaultdict(lambda: defaultdict(set))
    for each in sorted(run.verdicts, key=lambda each: each.get("scene", 0)):
        place = "" if "scene" in each else each["task"], each["length"]
        units[place][str(each.get("scene", each["id"]))].add(each["status"] != "missing")
    begun = [own for own in units.values() if set().union(*own.values()) == {True, False}]
    if any(each.get("find_length") for each in run.verdicts):
        return bool(begun) or coverage_differs
    asked = [[True in states for states in own.values()] for own in begun]
    if "scene" not in run.verdicts[0]:
        counts = Counter(sum(own) for own in asked if len(own) >= 2 * _FIRST_SEARCHED)
        return coverage_differs and counts[_FIRST_SEARCHED] > 1
    # A search asks the first scenes of several lengths, each scene whole, and adds to some of them.
    are_whole = all(len(states) == 1 for own in begun for states in own.values())
    are_first = all(own == sorted(own, reverse=True) for own in asked)
    sizes = {sum(own) for own in asked}
    return are_whole and are_first and len(asked) > 1 and (len(sizes) > 1 or sizes == {_FIRST_SEARCHED})
