"""Putting a set's cases to a model, a round at a time, and saying how it went."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from hayrick.case import CaseRecord
from hayrick.media import renderer_of
from hayrick.runner.agenda import Agenda, Limits
from hayrick.runner.backends import Backend, Endpoint, Outcome, open_backend
from hayrick.runner.backends.local import LocalBackend
from hayrick.runner.backends.started import WAYS_OF_ASKING
from hayrick.runner.backends.transformers import LocalModel
from hayrick.runner.billing import Billing, Budget, BudgetSpentError
from hayrick.runner.cost import Tokens
from hayrick.runner.forecast import OnEstimate, Restater
from hayrick.runner.loop import Loop
from hayrick.runner.settings import settings_of
from hayrick.runner.tally import RunProgress, Tally
from hayrick.scores.scored import Options, Scored, score_file
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    scored: Scored
    unasked: int
    """The cases that the limit on tokens left."""
    tokens_spent: int
    usage: Tokens
    """Of this run's replies, as the server counted them."""
    failed: int
    """The cases whose last try was an error."""
    next_load: int | None = None
    """The load that a climb has reached, if it is above all those that it was given."""


def run_set(
    stored: StoredSet,
    selection: Selection,
    out: Path,
    endpoint: Endpoint,
    limits: Limits,
    progress: RunProgress,
    on_estimate: OnEstimate | None = None,
) -> RunResult:
    agenda = _agenda(stored, selection, out, endpoint, limits)
    with closing(open_backend(renderer_of(stored), endpoint)) as backend:
        return _run(agenda, backend, Billing.of(endpoint), progress, on_estimate)


def run_backend(
    stored: StoredSet, selection: Selection, out: Path, backend: Backend, model: str, limits: Limits
) -> RunResult:
    """For a model that the caller reaches in its own way."""
    return _run(Agenda(stored, selection, out, {"model": model}, limits), backend, Billing())


def run_own_model(
    stored: StoredSet, selection: Selection, out: Path, endpoint: Endpoint, model: LocalModel, limits: Limits
) -> RunResult:
    """For a transformers model that the caller has loaded."""
    agenda = _agenda(stored, selection, out, endpoint, limits)
    return _run(agenda, LocalBackend(renderer_of(stored), endpoint, model), Billing.of(endpoint))


def _agenda(stored: StoredSet, selection: Selection, out: Path, endpoint: Endpoint, limits: Limits) -> Agenda:
    if endpoint.is_local:
        limits = replace(limits, concurrency=1)
    return Agenda(stored, selection, out, settings_of(endpoint, stored.manifest["modality"]), limits)


def _run(
    agenda: Agenda,
    backend: Backend,
    billing: Billing,
    progress: RunProgress | None = None,
    on_estimate: OnEstimate | None = None,
) -> RunResult:
    stored, limits, climb = agenda.stored, agenda.limits, agenda.climb
    asking = None
    if agenda.has_reply_starts:
        asking = backend.choose_asking()
        log.info(WAYS_OF_ASKING[asking])
    agenda.journal.state_asking(asking)
    billing = replace(billing, starts_replies=bool(asking))
    budget = Budget(stored.manifest, billing, limits.max_total_tokens)
    restater = Restater(agenda, billing, on_estimate) if on_estimate and not climb else None

    def on_outcome(case: CaseRecord, sample: int, outcome: Outcome) -> None:
        tally.add(case, sample, outcome)
        if restater:
            restater.add(case, sample, outcome, tally.statuses)

    with agenda.journal:
        tally = Tally(agenda, progress)
        loops = [Loop(agenda, n, backend, budget, on_outcome) for n in range(limits.samples)]
        unasked, first_case = _ask_rounds(agenda, map(tally.lacking, _rounds(agenda, tally)), loops)
    if first_case and not tally.statuses:
        raise BudgetSpentError(unasked, budget.spent, budget.estimate(first_case))
    scored = score_file(stored.folder, agenda.journal.path, Selection(agenda.ids), Options(), stored.answers)
    reached = climb.next_loads(tally.verdicts).values() if climb and not unasked else ()
    next_load = next((load for load in reached if load > stored.answers[-1]["load"]), None)
    return RunResult(scored, unasked, budget.spent, budget.usage, _failed_cases(agenda, tally), next_load)


def _rounds(agenda: Agenda, tally: Tally) -> Iterator[list[str]]:
    """The ids to ask. A round of a search or a climb follows from the replies to those before it."""
    if agenda.search:
        yield agenda.unfinished_ids()
        while ids := agenda.search.next_round(tally.verdicts):
            yield ids
    elif agenda.climb:
        while lines := agenda.climb.next_round(tally.verdicts):
            ids, tasks = [line["id"] for line in lines], dict.fromkeys(line["task"] for line in lines)
            tally.start_round(ids, f"load {lines[0]['load']:,}: {', '.join(tasks)}")
            yield ids
    else:
        yield agenda.ids


def _ask_rounds(
    agenda: Agenda, rounds: Iterable[list[list[str]]], loops: Sequence[Loop]
) -> tuple[int, CaseRecord | None]:
    """A round has ids for each sample's loop. If the budget stops one, this gives how many are left, and its first."""
    for samples in rounds:
        for sample, ids in enumerate(samples):
            cases = agenda.in_asking_order(ids)
            if cases and (unasked := loops[sample].run(cases)):
                return unasked + sum(map(len, samples[sample + 1 :])), cases[0]
    return 0, None


def _failed_cases(agenda: Agenda, tally: Tally) -> int:
    statuses = tally.statuses
    if not agenda.climb:  # in a climb, a dropped task's earlier errors do not matter
        samples = range(agenda.limits.samples)
        earlier = {
            (key, n): status for n in samples for key, status in agenda.journal.samples[n].done.items()
        }
        statuses = earlier | statuses
    return len({key for (key, _), status in statuses.items() if status == "error"}.intersection(agenda.ids))
