"""The headline of each tier: 1 is perfect and 0 is guessing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from hayrick_scoring.intervals import Observation, bounds, estimate_of
from hayrick_scoring.records import Record, Verdict
from hayrick_scoring.totals import settled_within


def headline_observations(verdicts: Sequence[Verdict]) -> list[Observation]:
    """Weighted so that each task and length counts equally, and a perfect tier lies 1 above guessing."""
    cells = Counter((verdict["task"], verdict["length"]) for verdict in verdicts)
    observations = []
    for verdict in verdicts:
        weight = 1 / (len(cells) * cells[verdict["task"], verdict["length"]] * (1 - verdict["chance"]))
        # A case that was too long scores what guessing does, so that refusing never helps.
        observations.append(Observation(verdict, verdict.get("strict", verdict["chance"]), weight))
    return observations


def headline(verdicts: Sequence[Verdict], tier: Mapping[str, Any]) -> Record:
    """None unless every case of the tier was scored or too long."""
    within = settled_within(verdicts, tier)
    if not within:
        return {"score": None, "interval": None}
    observations = headline_observations(within)
    scale = sum(each.weight for each in observations)
    guessing = sum(each.weight * each.verdict["chance"] for each in observations)
    estimate = estimate_of(observations)
    ends = bounds(estimate) if any("strict" in each for each in within) else [estimate.share] * 2
    score, low, high = (round(share * scale - guessing, 12) + 0.0 for share in (estimate.share, *ends))
    return {"score": score, "interval": [low, high]}


def add_headline(scores: Record, verdicts: Sequence[Verdict]) -> list[str]:
    tiers = sorted(verdicts[0].get("tiers", {}).items(), key=lambda item: item[1]["length"])
    scores["headline"] = {name: headline(verdicts, tier) for name, tier in tiers} or None
    lines = []
    for name, figure in (scores["headline"] or {}).items():
        text = "none: some of its cases were not run, or ended in an error"
        if figure["interval"]:
            text = "{score:.1%} [95%: {interval[0]:.1%}, {interval[1]:.1%}]".format_map(figure)
        lines.append(f"headline up to {name}: {text}")
    return lines
