"""Scenes: the statements of several tasks in one context, and the questions about them.

A scene follows from the seed, its tasks, their settings and its number, and never from a medium, a source or a
tokenizer.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick.bundled import SIGNS, ledger_bank
from hayrick.errors import HayrickError, located, suggest
from hayrick.recipe import CORE_TASKS, MAX_SCENES_PER_LENGTH, SCENE, Grid, Recipe
from hayrick.spec import Holds, Phrasing, Question, Scene, Units
from hayrick.tasks import all_scene_tasks, indirect, lookup, nth, swap, tally, walk
from hayrick.tasks.ledger import LedgerWriter
from hayrick.tasks.scene_task import NAME, Asked, Bank, Form, SceneContext, SceneTask, Settings, Written
from hayrick.tasks.task import Cell, GridWriter, Search, Setting, Task

Tasks = Mapping[str, SceneTask]

SCENE_TASKS: Tasks = {
    module.SCENE_TASK.name: module.SCENE_TASK for module in (lookup, indirect, nth, swap, walk, tally)
}
"""Core's six, which a grid has unless it names its own."""
ENDING = Form('End your reply with a line that starts with "Answer:" and gives only {reply_with}.')


def choose_tasks(names: Sequence[str]) -> Tasks:
    """Core's come first and in their own order, so that naming them changes no scene."""
    known = all_scene_tasks()
    chosen: dict[str, SceneTask] = {}
    for name in [*(name for name in CORE_TASKS if name in names), *names]:
        if name not in known:
            raise HayrickError(f"unknown task {name!r} in 'tasks': {suggest(name, known)}")
        if lacking := [needed for needed in known[name].needs if needed not in chosen]:
            raise HayrickError(
                f"{name!r} asks about the statements of {lacking[0]!r}: put that before it in 'tasks'"
            )
        chosen[name] = known[name]
    return chosen


def pictured(tasks: Tasks) -> Tasks:
    """The same tasks, with names that have pictures."""
    for name, task in tasks.items():
        if not _can_be_pictured(task):
            reason = (
                "no picture stands for what its statements say"
                if task.forms
                else "its questions rest on words that have no pictures"
            )
            able = [other for other, each in all_scene_tasks().items() if _can_be_pictured(each)]
            raise HayrickError(
                f"task {name!r} cannot be pictured, since {reason}: give 'tasks' from among {able}"
            )
    return {name: replace(task, bank=ledger_bank) for name, task in tasks.items()}


def _can_be_pictured(task: SceneTask) -> bool:
    return bool(task.forms) and all(form.template in SIGNS for form in task.forms)


class _Writer(GridWriter):
    def __init__(self, grid: Grid, recipe: Recipe, phrasing: Phrasing, units: Units) -> None:
        super().__init__(grid, recipe, phrasing, units)
        tasks = choose_tasks(grid.tasks)
        self._tasks = pictured(tasks) if recipe.is_pictured else tasks
        self.chance_by_task = chance_rates(grid.settings, self._tasks)
        write_scene(recipe.seed, grid.settings, 0, self._tasks)  # refuses settings that do not fit together

    def cells(self) -> list[Cell]:
        """The n-th length has the same scenes in every set, and keeps them when a recipe asks for more."""
        cells = []
        for rank, length in enumerate(self.grid.lengths):
            for trial in range(self.grid.trials):
                number = rank * MAX_SCENES_PER_LENGTH + trial
                rng = KeyedRng(hash_data(self.recipe.seed, "context", dict(self.grid.settings), number))
                cells.append(Cell(length, trial, rng, number=number))
        return cells

    def write(self, cell: Cell, in_haystack: Holds) -> Scene:
        return write_scene(self.recipe.seed, self.grid.settings, cell.number, self._tasks)

    def check_source(self, source_length: float, search: Search) -> None:
        if held := search(partial(statements_in, tasks=self._tasks)):
            raise HayrickError(f"the source holds {held!r}, which reads as a scene's statement: remove it")


