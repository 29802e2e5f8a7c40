"""Intervals and the effective length: examples, then a quick version of the simulations."""

import importlib.util

import pytest
from helpers import ROOT, said
from scipy.stats import binomtest

from hayrick.scores.summary import summarise
from hayrick.scores.summary_text import as_text
from hayrick.scores.tallies import mean_and_interval
from hayrick.scores.verdicts import judge
from hayrick_scoring.intervals import Observation

spec = importlib.util.spec_from_file_location("simulations", ROOT / "benchmarks" / "simulations.py")
simulations = importlib.util.module_from_spec(spec)
spec.loader.exec_module(simulations)

OUTPUTS = {"+": "4821937", "-": "no", "H": "4821937 or 1111111"}
STATUSES = {"L": "too_long", " ": "missing"}


def make_case(length, number, trial):
    decoy = {"role": "decoy", "key": "Lima", "value": "1111111"}
    return {
        **{"id": f"{length}-{number}", "set": "hay", "version": "1.0.0", "digest": "ab", "set_cases": 1},
        **{"task": "needle", "rule": "contains", "unit": "tokens", "length": length, "trial": trial},
        **{"depth": None, "answers": ["4821937"], "needles": [decoy]},
    }


def summary(*lengths, cases_a_trial=1000):
    """Each argument has a mark for each case of a length: 1,000, then 2,000, and so on, doubling."""
    cases, verdicts = [], []
    for step, marks in enumerate(lengths):
        for number, mark in enumerate(marks):
            cases.append(make_case(1000 * 2**step, number, number // cases_a_trial))
            prediction = said(OUTPUTS.get(mark, ""), STATUSES.get(mark, "ok"))
            verdicts.append(judge(cases[-1], prediction))
    return summarise(cases, verdicts)


@pytest.mark.parametrize(
    ("marks", "length", "at_least", "interval"),
    [
        ("++++", 8000, True, [8000, None]),
        ("++--", 2000, False, [2000, 4000]),
        ("++HH", 2000, False, [2000, 4000]),  # a hedge passes only the lenient score
        ("++-+", 2000, False, [2000, 4000]),
        ("++LL", 2000, True, [2000, None]),
        ("+ --", 1000, True, [1000, 4000]),
        (" ++-", 4000, False, [4000, 8000]),
        ("----", None, False, [0, 1000]),
        ("LLLL", None, False, None),
    ],
)
def test_effective_length(marks, length, at_least, interval):
    result = summary(*(mark * 40 for mark in marks))
    effective = result["effective_length"]
    assert (effective["length"], effective["at_least"], effective["interval"]) == (length, at_least, interval)
    assert (effective["reason"] is None) == (length is not None)
    assert ("at least" in as_text(result)) == at_least


def test_an_unlucky_length_does_not_end_the_effective_length():
    assert summary("+" * 40, "+" * 9 + "--", "+" * 40, "-" * 11)["effective_length"]["length"] == 4000


def test_lengths_weigh_as_much_as_their_cases():
    assert summary("+" * 40, "-", "+" * 40)["effective_length"]["length"] == 4000
    assert summary("+" * 40, "-" * 40, "+")["effective_length"]["length"] == 1000


def test_too_few_cases_give_no_length():
    result = summary("+++", "+++")
    assert result["effective_length"]["length"] is None and "cannot tell" in as_text(result)


def test_one_haystack_is_said():
    marks = "+" * 30 + "-" * 10
    one, several = summary(marks, marks), summary(marks, marks, cases_a_trial=10)
    assert "that haystack only" in as_text(one) and "haystack" not in as_text(several)
    assert one["by_length"][0]["interval"] == pytest.approx(
        binomtest(30, 40).proportion_ci(method="wilsoncc")
    )
    assert several["by_length"][0]["interval"][0] < one["by_length"][0]["interval"][0] - 0.2
    assert several["recall_interval"] == pytest.approx(binomtest(60, 80).proportion_ci(method="wilson"))


def test_several_needles_of_one_case_count_as_one():
    verdict = judge(make_case(1000, 0, 0), said("4821937"))
    hit = Observation(verdict, 1.0)
    assert mean_and_interval([hit] * 5) == mean_and_interval([hit])


@pytest.mark.parametrize(
    ("name", "curve"),
    [
        ("core: a task at a length", simulations.flat(0.8)),
        ("core: a length", simulations.flat(0.8)),
        ("core: a task", simulations.CURVES["step"]),
        ("essays: all", simulations.CURVES["steep"]),
        ("essays: a length", simulations.flat(0.95)),
        ("5 trials: a depth", simulations.CURVES["slow"]),
    ],
)
def test_intervals_cover_and_are_not_too_wide(name, curve):
    measure, cases = simulations.interval_rows()[name]
    found = measure(cases, simulations.Model(curve, shared=0.5), 200)
    assert found.coverage >= 0.92 and found.width <= 1.5 * found.needed


def test_the_headline_covers_and_is_not_too_wide():
    model = simulations.Model(simulations.CURVES["step"], shared=0.5)
    found = simulations.headline_quality(simulations.core([64_000, 128_000]), model, 200)
    assert found.coverage >= 0.92 and found.width <= 1.5 * found.needed


@pytest.mark.parametrize("curve", simulations.CURVES.values(), ids=simulations.CURVES)
def test_the_effective_length_is_near_the_truth(curve):
    cases = simulations.core(simulations.CORE_LENGTHS)
    found = simulations.length_quality(cases, simulations.Model(curve), 20)
    assert found.near_truth >= 0.9 and found.coverage >= 0.92


def test_a_model_that_never_falls_gets_the_longest_length():
    essays = simulations.grid(simulations.ESSAY_LENGTHS, 11)
    shares = simulations.verdict_shares(essays, simulations.Model(simulations.flat(0.95)), 400)
    assert shares["at least the longest"] >= 0.85


def test_many_cases_without_a_miss_give_at_least_the_longest():
    effective = summary("+" * 10, "+" * 10)["effective_length"]
    assert (effective["length"], effective["at_least"]) == (2000, True)
