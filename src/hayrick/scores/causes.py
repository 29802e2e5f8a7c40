"""Why an answer about a scene is wrong, and how often a random wrong answer would be given the same cause."""

import random
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hayrick.case import Needle
from hayrick.scores.evidence import Evidence, Places, evidence_for, statements_of
from hayrick.store.answers import AnswerLine
from hayrick.store.reader import StoredSet
from hayrick.tasks import all_scene_tasks
from hayrick.tasks.ledger_tasks import LEDGER_TASKS
from hayrick_scoring.exact import ABSENCE, INABILITY, NAME_WORD, as_name, offered
from hayrick_scoring.ledger import ledger_names
from hayrick_scoring.records import SCORED, Prediction
from hayrick_scoring.rules import RULES

MOST_STATEMENTS = 8
_MOST_NAMES = 20  # a reply with more has given no one answer
_FILLERS = {"the", "a", "an", "and", "is", "it", "s", "answer"}
_GIVING_UP = re.compile(r"\b(?:unknown|unclear|unsure|nobody|no|not|cannot|n/a|sorry)\b")


class Kind(Enum):
    """Where several fit one answer, the first here is the one that is counted."""

    NO_ANSWER = "no answer"
    OWN_NAME = "the question's own name"
    LOST = "one statement lost"
    REVERSED = "the roles reversed"
    ONE_OFF = "one place off"
    LOST_OF_SEVERAL = "one of several statements lost"
    AMONG_OTHERS = "the right answer, hedged or among others"
    NOT_IN_CONTEXT = "a name that no statement has"
    OTHER_PLACE = "the right key's word from another place"
    ONE_WAY = "a pair that pays only one way"
    OTHER_KEY = "another key's word"
    UNEXPLAINED = "unexplained"


NEVER_GUESSED = (Kind.NO_ANSWER, Kind.OWN_NAME, Kind.NOT_IN_CONTEXT)
"""A random wrong answer is drawn from the context, so it never has these causes."""


class Cause(NamedTuple):
    kind: Kind
    places: Sequence[int] = ()
    """The statements that show it."""


class Explained(NamedTuple):
    """A cause as it is shown."""

    kind: Kind
    sentence: str
    statements: list[Needle]
    more_statements: int


class Diagnosis(NamedTuple):
    causes: list[Explained]
    """All that fit. The first is the one that is counted."""
    chance: dict[Kind, float]
    """The share of random wrong answers that are counted under each kind. Empty for those `NEVER_GUESSED`."""
    chance_depths: list[tuple[float, float]]
    """The depth of each statement that random wrong answers name as the one lost, with their share."""

    @property
    def kind(self) -> Kind:
        return self.causes[0].kind

    @property
    def chance_sentence(self) -> str:
        if not self.chance or self.kind is Kind.UNEXPLAINED:
            return ""
        share = self.chance.get(self.kind, 0)
        return f'Of random wrong answers to this question, {share:.0%} get the cause "{self.kind.value}".'


def has_causes(case: AnswerLine) -> bool:
    tasks = {"ledger": LEDGER_TASKS, "exact": all_scene_tasks()}.get(case["rule"], ())
    return "context" in case and case["task"] in tasks


def names_given(case: AnswerLine, text: str) -> tuple[str, ...]:
    """What the text that the scorer read offers as its answer, in order if it is about a ledger."""
    size, question = len(case["answers"][0].split()), as_name(case["question"])
    if case["answers"][0].isdecimal():
        return tuple(sorted(offered(case, text)))
    if case["rule"] == "ledger":
        own = ledger_names(question, size)
        names = list(dict.fromkeys(name for name in ledger_names(text, size) if name not in own))
    else:
        names = sorted(offered(case, text))
    if names or any(pattern.search(text) for pattern in (ABSENCE, INABILITY, _GIVING_UP)):
        return tuple(names)
    # No candidate is named. A short answer is still a name: a new one, or else the question's.
    words = [word for word in NAME_WORD.findall(text) if word not in _FILLERS]
    words = [word for word in words if word not in question.split()] or words
    return (" ".join(words),) if 0 < len(words) <= max(2, size) else ()


