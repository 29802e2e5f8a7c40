"""Strict verdicts on replies as models word them. The cases are lines of the released starter sets."""

from pathlib import Path

import pytest
from helpers import read_jsonl, said

from hayrick.scores.verdicts import judge
from hayrick_scoring.answer import read_reply
from hayrick_scoring.values import needles_of

HERE = Path(__file__).parent
CASES = {case["id"]: case for case in read_jsonl(HERE / "starter-cases.jsonl")}
ONE_OF_EACH_TASK = {case["task"]: case for case in CASES.values() if case["set"].startswith("essays")}
DISTRACTORS = ONE_OF_EACH_TASK["distractors"]
ONE_OF_EACH_RULE = {case["rule"]: case for case in ONE_OF_EACH_TASK.values()} | {"contains": DISTRACTORS}
ANSWER = DISTRACTORS["answers"][0]
DECOY = needles_of(DISTRACTORS, "decoy")[0]["value"]


def strict(case, output, status="ok"):
    return judge(case, said(output, status))["strict"]


def disagreements(path):
    return [
        reply for reply in read_jsonl(path) if strict(CASES[reply["id"]], reply["output"]) != reply["strict"]
    ]


def test_the_known_model_labelled_replies(shared):
    assert disagreements(shared / "cases" / "replies.jsonl") == []


def test_further_model_labelled_replies():
    assert disagreements(HERE / "replies.jsonl") == []


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("<think>", "</think>"),
        ("<seed:think>", "</seed:think>"),
        ("<longcat_think>", "</longcat_think>"),
        ("<reasoning>", "</reasoning>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|inner_prefix|>", "<|inner_suffix|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<unused94>thought\n", "<unused95>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("analysis", "assistantfinal"),
        ("Here’s my thought process:", "Here’s my response:"),
        ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
    ],
)
def test_reasoning_is_not_read(start, end):
    assert strict(DISTRACTORS, f"{start}Maybe {DECOY}.{end}{ANSWER}") == 1
    assert strict(DISTRACTORS, f"Maybe {DECOY}.{end}{ANSWER}") == 1  # the chat template opened it
    assert strict(DISTRACTORS, f"{start}Maybe {ANSWER}.{end}No idea.") == 0
    assert strict(DISTRACTORS, f"{start}Maybe {ANSWER}.{end}") == 0
    assert strict(DISTRACTORS, f"{start}Maybe {ANSWER}, but") == 0


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: plum\nNo.\nAnswer: fig\nIt is not plum.", "fig"),
        ("**Final Answer:** _fig_", "fig"),
        ("Not plum. **Answer**: `fig`", "fig"),
        ("### Answer\n\n- kite\n- drum\n\n### Why\nplum", "- kite\n- drum"),
        ("Answer: plum\n$\\boxed{\\textbf{\\text{fig}}}$ is it", "fig"),
        ("\\boxed{plum}\nAnswer: fig", "fig"),
        ("$\\boxed{kite}$ and $\\boxed{drum}$", "kite, drum"),
        ("<answer>fig</answer> plum", "fig"),
        ("<|begin_of_box|>fig<|end_of_box|> plum", "fig"),
        ('{"answer": "fig", "not": "plum"}', '"fig"'),
        ("Answer: fig\nAnswer:", "fig"),
        ("fig\nAnswer:", None),
        ("I cannot answer: fig or plum", None),
    ],
)
def test_the_marked_answer(reply, answer):
    assert read_reply(DISTRACTORS, said(reply)).marked == answer


@pytest.mark.parametrize(
    ("output", "right"),
    [
        (f"Let me think. Maybe it is {ANSWER}? Wait, I need to check the other", 0),
        (f"It is {ANSWER}.\nHmm, or was that for another", 0),
        (f"Perhaps the answer is {ANSWER}, but the text also", 0),
        (f"Let me think.\nAnswer: {ANSWER}\nLet me check that once", 1),
        (f" {ANSWER}\n\nStartups are hard, and maybe that is why so few", 1),  # a base model never stops
    ],
)
def test_a_cut_off_reply_counts_only_what_it_had_settled(output, right):
    verdict = judge(DISTRACTORS, said(output, "truncated"))
    assert (verdict["score"], verdict["strict"]) == (1, right)


def test_a_set_may_name_its_own_mark():
    reply = f"Nicht {DECOY}.\n**Antwort:** {ANSWER}, glaube ich"
    assert strict(DISTRACTORS, reply) == 0
    assert strict(DISTRACTORS | {"answer_mark": "Antwort:"}, reply) == 1
    assert strict(DISTRACTORS | {"answer_mark": "R. (final"}, f"{DECOY}?\nR. (final: {ANSWER}") == 1


def test_a_loop_cut_in_mid_answer_keeps_its_answer():
    assert strict(DISTRACTORS, f"Answer: {ANSWER}\nAnswer: {ANSWER[:3]}", "truncated") == 1


@pytest.mark.parametrize("case", [case for case in CASES.values() if needles_of(case, "decoy")])
@pytest.mark.parametrize("form", ["{value}", "{key}: {value}", "{value} ({key})", "| {key} | {value} |"])
@pytest.mark.parametrize("start", ["", "Answer: "])
def test_listing_every_candidate_fails(case, form, start):
    entries = [form.format_map(needle) for needle in case["needles"]]
    for first in range(len(entries)):
        turned = entries[first:] + entries[:first]
        assert strict(case, start + ", ".join(turned)) == 0
        assert strict(case, "\n".join(turned)) == 0


@pytest.mark.parametrize(
    "unit",
    ["1", " ", "_", "{", "[,", "1,", "\\boxed{", "<think>", "Answer:\n", "Dodoma ", "not ", "\u0301\u0316"],
)
def test_a_long_run_is_judged(unit):
    """At this size a quadratic step takes minutes, so it cannot go unnoticed."""
    for case in ONE_OF_EACH_RULE.values():
        assert strict(case, unit * (100_000 // len(unit))) == 0
