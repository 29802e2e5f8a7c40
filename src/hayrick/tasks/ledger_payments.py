"""Who pays whom in a ledger, and in what order.

A name is two or three different words of the bank.
A few heavy names make many payments, and the light ones make one to three. Each name is paid as often as it
pays, but for a creditor and a debtor who are off by one. The smallest ledgers have two debtors.
Only one pair of names meets in two statements.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from hayrick.bundled import ledger_bank
from hayrick.tasks.ledger_draws import Draws, Flags, Integers

FEWEST_HEAVY_PAYMENTS = 4
FEWEST_FURTHER_PAYMENTS = 5
"""By light names, beyond one each. Without them, the creditor would be the only one that is paid twice."""
STRETCHES = 6
"""A heavy name pays at a rate of its own in each of this many stretches of the ledger."""
TRIES = 20
"""Of a step that can fail in a small ledger, before the drawing starts again."""
DEPTHS = 2**40
LARGEST_EASY_LOAD = 32
"""Up to here, two names are never paid, and `find` asks about them. Small models fail on a name that has both roles."""


class Shape(NamedTuple):
    """What all ledgers of one load have in common."""

    load: int
    heavy_names: int
    totals: range
    """How many payments a heavy name may make."""

    @classmethod
    def of(cls, load: int, questions: int) -> "Shape":
        if load < 32:
            return cls(load, 1, range(FEWEST_HEAVY_PAYMENTS, FEWEST_HEAVY_PAYMENTS + 1))
        heavy_names = max(2, min(questions, load // 32))
        fewest = max(FEWEST_HEAVY_PAYMENTS, load // (16 * heavy_names))
        return cls(load, heavy_names, range(fewest, fewest + 3 * load // (16 * heavy_names) + 1))


@dataclass(frozen=True)
class Payments:
    """Names are numbers here, and the heavy ones come first."""

    shape: Shape
    spellings: Integers
    payers: Integers
    payees: Integers
    mutual: tuple[int, int]
    creditor: int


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


def draw_payments(draws: Draws, shape: Shape) -> Payments:
    """Totals are kept for several attempts, so that those which are hard to fit stay nearly as likely."""

    def totals(round_: int) -> Integers:
        return shape.totals.start + draws.integers(shape.heavy_names, len(shape.totals), "totals", round_)

    attempts = (_attempt(draws.within("attempt", each), shape, totals(each // TRIES)) for each in count())
    return next(filter(None, attempts))


def in_rarer_half(spellings: Integers, payers: Integers, payees: Integers) -> Flags:
    """For each statement, whether a filter that keeps the half with the rarest words would keep it."""
    mentions = np.bincount(np.concatenate([spellings[payers], spellings[payees]]).ravel())
    commonness = mentions[spellings].prod(axis=1).astype(np.float64)
    is_rare = np.zeros(len(payers), dtype=bool)
    is_rare[np.argsort(commonness[payers] * commonness[payees], kind="stable")[: len(payers) // 2]] = True
    return is_rare


def _attempt(draws: Draws, shape: Shape, totals: Integers) -> Payments | None:
    paying = np.concatenate([totals, _light_totals(draws, shape.load, totals)])
    paying, paid, creditor = _unbalanced(draws, paying, shape)
    if (matched := _match(draws, paying, paid, shape.heavy_names)) is None:
        return None
    payers, payees = matched
    most_names = shape.heavy_names + (shape.load + 1 - shape.heavy_names * shape.totals.start) // 2
    spellings = draw_spellings(draws, len(paying), words_per_name(most_names))
    is_rare = in_rarer_half(spellings, payers, payees)
    if (mutual := _make_mutual(draws, payers, payees, is_rare, paid)) is None:
        return None
    if is_rare[(payers == creditor) | (payees == creditor)].all():
        return None  # a filter for rare words would keep all that `balance` depends on
    to_light = payees >= shape.heavy_names
    too_few = np.count_nonzero((paying[payers] == 1) & to_light) < max(2, shape.heavy_names)
    if too_few or not to_light[paid[payers] == 0].all():
        return None  # `find` would have to ask about payments to heavy names, which are easy to guess
    order = _order(draws, payers, shape.heavy_names)
    return Payments(shape, spellings, payers[order], payees[order], mutual, creditor)


def _unbalanced(draws: Draws, totals: Integers, shape: Shape) -> tuple[Integers, Integers, int]:
    """How often each name pays and is paid, and the one that is paid more often."""
    paying, paid, light = totals.copy(), totals.copy(), np.arange(shape.heavy_names, len(totals))
    creditor, debtor = draws.shuffled(light[totals[light] > 1], "off by one")[:2]
    paying[creditor] -= 1
    if shape.load > LARGEST_EASY_LOAD:  # each of the two loses a statement, so neither has an unusual count
        paid[debtor] -= 1
    else:
        paid[draws.shuffled(light[totals[light] == 1], "never paid")[:2]] = 0
        paid[creditor] += 1
    return paying, paid, int(creditor)


def _light_totals(draws: Draws, load: int, heavy_totals: Integers) -> Integers:
    """One to three, and two on average, unless a heavy name needs more partners than that would give."""
    payments = load + 1 - int(heavy_totals.sum())
    names = max(payments // 2, min(2 * int(heavy_totals.max()) + 2, payments - FEWEST_FURTHER_PAYMENTS))
    if load <= LARGEST_EASY_LOAD:
        names += 2
    further = payments - names
    # In a fixed mix, the two that are off by one would have a fixed place among the names by frequency.
    thrice = further // 8 + draws.below(further // 4 + 1, "light totals")
    twice = further - 2 * thrice
    return np.repeat([1, 2, 3], [names - twice - thrice, twice, thrice])


def _match(
    draws: Draws, paying: Integers, paid: Integers, heavy_names: int
) -> tuple[Integers, Integers] | None:
    """Payers and payees with those counts, such that no two names meet twice."""
    light = np.arange(heavy_names, len(paying))
    free_payers, free_payees = np.repeat(light, paying[light]), np.repeat(light, paid[light])
    payers, payees = [], []
    for heavy, total in enumerate(paying[:heavy_names]):
        own_payees, free_payees = _take(draws.shuffled(free_payees, "payees", heavy), total, light[:0])
        own_payers, free_payers = _take(draws.shuffled(free_payers, "payers", heavy), total, own_payees)
        if len(own_payees) + len(own_payers) < 2 * total:
            return None
        payers += [np.full(total, heavy), own_payers]
        payees += [own_payees, np.full(total, heavy)]
    free_payees = draws.shuffled(free_payees, "light payees")
    for number in range(TRIES):
        if not len(clashes := _clashes(free_payers, free_payees)):
            return np.concatenate([*payers, free_payers]), np.concatenate([*payees, free_payees])
        others = draws.integers(len(clashes), len(free_payees), "swaps", number)
        for clash, other in zip(clashes, others, strict=True):
            free_payees[[clash, other]] = free_payees[[other, clash]]
    return None


def _take(free: Integers, wanted: int, barred: Integers) -> tuple[Integers, Integers]:
    """The first different names that are not barred, and all that is left."""
    firsts = np.sort(np.unique(free, return_index=True)[1])
    taken = firsts[~np.isin(free[firsts], barred)][:wanted]
    return free[taken], np.delete(free, taken)


def _clashes(payers: Integers, payees: Integers) -> Integers:
    """The statements in which a name pays itself, or two names meet again."""
    pairs = np.minimum(payers, payees) << 32 | np.maximum(payers, payees)
    is_clash = np.ones(len(pairs), dtype=bool)
    is_clash[np.unique(pairs, return_index=True)[1]] = False
    return np.flatnonzero(is_clash | (payers == payees))


def _make_mutual(
    draws: Draws, payers: Integers, payees: Integers, is_rare: Flags, paid: Integers
) -> tuple[int, int] | None:
    """Has one payee pay its payer back, by a swap within `payees` that keeps every count."""
    # A random half of a ledger holds both statements one time in four. The rarer half must do no better.
    options = np.flatnonzero((is_rare == (draws.below(5, "rare mutual") == 0)) & (paid[payers] > 0))
    for number in range(TRIES):
        chosen = draws.choice(options, "mutual", number)
        first, second = int(payers[chosen]), int(payees[chosen])
        back = draws.choice(np.flatnonzero(payers == second), "back", number)
        other = draws.choice(np.flatnonzero(payees == first), "other", number)
        payer, payee = payers[other], payees[back]
        have_met = (payers == payer) & (payees == payee) | (payers == payee) & (payees == payer)
        if payer != payee and not have_met.any():
            payees[back], payees[other] = first, payee
            return first, second
    return None


def _order(draws: Draws, payers: Integers, heavy_names: int) -> Integers:
    """A heavy name pays in bursts: at an even rate, a depth would tell a rank."""
    depths = draws.integers(len(payers), DEPTHS, "depths")
    for heavy in range(heavy_names):
        own = np.flatnonzero(payers == heavy)
        edges = np.sort([0, *draws.integers(STRETCHES - 1, DEPTHS, "edges", heavy), DEPTHS])
        shares = np.sort(draws.integers(STRETCHES - 1, DEPTHS, "shares", heavy))
        stretch = np.searchsorted(shares, draws.integers(len(own), DEPTHS, "stretches", heavy))
        depths[own] = edges[stretch] + depths[own] % (np.diff(edges)[stretch] + 1)
    return np.argsort(depths, kind="stable")
