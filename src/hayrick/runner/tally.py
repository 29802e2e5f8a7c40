"""Judging replies as they come, for the progress line, a search and a climb."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from hayrick.case import CaseRecord
from hayrick.runner.agenda import Agenda
from hayrick.runner.backends import Outcome
from hayrick.runner.journal import Journal
from hayrick.scores.verdicts import Verdict, judge, mean_verdict
from hayrick_scoring.records import Prediction

RunProgress = Callable[[int, int, str], None]
"""Called with how many cases are done, how many there are, and in words the recall so far or the load."""

Request = tuple[str, int]
"""A case's id, and which sample of it."""


class Tally:
    """It starts from the file's lines, less those that are pending."""

    def __init__(self, agenda: Agenda, progress: RunProgress | None) -> None:
        journal, judges_all = agenda.journal, agenda.search or agenda.climb
        self.verdicts: dict[str, Verdict] = {}
        """Of the cases that have all the run's samples. If one of those is an error, so is the verdict."""
        self.statuses: dict[Request, str] = {}
        """Of the requests that this run has dealt with."""
        self._samples = range(agenda.limits.samples)
        self._lines = {line["id"]: line for line in agenda.lines if judges_all or line["task"] == "needle"}
        self._by_sample: dict[str, dict[int, Verdict]] = defaultdict(dict)
        self._needle_scores: dict[str, float] = {}
        to_ask = {(case_id, sample) for sample, ids in enumerate(agenda.pending_ids()) for case_id in ids}
        chosen = {(case_id, sample) for case_id in agenda.ids for sample in self._samples}
        self._done_before = {(key, n) for key, n in chosen - to_ask if key in journal.samples[n].done}
        self._total, self._progress = len(self._done_before) + len(to_ask), progress
        self._note = ""
        if journal.has_lines:
            self._judge_file(journal, to_ask)
        self._report()

    def lacking(self, ids: Sequence[str]) -> list[list[str]]:
        """For each sample, those of the cases that have no line yet, or an error."""
        return [[case_id for case_id in ids if self._lacks((case_id, sample))] for sample in self._samples]

    def start_round(self, ids: Sequence[str], note: str) -> None:
        """Where the total cannot be known beforehand, progress runs to the end of these cases."""
        due = {(case_id, sample) for sample, own in enumerate(self.lacking(ids)) for case_id in own}
        self.statuses = {key: status for key, status in self.statuses.items() if key not in due}
        self._total, self._note = len(self._done_before) + len(self.statuses) + len(due), note
        self._report()

    def add(self, case: CaseRecord, sample: int, outcome: Outcome) -> None:
        self._judge(case.id, sample, outcome.status, outcome.output)
        self.statuses[case.id, sample] = outcome.status
        self._report()

    def _lacks(self, request: Request) -> bool:
        return request not in self._done_before and self.statuses.get(request, "error") == "error"

    def _judge_file(self, journal: Journal, to_ask: set[Request]) -> None:
        for row in journal.rows():
            case_id, sample, status = row["id"], row.get("sample", 0), row.get("status", "ok")
            if (case_id, sample) not in to_ask and status == journal.samples[sample].done.get(case_id):
                self._judge(case_id, sample, status, row.get("output"))

    def _judge(self, case_id: str, sample: int, status: str, output: str | None) -> None:
        if not (line := self._lines.get(case_id)):
            return
        judged = self._by_sample[case_id]
        judged[sample] = judge(line, Prediction(case_id, status, output or ""))
        mean = mean_verdict(list(judged.values()))  # with any further samples in the file, as in the scorer
        if all(each in judged for each in self._samples):
            failures = (judged[each] for each in self._samples if judged[each]["status"] == "error")
            self.verdicts[case_id] = next(failures, mean)
        if line["task"] == "needle" and "score" in mean:
            self._needle_scores[case_id] = mean["score"]

    def _report(self) -> None:
        """Recall is of the task "needle" alone, since tasks are never averaged."""
        if self._progress:
            count = len(self._needle_scores)
            recall = f"recall {sum(self._needle_scores.values()) / count:.1%} of {count:,}" if count else ""
            self._progress(len(self._done_before) + len(self.statuses), self._total, recall or self._note)
