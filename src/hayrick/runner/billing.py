"""What a run is charged: how a service bills a request, and the limit on a run's tokens."""

import math
from dataclasses import dataclass
from typing import Self

from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.cache_breakpoints import takes_openai_breakpoints
from hayrick.runner.backends import Endpoint, Outcome
from hayrick.runner.cost import Tokens, token_rates
from hayrick.store.manifest import Manifest


@dataclass(frozen=True)
class Billing:
    """The defaults are those of a server that caches any shared start of a prompt, at no charge."""

    reuses_contexts: bool = True
    least_cached: int = 0
    """A shorter prompt may be too short for the cache."""
    charges_for_writes: bool = False
    """Only a context is ever marked to be written."""
    reply_limit: int | None = None
    system: str = ""
    starts_replies: bool = False
    """Each reply then ends with its answer, after a few tokens."""

    @classmethod
    def of(cls, endpoint: Endpoint) -> Self:
        model, system = endpoint.generation.model, endpoint.generation.system or ""
        is_anthropic, is_new_gpt = endpoint.api == "anthropic", takes_openai_breakpoints(model)
        if is_anthropic or "claude" in model.lower():  # it caches only at a mark, which no other API is sent
            reuses_contexts, least_cached = is_anthropic, 4096
        elif endpoint.api == "gemini" or "gemini" in model.lower():
            reuses_contexts, least_cached = True, 4096
        else:
            reuses_contexts, least_cached = True, 1024 if is_new_gpt else 0
        return cls(
            reuses_contexts=reuses_contexts,
            least_cached=least_cached,
            charges_for_writes=is_anthropic or is_new_gpt,
            reply_limit=endpoint.reply_limit,
            system=system,
        )

    def tokens(self, sent: int, read: int, output: int, *, has_context: bool) -> Tokens:
        return Tokens(sent, read, read if self.charges_for_writes and has_context else 0, output)

    def spent(self, case: CaseRecord, outcome: Outcome) -> Tokens:
        """As the server counted them."""
        sent = outcome.prompt_tokens or 0
        read = max(0, sent - (outcome.cached_tokens or 0))
        return self.tokens(sent, read, outcome.output_tokens or 0, has_context=bool(case.context_id))


class BudgetSpentError(HayrickError):
    """The limit on tokens allows not even one case."""

    def __init__(self, unasked: int, spent: int, needed: int) -> None:
        super().__init__(
            f"--max-total-tokens left {unasked:,} cases unasked, after {spent:,} tokens: "
            f"the next needs about {needed:,}"
        )
        self.unasked = unasked


class Budget:
    """A case is charged an estimate when it is sent, which the server's own count then replaces."""

    def __init__(self, manifest: Manifest, billing: Billing, limit: int | None) -> None:
        self.limit, self.spent = limit, 0
        self.usage = Tokens()
        """Of the replies so far, as the server counted them."""
        self._billing, self._rate = billing, max(token_rates(manifest))
        self._charged: dict[str, int] = {}

    def estimate(self, case: CaseRecord) -> int:
        return math.ceil(case.length * self._rate)

    def allows(self, case: CaseRecord) -> bool:
        return self.limit is None or self.spent + self.estimate(case) <= self.limit

    def charge(self, case: CaseRecord) -> None:
        self._charged[case.id] = self.estimate(case)
        self.spent += self._charged[case.id]

    def settle(self, case: CaseRecord, outcome: Outcome) -> None:
        self.usage += self._billing.spent(case, outcome)
        charged = self._charged.pop(case.id)
        if outcome.prompt_tokens:
            self.spent += outcome.prompt_tokens - charged
            self._rate = max(1, outcome.prompt_tokens / case.length)
        elif outcome.status == "too_long":
            self.spent -= charged
