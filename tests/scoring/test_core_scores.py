"""The rule `exact`, and the scores of a set with tiers."""

import pytest
from helpers import read_jsonl, said

from hayrick.scores.effective_length import NEAR_CHANCE
from hayrick.scores.summary import summarise
from hayrick.scores.summary_text import as_text
from hayrick.scores.verdicts import RAN_OUT, judge
from hayrick_scoring.records import UNSCORED

LENGTHS = [2000, 4000, 8000, 16000]
CHANCES = {"lookup": 0.25, "walk": 0.0}
SCENES = 30
TIERS = {"4K": {"length": 4000, "cases": 240}, "16K": {"length": 16000, "cases": 480}}
ENDING = 'End with a line "Answer: <word>".'


def make_case(length=2000, scene=0, task="lookup", number=0):
    return {
        **{"id": f"{task}-{length}-{scene}-{number}", "set": "core", "version": "1.0.0", "digest": "ab" * 32},
        **{
            "set_cases": 480,
            "task": task,
            "rule": "exact",
            "unit": "tokens",
            "length": length,
            "depth": None,
        },
        **{"trial": scene, "scene": scene, "context": f"{length}-{scene}", "chance": CHANCES[task]},
        **{"tiers": TIERS, "base_length": 2000, "needles": [], "answers": ["fig"]},
        "question": f"What is the otter's word? If it has no word, say none. {ENDING}",
        "candidates": ["plum", "kite", "otter", "none"],
    }


CASES = [
    make_case(length, scene, task, number)
    for length in LENGTHS
    for scene in range(SCENES)
    for task in CHANCES
    for number in range(2)
]
WORD = make_case()
ABSENT = WORD | {"answers": ["none"], "candidates": ["fig", "plum", "otter"]}
PAIR = WORD | {"answers": ["lemon tiger"], "candidates": ["tiger lemon", "lemon fig", "tiger plum"]}
WALK = WORD | {"answers": ["kite", "drum"], "candidates": ["plum", "otter"]}
WALK["question"] = f"What is two steps from otter? {ENDING}"
PAIRS = PAIR | {"answers": ["lemon tiger", "plum kite"]}
TALLY = WORD | {"answers": ["3"], "candidates": ["1", "2", "4"], "question": "How many visit the mill?"}


def judged(case, output):
    return judge(case, said(output))


@pytest.mark.parametrize(
    ("case", "output"),
    [
        (WORD, "Not plum.\nAnswer: plum\n**Answer:** Fig."),
        (WORD, "<think>Answer: plum</think>It is fig."),
        (WORD, "Not plum: $\\boxed{\\text{fig}}$"),
        (WORD, "Answer:\nfig\n\nThe heron's word is plum, as it happens."),
        (WORD, "Answer: the word for otter is fig"),
        (WORD, "Answer: <fig>"),
        (WORD, "fig\nAnswer:"),
        (WORD, 'It is fig, and none of the others has it. So I do not say "none".'),
        (WORD, f"{WORD['question']}\nfig"),
        (WORD, "fig\nQuestion: And the heron's?\nAnswer: plum"),
        (ABSENT, "The heron has fig.\nAnswer: None"),
        (ABSENT, "The otter's word is none."),
        (ABSENT, "The text does not give a word for the otter."),
        (ABSENT, "Answer: not mentioned"),
        (PAIR, "Answer: Lemon-Tiger"),
        (PAIRS, "Answer: lemon tiger plum kite"),
        (WALK, "Otter leads to plum.\nAnswer: drum and kite"),
        (WALK, "Answer: two steps from otter are kite, drum"),
        (WALK, "Answer:\n1. kite\n2. drum"),
        (TALLY, "1. otter 2. heron\nAnswer: three"),
        (TALLY, "Answer: 3 visitors, each counted once"),
        (TALLY, "In 1790 it had 3."),
        (WORD, "I saw plum too.\nIt is for the heron.\nQ: which word has the otter, then?\nAnswer: fig"),
        (WORD, f"Answer: plum\nQuestion: {WORD['question']}\nAnswer: fig"),
        (WORD, "Answer: fig\nQuestion: What is the heron's word?\nAnswer: plum"),
        (WORD, "Answer: plum\nThat was the heron's. The answer is fig."),
        (WORD, "Answer: fig\nIf the otter had no word, the answer would be none."),
        (WORD, "Answer: fig\nThe answer is based on the line after plum."),
        (WORD, "I saw plum, and so my final answer: `fig`"),
        (WORD, "I saw plum.\n> ✔️ __Answer__ : fig"),
        (WORD, "Answer: fig, not plum"),
        (WORD, "Answer: fig — the heron has plum"),
        (WORD, "Answer: fig. The heron's word is plum."),
        (WORD, "Answer: fig, because plum is the heron's"),
        (WORD, "Answer: probably fig"),
        (WORD, "Plum or fig?\nANSWER - fig"),
        (WORD, "I saw plum.\nAnswer = fig"),
        (WORD, "I saw plum.\n<strong>Answer</strong>: <b>fig</b>"),
        (WORD, 'Answer: fig\nI was asked to end with "Answer: the word".'),
        (WORD, "Plum is the heron's word, and so:\nfig"),
        (ABSENT, "Answer: none (the heron has fig)"),
        (ABSENT, "I could not find a word for the otter."),
        (PAIR, "Answer: lemon tiger (not tiger lemon)"),
        (WALK, "Answer: kite (via plum), drum (via plum)"),
        (TALLY, "Answer: 3. There were 4 visits in all."),
        (TALLY, "Answer:\n- 3"),
    ],
)
def test_right_replies(case, output):
    verdict = judged(case, output)
    assert (verdict["score"], verdict["strict"], verdict["readable"]) == (1, 1, True)


