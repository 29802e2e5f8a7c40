"""A case: a short edit list over a looped haystack, with its question and answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol


@dataclass(frozen=True)
class Piece:
    """One stretch of a case. `start` and `size` are in bytes, frames or samples."""

    kind: Literal["haystack", "needle", "text", "tone"]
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


@dataclass(frozen=True)
class Context:
    """One scene laid into one stretch of haystack: the start that its cases share, up to the last statement."""

    id: str
    sha256: str
    scene: int
    length: int
    pieces: tuple[Piece, ...]
    statements: tuple[PlacedStatement, ...]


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

    @property
    def context_id(self) -> str | None:
        return self.in_scene.context.id if self.in_scene else None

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
