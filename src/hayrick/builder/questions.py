"""From a recipe's own questions to its contexts and cases."""

import logging
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick._util.strings import fill, plural
from hayrick._util.workers import Workers
from hayrick.builder.plan import Plan
from hayrick.bundled import score
from hayrick.case import CaseRecord, Context, InScene
from hayrick.errors import HayrickError, located
from hayrick.media import MEDIA
from hayrick.media.haystack import Prepared
from hayrick.media.layout import ContextRequest, LayoutEngine, LayoutRequest, QuestionEngine, ScenePlacer
from hayrick.recipe import OwnQuestion, Recipe
from hayrick.spec import NeedleSpec
from hayrick.store.manifest import Basis, ScenesRecord
from hayrick.tasks import questions

_SPARE_LENGTH = 64
"""For the end of the haystack, which differs between a context's questions."""

log = logging.getLogger(__name__)


class QuestionPlanner:
    def __init__(self, recipe: Recipe, engine: LayoutEngine) -> None:
        if not isinstance(engine, QuestionEngine):
            raise HayrickError(f"your own questions can be hidden only in text, not in {recipe.modality}")
        (self._grid,) = recipe.grids
        self._recipe, self._engine = recipe, engine
        self._scale = MEDIA[recipe.modality].scale(recipe.options)
        self._before, self._after = self._grid.wording.get("prompt", engine.questions_prompt).split(
            "{context}"
        )
        if "{question}" in self._before:
            raise HayrickError("in 'prompt', {question} must come after {context}, which questions share")
        self._rng = KeyedRng(hash_data(recipe.seed, self._grid.task))
        self._groups = questions.groups(self._grid.rows, self._grid.settings["per_context"], self._rng)

    def smallest_length(self) -> int:
        """The shortest at which every context has as much hay as needles."""
        return max(map(self._smallest_length, self._groups))

    def check_early(self) -> None:
        if (length := self._grid.lengths[0]) < (needed := self.smallest_length()):
            most = max(map(len, self._groups))
            raise HayrickError(
                f"length {length:,} is too small for the prompt, the needles and decoys of "
                f"{plural(most, 'question')}, and as much haystack: the smallest length that works is "
                f"{self._scale.in_words(needed)}" + (". Or lower `per_context`" if most > 1 else "")
            )

    def plan(self, haystack: Prepared, basis: Basis, cache: Path, workers: Workers) -> Plan:
        placer = self._engine.scene_placer(haystack, cache, workers)
        self.check_against(placer)
        places = list(product(self._grid.lengths, range(self._grid.trials), range(len(self._groups))))
        cases: list[CaseRecord] = []
        for length, trial, group in workers.track("plan contexts", places):
            with located("grid 1"):
                cases += self._cases(placer, basis, length, trial, group)
        return Plan(cases, {}, placer.source_length, chance=[None], bank=[])

    def check_against(self, placer: ScenePlacer) -> None:
        """Refuse a source that is too short, and warn of answers that can be had without the needle."""
        if self._recipe.longest > placer.source_length:
            raise HayrickError(
                f"the source has {self._scale.in_words(int(placer.source_length))}, too few for a length of "
                f"{self._recipe.longest:,}, since questions never loop it: add documents, or give shorter lengths"
            )
        held: dict[OwnQuestion, str] = {}

        def note_held(text: str) -> Sequence[str]:
            comparable = score.comparable(text)
            for question in self._grid.rows:
                if question not in held and (found := _first_in(comparable, question)):
                    held[question] = found
            return ()

        placer.search(note_held)
        for question in self._grid.rows:
            where = f"{self._grid.rows_file or self._recipe.path}: row {question.row}"
            if question in held:
                log.warning(
                    "warning: %s: the documents already hold %r, so a model can be right without the needle",
                    where,
                    held[question],
                )
            if found := _first_in(score.comparable(self._before + self._asking(question)), question):
                log.warning(
                    "warning: %s: the question or prompt holds %r, so a guess can be right", where, found
                )

    def record(self, cases: list[CaseRecord]) -> ScenesRecord:
        most = max(len(case.in_scene.context.statements) for case in cases if case.in_scene)
        return {"statements": most, "chance": {}, "tiers": {}}

    def _asking(self, question: OwnQuestion) -> str:
        return fill(self._after, question=question.question)

    def _smallest_length(self, group: questions.Group) -> int:
        hidden = questions.statements(dict.fromkeys(group, 50.0), self._rng)
        needles = [NeedleSpec(*statement) for statement in hidden]

        def size(some: Sequence[NeedleSpec], after: str) -> int:
            return self._engine.smallest_length(LayoutRequest(some, self._before, after, 0, self._rng))

        bare = max(size((), self._asking(question)) for question in group)
        return bare + 2 * (size(needles, "") - size((), "")) + _SPARE_LENGTH

    def _cases(
        self, placer: ScenePlacer, basis: Basis, length: int, trial: int, group: int
    ) -> Iterator[CaseRecord]:
        depths = [depth for depth in self._grid.depths if depth is not None]
        group_rng = KeyedRng(hash_data(self._rng.seed, length, trial, group))
        for turn, asked in enumerate(questions.depths_in_turn(self._groups[group], depths, group_rng)):
            rng = KeyedRng(hash_data(group_rng.seed, turn))
            statements, afters = questions.statements(asked, rng), list(map(self._asking, asked))
            layout = placer.place(
                ContextRequest(statements, self._before, afters, length, rng, own_questions=True)
            )
            number = (trial * len(self._groups) + group) * len(depths) + turn
            context = Context(number, length, basis.of(layout.pieces), layout.pieces, layout.statements)
            placed = {statement.text: statement for statement in layout.statements}
            for (question, depth), ending in zip(asked.items(), layout.endings, strict=True):
                in_scene = InScene(context, question.decoys, 0.0, ending.haystack, question.aliases)
                case = CaseRecord(
                    id="",
                    task=self._grid.task,
                    rule="any",
                    length=length,
                    depth=depth,
                    trial=trial,
                    question=question.question,
                    answers=(question.answer,),
                    needles=(in_scene.needle(placed[question.needle], "target"),),
                    pieces=context.pieces + ending.pieces,
                    in_scene=in_scene,
                )
                yield case.identified(self._recipe.name, basis.of(case.pieces))


def _first_in(comparable: str, question: OwnQuestion) -> str | None:
    """By the scorer's own matching, since that is what would be marked right."""
    giveaways = (*question.right_answers, question.needle)
    return next((text for text in giveaways if score.has_answer(comparable, text)), None)
