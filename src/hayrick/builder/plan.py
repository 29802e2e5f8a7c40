"""From a recipe's grids to its cases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick._util.strings import fill
from hayrick._util.workers import Workers
from hayrick.case import CaseRecord, StoredNeedle
from hayrick.errors import HayrickError, located
from hayrick.media import MEDIA
from hayrick.media.haystack import Prepared
from hayrick.media.layout import LayoutEngine, LayoutRequest, OwnDocument, Placer
from hayrick.media.vocabulary import NUMBERS
from hayrick.recipe import Grid, Recipe
from hayrick.spec import CaseSpec, TaskContext
from hayrick.store.manifest import Basis
from hayrick.tasks import all_tasks

# Strict scoring lets a reply name two stray words of the bank, so a blind one gets three guesses.
_GUESSES = 3


class CaseGenerator:
    """Specifies the cases of one grid: its task, in its medium's wording or the recipe's own."""

    def __init__(self, grid: Grid, engine: LayoutEngine) -> None:
        self._grid, self._task = grid, all_tasks()[grid.task]
        wording = engine.paper_wording if grid.task == "needle" else engine.wording
        if self._task.keyed:
            wording = replace(wording, needle=engine.keyed_needle)
        self._wording = replace(wording, **grid.wording)
        self._vocabulary = engine.vocabulary(self._wording.needle).with_own(grid.keys, grid.values)

    @property
    def bank(self) -> tuple[str, ...]:
        """The values that a reply could list blindly."""
        return () if self._grid.secret else self._vocabulary.values or ()

    @property
    def chance(self) -> float | None:
        if self._grid.secret:
            guess: float = 1
        elif self.bank:
            guess = min(1, _GUESSES / len(self.bank))
        else:
            guess = 1 / len(NUMBERS)
        return self._task.chance(self._grid.settings, guess) if self._task.chance else None

    def generate(
        self, length: int, depth: float | None, trial: int, rng: KeyedRng, in_haystack: Callable[[str], bool]
    ) -> tuple[CaseSpec, LayoutRequest]:
        pairs = partial(self._pairs, rng, in_haystack)
        assert self._task.write
        spec = self._task.write(TaskContext(rng, depth, self._grid.settings, self._wording, pairs))
        if self._grid.per_document:
            own = OwnDocument(trial, self._grid.front_matter)
            return spec, LayoutRequest((), "", "", length, rng, document=own)
        if self._task.document:
            return spec, LayoutRequest((), "", "", length, rng, skip=trial * length)
        before, after = (
            fill(side, question=spec.question) for side in self._wording.prompt.split("{context}")
        )
        if self._grid.wording or self._grid.values:
            _refuse_given_away(spec, before + after)
        return spec, LayoutRequest(
            sorted(spec.needles, key=lambda needle: needle.depth), before, after, length, rng
        )

    def _pairs(
        self, rng: KeyedRng, in_haystack: Callable[[str], bool], keys: int, values: int
    ) -> tuple[list[str], list[str]]:
        secret = self._grid.secret
        if secret and values != 1:
            raise HayrickError(
                f"'secret' fixes one word, and task {self._task.name!r} needs {values}: remove it"
            )
        drawn_keys, drawn_values = self._vocabulary.draw_pairs(rng, in_haystack, keys, values)
        return drawn_keys, [secret] if secret else drawn_values


def _refuse_given_away(spec: CaseSpec, prompt: str) -> None:
    for answer in sorted(set(spec.answers) & {needle.value for needle in spec.needles}):
        elsewhere = [
            needle.text.replace(answer, "", 1) if needle.value == answer else needle.text
            for needle in spec.needles
        ]
        if any(answer.casefold() in text.casefold() for text in [prompt, *elsewhere]):
            raise HayrickError(f"the answer {answer!r} is also in the wording: change one of them")


_CELLS_TRIED_EARLY = 20

Holds = Callable[[str], bool]


@dataclass(frozen=True)
class Cell:
    """One case's place in a recipe."""

    grid_number: int
    grid: Grid
    length: int
    depth: float | None
    trial: int

    @property
    def coordinates(self) -> list[object]:
        """All that its random choices follow from, so that no other cell or grid can change them."""
        grid = self.grid
        own = [[dict(grid.wording), grid.keys, grid.values]] if grid.has_own_words else []
        return [grid.task, dict(grid.settings), grid.secret, self.length, self.depth, self.trial, *own]


