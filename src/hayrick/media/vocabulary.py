"""The keys and values that needles are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from hayrick._util.hashing import KeyedRng
from hayrick.errors import HayrickError

NUMBERS = range(1_000_000, 10_000_000)


@cache
def word_list(name: str) -> tuple[str, ...]:
    return tuple(Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines())


@dataclass(frozen=True)
class Vocabulary:
    keys: tuple[str, ...]
    values: tuple[str, ...] | None
    """None for 7-digit numbers."""

    @property
    def value_count(self) -> int:
        return len(self.values or NUMBERS)

    def with_own(self, keys: tuple[str, ...] | None, values: tuple[str, ...] | None) -> "Vocabulary":
        return replace(self, keys=keys or self.keys, values=values or self.values)

    def draw_pairs(
        self, rng: KeyedRng, in_haystack: Callable[[str], bool], keys: int, values: int
    ) -> tuple[list[str], list[str]]:
        if self.values is None:
            return _distinct(self.keys, keys, rng, "cities"), _numbers(values, rng, in_haystack)
        usable = [value for value in self.values if not in_haystack(value)]
        if len(usable) < values <= len(self.values):
            held = next(value for value in self.values if value not in usable)
            raise HayrickError(f"the source already holds {held!r}, so too few values are left: add others")
        if self.keys == self.values:
            drawn = _distinct(usable, keys + values, rng, "words")
            return drawn[values:], drawn[:values]
        drawn = _distinct(usable, values, rng, "words")
        return _distinct([key for key in self.keys if key not in drawn], keys, rng, "keys"), drawn


def _numbers(wanted: int, rng: KeyedRng, in_haystack: Callable[[str], bool]) -> list[str]:
    numbers: dict[str, None] = {}
    for attempt in count():
        if len(numbers) == wanted:
            break
        if attempt > 1000 * wanted:
            raise HayrickError("the source holds nearly every 7-digit number, so no answer can be hidden")
        if not in_haystack(number := str(rng.choice(NUMBERS, "value", attempt))):
            numbers[number] = None
    return list(numbers)


def _distinct(stock: Sequence[str], wanted: int, rng: KeyedRng, noun: str) -> list[str]:
    if wanted > len(stock):
        raise HayrickError(
            f"a case needs {wanted} different {noun}, and the bank has {len(stock)}: ask for fewer needles, "
            "or give more `keys` and `values`"
        )
    left = list(stock)
    return [left.pop(rng.below(len(left), noun, index)) for index in range(wanted)]
