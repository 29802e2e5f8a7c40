"""What can be read from a core prompt. Nothing here comes from a case's record."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fairness.bm25 import Bm25
from hayrick.tasks import indirect, lookup, nth, scene, swap, tally, walk
from hayrick.tasks.scene_task import Form

QUESTIONS = {task.SCENE_TASK.name: task.QUESTION for task in (lookup, indirect, nth, swap, walk, tally)}
FORMS = [form for task in scene.SCENE_TASKS.values() for form in task.forms]
LONGEST_QUESTION = 800
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]


class Line(NamedTuple):
    text: str
    key: str
    value: str
    place: float
    """From 0 to 1, by characters."""


class Reading:
    """The start that a context's prompts share, which is read only once."""

    def __init__(self, prompts: Sequence[str], places: Sequence[float] = ()) -> None:
        """`places` are those of a transcript's statements in its video."""
        self.text = prompts[0]
        while not all(prompt.startswith(self.text) for prompt in prompts):
            self.text = self.text[: self.text.rindex("\n", 0, -1) + 1]
        self.lines: dict[Form, list[Line]] = {form: [] for form in FORMS}
        self.in_order: list[Line] = []
        end = 0
        for statement in scene.statements_in(self.text):
            start = self.text.index(statement, end)
            end = start + len(statement)
            for form in FORMS:
                if match := form.read(statement):
                    place = places[len(self.in_order)] if places else start / len(prompts[0])
                    line = Line(statement, match["key"], match["value"], place)
                    self.lines[form].append(line)
                    self.in_order.append(line)
                    break
        self.mentions = Counter(name for line in self.in_order for name in (line.key, line.value))
        self._prompt = prompts[0]

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(re.findall(r"[a-z]+", self.text))

    @cached_property
    def index(self) -> Bm25:
        return Bm25(self._prompt.removesuffix(question_in(self._prompt)[1]))


@dataclass
class View:
    prompt: str
    reading: Reading
    dice: random.Random

    def __post_init__(self) -> None:
        self.task, self.question = question_in(self.prompt)

    @cached_property
    def subject(self) -> str:
        """The question's key, or the description of it."""
        fields = QUESTIONS[self.task].read(self.question).groupdict()
        return fields.get("key") or fields.get("value") or fields["description"]

    @cached_property
    def statements(self) -> list[str]:
        ending = self.prompt.removesuffix(self.question)[len(self.reading.text) :]
        return [line.text for line in self.reading.in_order] + scene.statements_in(ending)

    def lines(self, form: Form) -> list[Line]:
        return self.reading.lines[form]

    def naming_subject(self, form: Form) -> list[Line]:
        return [line for line in self.lines(form) if self.subject in (line.key, line.value)]


def question_in(prompt: str) -> tuple[str, str]:
    """The task, and all from the question's first word on."""
    ending = prompt[-LONGEST_QUESTION:]
    for capital in re.finditer(r"[A-Z]", ending):
        for task, form in QUESTIONS.items():
            if form.read(ending[capital.start() :]):
                return task, ending[capital.start() :]
    raise ValueError(f"no task's question ends this prompt: {ending!r}")


def rank_in(question: str) -> int:
    if digits := re.search(r"(\d+)(?:st|nd|rd|th)\b", question):
        return int(digits[1])
    return 1 + ORDINALS.index(re.findall("|".join(ORDINALS), question)[-1])


def steps_in(question: str) -> int:
    return int(re.findall(r"(\d+) steps", question)[0])
