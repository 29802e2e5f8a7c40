"""The gate's verdicts, on made-up results. The command's own tests use built sets."""

import json
import random
import runpy
from dataclasses import replace

import pytest
from helpers import ROOT, said
from made_up_results import CORE, paper_cases, scored

from hayrick.scores.compare import compare
from hayrick.scores.comparison_text import comparison_lines
from hayrick.scores.paired import Pair, difference_of, direction, points_text
from hayrick.scores.verdicts import judge

PERFECT = scored(CORE, lambda case: True)
GUESSABLE = [case | {"chance": 0.25} for case in CORE]


def against(baseline, outcome, cases=CORE):
    return compare([(baseline, scored(cases, outcome))])


def test_the_same_results_pass_with_an_interval_that_has_a_width():
    result = compare([(PERFECT, PERFECT)])
    assert (result["verdict"], result["regression"], result["difference"]) == ("pass", False, 0)
    assert result["loss_ruled_out"] == -result["interval"][0] and "points is ruled out" in result["sentence"]
    assert -0.02 < result["interval"][0] < 0 < result["interval"][1] < 0.02
    assert result["sentence"].startswith("Neither is shown to be better")


@pytest.mark.parametrize(
    ("is_right", "difference", "words"),
    [
        (lambda case: case["length"] < 8000, -1 / 3, "by 100.0 points at 8,000 tokens"),
        (
            lambda case: case["length"] < 4000 or case["trial"] % 2,
            -1 / 3,
            "by 50.0 points from 4,000 to 8,000 tokens",
        ),
        (lambda case: case["length"] != 4000, -1 / 3, "by 100.0 points at 4,000 tokens"),
        (lambda case: case["task"] != "walk", -1 / 2, "by 100.0 points on walk from 2,000 to 8,000 tokens"),
        (lambda case: False, -1, "by 100.0 points from 2,000 to 8,000 tokens"),
    ],
)
def test_the_sentence_says_which_is_better_by_how_much_and_where(is_right, difference, words):
    weaker = scored(CORE, lambda case: bool(is_right(case)))
    worse, better = compare([(PERFECT, weaker)]), compare([(weaker, PERFECT)])
    assert worse["regression"] and f"The candidate is worse {words};" in worse["sentence"]
    assert not better["regression"] and f"The candidate is better {words};" in better["sentence"]
    assert worse["difference"] == pytest.approx(difference) == -better["difference"]
    assert worse["interval"][0] <= difference <= worse["interval"][1] < 0


def test_the_scene_is_the_unit():
    assert not against(PERFECT, lambda case: case["scene"] > 2)["regression"]
    as_many_apart = against(PERFECT, lambda case: case["scene"] > 11 or not case["id"].endswith("walk-0"))
    assert as_many_apart["regression"] and as_many_apart["sets"]["core"]["counts"]["losses"] == 12


def test_a_gain_on_one_task_does_not_hide_the_collapse_of_another():
    result = against(scored(CORE, lambda case: case["task"] == "walk"), lambda case: case["task"] != "walk")
    assert result["regression"] and result["difference"] == 0
    assert "worse by 100.0 points on walk" in result["sentence"] and "is better" in result["sentence"]


def test_a_checkpoint_that_refuses_most_cases_fails_though_it_scores_100():
    cases = paper_cases(8, 11)
    parent = scored(cases, lambda case: case["length"] < 128_000 or case["depth"] == 0)
    child = scored(cases, lambda case: case["length"] <= 4000 or "too_long")
    assert (parent.summary["recall"], child.summary["recall"]) == (78 / 88, 1)
    result = compare([(parent, child)])
    assert result["regression"] and result["difference"] == pytest.approx((33 - 78) / 88)
    assert "newly refuses 8,000 to 128,000 tokens" in result["sentence"]
    counts = result["sets"]["hay"]["counts"]
    assert (counts["newly_refused"], counts["losses"], result["few_haystacks"]) == (55, 55, True)


def test_a_refused_length_fails_though_its_cases_are_too_few_for_a_test():
    cases = paper_cases(4, 2)
    result = against(
        scored(cases, lambda case: True), lambda case: case["length"] < 8000 or "too_long", cases
    )
    assert result["regression"] and not result["sets"]["hay"]["worse"]


def test_refusals_among_answers_are_losses():
    assert against(PERFECT, lambda case: case["task"] != "walk" or "too_long")["difference"] == -0.5
    assert against(PERFECT, lambda case: case["task"] != "walk" or "too_long")["regression"]
    assert not against(PERFECT, lambda case: case is not CORE[0] or "too_long")["regression"]


def test_a_longer_window_does_not_hide_a_loss():
    baseline = scored(CORE, lambda case: case["length"] == 2000 or "too_long")
    result = against(baseline, lambda case: case["length"] > 2000 or case["trial"] > 5)
    assert result["regression"] and result["difference"] > 0.5


