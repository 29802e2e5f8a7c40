"""Taking no more of a large source than a recipe needs."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TypeVar

from hayrick.media.lengths import source_window
from hayrick.recipe import Recipe

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AT_ONCE = 32
_MARGIN = 1.25


def needed_length(recipe: Recipe, units_per_second: Fraction) -> int:
    """In the unit of a case's length."""
    if not recipe.has_scenes:
        return recipe.longest
    return source_window(recipe.longest, math.ceil(3600 * units_per_second))


def take_enough(
    items: Iterable[Item],
    wanted: int,
    weight: Callable[[Item], int],
    convert: Callable[[Sequence[Item]], Sequence[Result]],
    size: Callable[[Result], int],
) -> list[tuple[Item, Result]]:
    """The first items, with their results, up to the one at which the results' sizes reach `wanted`.

    Asking for an item downloads it. So items wait to be converted together only while their `weight` shows that
    more are needed, going by those converted so far. How they are batched never changes what is taken.
    """
    taken: list[tuple[Item, Result]] = []
    remaining, total, total_weight = iter(items), 0, 0
    while total < wanted:
        batch, batch_weight = [], 0
        for item in remaining:
            batch.append(item)
            batch_weight += weight(item)
            may_be_enough = not total or total + _MARGIN * batch_weight * total / total_weight >= wanted
            if may_be_enough or len(batch) == _ITEMS_AT_ONCE:
                break
        if not batch:
            break
        for item, result in zip(batch, convert(batch), strict=True):
            if total < wanted:
                taken.append((item, result))
                total += size(result)
                total_weight += weight(item)
    return taken
