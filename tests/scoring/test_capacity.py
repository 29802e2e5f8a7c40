"""The rule `ledger`, and the estimate of capacity."""

import math
import random
import runpy
from statistics import fmean

import pytest
from helpers import ROOT, said

from hayrick_scoring.capacity import add_capacity, capacity_of, climbs_of, doublings
from hayrick_scoring.command import verdict_of
from hayrick_scoring.ledger import BANK, judge_ledger

OWN, RIGHT, OTHER, THIRD = (" ".join(sorted(BANK)[start : start + 2]) for start in (0, 20, 40, 60))
FIND = {"unit": "tokens", "question": f"Whom does the {OWN} pay?", "answers": [RIGHT]}
MUTUAL = FIND | {"question": "Which two pay each other?", "answers": [RIGHT, OTHER]}
TOTAL = FIND | {"question": f"How many payments does the {OWN} make?", "answers": ["21"]}
LOADS = [16, 32, 64, 128, 256]


def test_the_scorer_knows_every_word_of_the_bank():
    rows = (ROOT / "src" / "hayrick" / "tasks" / "ledger_words.tsv").read_text().splitlines()
    assert {row.split("\t")[0] for row in rows} == BANK


@pytest.mark.parametrize(
    ("case", "output", "outcome"),
    [
        (FIND, f"Not the {OTHER}.\nAnswer: The {RIGHT.title()}.", "right"),
        (FIND, f"Answer: the {OWN} pays the {RIGHT}", "right"),
        (FIND, f"Answer: {OWN}, {RIGHT}", "right"),
        (FIND, f"Answer: **{RIGHT.replace(' ', '-')}**", "right"),
        (FIND, f"The {OWN} pays the {RIGHT}.", "right"),
        (FIND, f"Answer: {RIGHT}, {OTHER}", "wrong"),
        (FIND, f"Answer: {RIGHT} or {OTHER}", "wrong"),
        (FIND, f"Answer: {RIGHT} {OTHER.split()[0]}", "wrong"),
        (FIND, f"Answer: {OTHER.split()[0]} {RIGHT}", "wrong"),
        (FIND, f"Answer: {RIGHT.split()[0]}", "wrong"),
        (FIND, f"Answer: {' '.join(reversed(RIGHT.split()))}", "wrong"),
        (FIND, f"The {OWN} pays the {RIGHT}.\nThe {OTHER} pays the {THIRD}.", "wrong"),
        (FIND, "Answer: I cannot tell", "no answer"),
        (FIND, f"I could not find the {OWN}.", "no answer"),
        (FIND, "", "no answer"),
        (MUTUAL, f"Answer: {OTHER} and the {RIGHT}", "right"),
        (MUTUAL, f"Answer: {RIGHT} pays {OTHER}, and {OTHER} pays {RIGHT}", "right"),
        (MUTUAL, f"Answer: {RIGHT} {OTHER}", "right"),
        (MUTUAL, f"Answer: {RIGHT}", "wrong"),
        (MUTUAL, f"Answer: {RIGHT}, {OTHER}, {THIRD}", "wrong"),
        (TOTAL, "1, 2, 3 ...\nAnswer: twenty-one", "right"),
        (TOTAL, f"The {OWN} makes 21 payments.", "right"),
        (TOTAL, f"The {OWN} makes 12 payments.", "wrong"),
        (TOTAL, "Answer: 20 or 21", "wrong"),
        (TOTAL, "Answer: too many to count", "no answer"),
    ],
)
def test_replies(case, output, outcome):
    judgement = judge_ledger(case, said(output))
    assert (judgement.strict, judgement.readable) == (outcome == "right", outcome != "no answer")


def test_a_reply_that_runs_out_gives_no_answer():
    assert not judge_ledger(FIND, said(f"Maybe the {RIGHT}, or", "truncated")).readable


