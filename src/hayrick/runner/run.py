"""Putting a set's cases to a model: which to ask, in what order, and how it went."""

import json
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError, suggest
from hayrick.export.services import extra_body, given
from hayrick.media import medium_of, renderer_of, scale_of
from hayrick.runner.backends import APIS, Backend, Endpoint, Outcome, StartsReplies, open_backend
from hayrick.runner.backends.client import REAL_KEY_CHARACTERS, redact
from hayrick.runner.backends.local import DEFAULT_DTYPE, LocalBackend
from hayrick.runner.backends.started import WAYS_OF_ASKING
from hayrick.runner.backends.transformers import LocalModel
from hayrick.runner.billing import Billing, reply_limit
from hayrick.runner.climb import Climb, ClimbPreview, foreseen_cases, quote_of
from hayrick.runner.cost import Estimate, Tokens
from hayrick.runner.forecast import Forecast, Restater
from hayrick.runner.journal import UNSTATED_SETTINGS, Journal, SampleLines
from hayrick.runner.length_search import LengthSearch
from hayrick.runner.loop import Loop
from hayrick.runner.quick_look import spread_cases, within_small_loads
from hayrick.runner.tally import RunProgress, Tally
from hayrick.runner.tokens import Budget, highest_rate
from hayrick.scores.scored import Options, Scored, score_file
from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick.store.reader import StoredSet
from hayrick_scoring.records import SCORED

log = logging.getLogger(__name__)

OnEstimate = Callable[[int, Estimate], None]
"""Called with how many replies have come, and what the whole run will come to, going by them."""


class BudgetSpentError(HayrickError):
    """The limit on tokens allows not even one case."""

    def __init__(self, unasked: int, spent: int, needed: int) -> None:
        super().__init__(
            f"--max-total-tokens left {unasked:,} cases unasked, after {spent:,} tokens: "
            f"the next needs about {needed:,}"
        )
        self.unasked = unasked


@dataclass(frozen=True)
class Limits:
    concurrency: int = 1
    max_total_tokens: int | None = None
    find_length: bool = False
    """Ask only for the cases that settle the effective length."""
    all_loads: bool = False
    """Ask for every ledger, though the model has failed on smaller ones."""
    cases: int | None = None
    """Ask only about this many, for a quick look."""
    samples: int = 1
    """How many times to ask each case."""

    def __post_init__(self) -> None:
        if self.cases and self.find_length:
            raise HayrickError("--limit and --find-length each choose the cases: give one or the other")

    def narrowed(self, selection: Selection, loads: Sequence[int]) -> Selection:
        """For a set with these loads, what the run chooses from."""
        return within_small_loads(selection, loads) if self.cases and not self.all_loads else selection

    def climbs(self, selection: Selection) -> bool:
        """Whether a set of ledgers is climbed. Cases that are named by id or length are all asked."""
        return not (self.all_loads or self.cases or selection.ids or selection.lengths)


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


def run_set(
    stored: StoredSet,
    selection: Selection,
    out: Path,
    endpoint: Endpoint,
    limits: Limits,
    progress: RunProgress,
    on_estimate: OnEstimate | None = None,
) -> RunResult:
    chosen = _questions(stored, selection, limits)
    climb = _climb(chosen, selection, limits)
    journal = _journal(out, stored, _settings_of(endpoint, stored.manifest["modality"]))
    if endpoint.is_local:
        limits = replace(limits, concurrency=1)
    with closing(open_backend(renderer_of(stored), endpoint)) as backend:
        return _run(
            stored, chosen, climb, journal, backend, Billing.of(endpoint), limits, progress, on_estimate
        )


def run_backend(
    stored: StoredSet, selection: Selection, out: Path, backend: Backend, model: str, limits: Limits
) -> RunResult:
    """For a model that the caller reaches in its own way."""
    chosen = _questions(stored, selection, limits)
    journal = _journal(out, stored, {"model": model})
    return _run(stored, chosen, _climb(chosen, selection, limits), journal, backend, Billing(), limits)


