"""The loop: ask each case, within bounds, and record what comes back."""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from queue import SimpleQueue

from hayrick.case import CaseRecord
from hayrick.export.services import given
from hayrick.media import renderer_of
from hayrick.runner.agenda import Agenda
from hayrick.runner.backends import Backend, Outcome, context_key
from hayrick.runner.billing import Budget
from hayrick.runner.failures import FailureStreak
from hayrick.runner.length_limit import LengthLimit
from hayrick.runner.pacing import Pacer
from hayrick.scores.cuts import CUT, CutDetector
from hayrick_scoring.records import SCORED

log = logging.getLogger(__name__)

BYTES_IN_FLIGHT = 128 << 20  # of content, which a server or a function holds several times over


class Loop:
    """One sample of a run's cases. Only `_work` is called on other threads."""

    def __init__(
        self,
        agenda: Agenda,
        sample: int,
        backend: Backend,
        budget: Budget,
        on_outcome: Callable[[CaseRecord, int, Outcome], None],
    ) -> None:
        stored, limits = agenda.stored, agenda.limits
        self._stored, self._renderer, self._journal = stored, renderer_of(stored), agenda.journal
        self._sample, self._lines = sample, agenda.journal.samples[sample]
        self._marks = given(
            sample=sample if limits.samples > 1 else None, find_length=limits.find_length or None
        )
        """Further fields for each line."""
        self._backend, self._budget, self._on_outcome = backend, budget, on_outcome
        self._concurrency, self._batch_size = limits.concurrency, backend.batch_size
        self._batch: list[CaseRecord] = []
        """Cases that count as in flight, but wait for others to join them."""
        self._pacer = Pacer(limits.concurrency)
        self._counted = {case.id: case for case in stored.cases(self._lines.counts)}
        """The cases whose prompts a server has counted, to tell a cut by."""
        self._held: list[tuple[CaseRecord, Outcome]] = []
        """Replies to prompts that may have been cut. A scored line stands for good, so these wait to be written."""
        self._unanswered: Counter[int] = Counter()
        self._longest_sent = 0
        self._warned: set[str] = set()
        self._in_flight: dict[str, int] = {}
        self._unanswered_in_context: Counter[str] = Counter()
        self._finished: SimpleQueue[tuple[CaseRecord, Outcome | BaseException]] = SimpleQueue()
        self._stop: BaseException | None = None
        self._too_long_before = self._lines.with_status("too_long")
        self._too_long_lengths: set[int] = set()
        self._cut_again: set[int] = set()
        """The lengths at which a case that the file has as cut was cut once more."""
        answered = self._lines.with_status(*SCORED) - self._lines.cut_off
        lengths = [line["length"] for line in stored.answers if line["id"] in answered]
        self._limit = LengthLimit(max(lengths, default=0))
        self._failures = FailureStreak(self._lines.with_status("error"), has_answers=bool(lengths))

    def run(self, cases: Sequence[CaseRecord]) -> int:
        """Ask these cases, which are shortest first. Gives the number that the budget left unasked.

        It may be called again with further cases.
        """
        self._cuts = CutDetector(  # a finished one holds no reply back
            self._stored.manifest,
            self._stored.answers,
            lambda key: self._renderer.content_bytes(self._counted[key]),
        )
        for case_id, counts in self._lines.counts.items():
            if case_id in self._counted:
                is_cut = self._lines.done[case_id] == "too_long"
                add = self._cuts.add_earlier_cut if is_cut else self._cuts.add
                add(case_id, *counts)
        self._counted |= {case.id: case for case in cases}
        self._unanswered_in_context.update(map(context_key, cases))
        waiting = deque(cases)
        self._unanswered = Counter(case.length for case in cases)
        stopped = True
        try:
            self._ask(waiting)
            stopped = self._stop is not None
        finally:
            self._cuts.finish()
            self._record_held(keep_unclear=not stopped)  # the run that goes on may be able to tell
            self._record_refusals()
        if self._stop:
            raise self._stop
        return len(waiting) + self._limit.forget_unsettled()

    def _ask(self, waiting: deque[CaseRecord]) -> None:
        while True:
            if not self._finished.empty():
                self._finish()
            elif not self._stop and (case := self._case_to_settle_doubt(waiting) or self._next_case(waiting)):
                waiting.remove(case)
                self._send(case)
            elif self._is_batch_due():
                self._send_batch()
            elif len(self._in_flight) > len(self._batch):  # even when stopping, since these are paid for
                self._finish()
            elif self._stop:
                break
            elif (refused := self._limit.case_to_ask_again()) and self._budget.allows(refused):
                self._ask_again(refused)
            elif not (waiting and self._skip_first(waiting)):
                break

    def _next_case(self, waiting: deque[CaseRecord]) -> CaseRecord | None:
        case = next(iter(waiting), None) if self._batch_size > 1 else self._pacer.next_case(waiting)
        return case if case and self._may_send(case) else None

    def _case_to_settle_doubt(self, waiting: deque[CaseRecord]) -> CaseRecord | None:
        """One longer case shows a model's rate. It goes out of turn, so that few replies wait in memory."""
        if not self._held or self._cuts.knows_the_rate:
            return None
        enough = 1.2 * self._held[0][0].length
        if self._longest_sent >= enough or not waiting or waiting[-1].length < enough:
            return None
        longer = next(case for case in waiting if case.length >= enough)
        # A budget goes to the shortest cases.
        may_go = self._budget.limit is None and self._pacer.next_case([longer]) and self._may_send(longer)
        return longer if may_go else None

    def _may_send(self, case: CaseRecord) -> bool:
        size = sum(self._in_flight.values()) + self._renderer.content_bytes(case)
        has_room = not self._in_flight or (
            len(self._in_flight) < self._concurrency * self._batch_size and size <= BYTES_IN_FLIGHT
        )
        is_too_long = self._limit.holds_back(case.length) or self._is_still_cut(case)
        return has_room and not is_too_long and self._budget.allows(case)

    def _is_still_cut(self, case: CaseRecord) -> bool:
        """A cut prompt is paid for, so a rerun does not try a whole length of them."""
        return case.length in self._cut_again and case.id in self._too_long_before

    def _ask_again(self, case: CaseRecord) -> None:
        self._limit.asking_again(case)
        self._unanswered[case.length] += 1
        self._unanswered_in_context[context_key(case)] += 1
        self._send(case)

    def _send(self, case: CaseRecord) -> None:
        self._in_flight[case.id] = self._renderer.content_bytes(case)
        self._pacer.sent(case)
        self._budget.charge(case)
        self._longest_sent = max(self._longest_sent, case.length)
        self._batch.append(case)
        if len(self._batch) == self._batch_size:
            self._send_batch()

    def _is_batch_due(self) -> bool:
        """A batch that is not full waits for those that were sent, which may make room for more cases."""
        return not self._stop and 0 < len(self._batch) == len(self._in_flight)

    def _send_batch(self) -> None:
        cases, self._batch = self._batch, []
        if self._concurrency == 1:  # a model in this process may be bound to its thread
            self._work(cases)
        else:  # a daemon, so that Ctrl-C need not wait for a slow server
            threading.Thread(target=self._work, args=(cases,), daemon=True).start()

    def _work(self, cases: Sequence[CaseRecord]) -> None:
        outcomes: Sequence[Outcome | BaseException]
        try:
            outcomes = self._backend.ask_batch(cases)
        except BaseException as error:
            outcomes = [error] * len(cases)
        for place, case in enumerate(cases):
            self._finished.put((case, outcomes[place]))

    def _finish(self) -> None:
        case, outcome = self._finished.get()
        del self._in_flight[case.id]
        if isinstance(outcome, BaseException):
            self._pacer.finished(case, None)
            self._stop = self._stop or outcome
            return
        self._pacer.finished(case, outcome)
        self._budget.settle(case, outcome)
        if outcome.status in SCORED:
            self._failures.answered()
            self._limit.answered(case)
            self._held.append((case, outcome))
            if outcome.prompt_tokens:
                self._cuts.add(case.id, outcome.prompt_tokens, outcome.cached_tokens)
        elif outcome.status == "too_long":
            self._limit.refused(case, outcome)
        else:
            self._record(case, outcome)
            stop = self._failures.failed(case, outcome)
            self._stop = self._stop or stop
        self._unanswered[case.length] -= 1
        if not self._unanswered[case.length]:
            self._cuts.finish_length(case.length)
        self._record_held()
        key = context_key(case)
        self._unanswered_in_context[key] -= 1
        if not self._unanswered_in_context[key]:
            self._backend.release(key)

    def _record_held(self, *, keep_unclear: bool = True) -> None:
        """Record the held replies that the counts now decide."""
        held, self._held = self._held, []
        for case, outcome in held:
            finding = self._cuts.finding(case.id)
            if finding is None:
                self._held.append((case, outcome))
            elif finding == "whole":
                self._record(case, outcome)
            elif finding == "cut":
                self._record_cut(case, outcome)
            elif keep_unclear:
                self._record(case, replace(outcome, warnings=(*outcome.warnings, self._cuts.unclear_warning)))

    def _record_cut(self, case: CaseRecord, outcome: Outcome) -> None:
        why = self._cuts.cut_reason(case.id)
        cut = replace(outcome, status="too_long", output=None, reason=why, warnings=(CUT,))
        if case.id in self._too_long_before:
            self._cut_again.add(case.length)
        self._limit.cut(case, cut)
        self._record(case, cut)

    def _record_refusals(self) -> None:
        for case, outcome in self._limit.settled():
            self._record(case, outcome)

    def _record(self, case: CaseRecord, outcome: Outcome) -> None:
        self._write(case, outcome)
        if outcome.status == "error":
            log.warning("%s failed: %s", case.id, outcome.reason)
        elif outcome.status != "too_long":
            self._limit.read_whole(case)
        elif case.length not in self._too_long_lengths:
            self._too_long_lengths.add(case.length)
            log.warning("%s is too long: %s", case.id, outcome.reason)
        for warning in outcome.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                log.warning("warning: %s (first on %s)", warning, case.id)
        self._on_outcome(case, self._sample, outcome)

    def _skip_first(self, waiting: deque[CaseRecord]) -> bool:
        """Record the first waiting case as too long, unsent, if it is. Gives whether it was."""
        case = waiting[0]
        if limit := self._limit.below(case.length):
            length, refusal = limit
            unit = self._stored.manifest["unit"]
            why = f"not sent, since a case of {length:,} {unit} was too long: {refusal.reason}"
            outcome = Outcome("too_long", reason=why, warnings=refusal.warnings)
        elif self._is_still_cut(case):
            outcome = Outcome("too_long")
        else:
            return False
        self._record_refusals()
        self._write(waiting.popleft(), outcome)
        self._on_outcome(case, self._sample, outcome)
        return True

    def _write(self, case: CaseRecord, outcome: Outcome) -> None:
        """A case that is too long again needs a second line only for a new count, which the next run compares."""
        earlier_count, _ = self._lines.counts.get(case.id, (None, None))
        is_repeat = outcome.status == self._lines.done.get(case.id) == "too_long"
        if not is_repeat or outcome.prompt_tokens not in (None, earlier_count):
            self._journal.append(outcome.row(case.id) | self._marks)
