"""A grid of scenes with `loads`: each context is one ledger, and there is no haystack."""

from collections.abc import Sequence

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick.errors import HayrickError, suggest
from hayrick.recipe import LOADS, MAX_SCENES_PER_LENGTH
from hayrick.spec import Holds, Scene
from hayrick.tasks.ledger import LEDGER_TASKS, write_ledger
from hayrick.tasks.task import Cell, GridWriter, Search


def choose_ledger_tasks(names: Sequence[str]) -> tuple[str, ...]:
    """In their own order, so that the order in which a recipe names them changes nothing."""
    for name in names:
        if name not in LEDGER_TASKS:
            raise HayrickError(f"a ledger has no task {name!r} for 'tasks': {suggest(name, LEDGER_TASKS)}")
    return tuple(name for name in LEDGER_TASKS if name in names)


class LedgerWriter(GridWriter):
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

    def check_early(self) -> None:
        """A length is measured, so none is too small."""

    def check_source(self, source_length: float, search: Search) -> None:
        """There is none."""
