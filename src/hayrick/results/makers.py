"""What made a result: the model, its settings, its providers, and the tokens that it read."""

import json
from collections import Counter
from functools import lru_cache
from typing import TypedDict

from hayrick.results.verdicts import Verdict, token_count


class Tokens(TypedDict):
    """Prompt tokens as the server counted them, over the `cases` that have a count."""

    cases: int
    sent: int
    cached: int | None  # None if no line says
    cached_share: float | None


@lru_cache(maxsize=64)
def split_reply_limit(made_by: str) -> tuple[str, int]:
    """The other settings, and the reply limit, or 0 if none is stated."""
    settings = json.loads(made_by)
    limit = token_count(settings.pop("max_output_tokens", None))
    return json.dumps(settings), limit or 0


def main_maker(verdicts: list[Verdict]) -> str:
    """The most common `made_by`, with the reply limit that bound it, or else its highest. Any other draws a warning."""
    makers = [verdict["made_by"] for verdict in verdicts if "made_by" in verdict]
    counts = Counter(split_reply_limit(maker)[0] for maker in makers)
    cut_off = {verdict.get("made_by") for verdict in verdicts if verdict["status"] == "truncated"}

    def rank(maker: str) -> tuple[int, bool, int]:
        settings, limit = split_reply_limit(maker)
        return counts[settings], maker in cut_off, limit

    return max(sorted(set(makers)), key=rank, default="{}")


def is_other_maker(verdict: Verdict, named: str) -> bool:
    """Only a reply that was cut off would have been another under a higher limit."""
    if verdict["status"] != "truncated":
        return split_reply_limit(verdict["made_by"])[0] != split_reply_limit(named)[0]
    return verdict["made_by"] != named


def providers_of(verdicts: list[Verdict]) -> dict[str, int]:
    names = sorted(verdict["provider"] for verdict in verdicts if "provider" in verdict)
    return dict(Counter(names).most_common())


def tokens_of(verdicts: list[Verdict]) -> Tokens | None:
    counted = [verdict for verdict in verdicts if "prompt_tokens" in verdict]
    if not counted:
        return None
    sent = sum(map(tokens_sent, counted))
    # Some servers state a count of cached tokens only when there were some.
    stated = [verdict["cached_tokens"] for verdict in counted if "cached_tokens" in verdict]
    return {
        "cases": len(counted),
        "sent": sent,
        "cached": sum(stated) if stated else None,
        "cached_share": sum(stated) / sent if stated else None,
    }


def tokens_sent(verdict: Verdict) -> int:
    """A count that is under the cached tokens has left them out."""
    prompt, cached = verdict["prompt_tokens"], verdict.get("cached_tokens", 0)
    return prompt + cached if cached > prompt else prompt
