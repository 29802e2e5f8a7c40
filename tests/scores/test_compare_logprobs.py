"""The gate's verdicts where runs have log-probabilities."""

import json
import random
import runpy

import pytest
from helpers import ROOT, said
from made_up_results import CORE, scored

from hayrick.scores.compare import compare
from hayrick.scores.comparison_sentences import nats_text
from hayrick.scores.comparison_text import comparison_lines
from hayrick.scores.verdicts import details_of

LENGTHS = [1000, 2000, 4000, 8000]
GATE = [
    CORE[0]
    | {"id": f"{length}-{trial}-{n}", "length": length, "scene": length + trial, "question": f"Question {n}?"}
    | {"reply_start": "It is", "chance": 0.05, "at": depth}
    | {"needles": [{"role": "target", "key": "otter", "value": "fig", "depth": depth, "position": 0}]}
    for length in LENGTHS
    for trial in range(16)
    for n, depth in enumerate(range(3, 99, 6))
]
SHORT = GATE[:256]


def run(loss=lambda case: 0, is_right=lambda case: True, cases=GATE, asked="logprob", seed=1, noise=0.3):
    """A loss of None gives no log-probability."""
    draw, result = random.Random(seed), scored(cases, is_right)
    for case, verdict in zip(cases, result.verdicts, strict=True):
        nats = loss(case)
        logprob = None if nats is None else -3 - nats + draw.gauss(0, noise)
        verdict.update(details_of(said("", settings={"asked": asked}, logprob=logprob)))
    return result


BASELINE, SHORT_BASELINE = run(seed=0), run(seed=0, cases=SHORT)


def test_a_harmless_change_passes_and_says_what_is_ruled_out():
    result = compare([(BASELINE, run())])
    assert result["verdict"] == "pass" and 0 < result["logprob"]["loss_ruled_out"] < 0.06
    assert "nats is ruled out" in result["sentence"]
    assert any(line.startswith("depths 80-100%") for line in comparison_lines(result))
    assert compare([(BASELINE, BASELINE)])["verdict"] == "pass"


@pytest.mark.parametrize(
    ("is_harmed", "lengths", "depths", "words"),
    [
        (
            lambda case: True,
            (1000, 8000),
            None,
            "from 1,000 to 8,000 tokens, where no depth stands out",
        ),
        (lambda case: case["length"] == 8000, (8000, 8000), None, "nats at 8,000 tokens"),
        (lambda case: 40 <= case["at"] < 60, (1000, 8000), [[40, 60]], "tokens, at depths 40-60%"),
        (lambda case: case["length"] == 8000 and case["at"] < 20, (8000, 8000), [[0, 20]], "at depths 0-20%"),
        (lambda case: not 20 <= case["at"] < 80, (1000, 8000), [[0, 20], [80, 100]], "0-20% and 80-100%"),
    ],
)
def test_a_loss_is_sized_and_placed(is_harmed, lengths, depths, words):
    result = compare([(BASELINE, run(lambda case: 0.6 * is_harmed(case)))])
    worst = json.loads(json.dumps(result, allow_nan=False))["logprob"]["worse"][0]
    assert result["verdict"] == "regression" and result["logprob"]["loss_ruled_out"] is None
    assert (worst["from_length"], worst["to_length"], worst["depths"]) == (*lengths, depths)
    assert worst["difference"] == pytest.approx(-0.6, abs=0.12) and words in result["sentence"]


def test_a_sliding_window_is_named_from_the_first_length_that_it_cuts():
    result = compare([(BASELINE, run(lambda case: 3 * (case["length"] * (1 - case["at"] / 100) > 1600)))])
    assert "from 2,000 to 8,000 tokens, at depths 0-80%" in result["sentence"]


