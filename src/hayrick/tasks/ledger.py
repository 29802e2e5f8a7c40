"""Ledgers: scenes that hold nothing but payments, with questions about those same statements.

A ledger follows from the seed, its load and its number, and never from its tasks, a medium or a tokenizer.
"""

from collections.abc import Iterable
from itertools import islice

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick.errors import HayrickError
from hayrick.recipe import LOADS, MAX_SCENES_PER_LENGTH
from hayrick.spec import Holds, LedgerColumns, Question, Relation, Scene
from hayrick.tasks.ledger_draws import Draws
from hayrick.tasks.ledger_payments import Shape, draw_payments, spell
from hayrick.tasks.ledger_tasks import HIGHEST_CHANCE, LEDGER_TASKS, Pairs
from hayrick.tasks.task import Cell, GridWriter

PAYS = Relation("The {key} pays the {value}.")
MAX_TARGETS = 8


class LedgerWriter(GridWriter):
    """For a grid of scenes with `loads`: each context is one ledger, and there is no haystack."""

    def cells(self) -> list[Cell]:
        """A load has the same scenes in every set, whatever other loads or how many more scenes a recipe has."""
        cells = []
        for load in self.grid.built_loads:
            for trial in range(self.grid.trials):
                number = LOADS.index(load) * MAX_SCENES_PER_LENGTH + trial
                rng = KeyedRng(hash_data(self.recipe.seed, "ledger context", number))
                cells.append(Cell(0, trial, rng, number=number, load=load))
        return cells

    def write(self, cell: Cell, in_haystack: Holds) -> Scene:
        questions = self.grid.settings["questions"]
        return write_ledger(self.recipe.seed, cell.load, cell.number, self.grid.tasks, questions)


def write_ledger(
    seed: int, load: int, number: int, tasks: Iterable[str] = LEDGER_TASKS, questions: int = 2
) -> Scene:
    """Where more than MAX_TARGETS statements decide an answer, its targets are the last of them."""
    draws = Draws(hash_data(seed, "ledger", load, number))
    payments = draw_payments(draws, Shape.of(load, questions))
    names = spell(payments.spellings)
    asked: list[Question] = []
    for name in tasks:
        task = LEDGER_TASKS[name]
        wanted = task.question_count(questions)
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
                chance=round(min(task.chance(payments.shape), HIGHEST_CHANCE), 6),
            )
            for subject in subjects
        ]
    return Scene(LedgerColumns(PAYS, names, payments.payers, payments.payees), tuple(asked))


def solve(pairs: Pairs, question: str) -> list[str]:
    """The answers, for a reader who has found these payments, in this order. Empty if they do not tell."""
    for task in LEDGER_TASKS.values():
        if (answers := task.solve(pairs, question)) is not None:
            return answers
    raise HayrickError(f"no task asks {question!r}")
