"""Tasks in the paper's manner: a context has one question, and needles in its medium's own wording."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick._util.strings import fields, fill
from hayrick.errors import HayrickError
from hayrick.recipe import LIST_KEYS, TEMPLATE_KEYS, Grid, Recipe
from hayrick.spec import (
    Cutting,
    Holds,
    LayoutRequest,
    Phrasing,
    Question,
    Relation,
    Scene,
    Statement,
    Units,
    Wording,
)
from hayrick.tasks.task import REQUIRED, Cell, GridWriter, Setting, Task

# Strict scoring lets a reply name two stray words of the bank, so a reply that only guesses has three tries.
_GUESSES = 3
_CELLS_TRIED_EARLY = 20

Chance = Callable[[Mapping[str, int], float], float]
"""The best strict score to be had by guessing, from the settings and the chance of guessing one value."""


@dataclass(frozen=True)
class TaskContext:
    """All that a task is told about the case it is to write, with helpers for writing it."""

    task: str
    rng: KeyedRng
    depth: float | None
    settings: Mapping[str, int]
    wording: Wording
    pairs: Callable[[int, int], tuple[list[str], list[str]]]
    """Draws that many keys and that many values. All differ, and no value is in the haystack."""

    @property
    def has_keys(self) -> bool:
        return "key" in fields(self.wording.needle)

    def one_pair(self) -> tuple[str | None, str]:
        """A value, with a key if the needle's wording has one."""
        keys, (value,) = self.pairs(int(self.has_keys), 1)
        return next(iter(keys), None), value

    def spread(self, count: int) -> list[float]:
        """Rising depths, one in each of `count` equal stretches, never at the very ends."""
        return [100 * (n + (1 + self.rng.below(999, "depth", n)) / 1000) / count for n in range(count)]

    def needle(self, key: str | None, value: str, depth: float) -> Statement:
        return Statement(Relation(self.wording.needle), key, value, depth)

    def link(self, key: str, next_key: str, depth: float) -> Statement:
        return Statement(Relation(self.wording.link), key, next_key, depth)

    def scene(
        self,
        question: str,
        answers: Sequence[str],
        targets: Sequence[Statement] = (),
        decoys: Sequence[Statement] = (),
        rule: str = "contains",
    ) -> Scene:
        hidden = [*targets, *decoys]
        order = sorted(range(len(hidden)), key=lambda number: hidden[number].depth)
        places = tuple(place for place, number in enumerate(order) if number < len(targets))
        asked = Question(self.task, question, tuple(answers), places, rule, self.depth)
        return Scene(tuple(hidden[number] for number in order), (asked,))

    def ask(self, question: str, **names: str) -> str:
        """Fill in the question, or the recipe's. Besides `names`, it may use {noun}, and {subject} with a key."""
        names["noun"] = self.wording.noun
        if "key" in names:
            names["subject"] = fill(self.wording.subject, key=names["key"])
        question = self.wording.question or question
        if unknown := sorted(set(fields(question)) - set(names)):
            offered = ", ".join(f"{{{name}}}" for name in sorted(names))
            raise HayrickError(
                f"'question' has the field {{{unknown[0]}}}, but here it may use only {offered}"
            )
        return fill(question, **names)


def needle_task(
    name: str,
    write: Callable[[TaskContext], Scene],
    chance: Chance | None,
    *,
    settings: Mapping[str, Setting] | None = None,
    one_target: bool = False,
    keyed: bool = False,
    document: bool = False,
    asks: str = "",
) -> Task:
    """With `one_target`, its grids take `depths`. A `document` is plain source, with no prompt."""
    keys: dict[str, object] = {"trials": 1, **dict.fromkeys(("secret", *TEMPLATE_KEYS, *LIST_KEYS))}
    if one_target:
        keys["depths"] = REQUIRED
    if document:
        keys |= {"per_document": False, "front_matter": 0}
    cutting = Cutting.DOCUMENT if document else Cutting.ALONE
    return Task(name, partial(_Writer, write, chance, keyed, cutting), keys, settings or {}, keyed, asks)


