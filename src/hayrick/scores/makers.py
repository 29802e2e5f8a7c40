"""What made a result (the model, its settings, its providers and the tokens that it read), and any warnings."""

import json
from collections import Counter, defaultdict
from functools import lru_cache
from typing import TypedDict

from hayrick.scores.verdicts import Verdict, token_count

MIXED = "made by another model, or with other settings, than the scores name"
NO_COUNTS = (
    "no count of prompt tokens came with the reply, so it could not be checked that the prompt was not cut"
)
PROVIDERS = "the replies are from several providers, whose models and limits may differ"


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


class ScoreWarning(TypedDict):
    """A reason to doubt the scores, and how many cases it touches."""

    message: str
    cases: int


def warnings_of(verdicts: list[Verdict]) -> list[ScoreWarning]:
    """Each warning once, with its number of cases; the most common first."""
    ids = defaultdict(set)
    for verdict in verdicts:
        for message in verdict.get("warnings", []):
            ids[message].add(verdict["id"])
    named = main_maker(verdicts)
    for verdict in verdicts:
        if "made_by" in verdict and is_other_maker(verdict, named):
            ids[f"{MIXED}: {verdict['made_by']}"].add(verdict["id"])
        if "strict" in verdict and "made_by" in verdict and "prompt_tokens" not in verdict:
            ids[NO_COUNTS].add(verdict["id"])
    if len(providers := providers_of(verdicts)) > 1:
        names = ", ".join(f"{name} ({count:,})" for name, count in providers.items())
        ids[f"{PROVIDERS}: {names}"] = {verdict["id"] for verdict in verdicts if "provider" in verdict}
    messages = sorted(ids, key=lambda message: (-len(ids[message]), message))
    return [{"message": message, "cases": len(ids[message])} for message in messages]
