"""The order of the models, and how far the first leads each other, on the cases that all of them ran."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, fsum

from hayrick.bundled import score
from hayrick.report.runs import Report, SuiteReport
from hayrick.results.matching import pairs_of, was_run
from hayrick.results.paired import USUAL_LEVEL, Difference, Pair, difference_of, has_few_haystacks, pooled

_Results = dict[tuple[str, str], "score.Verdict"]
"""The cases that a model ran, by set and id."""


@dataclass(frozen=True)
class Ranking:
    scores: dict[str, float]
    """Of the ranked models on the shared cases, the best first."""
    measure: str
    """What to call those scores."""
    leads: dict[str, Difference]
    """Of the first over each other ranked model."""
    unranked: list[str]
    """Those that would leave no case shared."""
    cases: dict[str, int]
    """How many each ran."""
    shared: int
    too_long: dict[str, int]
    """Of the shared cases."""
    sets: list[str]
    """Those that hold a shared case."""
    tier: str | None
    """The tier that the shared cases make up, if they do. The scores are then its headlines."""

    @property
    def ranked(self) -> list[str]:
        return list(self.scores)

    @property
    def order(self) -> list[str]:
        return self.ranked + self.unranked


def rank(suite: SuiteReport, models: Sequence[str] | None = None) -> Ranking:
    results = {model: _results(suite, model) for model in models or suite.models}
    ranked, shared = _sharing(results)
    verdicts = {model: [results[model][case] for case in shared] for model in ranked}
    by_set = {label: own for label in suite.sets if (own := [case for case in shared if case[0] == label])}
    weights, guessing = {}, 0.0
    for label, cases in by_set.items():
        own = [results[ranked[0]][case] for case in cases]
        weights[label] = _weights(suite.sets[label], own)
        if _has_headline(suite.sets[label]):
            guessing += fsum(
                weight * each["chance"] for weight, each in zip(weights[label], own, strict=True)
            )

    def paired(baseline: str, candidate: str) -> list[list[Pair]]:
        found = []
        for label, cases in by_set.items():
            both = ((results[baseline][case], results[candidate][case]) for case in cases)
            pairs = zip(pairs_of(suite.sets[label].runs[0].scored, both), weights[label], strict=True)
            found.append([pair._replace(weight=weight) for pair, weight in pairs])
        return found

    def score_of(model: str) -> float:
        total = fsum(pair.weight * pair.candidate for pairs in paired(model, model) for pair in pairs)
        return round((total - guessing) / len(shared), 12)

    scores = dict(sorted(((model, score_of(model)) for model in ranked), key=lambda item: -item[1]))
    order = list(scores)
    kinds = {_has_headline(suite.sets[label]) for label in by_set}
    tier = _tier(suite.sets[shared[0][0]], verdicts[order[0]]) if len(by_set) == 1 else None
    return Ranking(
        scores,
        "headline" if tier else "score above chance" if True in kinds else "strict score",
        {other: _lead(paired(other, order[0]), len(order)) for other in order[1:]},
        [model for model in results if model not in scores],
        {model: len(own) for model, own in results.items()},
        len(shared),
        {model: sum(each["status"] == "too_long" for each in verdicts[model]) for model in order},
        list(by_set),
        tier,
    )


def difference_among(pairs: Sequence[Pair], comparisons: int) -> Difference:
    """One of several. Its interval leaves out 0 exactly when its p-value is under 0.05."""
    found = difference_of(pairs, USUAL_LEVEL / comparisons)
    found["p_value"] = min(1.0, found["p_value"] * comparisons)
    return found


def _lead(by_set: list[list[Pair]], models: int) -> Difference:
    """The data chose which model is first, so every pair of models counts as a comparison."""
    found = difference_among(pooled(by_set), comb(models, 2))
    found["few_haystacks"] = any(map(has_few_haystacks, by_set))
    return found


def _results(suite: SuiteReport, model: str) -> _Results:
    return {
        (label, verdict["id"]): verdict
        for label, report in suite.sets.items()
        if (run := report.run_of(model))
        for verdict in run.verdicts(None)
        if was_run(verdict)
    }


def _sharing(results: dict[str, _Results]) -> tuple[list[str], list[tuple[str, str]]]:
    """The models to rank, and the cases that they share. Fuller runs are taken first."""
    fullest_first = sorted(results, key=lambda model: -len(results[model]))
    shared, taken = list(results[fullest_first[0]]), set()
    for model in fullest_first:
        if narrowed := [case for case in shared if case in results[model]]:
            shared = narrowed
            taken.add(model)
    return [model for model in results if model in taken], shared


def _has_headline(report: Report) -> bool:
    return bool(report.runs[0].scored.summary["headline"])


def _weights(report: Report, verdicts: list["score.Verdict"]) -> list[float]:
    """The headline's, where the set has one, so that the two cannot favour different models."""
    if not _has_headline(report):
        return [1.0] * len(verdicts)
    return [len(verdicts) * each.weight for each in score.headline_observations(verdicts)]


def _tier(report: Report, shared: list["score.Verdict"]) -> str | None:
    longest = max(each["length"] for each in shared)
    for name, tier in (report.runs[0].scored.summary["tiers"] or {}).items():
        if tier["cases"] == len(shared) and longest <= tier["length"]:
            return name
    return None
