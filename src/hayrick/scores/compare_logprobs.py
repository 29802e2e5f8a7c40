"""Two runs by the log-probability that each gave to every answer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from hayrick._util.strings import plural
from hayrick.scores.comparison import LogprobComparison, WithinReach
from hayrick.scores.matching import Matched, pair_of
from hayrick.scores.paired import USUAL_LEVEL, Pair, direction, logprob_difference_of
from hayrick.scores.parts import BAND, Part, band_of, breakdown, findings, tested_parts

MOST_NATS = 4.0
"""A case's change counts for at most this either way, so that one wild case can neither make a loss nor hide one."""
LARGE_BEYOND_TOLERANCE = 0.2
"""A loss of this many nats more than the tolerance is large."""
_LOWEST_LOGPROB = -100.0  # servers write a huge number for a token that they rule out
_PARTS_SHARE = 0.6  # of their usual levels, which leaves the rest for right and wrong
_WITHIN_REACH_SHARE = 0.5  # of the level
_MOST_WITHOUT = 0.05  # of a length's cases


def _capped(pair: Pair) -> Pair:
    """With its change held to MOST_NATS."""
    change = max(-MOST_NATS, min(MOST_NATS, pair.candidate - pair.baseline))
    before = max(pair.baseline, _LOWEST_LOGPROB)
    return pair._replace(baseline=before, candidate=before + change)


def compare_logprobs(
    matched: Matched, level: float, tolerance: float
) -> tuple[LogprobComparison | None, list[str]]:
    """And its doubts. None unless some case has a log-probability in both runs."""
    written = [
        pair_of(matched.baseline, own, own["logprob"], other["logprob"])
        for own, other in matched.answered
        if "logprob" in own and "logprob" in other
    ]
    if not written:
        return None, []
    pairs = list(map(_capped, written))
    parts = _parts(pairs, level)
    within_reach = _within_reach(matched, pairs, level, tolerance)
    found = breakdown(parts, tolerance)
    if within_reach:
        found["worse"], found["better"] = within_reach["worse"] or found["worse"], within_reach["better"]
    result: LogprobComparison = {
        **parts[0].found,
        **found,
        "within_reach": within_reach,
        "tolerance": tolerance,
        "capped": sum(abs(pair.candidate - pair.baseline) > MOST_NATS for pair in written),
        "loss_ruled_out": max(0.0, -parts[0].found["interval"][0]),
    }
    unit, large = matched.baseline.manifest["unit"], tolerance + LARGE_BEYOND_TOLERANCE
    unsettled = None if result["worse"] else next(_large_losses(parts, large, unit), None)
    return result, [doubt for doubt in (_gaps(matched, pairs, unit), unsettled) if doubt]


def _parts(pairs: Sequence[Pair], level: float) -> list[Part]:
    return tested_parts(pairs, pairs, logprob_difference_of, level, by_depth=True, share=_PARTS_SHARE)


def _within_reach(
    matched: Matched, pairs: Sequence[Pair], level: float, tolerance: float
) -> WithinReach | None:
    """The cases that either run got right, if those are some and not all.

    Damage raises the log-probability of an answer that a model all but ruled out, and such gains hide the loss on
    the rest. Choosing by both runs favours neither, whereas the baseline's right answers alone could only fall.
    """
    right = {own["id"] for own, other in matched.answered if own["strict"] or other["strict"]}
    chosen = [pair for pair in pairs if pair.id in right]
    if not 0 < len(chosen) < len(pairs):
        return None
    parts = _parts(chosen, level * _WITHIN_REACH_SHARE)
    return {
        **parts[0].found,
        "worse": findings(parts, -1, tolerance),
        "better": findings(parts, 1, tolerance),
    }


def _gaps(matched: Matched, pairs: Sequence[Pair], unit: str) -> str | None:
    answered = Counter(own["length"] for own, _ in matched.answered)
    for length, count in sorted((answered - Counter(pair.length for pair in pairs)).items()):
        if count > _MOST_WITHOUT * answered[length]:
            return (
                f"at {length:,} {unit}, one run or both have no log-probability for {plural(count, 'case')}"
            )
    return None


def _large_losses(parts: Sequence[Part], large: float, unit: str) -> Iterator[str]:
    """Over all, and at each length, one must be ruled out. A band has too few cases, so it must only show none."""
    for part in parts:
        first = part.pairs[0]
        length = f" at {first.length:,} {unit}"
        depths = f" at depths {band_of(first)}-{band_of(first) + BAND}%"
        places = {"all": "", "length": length, "depth": depths, "cell": f"{length}, and{depths}"}
        if part.kind not in places:
            continue
        found = part.found if part.kind == "all" else part.test(part.pairs, USUAL_LEVEL)
        allowed, is_band = -found["interval"][0], part.kind in ("depth", "cell")
        is_unsettled = direction(found, large) < 0 if is_band else allowed >= large
        if is_unsettled:
            yield f"the interval still allows a loss of {allowed:.2f} nats{places[part.kind]}, so run more scenes"