class Plan(NamedTuple):
    cases: list[CaseRecord]
    needles: Mapping[str, Sequence[StoredNeedle]]
    """By case."""
    source_length: float
    chance: list[float | None]
    """By grid."""
    bank: list[str]


class Planner:
    def __init__(self, recipe: Recipe, engine: LayoutEngine) -> None:
        self._recipe, self._engine = recipe, engine
        self._generators: list[CaseGenerator] = []
        for number, grid in enumerate(recipe.grids, 1):
            with located(f"grid {number}"):
                self._generators.append(CaseGenerator(grid, engine))
        cells = {
            hash_data(cell.coordinates): cell  # grids may overlap
            for number, grid in enumerate(recipe.grids, 1)
            for cell in _cells(number, grid, grid.lengths)
        }
        self.cells = sorted(cells.values(), key=lambda c: (c.length, c.trial, c.grid.task, c.depth or 0))

    def check_early(self) -> None:
        """Refuse a length that is too small, before any source is prepared."""
        for number, grid in enumerate(self._recipe.grids, 1):
            with located(f"grid {number}"):
                for cell in _cells(number, grid, grid.lengths[:1])[:_CELLS_TRIED_EARLY]:
                    self._checked(cell, lambda value: False)

    def plan(self, haystack: Prepared, basis: Basis, cache: Path, workers: Workers) -> Plan:
        placer = self._engine.placer(haystack, cache, workers)
        made = list(self._cases(placer, haystack.size, basis, workers))
        return Plan(
            cases=[case for case, _ in made],
            needles={case.id: stored for case, stored in made},
            source_length=placer.source_length,
            chance=[generator.chance for generator in self._generators],
            bank=sorted({word for generator in self._generators for word in generator.bank}),
        )

    def _cases(
        self, placer: Placer, haystack_size: int, basis: Basis, workers: Workers
    ) -> Iterator[tuple[CaseRecord, list[StoredNeedle]]]:
        for cell in workers.track("plan cases", self.cells):
            with located(f"grid {cell.grid_number}"):
                spec, request = self._checked(cell, placer.holds)
                # Cases of one length and trial share their start, so that a prefix cache can serve them.
                start = KeyedRng(str(self._recipe.seed)).below(
                    haystack_size, "start", cell.length, cell.trial
                )
                layout = placer.place(request, start if cell.trial else 0)
            case = CaseRecord(
                id="",
                task=cell.grid.task,
                rule=spec.rule,
                length=cell.length,
                depth=cell.depth,
                trial=cell.trial,
                question=spec.question,
                answers=spec.answers,
                needles=tuple(layout.needles),
                pieces=tuple(layout.pieces),
            )
            yield case.identified(self._recipe.name, basis.of(case.pieces)), layout.stored

    def _checked(self, cell: Cell, in_haystack: Holds) -> tuple[CaseSpec, LayoutRequest]:
        spec, request = self._generated(cell, in_haystack)
        if (needed := self._engine.smallest_length(request)) > cell.length:
            unit = MEDIA[self._recipe.modality].scale(self._recipe.options).unit
            needles = "the needle" if len(request.needles) == 1 else f"{len(request.needles)} needles"
            raise HayrickError(
                f"length {cell.length:,} is too small to hold the prompt, {needles} and some haystack: "
                f"the smallest length that works is {self._smallest(cell, needed, in_haystack)} {unit}"
            )
        return spec, request

    def _smallest(self, cell: Cell, needed: int, in_haystack: Holds) -> int:
        """Needles are drawn afresh at each length, so each length is tried with its own."""

        def fits(length: int) -> bool:
            cells = _cells(cell.grid_number, cell.grid, (length,))
            return all(
                self._engine.smallest_length(self._generated(c, in_haystack)[1]) <= length for c in cells
            )

        return next(filter(fits, count(max(cell.length + 1, needed - 8))))

    def _generated(self, cell: Cell, in_haystack: Holds) -> tuple[CaseSpec, LayoutRequest]:
        rng = KeyedRng(hash_data(self._recipe.seed, self._recipe.modality, cell.coordinates))
        return self._generators[cell.grid_number - 1].generate(
            cell.length, cell.depth, cell.trial, rng, in_haystack
        )


def _cells(number: int, grid: Grid, lengths: tuple[int, ...]) -> list[Cell]:
    return [Cell(number, grid, *place) for place in product(lengths, grid.depths, range(grid.trials))]