def scores_of(chance=0.0, **by_task):
    """Each task has, for each load, how many of 16 scenes are right; or a reply or status for them all."""
    shared = {"loads": LOADS, "cases_per_load": dict.fromkeys(by_task, 16), "chance": chance}
    verdicts = []
    for task, results in by_task.items():
        for load, result in zip(LOADS, results, strict=False):
            for scene in range(16):
                case = FIND | shared | {"id": f"{load}-{scene}", "task": task, "load": load, "scene": scene}
                prediction = said("", result)
                if isinstance(result, int):
                    prediction = said(RIGHT if scene < result else OTHER, output_tokens=3)
                verdicts.append(verdict_of(case, prediction, judge_ledger))
    scores = {"by_task": {task: {} for task in by_task}}
    return scores | {"text": "\n".join(add_capacity(scores, verdicts))} | scores


@pytest.mark.parametrize(
    ("results", "gained", "limited_by"),
    [
        ([16, 12, 4, 0, 0], 2, None),
        ([16, 8, 0, 0], 1.5, None),
        ([16, 8, 0, 0, 16], 1.5, None),  # what is asked after the climb would have ended adds nothing
        ([16, 0, 8, 0, 0], 1.5, None),
        ([16, 8, "truncated", "truncated"], 1.5, None),
        ([16, 16, 16, 16, 8], 4.5, "set"),
        ([16, 16, "too_long"], 2, "window"),
        ([16, 0, "too_long"], 1, None),
        (["too_long"], 0, "window"),
        ([16, 16], 2, "run"),
        ([16, 0], 1, "run"),
        ([16, "error", 16], 1, "run"),
        ([0, 0], 0, "floor"),
    ],
)
def test_the_estimate_and_its_limit(results, gained, limited_by):
    capacity = scores_of(find=results)["capacity"]
    assert (capacity["statements"], capacity["limited_by"]) == (
        round(16 * 2 ** (gained - 0.5)),
        limited_by,
    )
    assert capacity["interval"][0] < capacity["statements"] < capacity["interval"][1]


def test_guessing_and_giving_up_earn_the_same():
    guessed, gave_up = (scores_of(0.25, find=[16, result, result])["capacity"] for result in (4, "ok"))
    assert guessed["statements"] == gave_up["statements"] == 23


def test_the_whole_is_the_geometric_mean_of_the_tasks():
    scores = scores_of(find=[16, 16, 16, 16, 0], mutual=[0, 0])
    assert (scores["capacity"]["statements"], scores["capacity"]["limited_by"]) == (
        round(32 * math.sqrt(2)),
        None,
    )
    assert "mutual     under 16 statements" in scores["text"] and "336 in 112 replies" in scores["text"]
    assert scores_of(find=[0, 0], mutual=[0, 0])["capacity"]["limited_by"] == "floor"
    assert scores_of(find=[16, "too_long"], mutual=[0, 0])["capacity"]["limited_by"] == "window"


def test_a_task_that_was_not_run_leaves_no_figure_for_the_whole():
    scores = scores_of(find=[16, 0, 0], mutual=["missing"])
    assert scores["capacity"] is scores["by_task"]["mutual"]["capacity"] is None
    assert scores["by_task"]["find"]["capacity"]["statements"] == 23


@pytest.mark.parametrize("curve", ["steep", "slow, scenes differ"])
def test_the_interval_covers_the_truth(curve):
    simulations = runpy.run_path(ROOT / "benchmarks" / "capacity_simulations.py")
    rng, covered, moved_by_stopping = random.Random(0), [], []
    for _ in range(30):
        truth = rng.uniform(9, 11)
        verdicts = simulations["simulate"](simulations["CURVES"][curve], truth, rng)
        climbs = climbs_of(simulations["SET"], verdicts)
        for task, climb in climbs.items():
            low, high = capacity_of([climb])["interval"]
            covered.append(low <= 2 ** (truth + simulations["OFFSETS"][task]) <= high)
        shift = fmean(map(doublings, climbs.values())) - simulations["without_stopping"](verdicts)
        moved_by_stopping.append(abs(2**shift - 1))
    assert fmean(covered) >= 0.92 and fmean(moved_by_stopping) < 0.05