class Diagnoser:
    """For the replies to one question."""

    def __init__(self, case: AnswerLine, evidence: Evidence, draws: int) -> None:
        self._case, self._evidence, self._draws = case, evidence, draws
        self._known: dict[tuple[str, ...], list[Cause]] = {}
        self._guessed: dict[int, list[Cause]] = {}

    def diagnose(self, prediction: Prediction) -> Diagnosis | None:
        """None unless the reply was scored, and is wrong."""
        judgement = RULES[self._case["rule"]](self._case, prediction) if prediction.status in SCORED else None
        if not judgement or judgement.strict == 1:
            return None
        given = names_given(self._case, judgement.answer)
        if not given and (prediction.status == "truncated" or not judgement.answer.strip()):
            causes = [Cause(Kind.NO_ANSWER)]  # it says nothing of what the model read
        else:
            causes = self.causes_of(given)
        guessed = [] if causes[0].kind in NEVER_GUESSED else self._guessed_causes(len(given))
        chance: dict[Kind, float] = {}
        for cause in guessed:
            chance[cause.kind] = chance.get(cause.kind, 0) + 1 / len(guessed)
        lost = (cause.places[0] for cause in guessed if cause.kind is Kind.LOST)
        depths = [(self._evidence.needle(place).depth, 1 / len(guessed)) for place in lost]
        return Diagnosis([self._explained(cause, given) for cause in causes], chance, depths)

    def causes_of(self, given: tuple[str, ...]) -> list[Cause]:
        if given not in self._known:
            found = sorted(self._fitting(given), key=lambda cause: _ORDER[cause.kind])
            self._known[given] = found or [Cause(Kind.UNEXPLAINED)]
        return self._known[given]

    def _fitting(self, given: tuple[str, ...]) -> Iterator[Cause]:
        evidence, names = self._evidence, frozenset(given)
        if not given or len(given) > _MOST_NAMES:
            yield Cause(Kind.NO_ANSWER, [] if given else evidence.lost(names))
            return
        if given == (evidence.subject,):
            yield Cause(Kind.OWN_NAME)
            return
        if names != evidence.answers and (lost := evidence.lost(names)):
            yield Cause(Kind.LOST if len(lost) == 1 else Kind.LOST_OF_SEVERAL, lost)
        if names >= evidence.answers:
            yield Cause(Kind.AMONG_OTHERS)
            return
        if places := evidence.reversed(names):
            yield Cause(Kind.REVERSED, places)
        if evidence.is_count:
            count = int(self._case["answers"][0])
            if given in ((str(count - 1),), (str(count + 1),)):
                yield Cause(Kind.ONE_OFF)
        elif self._strangers(given):
            yield Cause(Kind.NOT_IN_CONTEXT)
        else:
            yield from self._misplaced(given)

    def _strangers(self, given: tuple[str, ...]) -> list[str]:
        return [name for name in given if name not in self._evidence.statements and name != "none"]

    def _misplaced(self, given: tuple[str, ...]) -> Iterator[Cause]:
        """The answer is in a statement, but not in the right one."""
        evidence, statements = self._evidence, self._evidence.statements
        if len(given) == 2 and evidence.case.ledger:
            first, second = given
            copied = statements.between(first, second)
            if len(evidence.answers) == 2:
                if either := copied or statements.between(second, first):
                    yield Cause(Kind.ONE_WAY, either)
            elif copied and evidence.subject:
                yield Cause(Kind.OTHER_KEY, copied)
        elif len(given) == len(evidence.answers) == 1 and self._case["task"] != "balance":
            places = statements.with_value(given[0])
            if beside := _shared(places, self._neighbours):
                yield Cause(Kind.ONE_OFF, beside)
            elif own := _shared(places, self._of_subject):
                yield Cause(Kind.OTHER_PLACE, own)
            elif places:
                yield Cause(Kind.OTHER_KEY, places)

    @cached_property
    def _neighbours(self) -> set[int]:
        series = self._evidence.series
        at = series.index(self._evidence.deciding[-1]) if series else 0
        return {series[near] for near in (at - 1, at + 1) if 0 <= near < len(series)}

    @cached_property
    def _of_subject(self) -> set[int]:
        return set(self._evidence.statements.with_key(self._evidence.subject or ""))

    def _guessed_causes(self, size: int) -> list[Cause]:
        """Of random wrong answers with as many names as the reply's."""
        if size not in self._guessed:
            evidence, rng = self._evidence, random.Random(self._case["id"])
            pool = list(evidence.guesses())
            drawn: list[tuple[str, ...]]
            if size == 1:
                wrong = [name for name in pool if {name} != evidence.answers]
                drawn = [(name,) for name in rng.sample(wrong, min(self._draws, len(wrong)))]
            else:
                pool += [answer for answer in self._case["answers"] if answer not in pool]
                lists = (rng.sample(pool, min(size, len(pool))) for _ in range(self._draws))
                drawn = [tuple(dict.fromkeys(names)) for names in lists if set(names) != evidence.answers]
            self._guessed[size] = [self.causes_of(given)[0] for given in drawn]
        return self._guessed[size]

    def _explained(self, cause: Cause, given: tuple[str, ...]) -> Explained:
        kind, places = cause
        said = " and ".join(
            f'"{name}"' for name in (self._strangers(given) if kind is Kind.NOT_IN_CONTEXT else given)
        )
        count = f"{len(places):,}"
        sentence = _SENTENCES[kind].format(said=said, count=count)
        if kind is Kind.ONE_OFF and not places:
            sentence = f"The count {said} is off by one."
        if kind is Kind.NO_ANSWER and places:
            which = "this statement" if len(places) == 1 else f"any one of these {count} statements"
            sentence += f" Without {which}, the question has none."
        shown = [self._evidence.needle(place) for place in places[:MOST_STATEMENTS]]
        return Explained(kind, sentence, shown, len(places) - len(shown))


