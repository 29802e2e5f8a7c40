"""What the tasks of a scene are made of: sentence forms, names, statements and questions."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from hayrick._util.hashing import KeyedRng
from hayrick.errors import HayrickError
from hayrick.spec import Relation, Statement
from hayrick.tasks.task import Setting

T = TypeVar("T")

Settings = Mapping[str, int]
Bank = Callable[[], Collection[str]]

NAME = r"[a-z]+(?: [a-z]+)?"
"""A word of the bank, or a pair of them."""


@cache
def descriptions() -> dict[str, str]:
    """Each word of the bank, with a model-written description that fits no other."""
    lines = Path(__file__).with_name("descriptions.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines)


@dataclass(frozen=True)
class Form:
    """A sentence with fields, which is written and read back in one place."""

    template: str

    def write(self, **fields: object) -> str:
        return self.template.format(**fields)

    def statement(self, key: str, value: str, depth: float) -> Statement:
        return Statement(Relation(self.template), key, value, depth)

    def read(self, text: str) -> re.Match[str] | None:
        return self._regex.match(text)

    def pairs(self, statements: Sequence[str]) -> list[tuple[str, str]]:
        """The key and value of each statement of this form, in order."""
        return [(match["key"], match["value"]) for match in map(self.read, statements) if match]

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        def group(found: re.Match[str]) -> str:
            return f"(?P<{found[1]}>{NAME if found[1] in ('key', 'value') else '.+?'})"

        return re.compile(re.sub(r"\\\{(\w+)\\\}", group, re.escape(self.template)))


class Asked(NamedTuple):
    """A question as its task writes it."""

    text: str
    answers: Sequence[str]
    options: Sequence[str]
    """All that a reply might name, with or without the answers."""
    targets: Sequence[Statement]
    """The statements that the answer depends on."""
    reply_start: str | None = None
    """With one, the question is asked as it stands, and no line `Answer:` is asked for."""


class Written(NamedTuple):
    statements: Sequence[Statement]
    """Of two with one depth, the earlier here comes first."""
    questions: Sequence[Asked]


@dataclass(frozen=True)
class SceneContext:
    """All that a task is told about the scene that it writes a part of."""

    rng: KeyedRng
    settings: Settings
    names: Sequence[str]
    """As many as the task asked for, all different."""
    earlier: Mapping[str, Written]
    """By task."""

    def depths(self, count: int, *purpose: object) -> list[float]:
        """Independent of each other, since an even spread would let a place stand for a rank."""
        return [round(100 * share, 4) for share in self.rng.fractions(count, "depths", *purpose)]

    def to_ask(self, subjects: Sequence[T]) -> list[T]:
        """A different subject for each question."""
        if (wanted := self.settings["questions"]) > len(subjects):
            raise HayrickError(f"its settings allow only {len(subjects)} different questions, not {wanted}")
        return self.rng.permuted(subjects, "asked")[:wanted]


@dataclass(frozen=True)
class SceneTask:
    name: str
    write: Callable[[SceneContext], Written]
    chance: Callable[[Settings], float]
    """The score of the best shortcut that we know. Released sets record it, so it is frozen."""
    solve: Callable[[Sequence[str], str], list[str] | None]
    """The answers, from a context's statements in order and the question. None for another task's question."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    forms: Sequence[Form] = ()
    """Of its statements. No other task may use them, so that none can change its answers."""
    names_needed: Callable[[Settings], int] = lambda settings: 0
    needs: Sequence[str] = ()
    """The tasks whose statements it asks about."""
    reply_with: str = "the answer"
    """What the line `Answer:` should hold."""
    asks: str = ""
    """What it asks, in one sentence for the reader of a report."""
    bank: Bank = descriptions
    """The words that its names are drawn from."""
