"""The five questions about a ledger: how each is chosen, worded and solved."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hayrick.tasks.ledger_draws import Draws, Integers
from hayrick.tasks.ledger_payments import Payments, Shape, in_rarer_half
from hayrick.tasks.nth import ordinal
from hayrick.tasks.scene_task import Form

Pairs = Sequence[tuple[str, str]]
"""The payer and the payee of each statement, in order."""

HIGHEST_CHANCE = 0.25
"""In the smallest ledgers, a shortcut that earns more has read most of what the task needs. A model that fails does
not guess that well, so a higher rate would put it far below chance, and reward giving up."""

_ENDING = 'End your reply with a line that starts with "Answer:" and gives only '
_ONE_NAME = _ENDING + "the name, with all its words in order."
_TWO_NAMES = _ENDING + 'the two names, each with all its words in order, joined by "and".'


class Subject(NamedTuple):
    """What one question is about. Names are numbers, as in `Payments`."""

    deciding: Integers
    """The places of the statements that the answer depends on."""
    answer_names: Sequence[int] = ()
    """Empty if the answer is the number of those statements."""
    payer: int | None = None
    rank: int | None = None

    def fields(self, names: Sequence[str]) -> dict[str, str]:
        fields = {} if self.payer is None else {"payer": names[self.payer]}
        return fields if self.rank is None else {**fields, "ordinal": ordinal(self.rank)}

    def answers(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(names[name] for name in self.answer_names)) or (str(len(self.deciding)),)


@dataclass(frozen=True)
class LedgerTask:
    asks: str
    """What it asks, in one sentence for the reader of a report."""
    question: Form
    subjects: Callable[[Payments, Draws], Iterator[Subject]]
    """All different, in the order in which to ask."""
    answer: Callable[[Pairs, Mapping[str, str]], list[str]]
    """From the statements, and the fields of the question."""
    chance: Callable[[Shape], float]
    """What the best guess that we know earns. The constants are fitted to docs/capacity-fairness.md."""
    is_asked_once: bool = False

    def question_count(self, questions: int) -> int:
        """In one ledger, where the grid asks for `questions` of each task."""
        return 1 if self.is_asked_once else questions

    def solve(self, pairs: Pairs, question: str) -> list[str] | None:
        """Empty if the pairs do not tell, and None for another task's question."""
        asked = self.question.read(question)
        return self.answer(pairs, asked.groupdict()) if asked else None


def _find_subjects(payments: Payments, draws: Draws) -> Iterator[Subject]:
    """The payee is not heavy, which would be easy to guess. A filter for rare words keeps half of them at most."""
    payers, payees = payments.payers, payments.payees
    is_open = (np.bincount(payers)[payers] == 1) & (payees >= payments.shape.heavy_names)
    is_never_paid = ~np.isin(payers, payees)
    is_rare = in_rarer_half(payments.spellings, payers, payees)
    for number in range(int(is_open.sum())):
        wants_rare = draws.below(5, "rare", number) < 2
        wishes = (is_open & is_never_paid, is_open & (is_rare == wants_rare), is_open)
        options = next(wish for wish in wishes if wish.any())
        place = draws.choice(np.flatnonzero(options), "statement", number)
        is_open[place] = False
        yield Subject(np.array([place]), [payees[place]], payers[place])


