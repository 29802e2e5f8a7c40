"""From a recipe's grids to its cases: each task writes its scenes, and the medium lays each into a context."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from hayrick._util.hashing import KeyedRng
from hayrick._util.workers import Workers
from hayrick.case import CaseRecord, Context, InScene, PlacedLedger, StoredNeedle
from hayrick.errors import located
from hayrick.media import MEDIA
from hayrick.media.layout import Layout, LayoutEngine, Placer
from hayrick.recipe import Recipe
from hayrick.spec import Scene
from hayrick.store.ledgers import KeepLedger
from hayrick.store.manifest import Basis, ScenesRecord
from hayrick.store.rows import identified, new_context
from hayrick.tasks import all_tasks
from hayrick.tasks.task import Cell, GridWriter


class Plan(NamedTuple):
    cases: list[CaseRecord]
    needles: list[StoredNeedle]
    chance: list[float | None]
    """By grid."""
    bank: list[str]
    scenes: ScenesRecord | None
    """None if no context is shared."""
    withdrawn: set[str]
    """The ids of the cases that were made and left out."""


class Planner:
    def __init__(self, recipe: Recipe, engine: LayoutEngine) -> None:
        self._recipe, self._scale = recipe, MEDIA[recipe.modality].scale(recipe.options)
        self._writers: dict[str, GridWriter] = {}
        for number, grid in enumerate(recipe.grids, 1):
            with located(where := f"grid {number}"):
                self._writers[where] = all_tasks()[grid.task].writer(grid, recipe, engine, self._scale)

    def check_early(self) -> None:
        """Refuse a length that is too small, before any source is prepared."""
        for where, writer in self._writers.items():
            with located(where):
                writer.check_early()

    def check_source(self, placer: Placer) -> None:
        for writer in self._writers.values():
            writer.check_source(placer.source_length, placer.search)

    def plan(
        self, placer: Placer, haystack_size: int, basis: Basis, keep: KeepLedger, workers: Workers
    ) -> Plan:
        """Each ledger goes to `keep` as soon as it is laid out, and the plan holds none in memory."""
        self.check_source(placer)
        cases, withdrawn = [], set()
        needles: dict[str, StoredNeedle] = {}
        for where, cell in workers.track("plan contexts", self._cells()):
            writer = self._writers[where]
            with located(where):
                scene = writer.write(cell, placer.holds)
                request = writer.request(cell, scene)
                layout = placer.place(replace(request, start=self._start(cell, haystack_size)))
            context = _context(cell, layout, basis, keep) if writer.cutting.is_shared else None
            for case in self._cases(cell, scene, layout, basis, context):
                if case.id in (self._recipe.withdrawn or ()):
                    withdrawn.add(case.id)
                else:
                    cases.append(case)
                    needles |= {needle.id: needle for needle in layout.stored}
        writers = self._writers.values()
        bank = sorted({word for writer in writers for word in writer.bank})
        chance = [writer.chance for writer in writers]
        return Plan(cases, list(needles.values()), chance, bank, self._scenes_record(cases), withdrawn)

    def _scenes_record(self, cases: Sequence[CaseRecord]) -> ScenesRecord | None:
        if not (sizes := [len(case.in_scene.context.statements) for case in cases if case.in_scene]):
            return None
        (writer,) = self._writers.values()
        if writer.grid.loads:
            return _ledgers_record(cases)
        return {
            "statements": max(sizes),
            "chance": writer.chance_by_task,
            "tiers": {
                self._scale.label(tier): {"length": tier, "cases": sum(case.length <= tier for case in cases)}
                for tier in writer.grid.tiers
            },
        }

    def _cells(self) -> list[tuple[str, Cell]]:
        """Shortest first, each with its grid. Where grids overlap, a cell is taken once."""
        cells = {
            cell.rng: (where, cell) for where, writer in self._writers.items() for cell in writer.cells()
        }

        def order(pair: tuple[str, Cell]) -> tuple[int, int, str, float]:
            where, cell = pair
            return cell.load or cell.length, cell.trial, self._writers[where].grid.task, cell.depth or 0

        return sorted(cells.values(), key=order)

    def _start(self, cell: Cell, haystack_size: int) -> int:
        """Cases of one length and trial share it, so that a prefix cache can serve them."""
        if not cell.trial or not haystack_size:
            return 0
        return KeyedRng(str(self._recipe.seed)).below(haystack_size, "start", cell.length, cell.trial)

    def _cases(
        self, cell: Cell, scene: Scene, layout: Layout, basis: Basis, context: Context | None
    ) -> Iterator[CaseRecord]:
        for question, ending in zip(scene.questions, layout.endings, strict=True):
            # A shared context lists its statements once, so its cases list only their targets.
            listed = question.targets if context else range(len(layout.statements))
            targets, in_scene = set(question.targets), None
            if context:
                in_scene = InScene(
                    context, question.candidates, question.chance, ending.haystack, question.aliases
                )
            case = CaseRecord(
                id="",
                task=question.task,
                rule=question.rule,
                length=ending.length or cell.length,
                depth=question.depth,
                trial=cell.trial,
                question=question.text,
                answers=question.answers,
                needles=tuple(
                    layout.statements[place].needle(
                        "target" if place in targets else "decoy", ending.haystack
                    )
                    for place in listed
                ),
                pieces=layout.pieces + ending.pieces,
                in_scene=in_scene,
                reply_start=question.reply_start,
            )
            yield identified(case, self._recipe.name, basis.of(case.pieces))


def _context(cell: Cell, layout: Layout, basis: Basis, keep: KeepLedger) -> Context:
    length = max(ending.length or cell.length for ending in layout.endings)
    statements = keep(layout.statements) if isinstance(layout.statements, PlacedLedger) else layout.statements
    return new_context(cell.number, length, layout.pieces, statements, basis.of)


def _ledgers_record(cases: Sequence[CaseRecord]) -> ScenesRecord:
    loads = sorted({case.load or 0 for case in cases})
    per_load = Counter(case.task for case in cases if case.load == loads[0])
    chances = [(case.task, case.in_scene.chance) for case in cases if case.in_scene]
    return {
        "statements": loads[-1],
        "chance": {task: round(fmean(rate for of, rate in chances if of == task), 6) for task in per_load},
        "tiers": {},
        "cases_per_load": dict(per_load),
        "longest": [max(case.length for case in cases if case.load == load) for load in loads],
    }
