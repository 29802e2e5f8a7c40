"""Choosing a few cases that stand for a whole selection."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick_scoring.intervals import level_of

HIGHEST_LOAD = 256  # larger ledgers are slow to build, and costly to send
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

Unit = list[AnswerLine]
"""A context's cases, or one case that has no context."""
_Value = TypeVar("_Value", int, float)


def within_small_loads(selection: Selection, loads: Sequence[int]) -> Selection:
    """Larger ledgers are taken only if the selection names them."""
    if not loads or selection.max_load is not None or selection.ids or selection.lengths:
        return selection
    return replace(selection, max_load=max(HIGHEST_LOAD, loads[0]))


def spread_cases(lines: Sequence[AnswerLine], limit: int) -> list[AnswerLine]:
    """As near to `limit` cases as whole contexts come. A higher limit takes the same ones, and more."""
    taken: set[str] = set()
    for unit in _in_turn(_units_by_level(lines)):
        if taken and len(taken) + len(unit) / 2 > limit:
            break
        taken.update(line["id"] for line in unit)
    return [line for line in lines if line["id"] in taken]


def _units_by_level(lines: Sequence[AnswerLine]) -> dict[int, list[Unit]]:
    contexts = defaultdict(list)
    for line in lines:
        contexts[line.get("context", line["id"])].append(line)
    levels = defaultdict(list)
    for unit in contexts.values():
        levels[level_of(unit[0])].append(unit)
    if "load" in lines[0] and len(contexts) > 1:
        levels[min(levels)].pop()  # with the whole lowest load, the scorer would give a capacity
    return levels


def _in_turn(levels: dict[int, list[Unit]]) -> Iterator[Unit]:
    """The lengths or loads take turns, and each gives the task and the depth that have been taken least."""
    depths = _spread_out(unit[0]["depth"] or 0 for units in levels.values() for unit in units)
    depth_turns = {depth: turn for turn, depth in enumerate(depths)}
    taken: Counter[object] = Counter()

    def kinds(unit: Unit) -> list[object]:
        tasks = frozenset(line["task"] for line in unit)
        return [(level_of(unit[0]), tasks), tasks, (tasks, unit[0]["depth"])]

    def order(unit: Unit) -> list[int]:
        return [*(taken[kind] for kind in kinds(unit)), depth_turns[unit[0]["depth"] or 0]]

    while left := [levels[level] for level in _spread_out(levels) if levels[level]]:
        for units in left:
            unit = min(units, key=order)
            units.remove(unit)
            taken.update(kinds(unit))
            yield unit


def _spread_out(values: Iterable[_Value]) -> list[_Value]:
    """The lowest, and then the others in an order whose every start is spread over the range."""
    rising = sorted(set(values))
    return [
        rising[place] for place in sorted(range(len(rising)), key=lambda place: place * _GOLDEN_RATIO % 1)
    ]
