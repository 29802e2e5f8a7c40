import base64
import json
import re
import shutil
import zlib

import pytest
from helpers import read_jsonl, write_jsonl

REASONING = "I saw <b>no</b> such line.\x1b[2J"


@pytest.fixture
def forgetful(scenes, tmp_path):
    """A run that is right but for one lookup, whose statement it has lost."""
    cases = read_jsonl(scenes / "answers.jsonl")
    missed = next(case for case in cases if case["task"] == "lookup" and case["needles"])
    rows = [{"id": case["id"], "output": f"Answer: {', '.join(case['answers'])}"} for case in cases]
    reasoning = f"{REASONING}\nAnswer: {missed['answers'][0]}"
    rows[cases.index(missed)] |= {"output": "Answer: none", "reasoning": reasoning}
    return missed, write_jsonl(tmp_path / "run.jsonl", rows)


def report(cli, folder, run):
    """The page, and the replies that its dialog shows."""
    assert cli("report", folder, run, "--out", run.with_suffix(".html")).status == 0
    page = run.with_suffix(".html").read_text()
    packed = re.search(r'id="details-0">([^<]*)', page)[1]
    return page, json.loads(zlib.decompress(base64.b64decode(packed)))["runs"][0]["replies"]


def test_show_gives_the_reply_its_reasoning_and_the_cause(cli, scenes, forgetful):
    case, run = forgetful
    (lost,) = case["needles"]
    shown = cli("show", scenes, case["id"], "--predictions", run).out.partition("reasoning: ")[2]
    assert shown.startswith(REASONING.replace("\x1b", "\ufffd"))
    assert "reply:     Answer: none\nverdict:   wrong\ncause:     one statement lost." in shown
    assert f"{lost['text']} (depth {lost['depth']:.0f}%)" in shown
    assert "Of random wrong answers to this question, 6% get" in shown  # "none" is one of 16


def test_show_gives_no_cause_for_a_right_reply_or_one_that_was_not_scored(cli, scenes, tmp_path):
    right, failed, unasked = read_jsonl(scenes / "answers.jsonl")[:3]
    rows = [{"id": right["id"], "output": f"Answer: {', '.join(right['answers'])}"}]
    run = write_jsonl(
        tmp_path / "run.jsonl", [*rows, {"id": failed["id"], "status": "error", "reason": "busy"}]
    )
    assert cli("show", scenes, right["id"], "--predictions", run).out.endswith("verdict:   right\n")
    assert cli("show", scenes, failed["id"], "--predictions", run).out.endswith("(error)\nreason:    busy\n")
    refused = cli("show", scenes, unasked["id"], "--predictions", run)
    assert refused.status and "no usable row for the selected cases" in refused.err


def test_the_report_adds_up_the_causes_and_its_dialog_has_them(cli, scenes, forgetful):
    case, run = forgetful
    (lost,) = case["needles"]
    page, replies = report(cli, scenes, run)
    (reply,) = (each for each in replies if "causes" in each)
    assert reply["causes"][0][::2] == ["one statement lost", [[lost["text"], round(lost["depth"])]]]
    assert reply["reasoning"][0].startswith(REASONING)
    assert re.search(r"One statement lost\s*<td><b>1</b> \(100%\) <small>6% at random", page)
    row = page.partition("Statements named as the one lost")[2].partition("<tr>")[0]
    assert re.findall(r"<b>(\d)</b>", row) == [str(int(band == lost["depth"] // 20)) for band in range(5)]


def test_a_report_without_the_contexts_has_all_but_the_causes(cli, scenes, forgetful, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "set")
    shutil.rmtree(folder / "contexts")
    page, replies = report(cli, folder, forgetful[1])
    assert "No causes are given" in page and "where one statement holds the answer" in page
    assert str(tmp_path) not in page
    assert [("causes" in each) for each in replies if "reasoning" in each] == [False]
