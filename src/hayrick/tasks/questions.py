"""The user's own needles and questions. Several share a context, and each is asked at every depth."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

from hayrick._util.hashing import KeyedRng, hash_data
from hayrick._util.strings import fill, plural
from hayrick.errors import HayrickError
from hayrick.recipe import QUESTIONS, Grid, OwnQuestion, Recipe
from hayrick.spec import Cutting, Holds, Phrasing, Question, Relation, Scene, Statement, Units
from hayrick.tasks.task import REQUIRED, Cell, GridWriter, Search, Setting, Task
from hayrick_scoring.own_questions import comparable, has_answer

_SPARE_LENGTH = 64
"""For the end of the haystack, which differs between a context's questions."""

log = logging.getLogger(__name__)

Group = Sequence[OwnQuestion]
"""Questions that share their contexts."""


def groups(questions: Sequence[OwnQuestion], per_context: int, rng: KeyedRng) -> list[Group]:
    """As few and as even as may be. They are the same at every length, so that only the length differs."""
    found: list[list[OwnQuestion]] = [[] for _ in range(-(-len(questions) // per_context))]

    @cache
    def hidden(question: OwnQuestion) -> str:
        return comparable(". ".join((question.needle, *question.decoys)))

    def spoils(one: OwnQuestion, other: OwnQuestion) -> bool:
        """Whether `other` could be answered, rightly or not, from what is hidden for `one`."""
        return (
            one.question == other.question
            or other.needle in (one.needle, *one.decoys)
            or any(has_answer(hidden(one), answer) for answer in other.right_answers)
        )

    for question in rng.permuted(questions, "groups"):
        for group in sorted(found, key=len):
            if len(group) < per_context and not any(
                spoils(question, q) or spoils(q, question) for q in group
            ):
                group.append(question)
                break
        else:
            found.append([question])
    return [group for group in found if group]


class QuestionWriter(GridWriter):
    cutting = Cutting.SHARED_AT_DEPTHS

    def __init__(self, grid: Grid, recipe: Recipe, phrasing: Phrasing, units: Units) -> None:
        super().__init__(grid, recipe, phrasing, units)
        self._rng = KeyedRng(hash_data(recipe.seed, grid.task))
        self._groups = groups(grid.rows, grid.settings["per_context"], self._rng)
        self._depths = [depth for depth in grid.depths if depth is not None]

    def cells(self) -> list[Cell]:
        """A group has a context for each depth."""
        turns = list(product(range(self.grid.trials), range(len(self._groups)), range(len(self._depths))))
        return [
            Cell(
                length,
                trial,
                KeyedRng(hash_data(self._group_seed(length, trial, group), turn)),
                number=number,
            )
            for length in self.grid.lengths
            for number, (trial, group, turn) in enumerate(turns)
        ]

    def write(self, cell: Cell, in_haystack: Holds) -> Scene:
        """The needles lie as far apart as the depths allow, and each moves on by one depth with each turn."""
        depths = self._depths
        group, turn = divmod(cell.number % (len(self._groups) * len(depths)), len(depths))
        order = KeyedRng(self._group_seed(cell.length, cell.trial, group)).permuted(
            self._groups[group], "order"
        )
        asked = {
            question: depths[(place * len(depths) // len(order) + turn) % len(depths)]
            for place, question in enumerate(order)
        }
        return _scene(asked, cell.rng)

    def smallest_length(self) -> int:
        """The shortest at which every context has as much hay as needles."""
        return max(map(self._smallest_length, self._groups))

    def check_early(self) -> None:
        if (length := self.grid.lengths[0]) < (needed := self.smallest_length()):
            most = max(map(len, self._groups))
            raise HayrickError(
                f"length {length:,} is too small for the prompt, the needles and decoys of "
                f"{plural(most, 'question')}, and as much haystack: the smallest length that works is "
                f"{self.units.in_words(needed)}" + (". Or lower `per_context`" if most > 1 else "")
            )

    def check_source(self, source_length: float, search: Search) -> None:
        """Refuse a source that is too short, and warn of answers that can be had without the needle."""
        if self.recipe.longest > source_length:
            raise HayrickError(
                f"the source has {self.units.in_words(int(source_length))}, too few for a length of "
                f"{self.recipe.longest:,}, since questions never loop it: add documents, or give shorter lengths"
            )
        held: dict[OwnQuestion, str] = {}

        def note_held(text: str) -> Sequence[str]:
            documents = comparable(text)
            for question in self.grid.rows:
                if question not in held and (found := _first_in(documents, question)):
                    held[question] = found
            return ()

        search(note_held)
        for question in self.grid.rows:
            where = f"{self.grid.rows_file or self.recipe.path}: row {question.row}"
            if question in held:
                log.warning(
                    "warning: %s: the documents already hold %r, so a model can be right without the needle",
                    where,
                    held[question],
                )
            if found := _first_in(
                comparable(fill(self.prompt(), context="", question=question.question)), question
            ):
                log.warning(
                    "warning: %s: the question or prompt holds %r, so a guess can be right", where, found
                )

    def _group_seed(self, length: int, trial: int, group: int) -> str:
        return hash_data(self._rng.seed, length, trial, group)

    def _smallest_length(self, group: Group) -> int:
        request = self.request(Cell(0, 0, self._rng), _scene(dict.fromkeys(group, 50.0), self._rng))

        def size(statements: Sequence[Statement], after: str) -> int:
            return self.phrasing.smallest_length(replace(request, statements=statements, afters=[after]))

        bare = max(size((), after) for after in request.afters)
        return bare + 2 * (size(request.statements, "") - size((), "")) + _SPARE_LENGTH


def _scene(depths: dict[OwnQuestion, float], rng: KeyedRng) -> Scene:
    """The needles at their depths, and the decoys at random ones."""

    def stated(text: str, value: str, depth: float) -> Statement:
        return Statement(Relation(text, is_literal=True), "", value, depth)

    needles = [stated(row.needle, row.answer, depth) for row, depth in depths.items()]
    texts = list(dict.fromkeys(decoy for row in depths for decoy in row.decoys))
    shares = rng.fractions(len(texts), "decoys")
    decoys = [stated(text, "", 100 * share) for text, share in zip(texts, shares, strict=True)]
    statements = sorted(needles + decoys, key=lambda statement: statement.depth)
    places = {statement.text: place for place, statement in enumerate(statements)}
    questions = [
        Question(
            task=QUESTIONS,
            text=row.question,
            answers=(row.answer,),
            targets=(places[row.needle],),
            rule="any",
            depth=depth,
            candidates=row.decoys,
            aliases=row.aliases,
        )
        for row, depth in depths.items()
    ]
    return Scene(tuple(statements), tuple(questions))


def _first_in(comparable_text: str, question: OwnQuestion) -> str | None:
    """By the scorer's own matching, since that is what would be marked right."""
    giveaways = (*question.right_answers, question.needle)
    return next((text for text in giveaways if has_answer(comparable_text, text)), None)


TASK = Task(
    QUESTIONS,
    QuestionWriter,
    keys={"file": REQUIRED, "rows": REQUIRED, "depths": 5, "trials": 1, "prompt": None},
    settings={"per_context": Setting(range(1, 101), default=10)},
    asks="Answer a question of the set's author, from the needle that holds its answer.",
)