class _Writer(GridWriter):
    def __init__(
        self,
        write: Callable[[TaskContext], Scene],
        chance: Chance | None,
        keyed: bool,
        cutting: Cutting,
        grid: Grid,
        recipe: Recipe,
        phrasing: Phrasing,
        units: Units,
    ) -> None:
        wording = phrasing.paper_wording if grid.task == "needle" else phrasing.wording
        if keyed:
            wording = replace(wording, needle=phrasing.keyed_needle)
        self._wording = replace(wording, **grid.wording)
        self._write, self.cutting = write, cutting
        super().__init__(grid, recipe, phrasing, units)
        self._names = phrasing.vocabulary(self._wording.needle).with_own(grid.keys, grid.values)
        self.bank = () if grid.secret else self._names.values or ()
        guesses = _GUESSES if self.bank else 1
        guess = 1 if grid.secret else min(1, guesses / self._names.value_count)
        self.chance = chance(grid.settings, guess) if chance else None

    def prompt(self) -> str:
        return "{context}" if self.cutting is Cutting.DOCUMENT else self._wording.prompt

    def cells(self) -> list[Cell]:
        return [cell for length in self.grid.lengths for cell in self._cells_at(length)]

    def write(self, cell: Cell, in_haystack: Holds) -> Scene:
        scene = self._scene(cell, in_haystack)
        request = self.request(cell, scene)
        if self.grid.has_own_words or self.grid.secret:
            _refuse_given_away(scene, request)
        if (needed := self.phrasing.smallest_length(request)) > cell.length:
            # Needles are drawn afresh at each length, so each length is tried with its own.
            longer = count(max(cell.length + 1, needed - 8))
            smallest = next(length for length in longer if self._fits(length, in_haystack))
            needles = "the needle" if len(scene.statements) == 1 else f"{len(scene.statements)} needles"
            raise HayrickError(
                f"length {cell.length:,} is too small to hold the prompt, {needles} and some haystack: "
                f"the smallest length that works is {smallest} {self.units.unit}"
            )
        return scene

    def check_early(self) -> None:
        for cell in self._cells_at(self.grid.lengths[0])[:_CELLS_TRIED_EARLY]:
            self.write(cell, lambda value: False)

    def _cells_at(self, length: int) -> list[Cell]:
        grid, cells = self.grid, []
        own = [[dict(grid.wording), grid.keys, grid.values]] if grid.has_own_words else []
        for depth, trial in product(grid.depths, range(grid.trials)):
            place = [grid.task, dict(grid.settings), grid.secret, length, depth, trial, *own]
            rng = KeyedRng(hash_data(self.recipe.seed, self.recipe.modality, place))
            cells.append(Cell(length, trial, rng, depth))
        return cells

    def _fits(self, length: int, in_haystack: Holds) -> bool:
        requests = (self.request(cell, self._scene(cell, in_haystack)) for cell in self._cells_at(length))
        return all(self.phrasing.smallest_length(request) <= length for request in requests)

    def _scene(self, cell: Cell, in_haystack: Holds) -> Scene:
        grid = self.grid

        def pairs(keys: int, values: int) -> tuple[list[str], list[str]]:
            if grid.secret and values != 1:
                raise HayrickError(
                    f"'secret' fixes one word, and task {grid.task!r} needs {values}: remove it"
                )
            drawn_keys, drawn_values = self._names.draw_pairs(cell.rng, in_haystack, keys, values)
            return drawn_keys, [grid.secret] if grid.secret else drawn_values

        return self._write(TaskContext(grid.task, cell.rng, cell.depth, grid.settings, self._wording, pairs))


def _refuse_given_away(scene: Scene, request: LayoutRequest) -> None:
    prompt = request.before + request.afters[0]
    for answer in sorted(set(scene.questions[0].answers) & {needle.value for needle in scene.statements}):
        elsewhere = [
            needle.text.replace(answer, "", 1) if needle.value == answer else needle.text
            for needle in scene.statements
        ]
        if any(answer.casefold() in text.casefold() for text in [prompt, *elsewhere]):
            raise HayrickError(f"the answer {answer!r} is also in the wording: change one of them")
