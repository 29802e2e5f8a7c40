import json
import subprocess
import sys

import pytest
from helpers import read_jsonl, write_jsonl
from made_up_climbs import climb


@pytest.fixture(scope="module")
def cases(ledgers_to_512):
    return read_jsonl(ledgers_to_512 / "answers.jsonl")


@pytest.fixture
def score(cli, ledgers_to_512, tmp_path):
    def run(rows, *, as_json=True):
        result = cli("score", ledgers_to_512, write_jsonl(tmp_path / "p.jsonl", rows), *["--json"] * as_json)
        assert result.status == 0, result.err
        return json.loads(result.out) if as_json else result.out

    return run


@pytest.mark.parametrize(
    ("model", "limited_by", "ending"),
    [
        ({"capacity": 14}, None, "climb:finished"),
        ({"capacity": 5000, "window": 1000}, "window", "climb:finished"),
        ({"capacity": 5000}, "run", "partial"),
    ],
)
def test_the_sets_own_scorer_agrees(score, cases, ledgers_to_512, tmp_path, model, limited_by, ending):
    ours = score(climb(cases, reply_limit=900, **model))
    command = [sys.executable, "score.py", "answers.jsonl", tmp_path / "p.jsonl", "--json"]
    own = json.loads(subprocess.run(command, cwd=ledgers_to_512, capture_output=True, check=True).stdout)

    assert ours["capacity"]["limited_by"] == limited_by and ours["signature"].endswith(f"|{ending}")
    for key in ("capacity", "budget", "coverage", "signature"):
        assert own[key] == ours[key]
    assert own["counts"].items() <= ours["counts"].items()
    for task, row in own["by_task"].items():
        assert row["capacity"] and row.items() <= ours["by_task"][task].items()


def test_a_finished_climb_is_whole_and_is_shown_by_load(score, cases):
    rows = climb(cases, 14, reply_limit=900, tokens=10)
    result, text = score(rows), score(rows, as_json=False)

    assert (result["counts"]["missing"], result["counts"]["not_needed"]) == (0, len(cases) - len(rows))
    assert [row["load"] for row in result["by_task"]["find"]["by_load"]] == [16, 32, 64, 128, 256, 512]
    assert not (result["by_length"] or result["effective_length"] or result["headline"] or result["warnings"])
    assert text.split()[:3] == ["load", "16", "32"] and "PARTIAL" not in text and "missing" not in text
    assert f"reply limit: 900 tokens; tokens written: {10 * len(rows):,} in" in text


def test_a_gap_in_a_climb_is_missing(score, cases):
    rows = climb(cases, 14)
    del rows[200]
    assert score(rows)["counts"]["missing"] and "PARTIAL" in score(rows, as_json=False)


@pytest.mark.parametrize(
    ("rate", "template", "capacity"),
    [(1, 0, 5000), (1, 30, 14), (0.85, 12, 5000), (1.3, 200, 14), (1.3, 200, 5000)],
)
def test_measured_lengths_are_not_taken_for_cuts(score, cases, rate, template, capacity):
    rows = climb(cases, capacity)
    for row in rows:
        row["prompt_tokens"] = round(rate * (row["prompt_tokens"] - 9)) + template
    assert score(rows)["warnings"] == []


def test_cut_ledgers_draw_a_warning(score, cases):
    rows = climb(cases, 5000)
    cut = [row for row in rows if row["prompt_tokens"] > 2048]
    for row in cut:
        row["prompt_tokens"] = 2048
    assert sum(warning["cases"] for warning in score(rows)["warnings"]) == len(cut)