def run_own_model(
    stored: StoredSet, selection: Selection, out: Path, endpoint: Endpoint, model: LocalModel, limits: Limits
) -> RunResult:
    """For a transformers model that the caller has loaded."""
    chosen = _questions(stored, selection, limits)
    journal = _journal(out, stored, _settings_of(endpoint, stored.manifest["modality"]))
    backend = LocalBackend(renderer_of(stored), endpoint, model)
    climb = _climb(chosen, selection, limits)
    return _run(stored, chosen, climb, journal, backend, Billing.of(endpoint), replace(limits, concurrency=1))


def preview_run(
    stored: StoredSet, selection: Selection, out: Path, endpoint: Endpoint, limits: Limits
) -> RunPreview:
    chosen = _questions(stored, selection, limits)
    journal = _journal(out, stored, _settings_of(endpoint, stored.manifest["modality"]))
    journal.read()
    samples: list[list[CaseRecord]] = []
    too_long: list[list[CaseRecord]] = []
    done, chosen_ids = 0, {line["id"] for line in chosen}
    for sample, ids in enumerate(_pending_ids(chosen, journal, _search(stored, chosen, limits), limits)):
        statuses, pending = journal.samples[sample].done, _in_asking_order(stored, ids)
        samples.append([case for case in pending if statuses.get(case.id) != "too_long"])
        too_long.append([case for case in pending if statuses.get(case.id) == "too_long"])
        done += len(statuses.keys() & chosen_ids - {case.id for case in samples[-1]})
    cases = [case for sample_cases in samples for case in sample_cases]
    plain = Forecast.of(stored, Billing.of(endpoint), journal)
    may_start = _has_reply_starts(stored) and endpoint.api in ("chat", "transformers")
    forecast = replace(plain, billing=replace(plain.billing, starts_replies=may_start))
    is_in_doubt = may_start and not endpoint.is_local and not forecast.seen_replies
    budget, allowed = Budget(stored.manifest, limits.max_total_tokens), 0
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
        highest_load=max(line.get("load", 0) for line in chosen) or None,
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
    chosen = _questions(stored, selection, limits)
    journal = _journal(out, stored, _settings_of(endpoint, stored.manifest["modality"]))
    journal.read()
    pending = _pending_ids(chosen, journal, None, limits)
    first_loads = {line["task"]: loads[0] for line in chosen}
    if climb := _climb(chosen, selection, limits):
        first_loads = climb.next_loads(Tally(chosen, journal, pending, None, judges_all=True).verdicts)
    built = _in_asking_order(stored, [line["id"] for line in chosen])
    longest = scale_of(stored.manifest).parse(selection.max_length) if selection.max_length else math.inf
    forecast, quotes = Forecast.of(stored, Billing.of(endpoint), journal), []
    built_pending = [[case for case in built if case.id in ids] for ids in map(set, pending)]
    for load in loads:
        samples = [[case for case in cases if case.load == load] for cases in built_pending]
        if load > stored.answers[-1]["load"]:
            samples = [
                [case for case in foreseen_cases(built, load) if case.length <= longest]
            ] * limits.samples
        samples = [
            [case for case in cases if load >= first_loads.get(case.task, math.inf)] for cases in samples
        ]
        if any(samples):
            quotes.append(quote_of(load, samples, forecast))
    done = sum(len(chosen) - len(ids) for ids in pending)
    return ClimbPreview(quotes, done, stops_early=bool(climb))