def _rank_subjects(payments: Payments, draws: Draws) -> Iterator[Subject]:
    """The heavy names take turns. No rank is in the first quarter, which a short count would reach."""
    places = [np.flatnonzero(payments.payers == heavy) for heavy in range(payments.shape.heavy_names)]
    ranks = [
        draws.shuffled(np.arange(max(2, len(own) // 4), len(own)), heavy) for heavy, own in enumerate(places)
    ]
    for turn in zip(*ranks, strict=False):
        for heavy, rank in enumerate(turn):
            deciding = places[heavy][:rank]
            yield Subject(deciding, [payments.payees[deciding[-1]]], heavy, int(rank))


def _total_subjects(payments: Payments, draws: Draws) -> Iterator[Subject]:
    """The heavy names, or in a ledger with only one of them, a name for each total that occurs."""
    payers = np.arange(payments.shape.heavy_names)
    if len(payers) == 1:
        payers = draws.shuffled(np.unique(np.bincount(payments.payers), return_index=True)[1], "payers")
    for payer in payers:
        yield Subject(np.flatnonzero(payments.payers == payer), payer=int(payer))


def _mutual_subjects(payments: Payments, draws: Draws) -> Iterator[Subject]:
    between = np.isin(payments.payers, payments.mutual) & np.isin(payments.payees, payments.mutual)
    yield Subject(np.flatnonzero(between), payments.mutual)


def _balance_subjects(payments: Payments, draws: Draws) -> Iterator[Subject]:
    own = (payments.payers == payments.creditor) | (payments.payees == payments.creditor)
    yield Subject(np.flatnonzero(own), [payments.creditor])


def _payees(pairs: Pairs, asked: Mapping[str, str]) -> list[str]:
    return [payee for payer, payee in pairs if payer == asked["payer"]]


def _ranked_payee(pairs: Pairs, asked: Mapping[str, str]) -> list[str]:
    rank = int(asked["ordinal"][:-2])
    return _payees(pairs, asked)[rank - 1 : rank]


def _total(pairs: Pairs, asked: Mapping[str, str]) -> list[str]:
    return [str(len(_payees(pairs, asked)))]


def _mutual_payers(pairs: Pairs, asked: Mapping[str, str]) -> list[str]:
    stated = set(pairs)
    return sorted({payer for payer, payee in stated if (payee, payer) in stated})


def _creditors(pairs: Pairs, asked: Mapping[str, str]) -> list[str]:
    return sorted(Counter(payee for _, payee in pairs) - Counter(payer for payer, _ in pairs))


def _find_chance(shape: Shape) -> float:
    """Give a light name that is paid often, or whose words are common. In the smallest ledger, give any light payee."""
    return min(4 / shape.load, 1 / 8)


def _rank_chance(shape: Shape) -> float:
    """Take the payer's statement that lies nearest to the depth where that rank is expected."""
    return fmean(2.7 / total for total in shape.totals)


def _total_chance(shape: Shape) -> float:
    """Count in half of the ledger, and give the likeliest total. Knowing their range helps where it is narrow."""
    totals = shape.totals if shape.heavy_names > 1 else range(1, shape.totals.stop)
    return fmean(0.4 / math.sqrt(total) for total in totals) + 1 / len(totals)


def _mutual_chance(shape: Shape) -> float:
    """Give the heaviest name and one of its partners."""
    return 4 / (shape.load - 3)


def _balance_chance(shape: Shape) -> float:
    """Give a light name that is paid more than once."""
    return 8 / shape.load


LEDGER_TASKS: Mapping[str, LedgerTask] = {
    "find": LedgerTask(
        "Say whom one name pays.",
        Form(f"Whom does the {{payer}} pay? {_ONE_NAME}"),
        _find_subjects,
        _payees,
        _find_chance,
    ),
    "rank": LedgerTask(
        "Say whom one name pays the n-th time.",
        Form(
            "Take only the payments that the {payer} makes, in order from the start. "
            f"Whom does it pay in the {{ordinal}} of them? {_ONE_NAME}"
        ),
        _rank_subjects,
        _ranked_payee,
        _rank_chance,
    ),
    "total": LedgerTask(
        "Count the payments that one name makes.",
        Form(
            "How many payments does the {payer} make? Do not count those that it receives. "
            f"{_ENDING}the number, in digits."
        ),
        _total_subjects,
        _total,
        _total_chance,
    ),
    "mutual": LedgerTask(
        "Find the only two names that pay each other.",
        Form(f"Exactly two names pay each other. Which two? {_TWO_NAMES}"),
        _mutual_subjects,
        _mutual_payers,
        _mutual_chance,
        is_asked_once=True,
    ),
    "balance": LedgerTask(
        "Find the only name that is paid more often than it pays.",
        Form(f"Exactly one name is paid more often than it pays. Which one? {_ONE_NAME}"),
        _balance_subjects,
        _creditors,
        _balance_chance,
        is_asked_once=True,
    ),
}
