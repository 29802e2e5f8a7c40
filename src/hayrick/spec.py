"""Where tasks and media meet: a task gives statements and questions, and a medium lays them out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from hayrick._util.hashing import KeyedRng
from hayrick._util.strings import fill

if TYPE_CHECKING:
    from numpy.typing import NDArray

Holds = Callable[[str], bool]
"""Whether the haystack is known to have a value in it already."""


class Relation(NamedTuple):
    sentence: str
    """Says it in words, with the fields {key} and {value}."""
    is_literal: bool = False
    """For a user's own sentence, in which braces are only text."""


class Statement(NamedTuple):
    """A fact, and the depth at which to hide it. A medium may use its `text`, or show it in another way."""

    relation: Relation
    key: str | None
    value: str
    depth: float

    @property
    def text(self) -> str:
        sentence, is_literal = self.relation
        return sentence if is_literal else fill(sentence, key=self.key or "", value=self.value)


@dataclass(frozen=True, eq=False)
class LedgerColumns(Sequence[Statement]):
    """Statements of one relation. There may be a million, so each is made only when it is asked for."""

    relation: Relation
    names: Sequence[str]
    payers: "NDArray[Any]"
    """Places in `names`."""
    payees: "NDArray[Any]"

    def __len__(self) -> int:
        return len(self.payers)

    def __getitem__(self, place: int) -> Statement:  # type: ignore[override]  # it takes no slice
        depth = round(100 * (place % len(self)) / len(self), 4)
        return Statement(self.relation, self.names[self.payers[place]], self.names[self.payees[place]], depth)


class Question(NamedTuple):
    task: str
    text: str
    answers: tuple[str, ...]
    targets: tuple[int, ...]
    """The places, among its scene's statements, of those that the answer depends on."""
    rule: str
    """Names the way that a reply is judged."""
    depth: float | None = None
    """The one asked for, if there is a single target."""
    candidates: tuple[str, ...] = ()
    """What else a reply might name."""
    chance: float = 0.0
    aliases: tuple[str, ...] | None = None
    """Other right answers, for a rule that takes them."""
    reply_start: str | None = None
    """Words with which a reply may be started. The answer follows them after one space."""


class Scene(NamedTuple):
    """What one context hides, and what is asked about it. A case of the paper's has one question."""

    statements: Sequence[Statement]
    """In order of depth."""
    questions: tuple[Question, ...]


class Cutting(Enum):
    """How a context is cut from the haystack. Released digests fix each way."""

    ALONE = auto()
    """For one question: from a given start, and looping if need be."""
    DOCUMENT = auto()
    """Plain source, with no prompt round it, and nothing in it twice."""
    SHARED = auto()
    """For several questions: at a start that no other context has, and without looping."""
    SHARED_AT_DEPTHS = auto()
    """As SHARED, but statements keep close to their depths, filler has no English, and starts may repeat."""

    @property
    def is_shared(self) -> bool:
        return self in (Cutting.SHARED, Cutting.SHARED_AT_DEPTHS)


@dataclass(frozen=True)
class LayoutRequest:
    """One context to lay out, with an ending for each of its questions."""

    statements: Sequence[Statement]
    before: str
    afters: Sequence[str]
    length: int
    rng: KeyedRng
    cutting: Cutting = Cutting.SHARED
    start: int = 0
    """For a context that stands alone: about where it starts, in bytes, frames or samples."""
    trial: int = 0
    front_matter: int | None = None
    """For a document that lies within one file or row: how much of that to pass over."""


@dataclass(frozen=True)
class Wording:
    """One grid's sentences: the medium's own, or the recipe's in their place."""

    needle: str
    link: str
    """A needle whose value is the key of another."""
    noun: str
    """What a value is called: "secret word"."""
    subject: str
    """The value of one key: "secret word for {key}"."""
    prompt: str
    question: str | None = None
    """Stands in place of the task's own."""
    decline: str = "not found"


class NameBank(Protocol):
    """The keys and values that needles are made of."""

    @property
    def values(self) -> tuple[str, ...] | None:
        """None if there are too many to list."""

    @property
    def value_count(self) -> int: ...

    def with_own(self, keys: tuple[str, ...] | None, values: tuple[str, ...] | None) -> "NameBank": ...

    def draw_pairs(
        self, rng: KeyedRng, in_haystack: Holds, keys: int, values: int
    ) -> tuple[list[str], list[str]]: ...


class Phrasing(Protocol):
    """All that a task may ask of a medium: its words, and the room that they take."""

    wording: Wording
    paper_wording: Wording
    """For the plain task, word for word."""
    keyed_needle: str
    shared_prompts: Mapping[str, str]
    """For each task with shared contexts that this medium can lay out."""

    def vocabulary(self, needle: str) -> NameBank:
        """What this medium can put in such a needle."""

    def smallest_length(self, request: LayoutRequest) -> int: ...


class Units(Protocol):
    @property
    def unit(self) -> str: ...

    def in_words(self, length: int) -> str: ...
