"""The results of real models that the repository keeps."""

import gzip
import json
import shutil

import pytest
import rescore_results as tool
from helpers import ROOT, read_jsonl
from made_up_climbs import climb

from hayrick.errors import HayrickError


def test_both_readmes_hold_what_the_predictions_give():
    for path, text in tool.pages(ROOT, tool.rescore(ROOT)).items():
        assert path.read_text(encoding="utf-8") == text, "run make results"


def test_a_model_with_one_task_is_shown_on_that_task_alone(ledgers_to_512, tmp_path):
    cases = read_jsonl(ledgers_to_512 / "answers.jsonl")
    find = [case for case in cases if case["task"] == "find" and case["load"] <= 32]
    runs = {
        "all": climb(cases, 8),
        "one-1.7B": [{"id": case["id"], "output": f"Answer: {case['answers'][0]}"} for case in find],
    }
    (tmp_path / tool.PREDICTIONS).mkdir(parents=True)
    for name, rows in runs.items():
        data = gzip.compress("\n".join(map(json.dumps, rows)).encode())
        (tmp_path / tool.PREDICTIONS / f"{name}.jsonl.gz").write_bytes(data)
    for name in ("README.md", "results/README.md"):
        shutil.copyfile(ROOT / name, tmp_path / name)

    report = tool.rescore(tmp_path)
    row = "| one-1.7B | not run | at least 45 | not run | not run | not run | not run | not counted |"
    assert [row in text for text in tool.pages(tmp_path, report).values()] == [True, True]
    figure = tool.picture(report)
    labels = [text.get_text() for text in figure.legends[0].texts]
    assert labels == ["all", "one-1.7B (run only on find)", "guessing"]
    squares = [
        sum(len(line.get_xdata()) for line in a.lines if line.get_marker() == "s") for a in figure.axes
    ]
    assert squares == [2, 0, 0, 0, 0]

    (tmp_path / "README.md").write_text("No markers.")
    with pytest.raises(HayrickError, match="must have the lines"):
        tool.pages(tmp_path, report)
