"""The names of a ledger: two or three different words of its bank, in order."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from hayrick.bundled import ledger_bank
from hayrick.tasks.ledger_draws import Draws, Integers

POSSIBLE_PER_NAME = 8
"""A ledger uses only enough words to spell this many times its names, so that names share words."""
FEWEST_WORDS = 20
"""With fewer, the names of the smallest ledgers are so alike that small models mix them up."""


@cache
def ledger_words() -> tuple[str, ...]:
    return tuple(ledger_bank())


def words_per_name(names: int) -> int:
    return 2 if names <= math.perm(len(ledger_words()), 2) else 3


def draw_spellings(draws: Draws, count: int, length: int) -> Integers:
    """A row for each name, with the places of its words in the bank. No two rows are equal."""
    bank = len(ledger_words())
    sizes = range(FEWEST_WORDS, bank)
    used = next((size for size in sizes if math.perm(size, length) >= POSSIBLE_PER_NAME * count), bank)
    codes = draws.permutation(math.perm(used, length), "names")[:count]
    columns: list[Integers] = []
    for position in range(length):
        codes, word = np.divmod(codes, used - position)
        for taken in np.sort(columns, axis=0):
            word += word >= taken
        columns.append(word)
    return draws.permutation(bank, "words")[np.stack(columns, axis=1)]


def spell(spellings: Integers) -> Sequence[str]:
    words = np.array(ledger_words(), dtype=object)
    return list(map(" ".join, zip(*words[spellings.T], strict=True)))