@pytest.mark.parametrize(
    ("case", "output"),
    [
        (WORD, "It is fig.\nAnswer: banana"),
        (WORD, "Answer: fig or plum"),
        (WORD, "Answer: fig, or maybe none"),
        (WORD, "Answer: figs"),
        (WORD, "The otter has fig and the heron has plum."),
        (WORD, "The text does not say."),
        (ABSENT, "Answer: none or fig"),
        (ABSENT, "None of the others has it, so it is fig."),
        (ABSENT, "Answer: none, but it could be banana"),
        (PAIR, "Answer: tiger lemon"),
        (PAIR, "Answer: lemon"),
        (PAIR, "Answer: lemon, tiger"),
        (WALK, "Answer: kite"),
        (WALK, "Answer: kite, drum, plum"),
        (WALK, "Answer: kite, drum, banana"),
        (WALK, "Answer: otter, kite, drum"),
        (TALLY, "Answer: 13"),
        (TALLY, "Answer: 3.5"),
        (TALLY, "Answer: 3 or 1000"),
        (TALLY, "Two or three."),
        (WORD, "Answer: fig (or plum)"),
        (WORD, "Answer: fig (plum)"),
        (WORD, "Answer: fig or banana"),
        (WORD, "Answer: it isn't fig"),
        (WORD, "Answer: anything but fig"),
        (WORD, "It is not fig."),
        (WORD, "Answer: fig. No wait, it is plum"),
        (WORD, "The words that I saw:\nplum\nkite\nfig"),
        (WORD, "Maybe the answer is fig, or the answer is plum."),
        (ABSENT, "Answer: I don't know"),
        (ABSENT, "Answer: not none"),
        (TALLY, "Answer: at least three"),
        (TALLY, "Answer: 3 or more"),
        (TALLY, "Answer: 3+"),
        (TALLY, "Answer: > 3"),
        (TALLY, "Answer: 3-4"),
        (TALLY, "Answer: −3"),
    ],
)
def test_wrong_replies(case, output):
    verdict = judged(case, output)
    assert (verdict["score"], verdict["strict"], verdict["readable"]) == (0, 0, True)


@pytest.mark.parametrize("case", [WORD, ABSENT, WALK, TALLY])
@pytest.mark.parametrize("output", ["", "Answer:", "<think>fig", "I cannot access the document.", "Hello."])
def test_unreadable_replies(case, output):
    verdict = judged(case, output)
    assert (verdict["score"], verdict["readable"]) == (0, False)


@pytest.mark.parametrize(
    ("output", "right"),
    [
        ("Let me think. Maybe it is fig? Wait, I need to check the other", 0),
        ("I think the answer is fig. But there was also a line about the", 0),
        ("The otter's word is fig, and", 0),
        ("Answer: fig\nThat is because the otter", 1),
        ("The final answer is fig.\nThat is because the otter", 1),
    ],
)
def test_a_cut_off_reply_counts_only_if_it_had_marked_its_answer(output, right):
    verdict = judge(WORD, said(output, "truncated"))
    assert (verdict["score"], verdict["readable"]) == (right, bool(right))
    assert verdict.get("warnings", []) == ([] if right else [RAN_OUT])


def test_the_known_model_labelled_answer_lines(shared, cli, tmp_path):
    assert cli("build", "core/text", "--max-length", "2K", "--out", tmp_path).status == 0
    cases = {case["id"]: case for case in read_jsonl(next(tmp_path.glob("*/answers.jsonl")))}
    for reply in read_jsonl(shared / "cases" / "answer-lines.jsonl"):
        assert judged(cases[reply["id"]], reply["output"])["score"] == reply["right"], reply["kind"]


def test_an_echoed_question_does_not_answer_none():
    assert judged(ABSENT, ABSENT["question"])["score"] == 0


