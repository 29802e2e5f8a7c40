"""Deciding which refusals for length to believe, and so which longer cases need not be sent.

A busy gateway can refuse any request as too large. So a refusal counts only once it has repeated, and it speaks for
longer cases only if no case as long was answered.
"""

from collections.abc import Iterator
from dataclasses import replace

from hayrick.case import CaseRecord
from hayrick.runner.backends import Outcome

_WINDOW_EDGE = 1.1  # under another tokenizer, a case may fit where a slightly shorter one does not
_REFUSALS_OF_LEDGERS = 4  # a load's many cases are all about as long, so a few can speak for the rest


class LengthLimit:
    """Tell it of each case that is `answered`, `refused` or `cut`. It keeps refusals until they are `settled`."""

    def __init__(self, longest_answered: int) -> None:
        self._longest_answered = self._longest_whole = longest_answered
        self._unsettled: dict[str, tuple[CaseRecord, Outcome]] = {}
        self._asked_again: set[str] = set()
        self._refusals: dict[int, Outcome] = {}
        """By length, the refusals that repeated."""
        self._cuts: dict[int, Outcome] = {}
        self._refused_ledgers: dict[str, int] = {}
        """The length of each case about a ledger that was refused."""

    def answered(self, case: CaseRecord) -> None:
        self._longest_answered = max(self._longest_answered, case.length)

    def read_whole(self, case: CaseRecord) -> None:
        """Its prompt was answered, and has turned out not to be cut."""
        self._longest_whole = max(self._longest_whole, case.length)

    def refused(self, case: CaseRecord, outcome: Outcome) -> None:
        self._unsettled[case.id] = case, outcome
        if case.load:
            self._refused_ledgers[case.id] = case.length
        if case.id in self._asked_again:
            self._refusals.setdefault(case.length, outcome)

    def cut(self, case: CaseRecord, outcome: Outcome) -> None:
        """The counts of several prompts have shown it, so it needs no repeat."""
        self._cuts.setdefault(case.length, outcome)

    def case_to_ask_again(self) -> CaseRecord | None:
        """The shortest whose refusal is still in doubt."""
        doubted = (case for case, _ in self._unsettled.values() if not self._has_repeated(case))
        return min(doubted, key=lambda case: case.length, default=None)

    def asking_again(self, case: CaseRecord) -> None:
        del self._unsettled[case.id]
        self._asked_again.add(case.id)

    def holds_back(self, length: int) -> bool:
        """Whether a refusal speaks for this length, even if it has come only once so far."""
        refused = (case.length for case, _ in self._unsettled.values())
        return bool(self.below(length)) or any(
            self._longest_answered < n and self._speaks_for(n, length) for n in refused
        )

    def below(self, length: int) -> tuple[int, Outcome] | None:
        """The shortest length that is too long, and why, if it speaks for this one."""
        # A cut prompt is paid for, so one cut at the window's edge is enough.
        limits = {n: cut for n, cut in self._cuts.items() if n >= self._longest_whole}
        limits |= {n: refusal for n, refusal in self._refusals.items() if n > self._longest_answered}
        shortest = min(limits, default=None)
        return (shortest, limits[shortest]) if shortest and self._speaks_for(shortest, length) else None

    def settled(self) -> Iterator[tuple[CaseRecord, Outcome]]:
        """Hands over the refusals that repeated. One that a much longer answered case disproves is an error."""
        for case, outcome in list(self._unsettled.values()):
            if self._has_repeated(case):
                del self._unsettled[case.id]
                if self._longest_answered > _WINDOW_EDGE * case.length:
                    why = f"refused for its length, though a longer case was answered: {outcome.reason}"
                    yield case, replace(outcome, status="error", reason=why)
                else:
                    yield case, outcome

    def forget_unsettled(self) -> int:
        """Gives how many there were. They stay unrecorded, for a later run to ask."""
        count, self._unsettled = len(self._unsettled), {}
        return count

    def _speaks_for(self, refused: int, length: int) -> bool:
        if not self._refused_ledgers or not refused <= length <= _WINDOW_EDGE * refused:
            return refused < length
        # Where some of a load fits, its other cases may too, in whatever order the server's tokenizer puts them.
        beyond = [n for n in self._refused_ledgers.values() if n > _WINDOW_EDGE * self._longest_answered]
        return len(beyond) >= _REFUSALS_OF_LEDGERS

    def _has_repeated(self, case: CaseRecord) -> bool:
        is_past_limit = any(self._longest_answered < n <= case.length for n in self._refusals)
        return is_past_limit or case.id in self._asked_again