@pytest.mark.parametrize("status", ["missing", "error"])
def test_a_candidate_that_lacks_a_case_cannot_pass(status):
    lacking = scored(CORE, lambda case: case is not CORE[7] or status)
    result = compare([(PERFECT, lacking)])
    assert result["regression"] and "lacks 1 case that the baseline has" in result["sentence"]
    other_way = compare([(lacking, PERFECT)])
    assert other_way["verdict"] == "inconclusive" and "the baseline" in other_way["sentence"]


def test_what_neither_answered_is_left_out():
    short = scored(CORE, lambda case: case["length"] == 2000 or "too_long")
    result = against(short, lambda case: {2000: True, 4000: "too_long", 8000: "missing"}[case["length"]])
    assert (result["regression"], result["cases"]) == (False, len(CORE) // 3)


def test_a_suite_has_one_verdict_and_each_sets_own():
    cases = paper_cases(4, 11)
    good, bad = scored(cases, lambda case: True), scored(cases, lambda case: False)
    refused = scored(cases, lambda case: "too_long", name="films")
    result = compare([(PERFECT, PERFECT), (good, bad), (refused, refused)])
    assert {name: each["regression"] for name, each in result["sets"].items()} == {"core": False, "hay": True}
    assert result["regression"] and "on hay it is worse" in result["sentence"]
    assert result["difference"] == pytest.approx(-44 / (44 + len(CORE)))
    assert "skipped films: it was too long for both" in "\n".join(comparison_lines(result))
    assert compare([(refused, refused)])["verdict"] == "inconclusive"


def test_a_suite_fails_on_losses_too_slight_for_any_one_set():
    cases = paper_cases(4, 11)
    runs = [
        (
            scored(cases, lambda case: True, name=name),
            scored(cases, lambda case: case["depth"] > 0, name=name),
        )
        for name in "abc"
    ]
    result = compare(runs)
    assert result["regression"] and not any(each["regression"] for each in result["sets"].values())
    assert result["sentence"].startswith("The candidate is worse; over 132 paired cases")


def test_a_set_without_predictions_fails_the_suite():
    result = compare([(PERFECT, None)])
    assert result["regression"] and result["difference"] is None
    assert "candidate: no predictions" in comparison_lines(json.loads(json.dumps(result)))


def test_a_case_that_was_too_long_is_a_guess_and_a_range_has_both_ends():
    short = scored(GUESSABLE, lambda case: case["length"] < 8000 or "too_long")
    even = scored(GUESSABLE, lambda case: not case["id"].endswith("walk-0") or case["task"] == "lookup")
    steady = scored(GUESSABLE, lambda case: GUESSABLE.index(case) % 4 != case["trial"] % 4)
    result = compare([(steady, short)])
    assert result["candidate"] == result["baseline"] == 0.75
    assert "is better by 25.0 points from 2,000 to 4,000 tokens" in result["sentence"]
    assert "is worse by 50.0 points at 8,000 tokens" in result["sentence"]
    assert "on walk from 2,000 to 4,000 tokens" in compare([(short, even)])["sentence"]


def test_a_grids_chance_rate_is_what_a_refusal_scores_unless_declining_is_right():
    cases = [case | {"task": task, "id": task + case["id"]} for task in "ab" for case in paper_cases(1, 11)]
    recipe = {"grid": [{"task": task, "lengths": [1000]} for task in "ab"]}
    runs = [scored(cases, each, recipe=recipe, chance=[0.2, 1]) for each in (bool, lambda case: "too_long")]
    by_task = compare([tuple(runs)])["sets"]["hay"]["by_task"]
    assert [by_task[task]["candidate"] for task in "ab"] == pytest.approx([0.2, 0])


@pytest.mark.parametrize(
    ("baseline", "candidate", "cause"),
    [
        (
            lambda case: case["length"] == 2000 or "error",
            lambda case: case["length"] == 2000,
            "failed on 240",
        ),
        (lambda case: case["id"] == "0-0-walk-0" or "missing", lambda case: False, "lacks 359 cases"),
        (lambda case: "error", lambda case: False, "failed on 360 cases"),
        (lambda case: "too_long", lambda case: True, "no case that both answered"),
        (lambda case: case["length"] == 2000 or "error",) * 2 + ("failed on 240 cases",),
        (lambda case: case["scene"] < 2 or "missing",) * 2 + ("still allows a loss",),
        (lambda case: case["scene"] < 2 or "too_long", lambda case: True, "still allows a loss"),
        (lambda case: case["id"].endswith("walk-0"),) * 2 + ("not shown to be above chance",),
        (lambda case: case["id"].endswith("walk-0") or case["trial"] < 3,) * 2 + ("near chance",),
    ],
)
def test_a_baseline_that_is_broken_tiny_or_at_chance_is_inconclusive(baseline, candidate, cause):
    runs = scored(GUESSABLE, baseline), scored(GUESSABLE, candidate)
    other = scored(paper_cases(8, 11), lambda case: True)
    for result in (compare([runs]), compare([(other, other), runs])):
        assert (result["verdict"], result["regression"]) == ("inconclusive", False)
        assert cause in result["sentence"] and result["loss_ruled_out"] is None
        assert comparison_lines(result)[-1] == "INCONCLUSIVE"


def test_a_loss_outranks_a_doubt_and_one_prompt_that_fails_in_both_is_left_out():
    flawed = scored(CORE, lambda case: case is not CORE[0] or "error")
    assert against(flawed, lambda case: False)["verdict"] == "regression"
    assert compare([(flawed, flawed)])["verdict"] == "pass"


def test_a_rise_in_unreadable_replies_is_a_regression_though_no_score_falls():
    wrong = scored(GUESSABLE, lambda case: False)
    babble = [judge(case, said("and, and, and")) for case in GUESSABLE]
    result = compare([(wrong, replace(wrong, verdicts=babble))])
    assert (result["verdict"], result["difference"]) == ("regression", 0)
    assert "more unreadable replies (100.0% against 0.0%)" in result["sentence"]


def first_scenes(*counts):
    return scored(CORE, lambda case: case["trial"] < counts[case["scene"] // 1000] or "missing")


def test_a_length_search_is_known_by_its_mark_or_by_the_cases_that_it_leaves_out():
    marked = first_scenes(30, 30, 4)
    marked.verdicts[0]["find_length"] = True
    for runs in [
        (first_scenes(18, 9, 4), first_scenes(8, 4, 6)),
        (first_scenes(30, 4, 4), PERFECT),
        (PERFECT, marked),
        (marked, marked),
    ]:
        result = compare([runs])
        assert result["verdict"] == "inconclusive" and "--find-length" in result["sentence"]
    for stopped in (first_scenes(30, 30, 4), first_scenes(15, 15, 15)):
        assert compare([(PERFECT, stopped)])["verdict"] == "regression"
    filled_in = first_scenes(30, 30, 0)
    filled_in.verdicts[0]["find_length"] = True
    assert compare([(filled_in, filled_in)])["verdict"] == "pass"


def test_every_interval_agrees_with_its_odds_and_with_the_verdict():
    draw, seen = random.Random(0), set()
    for trial in range(16):
        shares = 0.7, 0.7 + draw.uniform(-0.12, 0.12)
        runs = [
            tuple(
                scored(CORE, lambda case, share=share: draw.random() < share, name=name) for share in shares
            )
            for name in "ab"[: 1 + trial % 2]
        ]
        result = compare(runs)
        shown = [(result, [result])]
        for each in result["sets"].values():
            rows = [each, *each["by_length"], *each["by_task"].values()]
            shown += [(each, rows), (result, rows)]
            assert each["regression"] == bool(each["worse"])
        for outcome, rows in shown:
            for row in rows:
                seen.add(sign := direction(row))
                assert bool(sign) == (row["p_value"] < 1 - row["confidence"])
                assert not sign or "Neither is shown" not in outcome["sentence"]
                assert sign >= 0 or outcome["verdict"] == "regression"
    assert seen == {-1, 0, 1}


def test_an_end_near_0_shows_its_side():
    assert points_text(-0.02, [-0.04, -0.0002]) == "-2.0 [-4.0, -0.02]"


def test_few_cases_cannot_show_a_loss():
    def lost(count):
        return difference_of([Pair(str(n), "t", 1, "one", 1, 0) for n in range(count)])

    assert [direction(lost(count)) for count in (1, 5, 6)] == [0, 0, -1]


@pytest.mark.parametrize(
    ("change", "runs", "least", "most"),
    [("none", 600, 0, 0.05), ("5 points", 20, 0.8, 1), ("guesses from 128K", 5, 0.8, 1)],
)
def test_the_rate_of_alarms(monkeypatch, change, runs, least, most):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    names = runpy.run_path(ROOT / "benchmarks" / "compare_simulations.py")
    core, lengths = names["simulations"].core, names["TO_128K"]
    # A 3% rate needs many runs, so they are of a small set.
    cases = core(lengths[:3], ("lookup", "nth")) if change == "none" else core(lengths)
    trial = names["Trial"](
        cases, names["BASELINES"]["half"], names["CHANGES"][change], names["NOISES"]["50%"]
    )
    found = names["rates"](trial, runs)
    assert least <= found.alarms <= most
    assert runs < 100 or found.coverage >= 0.92
