"""Two runs case by case, on one set or on twins. Wherever runs are compared, a case that was too long is a guess."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

from hayrick.errors import HayrickError
from hayrick.media import MEDIA
from hayrick.scores.comparison import PairCounts
from hayrick.scores.paired import Pair
from hayrick.scores.scored import Scored
from hayrick.scores.verdicts import Verdict
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import Manifest
from hayrick_scoring.records import SCORED
from hayrick_scoring.values import needles_of

Measure = Literal["strict", "score", "readable"]
"""What a verdict holds of a case, from 0 to 1, where more is better."""
Both = tuple[Verdict, Verdict]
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

    def pairs(self) -> list[Pair]:
        return pairs_of(self.baseline, self.answered + self.newly_refused + self.newly_answered)

    def answered_pairs(self, measure: Measure = "strict") -> list[Pair]:
        having = (both for both in self.answered if all(measure in verdict for verdict in both))
        return pairs_of(self.baseline, having, measure)

    @property
    def refused_lengths(self) -> list[int]:
        """Where the baseline answered, and the candidate only refused. Of ledgers, the loads."""
        read = {_size(own) for own, _ in self.answered + self.newly_answered}
        return sorted({_size(own) for own, _ in self.newly_refused} - read)

    @property
    def is_lacking(self) -> bool:
        """A window that has shrunk, or a case that is lacking, is no matter of chance, so it needs no test."""
        return bool(self.refused_lengths or self.unpaired["missing"] or self.unpaired["error"])

    @property
    def counts(self) -> PairCounts:
        won = sum(other["strict"] > own["strict"] for own, other in self.answered)
        lost = sum(other["strict"] < own["strict"] for own, other in self.answered)
        won += sum(other["strict"] > self.baseline.guesses[own["id"]] for own, other in self.newly_answered)
        return {
            "wins": won,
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


def match(baseline: Scored, candidate: Scored | None, left_out: Container[str] = ()) -> Matched:
    """`left_out` are ids of the baseline's set."""
    matched = Matched(baseline, candidate)
    others = counterparts(baseline, candidate) if candidate else [None] * len(baseline.cases)
    for case, own, other in zip(baseline.cases, baseline.verdicts, others, strict=True):
        if case["rule"] == "nll" or case["id"] in left_out:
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


def _size(verdict: Verdict) -> int:
    """A ledger's length is measured, and differs between twins."""
    return verdict.get("load", verdict["length"])


def was_run(verdict: Verdict) -> bool:
    return verdict["status"] not in ("missing", "error")


def pairs_of(baseline: Scored, cases: Iterable[Both], measure: Measure = "strict") -> list[Pair]:
    """Both runs must have run each case."""
    pairs = []
    for own, other in cases:
        guess = baseline.guesses[own["id"]]
        scores = float(own.get(measure, guess)), float(other.get(measure, guess))
        pairs.append(pair_of(baseline, own, *scores))
    return pairs


def pair_of(baseline: Scored, own: Verdict, before: float, after: float) -> Pair:
    depth = min((hit.depth for hit in own.get("hits", [])), default=None)
    return Pair(own["id"], own["task"], own["length"], _haystack(baseline, own), before, after, depth=depth)


def _haystack(scored: Scored, verdict: Verdict) -> str:
    """A name that holds across a suite, in which a scene is one unit in all its media."""
    if "scene" in verdict:
        return f"seed {_seed_of(scored.manifest)}, scene {verdict['scene']}"
    return f"{scored.manifest['digest']}, {verdict['haystack']}"


def _seed_of(manifest: Manifest) -> int:
    return int(manifest["recipe"].get("seed", 0))


def across_media(results: Iterable[Scored]) -> Iterator[tuple[Scored, Scored]]:
    """Each two sets of one seed in different media. Text comes first."""
    for first, second in combinations(by_medium(results), 2):
        one, other = first.manifest, second.manifest
        if one["modality"] != other["modality"] and _seed_of(one) == _seed_of(other):
            yield first, second


def by_medium(results: Iterable[Scored]) -> list[Scored]:
    return sorted(results, key=lambda scored: list(MEDIA).index(scored.manifest["modality"]))


def by_question(scored: Scored) -> dict[Hashable, Verdict]:
    """Under keys that neither a tokenizer nor, in a scene, a medium changes."""
    return dict(zip(_question_keys(scored.cases), scored.verdicts, strict=True))


def counterparts(baseline: Scored, candidate: Scored) -> list[Verdict | None]:
    """The candidate's verdict on each of the baseline's cases, or None where its set has no such case."""
    _refuse_unrelated(baseline.manifest, candidate.manifest)
    by_id, by_key = {verdict["id"]: verdict for verdict in candidate.verdicts}, by_question(candidate)
    found = []
    for key, own in by_question(baseline).items():
        other = by_id.get(own["id"]) or by_key.get(key)
        found.append(other if other and _size(other) == _size(own) else None)
    if not any(found):
        raise HayrickError(
            f"the two builds of {baseline.manifest['name']} share no question: "
            "build both from one recipe, changing only --tokenizer"
        )
    return found


def _refuse_unrelated(baseline: Manifest, candidate: Manifest) -> None:
    if (baseline["name"], baseline["modality"]) != (candidate["name"], candidate["modality"]):
        raise HayrickError(
            f"the candidate's set, {candidate['name']}, is no twin of {baseline['name']}: "
            "build both from one recipe, changing only --tokenizer"
        )
    if _seed_of(baseline) != _seed_of(candidate):
        raise HayrickError(
            f"the two builds of {baseline['name']} have different seeds, so they ask different questions: "
            "build both with one --seed"
        )


def _question_keys(cases: Iterable[AnswerLine]) -> list[Hashable]:
    """A question that is asked twice is told apart by its turn."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for case in cases:
        place = case["scene"] if "scene" in case else (case["length"], case["depth"], case["trial"])
        targets = tuple((needle["key"], needle["value"]) for needle in needles_of(case, "target"))
        asked = place, case["task"], case["question"], tuple(case["answers"]), targets
        keys.append((asked, seen[asked]))
        seen[asked] += 1
    return keys
