"""Telling when so many cases fail in a row that the rest would fail too."""

from collections.abc import Container

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.runner.backends import Outcome
from hayrick.scores.refusals import is_filtered

FAILURES_IN_A_ROW = 5


class FailureStreak:
    """Cases that share their text fail together when a service objects to it, so they count as one."""

    def __init__(self, failed_before: Container[str], *, has_answers: bool) -> None:
        self._failed_before, self._has_answers = failed_before, has_answers
        self._streak: set[object] = set()

    def answered(self) -> None:
        self._has_answers = True
        self._streak.clear()

    def failed(self, case: CaseRecord, outcome: Outcome) -> HayrickError | None:
        """Gives the error with which to stop the run, once it is time to."""
        # Cases that always fail come first in a rerun, and must not bar the way to the rest.
        if is_filtered(outcome.reason) or (case.id in self._failed_before and not outcome.outage):
            return None
        self._streak.add(case.id if outcome.outage else self._text_of(case))
        if len(self._streak) < FAILURES_IN_A_ROW:
            return None
        return HayrickError(
            f"stopped after {FAILURES_IN_A_ROW} failures in a row: put that right, and run again to go on. "
            f"The last was: {outcome.reason}"
        )

    def _text_of(self, case: CaseRecord) -> object:
        """A length's cases of one trial share a haystack, but until some case is answered a setting may be at fault."""
        return case.context_id or ((case.length, case.trial) if self._has_answers else case.id)
