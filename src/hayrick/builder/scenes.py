"""From a recipe's grid of scenes to its contexts and cases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick._util.strings import fill
from hayrick._util.workers import Workers
from hayrick.builder.plan import Plan
from hayrick.case import CaseRecord, Context, InScene, StoredNeedle
from hayrick.errors import HayrickError, located
from hayrick.media import MEDIA
from hayrick.media.haystack import Prepared
from hayrick.media.layout import ContextRequest, LayoutEngine, SceneEngine, ScenePlacer
from hayrick.recipe import MAX_SCENES_PER_LENGTH, Recipe
from hayrick.store.manifest import Basis, ScenesRecord
from hayrick.tasks import scene


class ScenePlanner:
    def __init__(self, recipe: Recipe, engine: LayoutEngine) -> None:
        if not isinstance(engine, SceneEngine):
            raise HayrickError(f"scenes cannot be laid into {recipe.modality}: choose another task")
        (self._grid,) = recipe.grids
        self._recipe, self._engine = recipe, engine
        self._prompt = self._grid.wording.get("prompt", engine.scene_prompt)
        if "{question}" in self._prompt.split("{context}")[0]:
            raise HayrickError("in a scene's 'prompt', {question} must come after {context}")
        with located("grid 1"):
            self._chance = scene.chance_rates(self._grid.settings)
            self._example = scene.write_scene(recipe.seed, self._grid.settings, 0)

    def check_early(self) -> None:
        """Writing the first scene has checked the settings."""

    def plan(self, haystack: Prepared, basis: Basis, cache: Path, workers: Workers) -> Plan:
        placer = self._engine.scene_placer(haystack, cache, workers)
        if held := placer.search(scene.statements_in):
            raise HayrickError(f"the source holds {held!r}, which reads as a scene's statement: remove it")
        places = [
            (rank, trial) for rank in range(len(self._grid.lengths)) for trial in range(self._grid.trials)
        ]
        cases: list[CaseRecord] = []
        needles = {}
        for rank, trial in workers.track("plan contexts", places):
            with located("grid 1"):
                for case, stored in self._cases(placer, basis, rank, trial):
                    cases.append(case)
                    needles[case.id] = stored
        return Plan(cases, needles, placer.source_length, chance=[None], bank=[])

    def record(self, cases: list[CaseRecord]) -> ScenesRecord:
        scale = MEDIA[self._recipe.modality].scale(self._recipe.options)
        return {
            "statements": len(self._example.statements),
            "chance": self._chance,
            "tiers": {
                scale.label(tier): {"length": tier, "cases": sum(case.length <= tier for case in cases)}
                for tier in self._grid.tiers
            },
        }

    def _cases(
        self, placer: ScenePlacer, basis: Basis, rank: int, trial: int
    ) -> Iterator[tuple[CaseRecord, Sequence[StoredNeedle]]]:
        """The n-th length has the same scenes in every set, and keeps them when a recipe asks for more."""
        length, number = self._grid.lengths[rank], rank * MAX_SCENES_PER_LENGTH + trial
        written = scene.write_scene(self._recipe.seed, self._grid.settings, number)
        before, after = self._prompt.split("{context}")
        afters = [fill(after, question=question.text) for question in written.questions]
        rng = KeyedRng(hash_data(self._recipe.seed, "context", dict(self._grid.settings), number))
        layout = placer.place(ContextRequest(written.statements, before, afters, length, rng))
        context = Context(number, length, basis.of(layout.pieces), layout.pieces, layout.statements)
        for question, ending in zip(written.questions, layout.endings, strict=True):
            in_scene = InScene(context, question.candidates, self._chance[question.task], ending.haystack)
            case = CaseRecord(
                id="",
                task=question.task,
                rule="exact",
                length=length,
                depth=None,
                trial=trial,
                question=question.text,
                answers=question.answers,
                needles=tuple(
                    in_scene.needle(layout.statements[place], "target") for place in question.targets
                ),
                pieces=context.pieces + ending.pieces,
                in_scene=in_scene,
            )
            yield case.identified(self._recipe.name, basis.of(case.pieces)), layout.stored
