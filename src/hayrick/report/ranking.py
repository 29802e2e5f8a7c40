"""The order of the models, and how far the first leads each other, on the cases that all of them ran."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, fsum

from hayrick.report.runs import Report, SuiteReport
from hayrick.scores.matching import pairs_of, was_run
from hayrick.scores.paired import USUAL_LEVEL, Difference, Pair, difference_of, has_few_haystacks, pooled
from hayrick.scores.verdicts import Verdict
from hayrick_scoring.headline import headline_observations

_Results = dict[tuple[str, str], Verdict]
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
    sets = [
        _Shared(label, report, {model: [results[model][case] for case in cases] for model in ranked})
        for label, report in suite.sets.items()
        if (cases := [case for case in shared if case[0] == label])
    ]
    scores = {model: round(fsum(each.total(model) for each in sets) / len(shared), 12) for model in ranked}
    order = sorted(ranked, key=lambda model: -scores[model])
    tier = sets[0].tier if len(sets) == 1 else None
    is_corrected = any(each.report.tiers for each in sets)
    return Ranking(
        {model: scores[model] for model in order},
        "headline" if tier else "score above chance" if is_corrected else "strict score",
        {other: _lead([each.pairs(other, order[0]) for each in sets], len(order)) for other in order[1:]},
        [model for model in results if model not in scores],
        {model: len(own) for model, own in results.items()},
        len(shared),
        {model: sum(results[model][case]["status"] == "too_long" for case in shared) for model in order},
        [each.label for each in sets],
        tier,
    )


@dataclass(frozen=True)
class _Shared:
    """One set's part of the shared cases."""

    label: str
    report: Report
    verdicts: dict[str, list[Verdict]]
    """By model, in one order."""

    @property
    def tier(self) -> str | None:
        cases = next(iter(self.verdicts.values()))
        for name, tier in self.report.tiers.items():
            if tier["cases"] == len(cases) and all(each["length"] <= tier["length"] for each in cases):
                return name
        return None

    def pairs(self, baseline: str, candidate: str) -> list[Pair]:
        """Weighted as in the headline, if the set has one, so that the two cannot favour different models."""
        cases = zip(self.verdicts[baseline], self.verdicts[candidate], strict=True)
        pairs = pairs_of(self.report.runs[0].scored, cases)
        if not self.report.tiers:
            return pairs
        weighted = zip(pairs, headline_observations(self.verdicts[baseline]), strict=True)
        return [pair._replace(weight=len(pairs) * each.weight) for pair, each in weighted]

    def total(self, model: str) -> float:
        """The model's score here, times the number of cases."""
        guesses = self.report.runs[0].scored.guesses if self.report.tiers else {}
        return fsum(
            pair.weight * (pair.candidate - guesses.get(pair.id, 0)) for pair in self.pairs(model, model)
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
    shared, taken = list(results[fullest_first[0]]), []
    for model in fullest_first:
        if narrowed := [case for case in shared if case in results[model]]:
            shared = narrowed
            taken.append(model)
    return taken, shared
