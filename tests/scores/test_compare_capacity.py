"""The gate's verdicts on ledgers, with made-up results."""

from dataclasses import replace

import pytest
from made_up_results import CORE, scored

from hayrick.scores.compare import compare
from hayrick.scores.comparison_text import comparison_lines

LOADS, TASKS = [16 * 2**step for step in range(7)], ("find", "total")
LEDGERS = [
    CORE[0]
    | {"id": f"{load}-{trial}-{task}", "task": task, "rule": "ledger", "answers": ["7"], "chance": 0.01}
    | {"length": 9 * load + trial, "load": load, "scene": 100 * load + trial, "trial": trial}
    | {"loads": LOADS, "cases_per_load": dict.fromkeys(TASKS, 16)}
    for load in LOADS
    for trial in range(16)
    for task in TASKS
]


def model(capacity, above=None, status="missing", climbs=True):
    """Half right at `capacity`. Loads past `above` have `status`."""

    def outcome(case):
        if above and case["load"] > above:
            return status
        if climbs and case["load"] > 4 * capacity:
            return "missing"
        return case["load"] < capacity or (case["load"] == capacity and case["trial"] % 2 == 0)

    return outcome


def run(outcome):
    return scored(LEDGERS, outcome)


def against(baseline, candidate):
    return compare([(run(baseline), run(candidate))])


def test_both_capacities_are_those_of_score_and_dropped_loads_are_not_lacking():
    baseline, candidate = run(model(256)), run(model(64))
    worse, better = compare([(baseline, candidate)]), compare([(candidate, baseline)])
    assert (worse["verdict"], better["verdict"]) == ("regression", "pass")
    assert worse["capacity"]["baseline"] == baseline.summary["capacity"]
    assert worse["capacity"]["candidate"] == candidate.summary["capacity"]
    assert worse["sentence"].startswith(
        "The candidate is worse over all tasks, with 0.25 times the capacity;"
    )
    assert better["sentence"].endswith("Any overall loss is ruled out.")
    assert sum("0.25 [" in line for line in comparison_lines(worse)) == len(TASKS) + 2


def test_asking_every_load_changes_nothing():
    for runs in ((model(64), model(64, climbs=False)), (model(64, climbs=False), model(64))):
        result = against(*runs)
        assert result["verdict"] == "pass" and result["sentence"].endswith("% of the capacity is ruled out.")
        assert result["capacity"]["loss_ruled_out"] == 1 - result["capacity"]["ratio"]["interval"][0]


def test_a_gain_on_one_task_does_not_hide_a_loss_on_another():
    result = against(model(64), lambda case: model(128 if case["task"] == "find" else 32)(case))
    assert result["regression"] and "worse on total, with 0.50 times" in result["sentence"]


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict", "words"),
    [
        (model(256), model(256, above=64), "regression", "lacks 128 cases"),
        (model(256), model(256, above=64, status="error"), "regression", "lacks 128 cases"),
        (model(256, above=64), model(256), "inconclusive", "as with --max-load"),
        (model(256, above=64), model(256, above=64), "pass", "ruled out on loads up to 64, but"),
        (model(256, 64, "error"), model(256, 64, "error"), "inconclusive", "ends its climb early"),
        (model(256), model(256, 64, "too_long"), "regression", "newly refuses 128 statements"),
        (model(256, 64, "too_long"), model(256), "pass", "ruled out on loads up to 64, but"),
        (model(256, 64, "too_long"), model(256, 64, "too_long"), "pass", "ruled out on loads up to 64, but"),
        (
            model(256, 32, "too_long"),
            lambda case: case["trial"] < 10,
            "regression",
            "capacity on loads up to 32",
        ),
        (model(8), model(8), "inconclusive", "nothing to lose"),
        (model(16), model(16), "inconclusive", "too near 16 statements"),
        (model(64), model(8), "regression", "worse over all tasks"),
        (model(9999), model(9999), "pass", "ruled out on loads up to 1,024, but"),
        (model(9999), model(128), "regression", "worse over all tasks"),
        (lambda case: case["trial"] > 0 or "missing",) * 2 + ("inconclusive", "needs every case of load 16"),
    ],
)
def test_a_figure_that_is_only_a_bound_gives_a_plain_result(baseline, candidate, verdict, words):
    result = against(baseline, candidate)
    assert result["verdict"] == verdict and words in comparison_lines(result)[-2]


def test_a_lower_reply_limit_matters_only_if_it_cut_replies_short():
    def limited(capacity, limit, is_cut):
        found = run(model(capacity))
        cut = {"status": "truncated", "readable": False} if is_cut else {}
        verdicts = [
            each | {"reply_limit": limit} | (cut if each.get("strict") == 0 else {})
            for each in found.verdicts
        ]
        return replace(found, verdicts=verdicts)

    ample = limited(256, 8000, True)
    result = compare([(ample, limited(64, 500, True))])
    assert result["verdict"] == "inconclusive" and "different reply limits" in result["sentence"]
    assert "candidate's reply limit: 500 tokens; tokens written: not counted" in comparison_lines(result)
    assert compare([(ample, limited(64, 500, False))])["regression"]
    assert compare([(ample, limited(64, 8000, True))])["regression"]
    assert compare([(limited(64, 500, True), ample)])["verdict"] == "inconclusive"


def test_a_suite_may_mix_ledgers_with_other_sets_and_a_candidate_may_lack_one():
    ledgers, core = scored(LEDGERS, model(64), name="ledgers"), scored(CORE, lambda case: True)
    result = compare([(ledgers, ledgers), (core, core)])
    assert result["verdict"] == "pass" and "On ledgers: A loss of more than" in result["sentence"]
    assert comparison_lines(compare([(ledgers, None), (core, core)]))[-1] == "REGRESSION"
