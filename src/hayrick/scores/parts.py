"""Where two runs differ: over all cases, over a range of lengths, at one length, on one task, or at some depths."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from hayrick.scores.comparison import Breakdown, Finding
from hayrick.scores.paired import (
    FEWEST_HAYSTACKS,
    USUAL_LEVEL,
    Difference,
    Pair,
    change_in,
    difference_of,
    direction,
    grouped,
    has_few_haystacks,
)

Test = Callable[[Sequence[Pair], float], Difference]
"""From pairs and a level."""
_Kind = Literal["all", "range", "length", "task", "depth", "cell", "answered", "answered task"]
BAND = 20
"""Depths are tested in bands this wide, in percent. A cell is one band at one length."""
# As shares of the level of the test over all cases. Each is split among the tests of its kind.
# The cases that both answered have the whole level: they are either nearly all, or the windows decide "all".
_SHARES: dict[_Kind, float] = {"range": 0.3, "length": 0.2, "task": 0.2, "answered task": 0.1}
_SHARES_WITH_DEPTHS = _SHARES | {"range": 0.15, "length": 0.15, "task": 0.1, "depth": 0.15, "cell": 0.15}


@dataclass(frozen=True)
class Part:
    """Some of a set's cases, tested."""

    kind: _Kind
    task: str | None
    pairs: Sequence[Pair]
    found: Difference
    test: Test


def parts_of(
    pairs: Sequence[Pair],
    answered: Sequence[Pair],
    level: float = USUAL_LEVEL,
    *,
    has_scenes: bool,
    by_depth: bool = False,
) -> list[Part]:
    """Of right and wrong answers. `answered` are the pairs that neither run refused."""
    fewest = 2 if has_scenes and not has_few_haystacks(pairs) else FEWEST_HAYSTACKS
    return tested_parts(pairs, answered, partial(difference_of, fewest_haystacks=fewest), level, by_depth)


def tested_parts(
    pairs: Sequence[Pair],
    answered: Sequence[Pair],
    test: Test,
    level: float,
    by_depth: bool,
    share: float = 1,
) -> list[Part]:
    """The first is all the cases, at `level`. The others have `share` of their usual levels."""
    groups = [*_groups(pairs, answered), *(_depth_groups(answered) if by_depth else ())]
    shares = _SHARES_WITH_DEPTHS if by_depth else _SHARES
    levels = {
        kind: level * (share * shares[kind] if kind in shares else 1) / count
        for kind, count in Counter(kind for kind, _, _ in groups).items()
    }
    return [Part(kind, task, group, test(group, levels[kind]), test) for kind, task, group in groups]


def findings(parts: Sequence[Part], sign: int, tolerance: float = 0) -> list[Finding]:
    """The gains (1) or losses (-1) beyond chance. The one that best accounts for the differences is first."""
    found = [_finding(part, sign, tolerance) for part in parts if direction(part.found, tolerance) == sign]
    found.sort(key=lambda each: -each["cases"] * each["difference"] ** 2)
    if found and sign < 0 and any(part.kind == "depth" for part in parts):
        found.insert(0, _located(parts[0], found, tolerance))
    distinct: dict[tuple[str | None, int, int, str], Finding] = {}
    for each in found:
        distinct.setdefault((each["task"], each["from_length"], each["to_length"], str(each["depths"])), each)
    return list(distinct.values())


