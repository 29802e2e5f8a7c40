"""How a service bills a request: what its cache serves, what writing it costs, and how long a reply may be."""

from dataclasses import dataclass
from typing import Self

from hayrick.export.cache_breakpoints import takes_openai_breakpoints
from hayrick.export.services import ANTHROPIC
from hayrick.runner.backends import Endpoint, Outcome
from hayrick.runner.backends.completions import DEFAULT_MAX_TOKENS
from hayrick.runner.backends.local import DEFAULT_REPLY_TOKENS
from hayrick.runner.cost import Tokens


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
            reply_limit=_limit_in_extra_body(endpoint) or reply_limit(endpoint),
            system=system,
        )

    def tokens(self, sent: int, read: int, output: int, *, has_context: bool) -> Tokens:
        return Tokens(sent, read, read if self.charges_for_writes and has_context else 0, output)

    def spent(self, outcome: Outcome, *, has_context: bool) -> Tokens:
        """As the server counted them."""
        sent = outcome.prompt_tokens or 0
        read = max(0, sent - (outcome.cached_tokens or 0))
        return self.tokens(sent, read, outcome.output_tokens or 0, has_context=has_context)


def reply_limit(endpoint: Endpoint) -> int | None:
    """The limit that was asked for, or the one that Hayrick sends to an API that needs one."""
    if endpoint.api == "anthropic":
        limit = ANTHROPIC.line("", endpoint.generation, [])["params"]["max_tokens"]
        return limit if isinstance(limit, int) else None
    default = {"completions": DEFAULT_MAX_TOKENS, "transformers": DEFAULT_REPLY_TOKENS}.get(endpoint.api)
    return endpoint.generation.max_output_tokens or default


def _limit_in_extra_body(endpoint: Endpoint) -> int | None:
    names = ("max_completion_tokens", "max_output_tokens", "max_tokens")
    limits = (endpoint.generation.extra_body.get(name) for name in names)
    return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)
