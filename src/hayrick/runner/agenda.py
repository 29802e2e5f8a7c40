"""What a run has to ask of a set, and in what order. A run and its preview both start from this."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.services import Json
from hayrick.runner.climb import Climb
from hayrick.runner.cost import token_rates
from hayrick.runner.journal import Journal
from hayrick.runner.length_search import LengthSearch
from hayrick.runner.quick_look import spread_cases, within_small_loads
from hayrick.selection import Selection
from hayrick.store.answers import AnswerLine
from hayrick.store.reader import StoredSet
from hayrick_scoring.records import SCORED

log = logging.getLogger(__name__)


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


class Agenda:
    """The chosen cases are all asked, unless a `climb` or a `search` picks among them as the replies come."""

    def __init__(
        self, stored: StoredSet, selection: Selection, out: Path, settings: Json, limits: Limits
    ) -> None:
        self.stored, self.limits = stored, limits
        self.lines = _questions(selection.answers(stored), limits.cases)
        self.ids = [line["id"] for line in self.lines]
        has_ledgers = "load" in self.lines[0]
        if has_ledgers and limits.find_length:
            raise HayrickError(
                "--find-length is for sets with a haystack. A run on ledgers finds the model's capacity, "
                "and stops when the model fails: leave the option out"
            )
        self.climb = Climb(self.lines) if has_ledgers and limits.climbs(selection) else None
        self.search = (
            LengthSearch(self.lines, max(token_rates(stored.manifest))) if limits.find_length else None
        )
        self.journal = Journal(out, stored.manifest, settings, {line["id"] for line in stored.answers})
        # It goes by the whole set, since a file may gather several selections.
        self.has_reply_starts = all(line.get("reply_start") for line in stored.answers)

    def pending_ids(self) -> list[list[str]]:
        """For each sample. Of the missing cases, a search gets as many as cost the most that it can."""
        wanted = self.ids
        if self.search:
            begun = self._begun_ids()
            wanted = [key for key in wanted if key in begun] + self.search.costliest(begun)
        return [[key for key in wanted if self._is_pending(key, n)] for n in range(self.limits.samples)]

    def unfinished_ids(self) -> list[str]:
        """The cases that have a line, but are pending in some sample."""
        begun, samples = self._begun_ids(), range(self.limits.samples)
        return [key for key in self.ids if key in begun and any(self._is_pending(key, n) for n in samples)]

    def in_asking_order(self, ids: Iterable[str]) -> list[CaseRecord]:
        cases = list(self.stored.cases(ids))
        if not any(case.load for case in cases):
            return sorted(cases, key=_asking_order)
        # A ledger's questions differ in length, but stay together. The shortest ledger's refusal speaks for the rest.
        shortest = {case.context_id: case.length for case in sorted(cases, key=lambda case: -case.length)}
        return sorted(cases, key=lambda case: (case.load, shortest[case.context_id], case.trial, case.length))

    def _begun_ids(self) -> set[str]:
        return {key for sample in range(self.limits.samples) for key in self.journal.samples[sample].done}

    def _is_pending(self, case_id: str, sample: int) -> bool:
        """Of those that were too long, the loop sends only as many as show that the limit still holds."""
        lines = self.journal.samples[sample]
        return lines.done.get(case_id) not in SCORED or case_id in lines.cut_off


def _questions(selected: Sequence[AnswerLine], limit: int | None) -> list[AnswerLine]:
    """The cases that take a reply."""
    asked = [line for line in selected if line["rule"] != "nll"]
    if not asked:
        raise HayrickError("these are NLL cases, which ask no question: measure them with `hayrick nll`")
    if skipped := len(selected) - len(asked):
        log.warning("skipping %d NLL cases: measure them with `hayrick nll`, into another file", skipped)
    return spread_cases(asked, limit) if limit else asked


def _asking_order(case: CaseRecord) -> tuple[int, int, str, int]:
    """Cases of one length and trial share a context, or the text up to their first needle, which a cache can use."""
    first_needle = min((needle.position for needle in case.needles), default=0)
    return case.length, case.trial, case.context_id or "", first_needle
