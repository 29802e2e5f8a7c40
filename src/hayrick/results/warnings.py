"""Reasons to doubt a result, which change no score."""

from collections import defaultdict
from statistics import median
from typing import TypedDict

from hayrick.results.makers import is_other_maker, main_maker, providers_of
from hayrick.results.verdicts import Verdict
from hayrick_scoring.intervals import grouped

FEW_TOKENS = "the server counted far fewer prompt tokens: the prompt was cut, or the tokenizer differs"
FEW_TOKENS_OR_RESERVE = f"{FEW_TOKENS}, or the recipe has a large `reserve`"
MIXED = "made by another model, or with other settings, than the scores name"
NO_COUNTS = (
    "no count of prompt tokens came with the reply, so it could not be checked that the prompt was not cut"
)
PROVIDERS = "the replies are from several providers, whose models and limits may differ"
LEAST_TOKEN_SHARE = 0.75  # on English, the usual tokenizers are nearer to each other than this
CLEARLY_LONGER = 1.2
HARDLY_MORE = 1.01


class ScoreWarning(TypedDict):
    """A reason to doubt the scores, and how many cases it touches."""

    message: str
    cases: int


def with_whole_counts(verdicts: list[Verdict]) -> list[Verdict]:
    """The scored cases that have a count. Some servers leave their cache out, so a scene's highest stands."""
    counted = [verdict for verdict in verdicts if "strict" in verdict and "prompt_tokens" in verdict]
    highest: dict[str, int] = defaultdict(int)
    for verdict in counted:
        highest[verdict["haystack"]] = max(highest[verdict["haystack"]], verdict["prompt_tokens"])
    return [
        {**verdict, "prompt_tokens": highest[verdict["haystack"]]} if "scene" in verdict else verdict
        for verdict in counted
    ]


def typical_counts(counted: list[Verdict]) -> dict[int, float]:
    """The median of the server's counts at each length, shortest first."""
    return {
        length: median(verdict["prompt_tokens"] for verdict in group)
        for length, group in grouped(counted, "length")
    }


def likely_reserve(counts: dict[int, float]) -> float:
    """A recipe's `reserve` takes as much from every length. Unlike a cut, it lets the count keep pace."""
    lengths = list(counts)
    longer = [length for length in lengths if length >= CLEARLY_LONGER * lengths[0]]
    if not longer:
        return 0
    first, second = lengths[0], longer[0]
    keeps_pace = counts[second] - counts[first] >= LEAST_TOKEN_SHARE * (second - first)
    return max(0, first - counts[first]) if keeps_pace else 0


def count_to_exceed(length: int, counts: dict[int, float]) -> float:
    """Models differ too widely in what a frame or a second costs, but a clearly longer case must cost more."""
    shorter = [count for other, count in counts.items() if length >= CLEARLY_LONGER * other]
    return HARDLY_MORE * max(shorter, default=0)


def with_few_tokens(counted: list[Verdict], unit: str) -> list[Verdict]:
    """The scored cases for which the server counted too few tokens to have read the whole prompt."""
    counts = typical_counts(counted)
    reserve = likely_reserve(counts)
    flat = {length: count_to_exceed(length, counts) for length in counts}
    found = []
    for verdict in counted:
        length, tokens = verdict["length"], verdict["prompt_tokens"]
        is_short = unit == "tokens" and tokens < LEAST_TOKEN_SHARE * (length - reserve)
        if is_short or tokens <= flat[length]:
            found.append(verdict)
    return found


def warnings_of(verdicts: list[Verdict], unit: str) -> list[ScoreWarning]:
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
    counted = with_whole_counts(verdicts)
    one_length = len({verdict["length"] for verdict in counted}) == 1  # too few to tell a reserve from a cut
    for verdict in with_few_tokens(counted, unit):
        ids[FEW_TOKENS_OR_RESERVE if one_length else FEW_TOKENS].add(verdict["id"])
    messages = sorted(ids, key=lambda message: (-len(ids[message]), message))
    return [{"message": message, "cases": len(ids[message])} for message in messages]
