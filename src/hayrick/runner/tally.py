"""Judging replies as they come, for the progress line and for a search."""

from collections.abc import Callable, Container, Sequence

from hayrick.case import CaseRecord
from hayrick.results.verdicts import Verdict, judge
from hayrick.runner.backends import Outcome
from hayrick.runner.journal import Journal
from hayrick.store.answers import AnswerLine
from hayrick_scoring.records import Prediction

RunProgress = Callable[[int, int, str], None]
"""Called with how many cases are done, how many there are, and in words the recall so far or the load."""


class Tally:
    """It starts from the file's lines, less those of the `pending` cases."""

    def __init__(
        self,
        chosen: Sequence[AnswerLine],
        journal: Journal,
        pending: set[str],
        progress: RunProgress | None,
        *,
        judges_all: bool,
    ) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self.statuses: dict[str, str] = {}
        """Of the cases that this run has dealt with."""
        self._lines = {line["id"]: line for line in chosen if judges_all or line["task"] == "needle"}
        self._needle_scores: dict[str, float] = {}
        self._done_before = sum(line["id"] in journal.done and line["id"] not in pending for line in chosen)
        self._total, self._progress = self._done_before + len(pending), progress
        self._note = ""
        if journal.done:
            self._judge_file(journal, pending)
        self._report()

    def start_round(self, ids: Sequence[str], note: str) -> None:
        """Where the total cannot be known beforehand, progress runs to the end of these cases."""
        self.statuses = {key: status for key, status in self.statuses.items() if key not in ids}
        self._total, self._note = self._done_before + len(self.statuses) + len(ids), note
        self._report()

    def add(self, case: CaseRecord, outcome: Outcome) -> None:
        self._judge(case.id, outcome.status, outcome.output)
        self.statuses[case.id] = outcome.status
        self._report()

    def _judge_file(self, journal: Journal, pending: Container[str]) -> None:
        for row in journal.rows():
            status = row.get("status", "ok")
            if row["id"] not in pending and status == journal.done.get(row["id"]):
                self._judge(row["id"], status, row.get("output"))

    def _judge(self, case_id: str, status: str, output: str | None) -> None:
        if line := self._lines.get(case_id):
            verdict = self.verdicts[case_id] = judge(line, Prediction(case_id, status, output or ""))
            if line["task"] == "needle" and "score" in verdict:
                self._needle_scores[case_id] = verdict["score"]

    def _report(self) -> None:
        """Recall is of the task "needle" alone, since tasks are never averaged."""
        if self._progress:
            count = len(self._needle_scores)
            recall = f"recall {sum(self._needle_scores.values()) / count:.1%} of {count:,}" if count else ""
            self._progress(self._done_before + len(self.statuses), self._total, recall or self._note)
