"""Where two runs differ: over all cases, over a range of lengths, at one length, or on one task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from hayrick.results.comparison import Finding
from hayrick.results.paired import (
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

_Kind = Literal["all", "range", "length", "task", "answered", "answered task"]
# As shares of the level of the test over all cases. Each is split among the tests of its kind.
# The cases that both answered have the whole level: they are either nearly all, or the windows decide "all".
_SHARES: dict[_Kind, float] = {"range": 0.3, "length": 0.2, "task": 0.2, "answered task": 0.1}


@dataclass(frozen=True)
class Part:
    """Some of a set's cases, tested."""

    kind: _Kind
    task: str | None
    pairs: Sequence[Pair]
    found: Difference
    fewest_haystacks: int


def parts_of(
    pairs: Sequence[Pair], answered: Sequence[Pair], level: float = USUAL_LEVEL, *, has_scenes: bool
) -> list[Part]:
    """The first is all the cases, at `level`. `answered` are the pairs that neither run refused."""
    fewest = 2 if has_scenes and not has_few_haystacks(pairs) else FEWEST_HAYSTACKS
    groups = list(_groups(pairs, answered))
    kinds = [kind for kind, _, _ in groups]
    levels = {kind: level * _SHARES.get(kind, 1) / kinds.count(kind) for kind in kinds}
    return [
        Part(kind, task, group, difference_of(group, levels[kind], fewest), fewest)
        for kind, task, group in groups
    ]


def findings(parts: Sequence[Part], sign: int) -> list[Finding]:
    """The gains (1) or losses (-1) beyond chance. The one that best accounts for the differences is first."""
    found = [_finding(part, sign) for part in parts if direction(part.found) == sign]
    found.sort(key=lambda each: -each["cases"] * each["difference"] ** 2)
    distinct: dict[tuple[str | None, int, int], Finding] = {}
    for each in found:
        distinct.setdefault((each["task"], each["from_length"], each["to_length"]), each)
    return list(distinct.values())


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


def _finding(part: Part, sign: int) -> Finding:
    """Without the lengths at either end that go the other way. A task's starts where a step fits best."""
    by_length = grouped(part.pairs, lambda pair: pair.length)
    agreeing = [length for length, group in by_length.items() if sign * change_in(group) > 0]
    spans = [
        [pair for pair in part.pairs if start <= pair.length <= agreeing[-1]]
        for start in (agreeing if part.task else agreeing[:1])
    ]
    pairs: Sequence[Pair] = max(spans, key=lambda span: max(0, sign * change_in(span)) ** 2 / len(span))
    found = difference_of(pairs, 1 - part.found["confidence"], part.fewest_haystacks)
    if direction(found) != sign:
        pairs, found = part.pairs, part.found
    lengths = {pair.length for pair in pairs}
    return {
        "task": part.task,
        "from_length": min(lengths),
        "to_length": max(lengths),
        "that_length_only": len(lengths) == 1,
        **found,
    }
