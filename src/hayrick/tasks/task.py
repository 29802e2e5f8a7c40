"""What every task offers the planner: the contexts of a grid, and a scene for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hayrick._util.hashing import KeyedRng
from hayrick._util.strings import fill
from hayrick.errors import HayrickError
from hayrick.recipe import Grid, Recipe
from hayrick.spec import Cutting, Holds, LayoutRequest, Phrasing, Scene, Units

Search = Callable[[Callable[[str], Sequence[str]]], str | None]
"""Gives the first thing that a function finds in the haystack's words."""


@dataclass(frozen=True)
class Setting:
    """A whole number that a task's grids give."""

    allowed: range
    default: int | None = None


class Cell(NamedTuple):
    """One context's place in a grid."""

    length: int
    """0 for a ledger, whose cases are measured."""
    trial: int
    rng: KeyedRng
    """Follows from the place alone, so that no other cell or grid can change its choices."""
    depth: float | None = None
    number: int = 0
    """Of its scene, if the context is shared."""
    load: int = 0
    """If the scene is a ledger."""


class GridWriter(ABC):
    """Writes the scenes of one grid."""

    cutting = Cutting.SHARED
    bank: tuple[str, ...] = ()
    """The values that a reply could list blindly."""
    chance: float | None = None
    """Of the grid as a whole, if its questions state none."""

    def __init__(self, grid: Grid, recipe: Recipe, phrasing: Phrasing, units: Units) -> None:
        self.grid, self.recipe, self.phrasing, self.units = grid, recipe, phrasing, units
        self.chance_by_task: dict[str, float] = {}
        self._before, self._after = self.prompt().split("{context}")
        if self.cutting.is_shared and "{question}" in self._before:
            raise HayrickError("in 'prompt', {question} must come after {context}, which questions share")

    def prompt(self) -> str:
        if (kind := self.grid.context_kind) not in self.phrasing.shared_prompts:
            raise HayrickError(f"task {kind!r} cannot be laid into {self.recipe.modality}")
        return self.grid.wording.get("prompt", self.phrasing.shared_prompts[kind])

    @abstractmethod
    def cells(self) -> list[Cell]: ...

    @abstractmethod
    def write(self, cell: Cell, in_haystack: Holds) -> Scene: ...

    def check_early(self) -> None:  # noqa: B027
        """Refuse what is known to fail, before any source is prepared."""

    def check_source(self, source_length: float, search: Search) -> None:  # noqa: B027
        """Refuse a source that does not suit the questions, or warn of it."""

    def request(self, cell: Cell, scene: Scene) -> LayoutRequest:
        return LayoutRequest(
            scene.statements,
            fill(self._before, question=scene.questions[0].text),
            [fill(self._after, question=question.text) for question in scene.questions],
            cell.length,
            cell.rng,
            self.cutting,
            trial=cell.trial,
            front_matter=self.grid.front_matter if self.grid.per_document else None,
        )


@dataclass(frozen=True)
class Task:
    """What a grid's `task` names."""

    name: str
    writer: Callable[[Grid, Recipe, Phrasing, Units], GridWriter]
    keys: Mapping[str, object]
    """What its grids take besides `lengths` and the settings, each with its default, None, or REQUIRED."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    keyed: bool = False
    """Whether its needles must name their keys."""
    asks: str = ""
    """What it asks, in one sentence for the reader of a report."""


REQUIRED = object()
