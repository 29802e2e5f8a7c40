"""What keeps a comparison from being a pass, though no loss is shown. Each doubt is a clause."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from hayrick._util.strings import plural
from hayrick.scores.matching import Matched
from hayrick.scores.scored import Scored
from hayrick.scores.summary_text import setting_text
from hayrick.scores.tallies import observed
from hayrick_scoring.intervals import bounds, estimate_of

SEARCHED = "a run was made with --find-length, which asks each model other cases, so run both without it"
LARGE_LOSS = 0.1
_MOST_FAILED_IN_BOTH = 0.05  # a server may reject a few prompts whatever the model
_FIRST_SEARCHED = 4  # the scenes or cases that `run --find-length` first asks at a length


def asked_differently(matched: Matched) -> str | None:
    """Then a difference says nothing of the models."""
    makers = {(own.get("made_by", "{}"), other.get("made_by", "{}")) for own, other in matched.answered}
    for both in sorted(makers):
        ways = [json.loads(made_by).get("asked") for made_by in both]
        if ways[0] != ways[1]:
            before, after = ("plainly" if way is None else f"as {setting_text(way)}" for way in ways)
            return (
                f"the runs were asked in different ways, the baseline {before} and the candidate {after}, "
                "so run both in one way"
            )
    having = [any("logprob" in both[side] for both in matched.answered) for side in (0, 1)]
    if having[0] != having[1]:
        role = "baseline" if having[0] else "candidate"
        return f"only the {role} has log-probabilities: the runs were asked in different ways, so run both in one way"
    return None


def baseline_gaps(matched: Matched) -> Iterator[str]:
    counts = matched.counts
    if failed := counts["failed_in_baseline"]:
        yield f"the baseline failed on {plural(failed, 'case')} that the candidate answered, so run it again"
    if lacking := counts["not_in_baseline"]:
        yield (
            f"the baseline lacks {plural(lacking, 'case')} that the candidate answered, so run those "
            f"or select what both ran, as with --max-{'load' if 'load' in matched.baseline.cases[0] else 'length'}"
        )


def doubts(matched: Matched, loss_allowed: float | None, *, has_logprobs: bool) -> Iterator[str]:
    """`loss_allowed` is the largest share that the interval allows, if any case was paired.

    Log-probabilities are the finer measure, so where there are some, it is they that must rule out a large loss.
    """
    counts = matched.counts
    yield from baseline_gaps(matched)
    if (failed := counts["failed_in_both"]) > _MOST_FAILED_IN_BOTH * len(matched.answered):
        yield f"the baseline failed on {plural(failed, 'case')} that the candidate did not answer either"
    if loss_allowed is None or not matched.answered:
        yield "there is no case that both answered"
    elif loss_allowed >= LARGE_LOSS and not has_logprobs:
        yield (
            f"with {plural(len(matched.answered), 'case')} answered by both, the interval still allows a loss "
            f"of {100 * loss_allowed:.1f} points, so run more"
        )
    if loss_allowed is not None and matched.answered:
        yield from _near_chance(matched, 0 if has_logprobs else loss_allowed)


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
