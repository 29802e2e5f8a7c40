import base64
import json
import random
import zlib

import pytest
from helpers import said
from made_up_results import CORE, scored

from hayrick.report.details import excerpt, packed_details, spans_in_judged, spans_in_output, text_judged
from hayrick.report.runs import SuiteReport
from hayrick.scores.verdicts import judge

CASE = CORE[0] | {"candidates": ["plum", "kite"]}
TALK = "It could be plum or fig. " * 50


@pytest.mark.parametrize("before", [0, 95, 5000, 9950])
def test_a_cut_output_keeps_its_answer_and_accounts_for_every_character(before):
    output = "a" * before + "42" + "b" * (9998 - before)
    parts = excerpt(output, spans_in_output({"rule": "contains", "answers": ["42"]}, output), 300)
    shown = "".join(part for part in parts if isinstance(part, str))
    assert "42" in shown and 220 <= len(shown) <= 302
    assert len(shown) + sum(part for part in parts if isinstance(part, int)) == 10_000


@pytest.mark.parametrize("rule", ["exact", "contains"])
@pytest.mark.parametrize(
    ("output", "read"),
    [
        (f"{TALK}\nAnswer: kite\n\nExplanation: {TALK}", "kite"),
        (f"Answer: plum\n{TALK}\n**Answer:** Fig\n{TALK}", "fig"),
        (f"<think>{TALK}Answer: fig</think>So \\boxed{{plum}}. {TALK}", "plum"),
        (f"<think>{TALK}Answer: fig", ""),
        ("Answer: fig\nQuestion: And the other?\nAnswer: plum", "fig"),
    ],
    ids=["in the middle", "corrected", "boxed", "never out of reasoning", "a further turn"],
)
def test_the_text_shown_as_read_is_what_decided_the_verdict(rule, output, read):
    case, prediction = CASE | {"rule": rule}, said(output)
    assert text_judged(case, prediction) == read
    assert judge(case, prediction)["strict"] == (read == "fig")


def test_with_no_marked_answer_the_candidate_that_spoiled_it_is_kept():
    judged = text_judged(CASE, said(f"It is fig. {'So. ' * 900}Or kite. {'So. ' * 900}"))
    assert "kite" in "".join(map(str, excerpt(judged, spans_in_judged(CASE, judged), 100)))


def test_replies_that_do_not_compress_are_cut_until_they_fit():
    result, rng = scored(CORE[:60], lambda case: True), random.Random(0)
    for key, prediction in result.predictions.items():
        noise = "".join(chr(rng.randrange(0x4E00, 0x9FA0)) for _ in range(1000))
        result.predictions[key] = said(f"{noise}\n{prediction.output}\n{noise}")
    (packed,) = packed_details(SuiteReport.of({"m": {"core": result}}, ["core"], strict=False), 40_000)
    assert 20_000 < len(packed) <= 40_000
    replies = json.loads(zlib.decompress(base64.b64decode(packed)))["runs"][0]["replies"]
    assert [reply["judged"] for reply in replies] == [["fig"]] * 60
    assert all("Answer: fig" in reply["output"][2] for reply in replies)


def test_replies_are_whole_while_the_page_has_room():
    result = scored(CORE, lambda case: True)
    for key, prediction in result.predictions.items():
        result.predictions[key] = said(f"{TALK * 8}\n{prediction.output}")
    (packed,) = packed_details(SuiteReport.of({"m": {"core": result}}, ["core"], strict=False), 60_000)
    replies = json.loads(zlib.decompress(base64.b64decode(packed)))["runs"][0]["replies"]
    assert [reply["output"] for reply in replies] == [[each.output] for each in result.predictions.values()]