def test_gains_where_both_are_wrong_do_not_hide_a_loss():
    def is_hard(case):
        return int(case["id"].split("-")[2]) % 2 == 1

    def answering(loss, seed):
        return run(loss, lambda case: not is_hard(case), cases=SHORT, seed=seed)

    baseline = answering(lambda case: 0, 0)
    result = compare([(baseline, answering(lambda case: -0.6 if is_hard(case) else 0.6, 1))])
    logprob = result["logprob"]
    assert logprob["difference"] == pytest.approx(0, abs=0.1) and not logprob["better"]
    assert logprob["within_reach"]["difference"] == pytest.approx(-0.6, abs=0.1)
    assert result["regression"] and "on what either run got right" in result["sentence"]
    assert compare([(baseline, answering(lambda case: 0, 1))])["verdict"] == "pass"


def test_the_tolerance_lets_a_significant_loss_pass():
    runs = [(BASELINE, run(lambda case: 0.3))]
    allowed = compare(runs, tolerance=0.5)
    assert compare(runs, tolerance=0.2)["regression"] and allowed["verdict"] == "pass"
    assert allowed["sentence"].startswith("The change is within the tolerance of 0.5 nats")


def test_one_wild_case_neither_makes_a_loss_nor_hides_one():
    wild = run(lambda case: 1e300 * (case is GATE[5]), cases=SHORT)
    result = compare([(SHORT_BASELINE, wild)])
    assert (result["verdict"], result["logprob"]["capped"]) == ("pass", 1)
    assert compare([(wild, run(lambda case: 0.3, cases=SHORT, seed=2))])["regression"]


def test_a_loss_in_right_answers_fails_whatever_the_log_probabilities_do():
    result = compare([(BASELINE, run(is_right=lambda case: case["at"] > 20))])
    assert result["regression"] and not result["logprob"]["worse"]


def test_a_gate_that_was_asked_plainly_still_names_the_depths():
    plain = {"loss": lambda case: None, "asked": None}
    result = compare([(run(**plain), run(is_right=lambda case: case["at"] > 20, **plain))])
    assert (
        result["logprob"] is None
        and "100.0 points from 1,000 to 8,000 tokens, at depths 0-20%" in result["sentence"]
    )


def test_scenes_that_disagree_at_one_length_keep_a_large_loss_open():
    result = compare(
        [(BASELINE, run(lambda case: (case["length"] == 8000) * (1.5 if case["scene"] % 2 else -1)))]
    )
    assert result["verdict"] == "inconclusive" and "nats at 8,000 tokens" in result["sentence"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"asked": "started", "loss": lambda case: None}, "asked in different ways"),
        ({"asked": None, "is_right": lambda case: False}, "the candidate plainly"),
        ({"loss": lambda case: None}, "only the baseline has log-probabilities"),
        ({"loss": lambda case: None if case["length"] == 8000 else 0}, "no log-probability for 256 cases"),
    ],
)
def test_runs_that_were_not_asked_alike_are_inconclusive(changes, words):
    result = compare([(BASELINE, run(**changes))])
    assert result["verdict"] == "inconclusive" and words in result["sentence"]


def test_a_baseline_at_chance_is_inconclusive():
    blind = run(is_right=lambda case: case["at"] == 3, cases=SHORT)
    assert "not shown to be above chance" in compare([(blind, blind)])["doubts"][0]


def test_false_alarms_are_rare_and_a_loss_like_that_of_q4_0_is_caught(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    simulations = runpy.run_path(str(ROOT / "benchmarks" / "compare_simulations.py"))
    verdicts, faults = simulations["gate_verdicts"], simulations["FAULTS"]
    assert verdicts([1000], faults["none"], 40)["pass"] >= 35
    assert verdicts([1000], faults["0.62 nats, noisy"], 20)["regression"] >= 18


@pytest.mark.parametrize(
    ("end", "shown"), [(-0.00007, "-0.00007"), (0.0049, "+0.005"), (0.00096, "+0.001"), (0.0, "+0.00")]
)
def test_an_end_near_zero_keeps_its_side_in_plain_digits(end, shown):
    assert nats_text({"difference": 0.1, "interval": [end, 0.256]}) == f"+0.10 [{shown}, +0.26]"
