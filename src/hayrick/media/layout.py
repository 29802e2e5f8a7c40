"""Laying a context out over a haystack."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hayrick._util.workers import Workers
from hayrick.case import Piece, PlacedLedger, PlacedStatement, StoredNeedle
from hayrick.media.haystack import Prepared
from hayrick.spec import LayoutRequest, Phrasing, Statement
from hayrick.store.manifest import TokenizerRecord


class Ending(NamedTuple):
    pieces: tuple[Piece, ...]
    haystack: int
    """All of the case's, with the context's."""
    length: int | None = None
    """The case's, where it is measured and not asked for."""


class Layout(NamedTuple):
    """A context, and how each of its questions' cases goes on from there."""

    pieces: tuple[Piece, ...]
    statements: tuple[PlacedStatement, ...] | PlacedLedger
    endings: Sequence[Ending]
    stored: Sequence[StoredNeedle] = ()
    """What its pieces name, in a medium whose statements are not plain text."""


class Placer(ABC):
    """Lays contexts out over one haystack."""

    def __init__(self, source_length: float) -> None:
        """`source_length` is one pass of the haystack, in the unit of a case's length."""
        self.source_length = source_length
        self._starts_taken: set[int] = set()

    @abstractmethod
    def place(self, request: LayoutRequest) -> Layout: ...

    def holds(self, value: str) -> bool:
        """Whether the haystack is known to have this value in it already."""
        return False

    def search(self, find: Callable[[str], Sequence[str]]) -> str | None:
        """The first thing that `find` finds in the haystack's words, where those are known."""
        return None

    def take_start(self, drawn: int, usable: int, offset_of: Callable[[int], int] = int) -> int | None:
        """The first of `usable` starts, from the one `drawn` and going round, that no other context has."""
        for number in range(drawn, drawn + usable):
            if (offset := offset_of(number % usable)) not in self._starts_taken:
                self._starts_taken.add(offset)
                return number % usable
        return None


class LayoutEngine(Phrasing, Protocol):
    """A medium set up for one recipe. Subclass this to get the defaults."""

    preparation: dict[str, Any]
    """The settings that shape the haystack or its measure. They are part of the digest."""
    inputs: object
    """Names all that the medium read besides the recipe and source, to tell if a build is up to date."""
    tokenizer_record: TokenizerRecord | None = None

    @property
    def attachments(self) -> dict[str, Path]:
        """Files to copy into the set, by their name there."""
        return {}

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer: ...


def placed(statement: Statement, position: int, size: int, haystack_before: int) -> PlacedStatement:
    """For a statement that is put into words."""
    return PlacedStatement(statement.text, statement.key, statement.value, position, size, haystack_before)


def plain_endings(request: LayoutRequest, haystack: int) -> list[Ending]:
    """For a medium in which the questions take none of the length."""
    return [Ending((Piece("text", text=after),), haystack) for after in request.afters]
