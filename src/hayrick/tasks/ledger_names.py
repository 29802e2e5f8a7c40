"""The names of a ledger: two or three different words of its bank, in order."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from hayrick.bundled import ledger_bank
from hayrick.tasks.ledger_draws import Draws, Integers


@cache
def ledger_words() -> tuple[str, ...]:
    return tuple(ledger_bank())


def words_per_name(names: int) -> int:
    return 2 if names <= math.perm(len(ledger_words()), 2) else 3


def draw_spellings(draws: Draws, count: int, length: int) -> Integers:
    """A row for each name, with the places of its words in the bank. No two rows are equal.

    Even the smallest ledger draws from the whole bank, since small models mix up names that share words.
    """
    bank = len(ledger_words())
    codes = draws.distinct(count, math.perm(bank, length), "names")
    columns: list[Integers] = []
    for position in range(length):
        codes, word = np.divmod(codes, bank - position)
        for taken in np.sort(columns, axis=0):
            word += word >= taken
        columns.append(word)
    return np.stack(columns, axis=1)


def spell(spellings: Integers) -> Sequence[str]:
    words = np.array(ledger_words(), dtype=object)
    return list(map(" ".join, zip(*words[spellings.T], strict=True)))
