"""A case: a short edit list over a looped haystack, with its question and answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from hayrick._util.strings import fill

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CHUNK_LINES = 2048


@dataclass(frozen=True)
class Piece:
    """One stretch of a case. `start` and `size` are in bytes, frames or samples."""

    kind: Literal["haystack", "needle", "text", "tone", "ledger"]
    """A `ledger` stands for all the statements of the case's context."""
    start: int | None = None
    size: int | None = None
    text: str | None = None
    needle: str | None = None
    top: int | None = None
    gain: int | None = None

    @property
    def span(self) -> tuple[int, int]:
        assert self.start is not None and self.size is not None
        return self.start, self.size


@dataclass(frozen=True)
class Needle:
    """What was hidden, and where it really lies. `position` and `size` are in tokens, frames or samples."""

    text: str
    key: str | None
    value: str
    role: str
    position: int
    size: int
    depth: float


@dataclass(frozen=True)
class StoredNeedle:
    """A row of the needles table: words, with their PNG banner or FLAC clip."""

    id: str
    text: str
    data: bytes | None = None


class PlacedStatement(NamedTuple):
    """A statement as its medium has laid it out."""

    text: str
    key: str | None
    value: str
    position: int
    size: int
    haystack_before: int

    def needle(self, role: str, haystack: int) -> Needle:
        """As one case has it. The cases of a context differ in their targets, and a little in their `haystack`."""
        text, key, value, position, size, before = self
        return Needle(text, key, value, role, position, size, measured_depth(before, haystack - before))


@dataclass(frozen=True, eq=False)
class PlacedLedger:
    """A ledger as its medium has laid it out. Each array has an entry for each statement."""

    sentence: str
    """With the payer as {key} and the payee as {value}."""
    names: Sequence[str]
    payers: NDArray[np.int64]
    """Places in `names`."""
    payees: NDArray[np.int64]
    positions: NDArray[np.int64]
    sizes: NDArray[np.int64]
    columns: Mapping[str, NDArray[np.int64]] = field(default_factory=dict)
    """What else its medium needs to render each statement, such as where a name is shown."""

    def __len__(self) -> int:
        return len(self.payers)

    def __getitem__(self, place: int) -> PlacedStatement:
        """With no haystack, its depth is taken among the other statements."""
        place = range(len(self))[place]
        key, value = self.names[self.payers[place]], self.names[self.payees[place]]
        text = fill(self.sentence, key=key, value=value)
        return PlacedStatement(text, key, value, int(self.positions[place]), int(self.sizes[place]), place)

    def __iter__(self) -> Iterator[PlacedStatement]:
        keys, values = (map(self.names.__getitem__, each.tolist()) for each in (self.payers, self.payees))
        places = self.positions.tolist(), self.sizes.tolist(), range(len(self))
        return map(PlacedStatement, self.lines(), keys, values, *places)

    def lines(self) -> list[str]:
        return ledger_lines(self.sentence, self.names, self.payers, self.payees)

    @cached_property
    def text_chunks(self) -> list[bytes]:
        """In UTF-8, a statement to a line."""
        lines = self.lines()
        blocks = (
            "\n".join(lines[start : start + _CHUNK_LINES]) for start in range(0, len(lines), _CHUNK_LINES)
        )
        return [(f"\n{block}" if number else block).encode() for number, block in enumerate(blocks)]


def ledger_lines(
    sentence: str, names: Sequence[str], payers: NDArray[np.int64], payees: NDArray[np.int64]
) -> list[str]:
    start, _, rest = sentence.partition("{key}")
    middle, _, end = rest.partition("{value}")
    return [
        f"{start}{names[payer]}{middle}{names[payee]}{end}"
        for payer, payee in zip(payers.tolist(), payees.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class StoredLedger:
    """A context's statements, which stay on disk until they are asked for."""

    id: str
    load: int
    read: Callable[[], PlacedLedger] = field(compare=False, repr=False)

    def __len__(self) -> int:
        return self.load

    def __getitem__(self, place: int) -> PlacedStatement:
        return self.read()[place]

    def __iter__(self) -> Iterator[PlacedStatement]:
        return iter(self.read())


@dataclass(frozen=True)
class Context:
    """One scene laid into one stretch of haystack: the start that its cases share, up to the last statement."""

    id: str
    sha256: str
    scene: int
    length: int
    """Of each of its cases. Those of a ledger differ a little, and this is the longest."""
    pieces: tuple[Piece, ...]
    statements: tuple[PlacedStatement, ...] | StoredLedger


@dataclass(frozen=True)
class InScene:
    """What a question about a context has besides an ordinary case's fields."""

    context: Context
    candidates: tuple[str, ...]
    chance: float
    haystack: int
    """All of this case's, in the unit of `position`."""
    aliases: tuple[str, ...] | None = None
    """Other right answers. Only a user's own questions have the field."""


@dataclass(frozen=True)
class CaseRecord:
    id: str
    task: str
    rule: str
    length: int
    depth: float | None
    trial: int
    question: str
    answers: tuple[str, ...]
    needles: tuple[Needle, ...]
    """In a scene, only the targets."""
    pieces: tuple[Piece, ...]
    """All of them, with any context's."""
    in_scene: InScene | None = None
    reply_start: str | None = None
    """Words with which a reply may be started. They are no part of the prompt, or of its length."""

    @property
    def context_id(self) -> str | None:
        return self.in_scene.context.id if self.in_scene else None

    @property
    def ledger(self) -> StoredLedger | None:
        statements = self.in_scene.context.statements if self.in_scene else None
        return statements if isinstance(statements, StoredLedger) else None

    @property
    def load(self) -> int | None:
        """How many statements its ledger has, if it has one."""
        return self.ledger.load if self.ledger else None

    def all_needles(self) -> list[Needle]:
        if not self.in_scene:
            return list(self.needles)
        targets = {needle.position for needle in self.needles}
        return [
            statement.needle("target" if statement.position in targets else "decoy", self.in_scene.haystack)
            for statement in self.in_scene.context.statements
        ]

    @property
    def before(self) -> str:
        """The text that comes before the haystack."""
        return self.pieces[0].text or "" if self.pieces[0].kind == "text" else ""

    @property
    def after(self) -> str:
        """The text that comes after the haystack."""
        return self.pieces[-1].text or "" if self.pieces[0].kind == self.pieces[-1].kind == "text" else ""


def measured_depth(before: int, after: int) -> float:
    return round(100 * before / (before + after), 4) if before + after else 0.0


class Row(NamedTuple):
    """UTF-8 text, one JPEG frame or a FLAC chunk. `start` and `size` are in bytes, frames or samples."""

    start: int
    size: int
    data: bytes


class Haystack(Protocol):
    size: int

    def row_at(self, offset: int) -> Row: ...


def slices(haystack: Haystack, start: int, size: int) -> Iterator[tuple[Row, int, int]]:
    """The rows that a span covers, wrapping at the haystack's end, each with the part of it in the span."""
    end = start + size
    while start < end:
        row = haystack.row_at(start % haystack.size)
        low = start % haystack.size - row.start
        high = min(row.size, low + end - start)
        yield row, low, high
        start += high - low
