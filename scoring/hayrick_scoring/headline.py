"""The headline of each tier: 1 is perfect and 0 is guessing."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from hayrick_scoring.intervals import Observation, bounds, estimate_of
from hayrick_scoring.records import Record, Verdict
from hayrick_scoring.totals import settled_within

NO_HEADLINE = "none: some of its cases were not run, or ended in an error"


def headline_weights(verdicts: Sequence[Verdict]) -> list[float]:
    """So that each task and length counts equally, and a perfect tier lies 1 above guessing."""
    cells = [(each["task"], each["length"]) for each in verdicts]
    sizes = Counter(cells)
    return [1 / (len(sizes) * sizes[cell] * (1 - each["chance"])) for cell, each in zip(cells, verdicts)]


def headline_score(verdicts: Sequence[Verdict]) -> float:
    """A case that was too long scores what guessing does, so that refusing never helps."""
    gains = [each.get("strict", each["chance"]) - each["chance"] for each in verdicts]
    score = math.fsum(weight * gain for weight, gain in zip(headline_weights(verdicts), gains))
    return round(score, 12) + 0.0  # adding 0.0 turns -0.0 into 0.0


def add_headline(scores: Record, verdicts: Sequence[Verdict]) -> list[str]:
    """A tier has none unless each of its cases was scored or too long. `hayrick score` adds an interval."""
    figures, lines = {}, []
    for name, tier in sorted(verdicts[0].get("tiers", {}).items(), key=lambda item: item[1]["length"]):
        within = settled_within(verdicts, tier)
        figures[name] = {"score": headline_score(within) if within else None}
        text = f"{figures[name]['score']:.1%}" if within else NO_HEADLINE
        lines.append(f"headline up to {name}: {text}")
    scores["headline"] = figures or None
    return lines


def headline_observations(verdicts: Sequence[Verdict]) -> list[Observation]:
    weighted = zip(verdicts, headline_weights(verdicts))
    return [Observation(each, each.get("strict", each["chance"]), weight) for each, weight in weighted]


def headline(verdicts: Sequence[Verdict], tier: Mapping[str, Any]) -> Record:
    """A tier's score with its 95% interval."""
    within = settled_within(verdicts, tier)
    if not within:
        return {"score": None, "interval": None}
    score = headline_score(within)
    if not any("strict" in each for each in within):
        return {"score": score, "interval": [score, score]}  # every case was refused, which leaves no doubt
    observations = headline_observations(within)
    scale = sum(each.weight for each in observations)
    guessing = sum(each.weight * each.verdict["chance"] for each in observations)
    ends = bounds(estimate_of(observations))
    return {"score": score, "interval": [round(end * scale - guessing, 12) + 0.0 for end in ends]}
