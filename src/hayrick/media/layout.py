"""Laying a context out over a haystack, and checking a layout against what is measured."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hayrick._util.workers import Workers
from hayrick.case import CaseRecord, Piece, PlacedLedger, PlacedStatement, StoredNeedle
from hayrick.errors import HayrickError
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
    """A medium set up for one recipe."""

    @property
    def preparation(self) -> dict[str, Any]:
        """The settings that shape the haystack or its measure. They are part of the digest."""

    @property
    def inputs(self) -> object:
        """Names all that the medium read besides the recipe and source, to tell if a build is up to date."""

    @property
    def tokenizer_record(self) -> TokenizerRecord | None: ...

    @property
    def attachments(self) -> dict[str, Path]:
        """Files to copy into the set, by their name there."""

    def placer(self, haystack: Prepared, cache: Path, workers: Workers) -> Placer: ...


def placed(statement: Statement, position: int, size: int, haystack_before: int) -> PlacedStatement:
    """For a statement that is put into words."""
    return PlacedStatement(statement.text, statement.key, statement.value, position, size, haystack_before)


def plain_endings(request: LayoutRequest, haystack: int) -> list[Ending]:
    """For a medium in which the questions take none of the length."""
    return [Ending((Piece("text", text=after),), haystack) for after in request.afters]


def expect(what: str, measured: float, recorded: float, within: float = 0) -> None:
    if abs(measured - recorded) > within:
        raise HayrickError(f"{what} measures {measured:,.10g}, but should be {recorded:,.10g}")


def expect_depths(
    case: CaseRecord, before: Sequence[int], haystack: int, tolerance: float, reach: float
) -> None:
    """`before` is the haystack measured before each needle, within `tolerance`. A needle may move by `reach`."""
    for needle, amount in zip(case.needles, before, strict=True):
        what = f"the depth of {needle.value!r}"
        expect(what, 100 * amount / haystack, needle.depth, 100 * tolerance / haystack + 1e-4)
        if case.depth is not None and needle.role == "target":
            at_an_end = case.depth in (0, 100)
            expect(what, needle.depth, case.depth, 0 if at_an_end else 100 * reach / haystack + 1e-4)


def expect_places(case: CaseRecord, before: Sequence[int], haystack: int, reach: float) -> None:
    """For a medium that measures exactly: `before` is the haystack before each of a case's targets and decoys."""
    needles = case.all_needles()
    if case.in_scene:
        expect("the haystack", haystack, case.in_scene.haystack)
        for statement, amount in zip(case.in_scene.context.statements, before, strict=True):
            expect(f"the haystack before {statement.text!r}", amount, statement.haystack_before)
    if strays := [needle for needle in case.needles if needle not in needles]:
        raise HayrickError(f"the target {strays[0].text!r} is not as its context has it")
    expect_depths(replace(case, needles=tuple(needles)), before, haystack, tolerance=0, reach=reach)