def _run(
    stored: StoredSet,
    chosen: Sequence[AnswerLine],
    climb: Climb | None,
    journal: Journal,
    backend: Backend,
    billing: Billing,
    limits: Limits,
    progress: RunProgress | None = None,
    on_estimate: OnEstimate | None = None,
) -> RunResult:
    budget = Budget(stored.manifest, limits.max_total_tokens)
    search = _search(stored, chosen, limits)
    asking = _choose_asking(stored, backend)
    journal.state_asking(asking)
    billing = replace(billing, starts_replies=bool(asking))
    with journal:
        pending = _pending_ids(chosen, journal, search, limits)
        tally = Tally(chosen, journal, pending, progress, judges_all=bool(search or climb))
        restater = Restater(stored, billing, journal)

        def on_outcome(sample: int, case: CaseRecord, outcome: Outcome) -> None:
            tally.add(case, sample, outcome)
            if on_estimate and not climb and restater.is_due_after(case, sample, outcome):
                left = [
                    _in_asking_order(stored, [key for key in ids if (key, number) not in tally.statuses])
                    for number, ids in enumerate(_pending_ids(chosen, journal, search, limits))
                ]
                if estimate := restater.news(left):
                    on_estimate(restater.replies, estimate)

        loops = []
        for sample in range(limits.samples):
            loop = Loop(stored, journal, sample, backend, limits.concurrency, budget, billing)
            loop.on_outcome = partial(on_outcome, sample)
            loop.marks = given(
                sample=sample if limits.samples > 1 else None, find_length=bool(search) or None
            )
            loops.append(loop)
        rounds: Iterable[list[str]] = [[line["id"] for line in chosen]]
        if search:
            rounds = _search_rounds(search, _ids_to_finish(chosen, journal, limits), tally)
        elif climb:
            rounds = _climb_rounds(climb, tally)
        unasked, first_case = _ask_rounds(stored, map(tally.lacking, rounds), loops)
    if first_case and not tally.statuses:
        raise BudgetSpentError(unasked, budget.spent, budget.estimate(first_case))
    asked = Selection([line["id"] for line in chosen])
    scored = score_file(stored.folder, journal.path, asked, Options(), stored.answers)
    # In a climb, a dropped task's earlier errors do not matter.
    earlier = () if climb else range(limits.samples)
    statuses = {(key, n): status for n in earlier for key, status in journal.samples[n].done.items()}
    failed = {key for (key, _), status in (statuses | tally.statuses).items() if status == "error"}
    reached = climb.next_loads(tally.verdicts).values() if climb and not unasked else ()
    next_load = next((load for load in reached if load > stored.answers[-1]["load"]), None)
    usage = sum((loop.tokens for loop in loops), Tokens())
    return RunResult(scored, unasked, budget.spent, usage, len(failed.intersection(asked.ids)), next_load)


def _ask_rounds(
    stored: StoredSet, rounds: Iterable[list[list[str]]], loops: Sequence[Loop]
) -> tuple[int, CaseRecord | None]:
    """A round has ids for each sample's loop. If the budget stops one, this gives how many are left, and its first."""
    for samples in rounds:
        for sample, ids in enumerate(samples):
            cases = _in_asking_order(stored, ids)
            if cases and (unasked := loops[sample].run(cases)):
                return unasked + sum(map(len, samples[sample + 1 :])), cases[0]
    return 0, None


def _search_rounds(search: LengthSearch, to_ask_again: list[str], tally: Tally) -> Iterator[list[str]]:
    if to_ask_again:
        yield to_ask_again
    while ids := search.next_round(tally.verdicts):
        yield ids


def _climb_rounds(climb: Climb, tally: Tally) -> Iterator[list[str]]:
    while lines := climb.next_round(tally.verdicts):
        ids, tasks = [line["id"] for line in lines], dict.fromkeys(line["task"] for line in lines)
        tally.start_round(ids, f"load {lines[0]['load']:,}: {', '.join(tasks)}")
        yield ids


def _climb(chosen: Sequence[AnswerLine], selection: Selection, limits: Limits) -> Climb | None:
    if "load" not in chosen[0]:
        return None
    if limits.find_length:
        raise HayrickError(
            "--find-length is for sets with a haystack. A run on ledgers finds the model's capacity, "
            "and stops when the model fails: leave the option out"
        )
    return Climb(chosen) if limits.climbs(selection) else None


def _has_reply_starts(stored: StoredSet) -> bool:
    """It goes by the whole set, since a file may gather several selections."""
    return all(line.get("reply_start") for line in stored.answers)


def _choose_asking(stored: StoredSet, backend: Backend) -> str | None:
    if not _has_reply_starts(stored):
        return None
    asked = backend.choose_asking() if isinstance(backend, StartsReplies) else None
    log.info(WAYS_OF_ASKING[asked])
    return asked


