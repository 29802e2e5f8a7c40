"""Choosing the next case so that a server's cache serves a context's later questions.

llama.cpp keeps a prompt in the slot that read it, and a request that comes while that slot is busy reads it all again
in another. So a context's cases go one after another, and several contexts go side by side. That is safe only while
the server can hold them all, which shows in its counts of cached tokens.

A cache also misses for reasons that sending less would not cure. So misses mean eviction only on a server whose cache
has been seen to work, and only when nearly all requests miss.
"""

import logging
from collections import Counter, deque
from collections.abc import Iterable

from hayrick.case import CaseRecord
from hayrick.runner.backends import Capacity, Outcome

log = logging.getLogger(__name__)

_REPLIES_JUDGED = 8
_MISSES_THAT_COUNT = 7  # a hosted service misses now and then whatever it is sent
# For a sliding-window model, vLLM learns where a context's prompts part only from the second of them.
_READINGS_TO_CACHE = 2


class Pacer:
    """Tell it of each case that is `sent` and `finished`. It holds back only cases that have a context."""

    def __init__(self, concurrency: int) -> None:
        self._concurrency = self._most_contexts = concurrency
        self._capacity = Capacity(concurrency)
        self._states_cached_tokens = False
        self._is_adapting = True
        self._in_flight: dict[str, CaseRecord] = {}
        self._has_hit = False
        self._answered: Counter[str] = Counter()
        self._cached: set[str] = set()
        """The contexts that the server has read since the number at once last changed."""
        self._should_hit: set[str] = set()
        self._misses: deque[bool] = deque(maxlen=_REPLIES_JUDGED)
        self._tokens_per_length, self._longest_reply = 1.0, 0

    def next_case(self, waiting: Iterable[CaseRecord]) -> CaseRecord | None:
        """None if all must wait for a reply. `waiting` has each context's cases together."""
        begun = {case.context_id for case in self._in_flight.values()}
        for case in waiting:
            if not case.context_id:
                return case
            if not self._states_cached_tokens:
                # An eviction would not show, so contexts go in turn, and the first question of each goes alone.
                is_being_read = case.context_id in begun and case.context_id not in self._answered
                return None if is_being_read else case
            if case.context_id not in begun:
                return case if self._has_room_for(case) else None
        return None

    def _has_room_for(self, case: CaseRecord) -> bool:
        """Whether the server can hold the case's context beside those in flight."""
        if not self._in_flight:
            return True
        if not self._has_hit and self._answered.total() <= _READINGS_TO_CACHE:
            return False  # the first context goes alone, to show whether the cache works at all
        lengths = {each.context_id: each.length for each in (*self._in_flight.values(), case)}
        tokens = sum(length * self._tokens_per_length + self._longest_reply for length in lengths.values())
        most = min(self._most_contexts, self._capacity.contexts)
        return len(lengths) <= most and tokens <= self._capacity.tokens

    def sent(self, case: CaseRecord) -> None:
        if case.context_id:
            self._in_flight[case.id] = case
            if case.context_id in self._cached and self._answered[case.context_id] >= _READINGS_TO_CACHE:
                self._should_hit.add(case.id)

    def finished(self, case: CaseRecord, outcome: Outcome | None) -> None:
        if not case.context_id:
            return
        del self._in_flight[case.id]
        self._answered[case.context_id] += 1
        if outcome and outcome.capacity:
            self._capacity = outcome.capacity
        if not outcome or not outcome.prompt_tokens:
            return
        self._tokens_per_length = outcome.prompt_tokens / case.length
        self._longest_reply = max(self._longest_reply, outcome.output_tokens or 0)
        self._states_cached_tokens |= outcome.cached_tokens is not None
        self._cached.add(case.context_id)
        is_hit = (outcome.cached_tokens or 0) >= outcome.prompt_tokens / 2
        self._has_hit |= is_hit
        if case.id in self._should_hit and self._has_hit and self._is_adapting:
            self._misses.append(not is_hit)
            if sum(self._misses) >= _MISSES_THAT_COUNT:
                self._adapt()

    def _adapt(self) -> None:
        if self._most_contexts > 1:
            self._most_contexts = min(self._most_contexts, self._capacity.contexts + 1) // 2
            log.info("the server's cache is missing, so contexts now go %d at a time", self._most_contexts)
        else:  # it misses even one at a time, so holding back gains nothing
            self._most_contexts, self._is_adapting = self._concurrency, False
        self._misses.clear()
        self._should_hit.clear()
        self._cached.clear()