def write_scene(seed: int, settings: Settings, number: int, tasks: Tasks = SCENE_TASKS) -> Scene:
    scene_seed = hash_data(seed, "scene", dict(settings), number)
    # Tasks share no name while there are enough. Their forms differ, so sharing changes no answer either.
    names = {
        bank: cycle(KeyedRng(scene_seed).permuted(_names(bank, settings, tasks), "names"))
        for bank in {task.bank for task in tasks.values()}
    }
    parts: dict[str, Written] = {}
    for name, task in tasks.items():
        own_names = list(islice(names[task.bank], task.names_needed(settings)))
        with located(f"task {name}"):
            parts[name] = task.write(
                SceneContext(KeyedRng(hash_data(scene_seed, name)), settings, own_names, parts)
            )
    statements = sorted(
        (each for part in parts.values() for each in part.statements), key=lambda each: each.depth
    )
    places = {id(statement): place for place, statement in enumerate(statements)}  # equal ones may repeat
    chances = chance_rates(settings, tasks)
    questions = [
        Question(
            task=name,
            text=_with_ending(asked, tasks[name]),
            answers=tuple(asked.answers),
            rule="exact",
            chance=chances[name],
            candidates=tuple(sorted(set(asked.options) - set(asked.answers))),
            targets=tuple(sorted(places[id(target)] for target in asked.targets)),
            reply_start=asked.reply_start,
        )
        for name, part in parts.items()
        for asked in part.questions
    ]
    return Scene(tuple(statements), tuple(questions))


def chance_rates(settings: Settings, tasks: Tasks = SCENE_TASKS) -> dict[str, float]:
    return {name: round(task.chance(settings), 6) for name, task in tasks.items()}


def statements_in(text: str, tasks: Tasks = SCENE_TASKS) -> list[str]:
    """Every sentence that has a statement's form and the bank's words, wherever it stands."""
    found, forms = [], tuple(form for task in tasks.values() for form in task.forms)
    words = {word for task in tasks.values() for word in task.bank()}
    for sentence in _any_statement(forms).findall(text):
        match = next(filter(None, (form.read(sentence) for form in forms)))
        if words >= {*match["key"].split(), *match["value"].split()}:
            found.append(sentence)
    return found


def solve(statements: Sequence[str], question: str, tasks: Tasks = SCENE_TASKS) -> list[str]:
    """The answers, for a reader who has found these statements, in this order. Empty if they do not tell."""
    for task in tasks.values():
        if (answers := task.solve(statements, question)) is not None:
            return answers
    raise HayrickError(f"no task asks {question!r}")


def _with_ending(asked: Asked, task: SceneTask) -> str:
    return asked.text if asked.reply_start else f"{asked.text} {ENDING.write(reply_with=task.reply_with)}"


def _names(bank: Bank, settings: Settings, tasks: Tasks) -> Sequence[str]:
    needed = {name: task.names_needed(settings) for name, task in tasks.items() if task.bank is bank}
    if sum(needed.values()) <= len(bank()):
        return list(bank())
    for name, count in needed.items():
        if count > len(_pairs(bank)):
            raise HayrickError(f"task {name} needs {count:,} names, past the limit of {len(_pairs(bank)):,}")
    return _pairs(bank)


@cache
def _pairs(bank: Bank) -> list[str]:
    """No word is both a first and a second, so a list of pairs without commas reads in only one way."""
    words = list(bank())
    return [f"{first} {second}" for first in words[::2] for second in words[1::2]]


@cache
def _any_statement(forms: tuple[Form, ...]) -> re.Pattern[str]:
    return re.compile(
        "|".join(re.escape(form.write(key="@", value="@")).replace("@", NAME) for form in forms)
    )


def _writer(grid: Grid, recipe: Recipe, phrasing: Phrasing, units: Units) -> GridWriter:
    return (LedgerWriter if grid.loads else _Writer)(grid, recipe, phrasing, units)


TASK = Task(
    SCENE,
    _writer,
    keys={"tasks": list(CORE_TASKS), "scenes": 30, "tiers": None, "prompt": None, "loads": None},
    settings={"questions": Setting(range(2, 51), default=2)},
)
