"""Comparing what is measured on a rendered case with what its record says."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from hayrick.case import CaseRecord, InScene, Needle
from hayrick.errors import HayrickError
from hayrick.media.rendering import content_pieces
from hayrick.store.reader import StoredSet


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


def expect_targets(case: CaseRecord, in_scene: InScene) -> None:
    """Each must be the statement that the case's context has at its position."""
    statements = in_scene.context.statements
    if case.ledger:  # with no haystack, depth is taken among the other statements
        expect("the load", len(case.ledger.read()), case.ledger.load)
        expect("the haystack", len(statements) - 1, in_scene.haystack)
    for target in case.needles:
        place = bisect_left(statements, target.position, key=lambda statement: statement.position)
        if place == len(statements) or target != statements[place].needle("target", in_scene.haystack):
            raise HayrickError(f"the target {target.text!r} is not as its context has it")


class TimedChecker(ABC):
    """For frames and sound, which are measured exactly, and in which a question takes none of the length.

    The cases of a context have the same content, so it is rendered only for the first of them.
    """

    positions_per_unit: ClassVar[int] = 1
    reach: ClassVar[float]
    """How far a needle may lie from the depth that was asked for, in positions."""

    def __init__(self, stored: StoredSet) -> None:
        self._stored = stored
        self._last_measured: object = None

    @abstractmethod
    def measure(self, case: CaseRecord, needles: Sequence[Needle]) -> None:
        """Render a case over a haystack. It must have its length, and these needles at their positions."""

    @abstractmethod
    def measure_ledger(self, case: CaseRecord) -> None: ...

    def __call__(self, case: CaseRecord) -> None:
        needles = [] if case.ledger else case.all_needles()
        claims = [(needle.text, needle.position, needle.size) for needle in needles]
        content = case.length, content_pieces(case), case.ledger, claims
        if content != self._last_measured:
            if case.ledger:
                self.measure_ledger(case)
            else:
                self.measure(case, needles)
            self._last_measured = content
        if not case.ledger:
            self._check_places(case, needles)
        if case.in_scene:
            expect_targets(case, case.in_scene)

    def _check_places(self, case: CaseRecord, needles: Sequence[Needle]) -> None:
        before, taken = [], 0
        for needle in needles:
            before.append(needle.position - taken)
            taken += needle.size
        haystack = case.length * self.positions_per_unit - taken
        if case.in_scene:
            expect("the haystack", haystack, case.in_scene.haystack)
            for statement, amount in zip(case.in_scene.context.statements, before, strict=True):
                expect(f"the haystack before {statement.text!r}", amount, statement.haystack_before)
        expect_depths(replace(case, needles=tuple(needles)), before, haystack, tolerance=0, reach=self.reach)
