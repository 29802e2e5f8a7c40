"""Two runs on one set, case by case. Wherever runs are compared, a case that was too long is a guess."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from hayrick.results.comparison import PairCounts
from hayrick.results.paired import Pair
from hayrick.results.scored import Scored
from hayrick.results.twins import counterparts, seed_of
from hayrick.results.verdicts import Verdict
from hayrick_scoring.records import SCORED

Measure = Literal["strict", "score", "readable"]
"""What a verdict holds of a case, from 0 to 1, where more is better."""
Both = tuple["Verdict", "Verdict"]
"""The baseline's verdict on a case, and the candidate's."""


@dataclass
class Matched:
    baseline: Scored
    candidate: Scored | None
    answered: list[Both] = field(default_factory=list)
    """By both."""
    newly_refused: list[Both] = field(default_factory=list)
    newly_answered: list[Both] = field(default_factory=list)
    unpaired: Counter[str] = field(default_factory=Counter)

    def pairs(self, measure: Measure = "strict") -> list[Pair]:
        return pairs_of(self.baseline, self.answered + self.newly_refused + self.newly_answered, measure)

    def answered_pairs(self, measure: Measure = "strict") -> list[Pair]:
        having = (both for both in self.answered if all(measure in verdict for verdict in both))
        return pairs_of(self.baseline, having, measure)

    @property
    def refused_lengths(self) -> list[int]:
        """Where the baseline answered, and the candidate only refused."""
        read = {own["length"] for own, _ in self.answered + self.newly_answered}
        return sorted({own["length"] for own, _ in self.newly_refused} - read)

    @property
    def counts(self) -> PairCounts:
        taken = pairs_of(self.baseline, self.answered + self.newly_answered)
        lost = sum(pair.candidate < pair.baseline for pair in self.answered_pairs())
        return {
            "wins": sum(pair.candidate > pair.baseline for pair in taken),
            "losses": lost + len(self.newly_refused),
            "newly_refused": len(self.newly_refused),
            "newly_answered": len(self.newly_answered),
            "missing": self.unpaired["missing"],
            "error": self.unpaired["error"],
            "not_in_baseline": self.unpaired["not_in_baseline"],
            "failed_in_baseline": self.unpaired["failed_in_baseline"],
            "failed_in_both": self.unpaired["failed_in_both"],
            "answered_by_neither": self.unpaired["answered_by_neither"],
        }


def match(baseline: Scored, candidate: Scored | None) -> Matched:
    matched = Matched(baseline, candidate)
    others = counterparts(baseline, candidate) if candidate else [None] * len(baseline.cases)
    for case, own, other in zip(baseline.cases, baseline.verdicts, others, strict=True):
        if case["rule"] == "nll":
            continue
        before, after = own["status"], other["status"] if other else "missing"
        if before in SCORED:
            if other and after in SCORED:
                matched.answered.append((own, other))
            elif other and after == "too_long":
                matched.newly_refused.append((own, other))
            else:
                matched.unpaired[after] += 1
        elif after not in SCORED:
            matched.unpaired["failed_in_both" if before == "error" else "answered_by_neither"] += 1
        elif other and before == "too_long":
            matched.newly_answered.append((own, other))
        else:
            matched.unpaired["failed_in_baseline" if before == "error" else "not_in_baseline"] += 1
    return matched


def was_run(verdict: "Verdict") -> bool:
    return verdict["status"] not in ("missing", "error")


def pairs_of(baseline: Scored, cases: Iterable[Both], measure: Measure = "strict") -> list[Pair]:
    """Both runs must have run each case."""
    pairs = []
    for own, other in cases:
        guess = baseline.guesses[own["id"]]
        scores = float(own.get(measure, guess)), float(other.get(measure, guess))
        pairs.append(Pair(own["id"], own["task"], own["length"], _haystack(baseline, own), *scores))
    return pairs


def _haystack(scored: Scored, verdict: "Verdict") -> str:
    """A name that holds across a suite, in which a scene is one unit in all its media."""
    if "scene" in verdict:
        return f"seed {seed_of(scored.manifest)}, scene {verdict['scene']}"
    return f"{scored.manifest['digest']}, {verdict['haystack']}"
