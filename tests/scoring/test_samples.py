"""Several replies to one case."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, read_jsonl, write_jsonl

import hayrick
from hayrick.scores.scored import Options, score_file
from hayrick.scores.verdicts import MIXED_SAMPLES
from hayrick.selection import Selection


def right(case):
    return "Answer: " + ", ".join(case["answers"])


def alone(folder, path):
    command = [sys.executable, "-S", ROOT / "scoring" / "score.py", folder / "answers.jsonl", path, "--json"]
    return json.loads(subprocess.check_output(command))


@pytest.mark.parametrize("kind", ["scenes", "ledgers"])
def test_copies_of_a_reply_change_no_score_interval_or_comparison(kind, request, cli, tmp_path):
    folder = request.getfixturevalue(kind)
    cases = read_jsonl(folder / "answers.jsonl")
    rows = [
        {"id": case["id"], "output": right(case) if n % 3 else "No idea."} for n, case in enumerate(cases)
    ]
    once = write_jsonl(tmp_path / "once.jsonl", rows)
    thrice = write_jsonl(
        tmp_path / "thrice.jsonl", rows + [row | {"sample": n} for row in rows for n in (1, 2)]
    )
    best = write_jsonl(tmp_path / "best.jsonl", [{"id": case["id"], "output": right(case)} for case in cases])

    def results(path):
        scores = [hayrick.open(folder).score(path), alone(folder, path)]
        compared = json.loads(cli("compare", folder, best, path, "--json").out)
        return json.dumps([[each | {"samples": 0} for each in scores], compared])

    assert results(thrice).replace('"replies": 144', '"replies": 48') == results(once)
    assert cli("report", folder, thrice, "--out", tmp_path / "report.html").status == 0


def test_a_case_weighs_the_same_however_many_samples_it_has(sets, tmp_path):
    first, second, *_ = read_jsonl(sets("text") / "answers.jsonl")
    sheet = tmp_path / "p.csv"
    sheet.write_text(
        f"id,Sample,output,status\n{first['id']},,{right(first)},\n{second['id']},0,,error\n"
        f"{second['id']},1.0,,error\n{second['id']},1,{right(second)},\n"
        + "".join(f"{second['id']},{number},no,\n" for number in (2, 3, 4))
    )
    for scores in (hayrick.open(sets("text")).score(sheet), alone(sets("text"), sheet)):
        assert (scores["recall"], scores["counts"]["scored"], scores["counts"]["error"]) == (0.625, 2, 0)


def test_a_sample_with_no_answer_counts_as_a_guess_in_a_capacity(ledgers, tmp_path):
    cases = read_jsonl(ledgers / "answers.jsonl")
    rows = [{"id": case["id"], "output": right(case), "output_tokens": 2} for case in cases]
    rows += [row | {"output": "I give up.", "sample": 1} for row in rows]
    scores = hayrick.open(ledgers).score(write_jsonl(tmp_path / "p.jsonl", rows))
    assert scores["capacity"]["statements"] == 2 ** (4 - 0.5 + 3 * 0.5)
    assert (scores["budget"]["tokens_written"], scores["budget"]["replies"]) == (192, 96)


def test_samples_of_different_models_draw_a_warning(sets, tmp_path):
    case = read_jsonl(sets("text") / "answers.jsonl")[0]
    rows = [{"id": case["id"], "output": "no", "sample": n, "model": name} for n, name in enumerate("ab")]
    scores = hayrick.open(sets("text")).score(write_jsonl(tmp_path / "p.jsonl", rows))
    assert {"message": MIXED_SAMPLES, "cases": 1} in scores["warnings"]


@pytest.mark.parametrize(
    ("sample", "message"), [(0, "different output"), ("b", '"sample"'), (1.5, '"sample"')]
)
def test_a_conflict_within_a_sample_and_a_sample_that_is_no_number_are_refused(
    sets, tmp_path, sample, message
):
    case = read_jsonl(sets("text") / "answers.jsonl")[0]
    rows = [{"id": case["id"], "output": "a"}, {"id": case["id"], "output": "b", "sample": sample}]
    with pytest.raises(hayrick.HayrickError, match=f"line 2: .*{message}"):
        hayrick.open(sets("text")).score(write_jsonl(tmp_path / "p.jsonl", rows))


def test_every_sample_is_shown_and_the_report_takes_the_worst(scenes, cli, tmp_path):
    case = read_jsonl(scenes / "answers.jsonl")[0]
    rows = [
        {"id": case["id"], "output": f"Sure. {right(case)}"},
        {"id": case["id"], "output": "Eh?", "sample": 1},
    ]
    path = write_jsonl(tmp_path / "p.jsonl", rows)
    shown = cli("show", scenes, case["id"], "--predictions", path).out
    assert shown.index("Sure.") < shown.index("Eh?")
    assert score_file(scenes, path, Selection(), Options()).predictions[case["id"]].output == "Eh?"
