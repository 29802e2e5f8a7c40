"""What cases will come to in tokens, going by the service's rules and by the replies so far."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from hayrick.case import CaseRecord
from hayrick.runner.agenda import Agenda
from hayrick.runner.backends import Outcome
from hayrick.runner.billing import Billing
from hayrick.runner.cost import Estimate, Tokens, token_rates
from hayrick.runner.journal import SampleLines
from hayrick.store.answers import AnswerLine
from hayrick_scoring.records import SCORED

BRIEF_REPLY_TOKENS = 100
REASONED_REPLY_TOKENS = 16_000
STARTED_REPLY_TOKENS = 2, 8
_BYTES_PER_TOKEN = 4
_LEAST_REPLIES_SEEN = 3
_FIRST_RESTATED_AFTER = 4
_CHANGE_RESTATED = 0.2

OnEstimate = Callable[[int, Estimate], None]
"""Called with how many replies have come, and what the whole run will come to, going by them."""


@dataclass(frozen=True)
class Forecast:
    billing: Billing
    tokens_per_length: float
    seen_replies: tuple[int, int] | None = None
    """The mean and the most tokens."""
    hit_rate: float | None = None
    """How often the cache has served a context that the server had read."""

    @classmethod
    def of(cls, agenda: Agenda, billing: Billing) -> Self:
        stored, lines = agenda.stored, agenda.journal.samples[0]
        scored = {line["id"]: line for line in stored.answers if lines.done.get(line["id"]) in SCORED}
        counts = [(scored[key], *count) for key, count in lines.counts.items() if key in scored]
        tokens, length = sum(count[1] for count in counts), sum(count[0]["length"] for count in counts)
        rate = max(token_rates(stored.manifest))
        if counts and (rate != 1 or tokens > length / 2):  # so few tokens of text are no true count
            rate = tokens / length
        return cls(billing, rate, _seen_replies(lines), _hit_rate(counts, billing))

    def of_cases(self, cases: Iterable[CaseRecord], already_read: Iterable[str | None] = ()) -> Estimate:
        """At best, a server reads a context once, and then each question. `already_read` are context ids."""
        total = Estimate()
        last_question = dict.fromkeys(already_read, 0)
        for case in cases:
            question, previous = _text_tokens(case.after), last_question.get(case.context_id)
            # Prompts of one length part where the longer of their questions starts.
            unshared = max(question, previous) if case.context_id and previous is not None else None
            total += self.of_case(case.length, unshared, has_context=bool(case.context_id))
            last_question[case.context_id] = question
        return total

    def of_samples(self, samples: Iterable[Iterable[CaseRecord]]) -> Estimate:
        """Each sample is asked in a pass of its own, which reads its contexts afresh."""
        return sum(map(self.of_cases, samples), Estimate())

    def of_case(self, length: int, unshared: int | None, *, has_context: bool) -> Estimate:
        """`unshared` is the tokens at the prompt's end that an earlier case lacks, or None if it is the first."""
        billing = self.billing
        least = most = sent = math.ceil(length * self.tokens_per_length) + _text_tokens(billing.system)
        if unshared is not None and sent - unshared >= billing.least_cached:
            shared = max(0, sent - unshared)
            if self.hit_rate is not None:
                least = most = sent - round(self.hit_rate * shared)
            elif billing.reuses_contexts:
                least = sent - shared
        longest = billing.reply_limit or REASONED_REPLY_TOKENS
        unseen = (
            STARTED_REPLY_TOKENS if billing.starts_replies else (min(BRIEF_REPLY_TOKENS, longest), longest)
        )
        brief, long = self.seen_replies or unseen
        return Estimate(
            billing.tokens(sent, least, brief, has_context=has_context),
            billing.tokens(sent, most, long, has_context=has_context),
        )


class Restater:
    """Estimates a run afresh each time that its replies have doubled, and says when the estimate has moved."""

    def __init__(self, agenda: Agenda, billing: Billing, on_estimate: OnEstimate) -> None:
        self._agenda, self._billing, self._on_estimate = agenda, billing, on_estimate
        self._replies = 0
        self._spent, self._due = Tokens(), _FIRST_RESTATED_AFTER
        self._read: dict[int, set[str | None]] = defaultdict(set)
        """By sample."""
        self._stated: tuple[int, ...] | None = None

    def add(self, case: CaseRecord, sample: int, outcome: Outcome, asked: Container[tuple[str, int]]) -> None:
        """`asked` has each id and sample that the run has dealt with."""
        if outcome.status not in SCORED or not outcome.prompt_tokens:
            return
        self._replies += 1
        self._spent += self._billing.spent(case, outcome)
        self._read[sample].add(case.context_id)
        if self._replies >= self._due:
            self._due *= 2
            self._restate(asked)

    def _restate(self, asked: Container[tuple[str, int]]) -> None:
        left = [
            self._agenda.in_asking_order(key for key in ids if (key, sample) not in asked)
            for sample, ids in enumerate(self._agenda.pending_ids())
        ]
        forecast = Forecast.of(self._agenda, self._billing)
        to_come = (forecast.of_cases(cases, self._read[sample]) for sample, cases in enumerate(left))
        estimate = sum(to_come, Estimate.exactly(self._spent))
        ends = estimate.least.read, estimate.most.read, estimate.least.output, estimate.most.output
        is_as_stated = self._stated and all(
            math.isclose(*pair, rel_tol=_CHANGE_RESTATED) for pair in zip(ends, self._stated, strict=True)
        )
        if any(left) and not is_as_stated:
            self._stated = ends
            self._on_estimate(self._replies, estimate)


def _seen_replies(lines: SampleLines) -> tuple[int, int] | None:
    """Replies that a lower limit cut off do not show how long they will be."""
    counts = lines.output_tokens.values()
    if len(counts) < _LEAST_REPLIES_SEEN or (lines.cut_off and not lines.has_longer_reply):
        return None
    return math.ceil(fmean(counts)), max(counts)


def _hit_rate(counts: list[tuple[AnswerLine, int, int | None]], billing: Billing) -> float | None:
    """None unless the server states cached tokens. Some leave a count of 0 out."""
    if all(cached is None for _, _, cached in counts):
        return None
    hits, read = [], set()
    for line, tokens, cached in counts:
        context = line.get("context")
        if context and context in read and tokens >= billing.least_cached:
            hits.append((cached or 0) >= tokens / 2)
        read.add(context)
    return fmean(hits) if len(hits) >= _LEAST_REPLIES_SEEN else None


def _text_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / _BYTES_PER_TOKEN)