def summary(reply, cases=CASES):
    """`reply` gives a case's output, or its status."""
    verdicts = []
    for case in cases:
        output = reply(case)
        verdicts.append(judge(case, said(output, output if output in UNSCORED else "ok")))
    return summarise(cases, verdicts)


def test_the_headline_at_its_ends():
    best = summary(lambda case: "fig")["headline"]["4K"]
    assert best["score"] == best["interval"][1] == 1 and 0.9 < best["interval"][0] < 0.99
    worst = summary(lambda case: "plum")["headline"]["4K"]
    assert (
        worst["score"] == worst["interval"][0] == pytest.approx(-1 / 6) and -0.16 < worst["interval"][1] < 0
    )


def test_a_refusal_adds_nothing():
    result = summary(lambda case: "fig" if case["length"] <= 8000 else "too_long")
    assert [tier["score"] for tier in result["headline"].values()] == [1, 0.75]
    assert (result["effective_length"]["length"], result["effective_length"]["at_least"]) == (8000, True)
    assert summary(lambda case: "too_long")["headline"]["4K"] == {"score": 0, "interval": [0, 0]}


def test_an_incomplete_tier_has_no_headline():
    failed = summary(lambda case: "error" if case is CASES[-1] else "fig")
    for result in (failed, summary(lambda case: "fig", CASES[:-1])):
        assert result["headline"]["4K"]["score"] == 1
        assert result["headline"]["16K"] == {"score": None, "interval": None}
        assert "none: 1 of its 480 cases" in as_text(result)


def test_a_repeated_case_does_not_stand_in_for_a_missing_one():
    assert summary(lambda case: "fig", CASES[:120] * 2)["headline"]["4K"]["score"] is None
    assert summary(lambda case: "fig", CASES * 2)["headline"] == summary(lambda case: "fig")["headline"]


def test_a_base_near_chance_gives_no_length():
    effective = summary(lambda case: "fig" if case["scene"] < 5 else "plum")["effective_length"]
    assert (effective["length"], effective["reason"]) == (None, NEAR_CHANCE)


def test_the_scene_is_the_unit():
    together = summary(lambda case: "fig" if case["scene"] % 2 else "plum")["headline"]["16K"]
    apart = summary(lambda case: "fig" if case["id"].endswith("0") else "plum")["headline"]["16K"]
    assert together["score"] == apart["score"]
    assert together["interval"][0] < apart["interval"][0] - 0.04


def test_the_effective_length_is_judged_against_the_base():
    def reply(case):
        return "fig" if case["scene"] < (21 if case["length"] <= 4000 else 3) else "plum"

    assert summary(reply)["effective_length"]["length"] == 4000
    assert summary(reply, CASES[120:])["effective_length"]["length"] is None


def test_the_text_fits_a_screen_and_ends_with_the_headline():
    result = summary(lambda case: "Hello." if case is CASES[0] else "fig")
    lines = as_text(result).splitlines()
    assert result["counts"]["unreadable"] == 1
    assert len(lines) < 20 and lines[0].split() == ["tokens", "2K", "4K", "8K", "16K"]
    assert lines[-2].startswith("  up to 16K") and lines[-1] == result["signature"]


def test_a_length_counts_for_the_set_only_where_every_task_was_run():
    result = summary(lambda case: "fig" if case["length"] <= 4000 or case["task"] == "lookup" else "missing")
    assert result["effective_length"]["length"] == 4000
    assert result["by_task"]["lookup"]["effective_length"]["length"] == 16000


def test_a_task_with_few_cases_weighs_as_much_as_the_others():
    def reply(case):
        if case["length"] <= 4000 or case["task"] == "lookup":
            return "fig"
        return "plum" if case["scene"] < 3 else "missing"

    assert summary(reply)["effective_length"]["length"] == 4000


def test_a_set_built_short_of_its_first_tier_has_the_full_sets_effective_length():
    def reply(case):
        return "fig" if case["scene"] < 28 else "plum"

    short = summary(reply, [case | {"tiers": {}} for case in CASES])
    assert short["effective_length"] == summary(reply)["effective_length"]
    assert "effective length: at least 16,000" in as_text(short)


def test_a_whole_tier_is_whole():
    result = summary(lambda case: {2000: "fig", 4000: "too_long"}.get(case["length"], "missing"))
    assert result["coverage"] == {"scored": 120, "set_cases": 480, "tier": "4K", "partial": False}
    assert result["signature"].endswith("|tier:4K") and "PARTIAL" not in as_text(result)
    beyond = summary(lambda case: "fig" if case["length"] <= 8000 else "missing")
    assert (beyond["coverage"]["tier"], beyond["coverage"]["partial"]) == ("4K", True)
