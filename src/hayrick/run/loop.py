"""The loop: ask each case, within bounds, and record what comes back."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue

from hayrick.errors import HayrickError
from hayrick.model.bundled import scorer
from hayrick.model.case import CaseRecord
from hayrick.results.journal import Journal
from hayrick.run.outcome import Asker, Outcome
from hayrick.run.plan import content_bytes
from hayrick.run.tokens import Budget, CutWatch
from hayrick.store.reader import StoredSet

log = logging.getLogger(__name__)

BYTES_IN_FLIGHT = 128 << 20  # of content; a request holds a few copies of it while it is encoded
FAILURES_IN_A_ROW = 5


class Loop:
    """One run. Only `_work` is called on other threads."""

    def __init__(
        self,
        stored: StoredSet,
        journal: Journal,
        ask: Asker,
        concurrency: int,
        budget: Budget | None = None,
        seen: Callable[[CaseRecord, Outcome], None] = lambda case, outcome: None,
    ) -> None:
        self._stored, self._journal, self._ask, self._seen = stored, journal, ask, seen
        self._concurrency, self._budget = concurrency, budget or Budget(stored.manifest)
        self._cuts = CutWatch(stored.manifest)
        self._flying: dict[str, int] = {}
        self._landed: SimpleQueue[tuple[CaseRecord, Outcome | BaseException]] = SimpleQueue()
        self._refusals: dict[int, Outcome] = {}
        self._failed_before = {case_id for case_id, status in journal.done.items() if status == "error"}
        self._failures = 0
        self._stop: BaseException | None = None
        read = (line for line in stored.answers if journal.done.get(line["id"]) in scorer().SCORED)
        self._longest_read: int = max((line["length"] for line in read), default=0)

    def run(self, cases: Sequence[CaseRecord]) -> int:
        """Ask these cases, which are shortest first. Gives the number that the budget left unasked."""
        waiting = deque(cases)
        while waiting or self._flying:
            if not self._landed.empty():
                self._land()
            elif waiting and not self._stop and self._may_send(waiting[0]):
                self._send(waiting.popleft())
            elif self._flying:  # even when stopping, since these are paid for
                self._land()
            elif not self._stop and (refused := self._refused_below(waiting[0])):
                self._skip(waiting.popleft(), refused)
            else:
                break
        if self._stop:
            raise self._stop
        return len(waiting)

    def _may_send(self, case: CaseRecord) -> bool:
        size = sum(self._flying.values()) + content_bytes(self._stored, case)
        has_room = not self._flying or (len(self._flying) < self._concurrency and size <= BYTES_IN_FLIGHT)
        return has_room and not self._refused_below(case) and self._budget.allows(case)

    def _refused_below(self, case: CaseRecord) -> int | None:
        """A shorter length that was refused. A refusal proves nothing once a longer case has been read."""
        return min((n for n in self._refusals if self._longest_read <= n < case.length), default=None)

    def _send(self, case: CaseRecord) -> None:
        self._flying[case.id] = content_bytes(self._stored, case)
        self._budget.charge(case)
        if self._concurrency == 1:  # a model in this process may be bound to its thread
            self._work(case)
        else:  # a daemon, so that Ctrl-C need not wait for a slow server
            threading.Thread(target=self._work, args=(case,), daemon=True).start()

    def _work(self, case: CaseRecord) -> None:
        """The line is written here, so that no reply is ever waiting in memory."""
        try:
            outcome = self._ask(case)
            self._journal.append(outcome.row(case.id))
        except BaseException as error:
            self._landed.put((case, error))
        else:
            self._landed.put((case, outcome))

    def _land(self) -> None:
        case, outcome = self._landed.get()
        del self._flying[case.id]
        if isinstance(outcome, BaseException):
            self._stop = self._stop or outcome
            return
        self._budget.settle(case, outcome)
        self._cuts.see(case, outcome.prompt_tokens)
        if outcome.status == "error":
            self._note_failure(case, outcome)
        elif outcome.status != "too_long":
            self._failures, self._longest_read = 0, max(self._longest_read, case.length)
        elif self._refusals.setdefault(case.length, outcome) is outcome:
            log.warning("%s is too long: %s", case.id, outcome.reason)
        self._seen(case, outcome)

    def _note_failure(self, case: CaseRecord, outcome: Outcome) -> None:
        log.warning("%s failed: %s", case.id, outcome.reason)
        # Cases that always fail come first in a rerun, and must not bar the way to the rest.
        self._failures += outcome.outage or case.id not in self._failed_before
        if self._failures >= FAILURES_IN_A_ROW and not self._stop:
            self._stop = HayrickError(
                f"stopped after {self._failures} failures in a row: put that right, and run again to go on. "
                f"The last was: {outcome.reason}"
            )

    def _skip(self, case: CaseRecord, refused: int) -> None:
        unit, refusal = self._stored.manifest["unit"], self._refusals[refused]
        why = f"not sent, since a case of {refused:,} {unit} was refused: {refusal.reason}"
        outcome = Outcome("too_long", reason=why)
        self._journal.append(outcome.row(case.id))
        self._seen(case, outcome)
