"""The ratio of two capacities, on simulated models."""

import math
import random
import runpy

import pytest
from helpers import ROOT
from scipy import stats

from hayrick.scores.capacity_ratio import capacity_ratio, ratio_direction
from hayrick.scores.student import StandardError

SIMULATIONS = runpy.run_path(str(ROOT / "benchmarks" / "capacity_simulations.py"))
SET = SIMULATIONS["SET"]


def run(curve, log2_capacity, seed=0):
    return SIMULATIONS["simulate"](SIMULATIONS["CURVES"][curve], log2_capacity, random.Random(seed))


@pytest.mark.parametrize("freedom", [7, 15, 120])
@pytest.mark.parametrize("level", [0.05, 0.0005])
def test_the_margin_is_students(freedom, level):
    error = StandardError(2, freedom)
    assert error.margin(level) == pytest.approx(2 * stats.t.isf(level / 2, freedom), rel=0.02)
    assert error.p_value(error.margin(level)) == pytest.approx(level)


@pytest.mark.parametrize("curve", ["a step", "steep", "slow, scenes differ"])
@pytest.mark.parametrize("change", [0, 0.2, -2])
def test_the_interval_holds_the_truth_and_agrees_with_the_odds(curve, change):
    baseline, candidate = run(curve, 9.1), run(curve, 9.1 + change, seed=1)
    found = capacity_ratio(baseline, candidate, SET)
    low, high = found["interval"]
    assert low < 2**change < high and low < found["ratio"] < high
    assert capacity_ratio(candidate, baseline, SET)["interval"] == pytest.approx([1 / high, 1 / low])
    for tasks in (SET["cases_per_load"], *({task: count} for task, count in SET["cases_per_load"].items())):
        found = capacity_ratio(baseline, candidate, SET | {"cases_per_load": tasks})
        assert bool(ratio_direction(found)) == (found["p_value"] < 0.05)


def test_what_the_runs_share_adds_no_doubt():
    baseline = run("slow, scenes differ", 9)
    same, fresh = (capacity_ratio(baseline, each, SET) for each in (baseline, run("slow", 9, seed=1)))
    assert same["ratio"] == 1 and 0 < math.log(same["interval"][1]) < 0.05 < -math.log(fresh["interval"][0])


def test_a_run_that_stopped_early_is_compared_on_the_loads_that_it_finished():
    whole = run("steep", 9)
    found = capacity_ratio(whole, [each for each in whole if each["load"] <= 128], SET)
    assert (found["ratio"], found["to_load"]) == (1, 128)
    assert capacity_ratio(whole, whole[1:], SET) is None