def _journal(out: Path, stored: StoredSet, settings: dict[str, Any]) -> Journal:
    return Journal(out, stored.manifest, settings, {line["id"] for line in stored.answers})


def _search(stored: StoredSet, chosen: Sequence[AnswerLine], limits: Limits) -> LengthSearch | None:
    return LengthSearch(chosen, highest_rate(stored.manifest)) if limits.find_length else None


def _settings_of(endpoint: Endpoint, modality: str) -> dict[str, Any]:
    """What is recorded with each prediction. The address is not: a model may move."""
    if endpoint.api not in list(APIS):  # to look one up would import its client, which a dry run does without
        raise HayrickError(f"there is no API {endpoint.api!r}: {suggest(endpoint.api, APIS)}")
    extra = extra_body(endpoint.generation)
    if extra.get("n") not in (None, 1):
        raise HayrickError("--extra-body may not set 'n': a case takes one reply")
    settings = asdict(endpoint.generation)
    settings["max_output_tokens"] = reply_limit(endpoint)
    system = settings.pop("system")
    settings = dict(json.loads(redact(json.dumps(settings), REAL_KEY_CHARACTERS)))
    further = {"api": endpoint.api, "system_sha256": sha256(system.encode()).hexdigest() if system else None}
    settings |= endpoint.media_settings(modality)
    if endpoint.is_local:
        settings["dtype"] = endpoint.dtype or DEFAULT_DTYPE
    return settings | {key: value for key, value in further.items() if value != UNSTATED_SETTINGS[key]}


def _questions(stored: StoredSet, selection: Selection, limits: Limits) -> list[AnswerLine]:
    """The selected cases that take a reply."""
    chosen = selection.answers(stored)
    asked = [line for line in chosen if line["rule"] != "nll"]
    if not asked:
        raise HayrickError("these are NLL cases, which ask no question: measure them with `hayrick nll`")
    if skipped := len(chosen) - len(asked):
        log.warning("skipping %d NLL cases: measure them with `hayrick nll`, into another file", skipped)
    return spread_cases(asked, limits.cases) if limits.cases else asked


def _pending_ids(
    chosen: Sequence[AnswerLine], journal: Journal, search: LengthSearch | None, limits: Limits
) -> list[list[str]]:
    """For each sample. Of the missing cases, a search gets as many as cost the most that it can."""
    wanted = [line["id"] for line in chosen]
    if search:
        begun = _begun_ids(journal, limits)
        wanted = [key for key in wanted if key in begun] + search.costliest(begun)
    return [[key for key in wanted if _is_pending(key, journal.samples[n])] for n in range(limits.samples)]


def _ids_to_finish(chosen: Sequence[AnswerLine], journal: Journal, limits: Limits) -> list[str]:
    """The cases that have a line, but are pending in some sample."""
    pending = set().union(*_pending_ids(chosen, journal, None, limits)) & _begun_ids(journal, limits)
    return [line["id"] for line in chosen if line["id"] in pending]


def _begun_ids(journal: Journal, limits: Limits) -> set[str]:
    return {key for sample in range(limits.samples) for key in journal.samples[sample].done}


def _is_pending(case_id: str, lines: SampleLines) -> bool:
    """Of those that were too long, the loop sends only as many as show that the limit still holds."""
    return lines.done.get(case_id) not in SCORED or case_id in lines.cut_off


def _in_asking_order(stored: StoredSet, ids: Sequence[str]) -> list[CaseRecord]:
    cases = list(stored.cases(ids))
    if not any(case.load for case in cases):
        return sorted(cases, key=_asking_order)
    # A ledger's questions differ in length, but stay together. The shortest ledger's refusal speaks for the rest.
    shortest = {case.context_id: case.length for case in sorted(cases, key=lambda case: -case.length)}
    return sorted(cases, key=lambda case: (case.load, shortest[case.context_id], case.trial, case.length))


def _asking_order(case: CaseRecord) -> tuple[int, int, str, int]:
    """Cases of one length and trial share a context, or the text up to their first needle, which a cache can use."""
    first_needle = min((needle.position for needle in case.needles), default=0)
    return case.length, case.trial, case.context_id or "", first_needle
