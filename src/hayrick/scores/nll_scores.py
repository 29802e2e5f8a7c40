"""NLL curves with their intervals, what context is worth, and bits per byte."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import TypedDict, cast

from hayrick.scores.verdicts import ContextLosses, Verdict
from hayrick_scoring.intervals import Z_FOR_95_PERCENT
from hayrick_scoring.nll import nll_point, running_sums

FEWEST_DOCUMENTS = 20  # with fewer, an interval on skewed losses misses too often


class NllPoint(TypedDict):
    position: int
    mean: float
    sum: float
    documents: int
    interval: list[float] | None  # of the mean


class WorthPoint(TypedDict):
    context: int
    mean: float
    interval: list[float] | None
    gain: float | None  # over the point before
    gain_interval: list[float] | None
    gain_beyond: float  # from the rest of the context
    gain_beyond_interval: list[float] | None


class ContextWorth(TypedDict):
    tokens: int
    documents: int
    points: list[WorthPoint]


def interval_over_documents(values: Sequence[float]) -> list[float] | None:
    """Student's 95% interval for the mean, stretched on the side to which the values are skewed."""
    count = len(values)
    if count < FEWEST_DOCUMENTS:
        return None
    mean = fmean(values)
    spread = math.hypot(*(value - mean for value in values)) / math.sqrt(count)
    skew = fmean(((value - mean) / spread) ** 3 for value in values) if spread else 0
    t = Z_FOR_95_PERCENT + 2.4 / (count - 2)  # Student's, to within 0.001
    # Twice Johnson's correction: a sample that lacks the rare large values also understates the skew.
    stretch = skew * (2 * t**2 + 1) / (3 * math.sqrt(count))
    error = spread / math.sqrt(count - 1)
    return [mean - (t - min(stretch, 0)) * error, mean + (t + max(stretch, 0)) * error]


def cumulative_nll(documents: Sequence[Verdict]) -> list[NllPoint]:
    """Cases of different lengths share text, so a point that mixes them has no interval."""
    curve = []
    for position, sums in running_sums([document["nll"] for document in documents]):
        is_mixed = len({documents[index]["length"] for index in sums}) > 1
        means = [total / position for total in sums.values()]
        interval = None if is_mixed else interval_over_documents(means)
        curve.append(cast(NllPoint, {**nll_point(position, sums.values()), "interval": interval}))
    return curve


def longest_documents(verdicts: Sequence[Verdict], having: str) -> list[Verdict]:
    """Those of one length share no text."""
    documents = [verdict for verdict in verdicts if having in verdict]
    longest = max((document["length"] for document in documents), default=0)
    return [document for document in documents if document["length"] == longest]


def losses_by_context(measured: list[ContextLosses]) -> dict[int, list[float]]:
    """Each document's loss, at the contexts that all have. Whole contexts differ, and go by the shortest."""
    cut = [dict(zip(each["contexts"][:-1], each["losses"], strict=False)) for each in measured]
    shared = [context for context in cut[0] if all(context in losses for losses in cut)]
    columns = {context: [losses[context] for losses in cut] for context in shared}
    columns[min(each["contexts"][-1] for each in measured)] = [each["losses"][-1] for each in measured]
    return columns


def worth_point(context: int, losses: list[float], before: list[float], whole: list[float]) -> WorthPoint:
    """Gains are taken within each document, so that how hard a document is drops out."""
    gains = [earlier - loss for earlier, loss in zip(before, losses, strict=False)]
    beyond = [loss - best for loss, best in zip(losses, whole, strict=True)]
    return {
        "context": context,
        "mean": fmean(losses),
        "interval": interval_over_documents(losses),
        "gain": fmean(gains) if gains else None,
        "gain_interval": interval_over_documents(gains),
        "gain_beyond": fmean(beyond),
        "gain_beyond_interval": interval_over_documents(beyond),
    }


def context_worth(verdicts: Sequence[Verdict]) -> ContextWorth | None:
    measured = [document["context_worth"] for document in longest_documents(verdicts, "context_worth")]
    if not measured:
        return None
    tokens = max(each["tokens"] for each in measured)
    measured = [each for each in measured if each["tokens"] == tokens]  # others are from another window
    by_context = losses_by_context(measured)
    columns = list(by_context.values())
    points = [
        worth_point(context, losses, before, columns[-1])
        for context, losses, before in zip(by_context, columns, [[], *columns], strict=False)
    ]
    return {"tokens": tokens, "documents": len(measured), "points": points}


def bits_per_byte(documents: list[Verdict]) -> float | None:
    """None unless the size of every document is known."""
    sizes = [document["bytes"] for document in documents]
    if not sizes or not all(sizes):
        return None
    nats = sum(math.fsum(document["nll"]) for document in documents)
    return nats / math.log(2) / sum(sizes)
