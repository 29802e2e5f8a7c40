"""What a run would send, and what that would cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hayrick.case import CaseRecord
from hayrick.media import medium_of, renderer_of, scale_of
from hayrick.runner.agenda import Agenda, Limits
from hayrick.runner.backends import Endpoint
from hayrick.runner.billing import Billing, Budget
from hayrick.runner.cost import Estimate
from hayrick.runner.forecast import Forecast
from hayrick.runner.settings import settings_of
from hayrick.runner.tally import Tally
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet


@dataclass(frozen=True)
class RunPreview:
    """Each sample counts as a case."""

    pending: int
    done: int
    total_length: int
    unit: str
    content_bytes: int
    tokens: dict[str, int]
    """Estimates by model family, where lengths are not tokens."""
    allowed: int
    """How many of the pending cases the limit on tokens allows."""
    allowed_tokens: int
    usage: Estimate
    """Of the pending cases."""
    plain_usage: Estimate | None
    """If `usage` rests on a server that can start replies, this is for one that cannot."""
    highest_load: int | None
    too_long: int
    """The cases that were too long. They count as done, and cost nothing more unless the server takes them."""
    too_long_usage: Estimate
    is_upper_bound: bool
    """A search decides as it goes, so these figures are the most that it can come to."""


class LoadQuote(NamedTuple):
    load: int
    cases: int
    usage: Estimate


class ClimbPreview(NamedTuple):
    """What each load would cost, were no further task dropped."""

    loads: list[LoadQuote]
    done: int
    stops_early: bool

    @property
    def usage(self) -> Estimate:
        return sum((quote.usage for quote in self.loads), Estimate())


def preview_run(
    stored: StoredSet, selection: Selection, out: Path, endpoint: Endpoint, limits: Limits
) -> RunPreview:
    agenda = Agenda(stored, selection, out, settings_of(endpoint, stored.manifest["modality"]), limits)
    agenda.journal.read()
    samples: list[list[CaseRecord]] = []
    too_long: list[list[CaseRecord]] = []
    done = 0
    for sample, ids in enumerate(agenda.pending_ids()):
        statuses, pending = agenda.journal.samples[sample].done, agenda.in_asking_order(ids)
        samples.append([case for case in pending if statuses.get(case.id) != "too_long"])
        too_long.append([case for case in pending if statuses.get(case.id) == "too_long"])
        done += len((statuses.keys() & agenda.ids) - {case.id for case in samples[-1]})
    cases = [case for sample_cases in samples for case in sample_cases]
    plain = Forecast.of(agenda, Billing.of(endpoint))
    may_start = agenda.has_reply_starts and endpoint.api in ("chat", "transformers")
    forecast = replace(plain, billing=replace(plain.billing, starts_replies=may_start))
    is_in_doubt = may_start and not endpoint.is_local and not forecast.seen_replies
    budget, allowed = Budget(stored.manifest, plain.billing, limits.max_total_tokens), 0
    while allowed < len(cases) and budget.allows(cases[allowed]):
        budget.charge(cases[allowed])
        allowed += 1
    length = sum(case.length for case in cases)
    rates = medium_of(stored.manifest).token_rates(stored.manifest["recipe"])
    return RunPreview(
        pending=len(cases),
        done=done,
        total_length=length,
        unit=stored.manifest["unit"],
        content_bytes=sum(map(renderer_of(stored).content_bytes, cases)),
        tokens={family: round(rate * length) for family, rate in rates.items()},
        allowed=allowed,
        allowed_tokens=budget.spent,
        usage=forecast.of_samples(samples),
        plain_usage=plain.of_samples(samples) if is_in_doubt else None,
        highest_load=max(line.get("load", 0) for line in agenda.lines) or None,
        too_long=sum(map(len, too_long)),
        too_long_usage=forecast.of_samples(too_long),
        is_upper_bound=limits.find_length,
    )


def preview_climb(
    stored: StoredSet,
    loads: Sequence[int],
    selection: Selection,
    out: Path,
    endpoint: Endpoint,
    limits: Limits,
) -> ClimbPreview:
    """`loads` are all those that the run may reach. `stored` need have only the lowest of them."""
    agenda = Agenda(stored, selection, out, settings_of(endpoint, stored.manifest["modality"]), limits)
    agenda.journal.read()
    first_loads = {line["task"]: loads[0] for line in agenda.lines}
    if agenda.climb:
        first_loads = agenda.climb.next_loads(Tally(agenda, None).verdicts)
    built = agenda.in_asking_order(agenda.ids)
    pending = [[case for case in built if case.id in ids] for ids in map(set, agenda.pending_ids())]
    longest = scale_of(stored.manifest).parse(selection.max_length) if selection.max_length else math.inf
    forecast, quotes = Forecast.of(agenda, Billing.of(endpoint)), []
    for load in loads:
        if load <= stored.answers[-1]["load"]:
            samples = [[case for case in cases if case.load == load] for cases in pending]
        else:
            foreseen = [case for case in _foreseen_cases(built, load) if case.length <= longest]
            samples = [foreseen] * limits.samples
        tasks = {task for task, first_load in first_loads.items() if first_load <= load}
        samples = [[case for case in cases if case.task in tasks] for cases in samples]
        if any(samples):
            quotes.append(LoadQuote(load, sum(map(len, samples)), forecast.of_samples(samples)))
    done = sum(len(built) - len(cases) for cases in pending)
    return ClimbPreview(quotes, done, stops_early=bool(agenda.climb))


def _foreseen_cases(cases: Sequence[CaseRecord], load: int) -> list[CaseRecord]:
    """Stand-ins for a load that is not built: the highest of `cases`, made longer by the statements that it adds."""
    *lower, highest = sorted({case.load or 0 for case in cases})

    def length_at(built: int) -> float:
        return fmean(case.length for case in cases if case.load == built)

    below, length_below = (lower[0], length_at(lower[0])) if lower else (0, 0.0)
    added = round((length_at(highest) - length_below) / (highest - below) * (load - highest))
    return [replace(case, length=case.length + added) for case in cases if case.load == highest]