def band_of(pair: Pair) -> int:
    """The depth at which its band starts."""
    return min(int((pair.depth or 0) // BAND) * BAND, 100 - BAND)


def _bands(pairs: Sequence[Pair]) -> dict[int, list[Pair]]:
    return grouped((pair for pair in pairs if pair.depth is not None), band_of)


def _groups(
    pairs: Sequence[Pair], answered: Sequence[Pair]
) -> Iterator[tuple[_Kind, str | None, Sequence[Pair]]]:
    yield "all", None, pairs
    by_length = grouped(pairs, lambda pair: pair.length)
    for length in list(by_length)[1:-1]:
        yield "range", None, [pair for pair in pairs if pair.length >= length]
    for group in by_length.values():
        yield "length", None, group
    by_task = grouped(pairs, lambda pair: pair.task)
    for task, group in by_task.items():
        yield "task", task if len(by_task) > 1 else None, group
    if 0 < len(answered) < len(pairs):  # so that a longer window cannot hide a loss
        yield "answered", None, answered
        if len(by_task) > 1:
            for task, group in grouped(answered, lambda pair: pair.task).items():
                yield "answered task", task, group


def _depth_groups(pairs: Sequence[Pair]) -> Iterator[tuple[_Kind, None, Sequence[Pair]]]:
    for band in _bands(pairs).values():
        yield "depth", None, band
        if len(cells := grouped(band, lambda pair: pair.length)) > 1:
            for cell in cells.values():
                yield "cell", None, cell


def _finding(part: Part, sign: int, tolerance: float) -> Finding:
    """Without the lengths at either end that go the other way. A task's or a band's starts where a step fits best."""
    by_length = grouped(part.pairs, lambda pair: pair.length)
    agreeing = [length for length, group in by_length.items() if sign * change_in(group) > 0]
    spans = [
        [pair for pair in part.pairs if start <= pair.length <= agreeing[-1]]
        for start in (agreeing if part.task or part.kind == "depth" else agreeing[:1])
    ]
    pairs: Sequence[Pair] = max(spans, key=lambda span: max(0, sign * change_in(span)) ** 2 / len(span))
    found = part.test(pairs, 1 - part.found["confidence"])
    if direction(found, tolerance) != sign:
        pairs, found = part.pairs, part.found
    return _described(part.task, pairs, [band_of(pairs[0])] if part.kind in ("depth", "cell") else [], found)


def _located(whole: Part, losses: Sequence[Finding], tolerance: float) -> Finding:
    """One account of losses that are known to be real: the one that fits best, as wide as the loss reaches.

    It decides no verdict, so each look is at the usual level.
    """
    task = losses[0]["task"]
    pairs = [pair for pair in whole.pairs if task in (None, pair.task)]
    by_length = grouped(pairs, lambda pair: pair.length)

    def is_loss(group: Sequence[Pair]) -> bool:
        return direction(whole.test(group, USUAL_LEVEL), tolerance) < 0

    firm = [
        losses[0],
        *(each for each in losses if each["that_length_only"] and each["task"] in (None, task)),
    ]
    start, end = min(each["from_length"] for each in firm), max(each["to_length"] for each in firm)
    while (shorter := [length for length in by_length if length < start]) and is_loss(by_length[shorter[-1]]):
        start = shorter[-1]
    while (longer := [length for length in by_length if length > end]) and is_loss(by_length[longer[0]]):
        end = longer[0]
    pairs = [pair for pair in pairs if start <= pair.length <= end]
    bands = {band: whole.test(group, USUAL_LEVEL) for band, group in _bands(pairs).items()}
    # A band is spared if it shows no loss, and rules out one like that of the others.
    typical = min([change_in(pairs) / len(pairs), *(each["difference"] / 2 for each in bands.values())])
    harmed = [
        band
        for band, each in bands.items()
        if direction(each, tolerance) < 0 or each["interval"][0] <= typical
    ]
    if 0 < len(harmed) < len(bands):
        pairs = [pair for pair in pairs if pair.depth is not None and band_of(pair) in harmed]
    else:
        harmed = []
    if not is_loss(pairs):
        return losses[0]
    return _described(task, pairs, harmed, whole.test(pairs, USUAL_LEVEL))


def _described(task: str | None, pairs: Sequence[Pair], bands: Sequence[int], found: Difference) -> Finding:
    lengths = {pair.length for pair in pairs}
    starts = [band for band in bands if band - BAND not in bands]
    ends = [band + BAND for band in bands if band + BAND not in bands]
    return {
        "task": task,
        "from_length": min(lengths),
        "to_length": max(lengths),
        "that_length_only": len(lengths) == 1,
        "depths": [[start, end] for start, end in zip(starts, ends, strict=True)] or None,
        **found,
    }


def breakdown(parts: Sequence[Part], tolerance: float = 0) -> Breakdown:
    def of_kind(kind: _Kind) -> list[tuple[Pair, Difference]]:
        return [(part.pairs[0], part.found) for part in parts if part.kind == kind]

    return {
        "worse": findings(parts, -1, tolerance),
        "better": findings(parts, 1, tolerance),
        "by_length": [{"length": pair.length, **found} for pair, found in of_kind("length")],
        "by_task": {pair.task: found for pair, found in of_kind("task")},
        "by_depth": [
            {"depths": [band_of(pair), band_of(pair) + BAND], **found} for pair, found in of_kind("depth")
        ],
    }