_ORDER = {kind: number for number, kind in enumerate(Kind)}
_SENTENCES = {
    Kind.NO_ANSWER: "The reply settles on no answer.",
    Kind.OWN_NAME: "The reply only repeats {said} from the question.",
    Kind.LOST: "Without this statement, the answer would be {said}.",
    Kind.REVERSED: "If payer and payee changed places, the answer would be {said}.",
    Kind.ONE_OFF: "The reply gives {said}, from the statement just before or after the right one.",
    Kind.LOST_OF_SEVERAL: "Without any one of these {count} statements, the answer would be {said}. "
    "The reply does not tell which.",
    Kind.AMONG_OTHERS: "The reply names the right answer, but does not commit to it alone.",
    Kind.NOT_IN_CONTEXT: "No statement has {said}.",
    Kind.OTHER_PLACE: "The reply gives {said}, from another statement about the name in the question.",
    Kind.ONE_WAY: "Of {said}, one pays the other and is not paid back.",
    Kind.OTHER_KEY: "The reply gives {said}, from a statement about another name.",
    Kind.UNEXPLAINED: "None of the known causes gives {said}.",
}


def _shared(places: Places, others: set[int]) -> Places:
    return sorted(others.intersection(places))


def diagnosers(folder: Path, cases: Sequence[AnswerLine], draws: int) -> Iterator[tuple[str, Diagnoser]]:
    """With its id, for each case that can have a cause. One context is in memory at a time."""
    lines = {case["id"]: case for case in cases if has_causes(case)}
    context_id = None
    for record in StoredSet(folder).cases(lines) if lines else ():
        assert record.in_scene
        if record.context_id != context_id:
            context_id, statements = record.context_id, statements_of(record.in_scene.context)
        yield record.id, Diagnoser(lines[record.id], evidence_for(record, statements), draws)
