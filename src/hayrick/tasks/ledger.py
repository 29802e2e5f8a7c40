"""Ledgers: scenes that hold nothing but payments, with questions about those same statements.

A ledger follows from the seed, its load and its number, and never from its tasks, a medium or a tokenizer.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import overload

from hayrick._util.hashing import hash_data
from hayrick.errors import HayrickError, suggest
from hayrick.spec import Question, Relation, Scene, Statement
from hayrick.tasks import ledger_chance
from hayrick.tasks.ledger_draws import Draws, Integers
from hayrick.tasks.ledger_names import spell
from hayrick.tasks.ledger_payments import Shape, draw_payments
from hayrick.tasks.ledger_tasks import LEDGER_TASKS as LEDGER_TASKS
from hayrick.tasks.ledger_tasks import Pairs

PAYS = Relation("pays", "The {key} pays the {value}.")
LOADS = range(16, 2**20 + 1)
MAX_TARGETS = 8


class Ledger(Sequence[Statement]):
    """Makes each statement only when it is asked for. `payers` and `payees` are places in `names`."""

    def __init__(self, names: Sequence[str], payers: Integers, payees: Integers) -> None:
        self.names, self.payers, self.payees = names, payers, payees

    def __len__(self) -> int:
        return len(self.payers)

    @overload
    def __getitem__(self, index: int) -> Statement: ...

    @overload
    def __getitem__(self, index: slice) -> list[Statement]: ...

    def __getitem__(self, index: int | slice) -> Statement | list[Statement]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        place = range(len(self))[index]
        return self._statement(place, self.names[self.payers[place]], self.names[self.payees[place]])

    def __iter__(self) -> Iterator[Statement]:
        return (self._statement(place, *pair) for place, pair in enumerate(self.pairs()))

    def pairs(self) -> Iterator[tuple[str, str]]:
        """The payer and the payee of each statement."""
        name = self.names.__getitem__
        return zip(map(name, self.payers.tolist()), map(name, self.payees.tolist()), strict=True)

    def _statement(self, place: int, payer: str, payee: str) -> Statement:
        return Statement(PAYS, payer, payee, round(100 * place / len(self), 4))


def write_ledger(
    seed: int, load: int, number: int, tasks: Iterable[str] = LEDGER_TASKS, questions: int = 2
) -> Scene:
    """Where more than MAX_TARGETS statements decide an answer, its targets are the last of them."""
    if load not in LOADS:
        raise HayrickError(f"a load must be from {LOADS[0]} to {LOADS[-1]:,} statements, not {load:,}")
    draws = Draws(hash_data(seed, "ledger", load, number))
    payments = draw_payments(draws, Shape.of(load, questions))
    names = spell(payments.spellings)
    asked: list[Question] = []
    for name in tasks:
        if name not in LEDGER_TASKS:
            raise HayrickError(f"unknown task {name!r} in 'tasks': {suggest(name, LEDGER_TASKS)}")
        task = LEDGER_TASKS[name]
        wanted = 1 if task.is_asked_once else questions
        subjects = list(islice(task.subjects(payments, draws.within("questions", name)), wanted))
        if len(subjects) < wanted:
            raise HayrickError(
                f"a ledger of {load:,} statements is too small for {wanted} questions of task {name}: "
                "lower 'questions', or start at a higher load"
            )
        asked += [
            Question(
                task=name,
                text=task.question.write(**subject.fields(names)),
                answers=subject.answers(names),
                targets=tuple(subject.deciding[-MAX_TARGETS:].tolist()),
                rule="ledger",
                chance=round(min(task.chance(payments.shape), ledger_chance.HIGHEST), 6),
            )
            for subject in subjects
        ]
    return Scene(Ledger(names, payments.payers, payments.payees), tuple(asked))


def solve(pairs: Pairs, question: str) -> list[str]:
    """The answers, for a reader who has found these payments, in this order. Empty if they do not tell."""
    for task in LEDGER_TASKS.values():
        if (answers := task.solve(pairs, question)) is not None:
            return answers
    raise HayrickError(f"no task asks {question!r}")
