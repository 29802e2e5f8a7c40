import json

import pytest
from helpers import SMOL, prose, read_jsonl, write_jsonl, write_recipe, write_scene_recipe


@pytest.fixture
def answered(tmp_path):
    def write(name, folder, is_right=lambda case: True, **fields):
        rows = [
            {
                "id": case["id"],
                "output": "Answer: " + (", ".join(case["answers"]) if is_right(case) else "no"),
            }
            for case in read_jsonl(folder / "answers.jsonl")
        ]
        return write_jsonl(tmp_path / f"{name}.jsonl", [row | fields for row in rows])

    return write


def test_a_regression_exits_with_3_only_under_the_flag(cli, scenes, answered):
    good, bad = answered("good", scenes), answered("bad", scenes, lambda case: case["length"] == 2000)
    result = cli("compare", scenes, good, bad, "--json", "--fail-on-regression")
    found = json.loads(result.out)
    assert (result.status, found["regression"], found["difference"]) == (3, True, -0.5)
    assert found["interval"][0] < -0.5 < found["interval"][1] < 0
    printed = cli("compare", scenes, good, bad)
    assert printed.status == 0 and printed.out.endswith(f"{found['sentence']}\nREGRESSION\n")
    assert cli("compare", scenes, good, good, "--fail-on-regression").status == 0
    tiny = cli("compare", scenes, good, bad, "--fail-on-regression", "--max-length", "2K", "--json")
    assert (tiny.status, json.loads(tiny.out)["verdict"]) == (4, "inconclusive")


def test_both_models_are_named_with_the_settings_that_differ(cli, scenes, answered):
    settings = {"model": "parent", "temperature": 0, "extra_body": {"reasoning_effort": "high"}}
    changed = {"model": "child\x1b[2J", "temperature": 0, "sys\x1btem": "Be\x9b brief"}
    files = answered("a", scenes, settings=settings), answered("b", scenes, settings=changed)
    text = cli("compare", scenes, *files).out
    assert "baseline:  parent (" in text and "candidate: child [2J (" in text
    assert 'extra_body.reasoning_effort was "high", and is not set' in text and "temperature was" not in text
    assert text.replace("\n", "").isprintable()
    (found,) = json.loads(cli("compare", scenes, *files, "--json").out)["sets"].values()
    assert found["settings_that_differ"]["extra_body.reasoning_effort"] == ["high", None]


@pytest.mark.parametrize("write", [write_scene_recipe, write_recipe])
def test_twins_pair_across_tokenizers_and_never_across_seeds(cli, tmp_path, answered, write):
    (tmp_path / "book.txt").write_text(prose(600))
    recipe = write(tmp_path, "book.txt", ["2K"])

    def built(name, *flags):
        assert cli("build", recipe, "--out", tmp_path / name, "--jobs", 1, *flags).status == 0
        (folder,) = (tmp_path / name).glob("[!.]*")
        return folder

    own, twin, private = built("own"), built("twin", "--tokenizer", SMOL), built("private", "--seed", 5)
    cases = read_jsonl(own / "answers.jsonl")
    assert {case["id"] for case in cases}.isdisjoint(
        case["id"] for case in read_jsonl(twin / "answers.jsonl")
    )

    def is_right(case):
        return case["answers"] != cases[0]["answers"]

    files = answered("a", own, is_right), answered("b", twin, is_right)
    found = json.loads(cli("compare", own, *files, "--candidate-set", twin, "--json").out)
    (counts,) = (each["counts"] for each in found["sets"].values())
    assert found["cases"] == len(cases) and 0 < found["baseline"] < 1 and not any(counts.values())
    one = cli("compare", own, *files, "--candidate-set", twin, "--json", "--case", cases[1]["id"])
    assert json.loads(one.out)["cases"] == 1
    assert "--candidate-set" in cli("compare", own, *files).err
    refused = cli("compare", own, files[0], answered("c", private), "--candidate-set", private)
    assert refused.status == 1 and "different seeds" in refused.err


def test_another_set_is_no_twin(cli, scenes, sets, answered):
    other = sets("text")
    result = cli("compare", scenes, answered("a", scenes), answered("b", other), "--candidate-set", other)
    assert result.status == 1 and "no twin" in result.err


def test_the_tolerance_decides_on_log_probabilities(cli, scenes, answered):
    files = answered("a", scenes, logprob=-0.5), answered("b", scenes, logprob="-0.75")
    assert cli("compare", scenes, *files, "--fail-on-regression", "--tolerance", 0.2).status == 3
    assert cli("compare", scenes, *files, "--fail-on-regression", "--tolerance", 0.3).status == 0
    none = answered("c", scenes, logprob=None)
    assert cli("compare", scenes, files[0], none, "--fail-on-regression").status == 4
    for bad in ("-1", "nan", "much"):
        assert "not a number of nats" in cli("compare", scenes, *files, f"--tolerance={bad}").err


@pytest.mark.parametrize("logprob", [0.1, float("-inf"), float("nan"), "low", False, [-1], -(10**400)])
def test_a_log_probability_that_cannot_be_one_is_refused(cli, scenes, answered, logprob):
    result = cli("compare", scenes, answered("a", scenes, logprob=0), answered("b", scenes, logprob=logprob))
    assert result.status == 1 and 'b.jsonl: line 1: "logprob" must be' in result.err


def test_ledgers_pair_across_tokenizers(cli, tmp_path, answered):
    def built(name, *flags):
        assert cli("build", "capacity/text", "--max-load", 64, "--out", tmp_path / name, *flags).status == 0
        (folder,) = (tmp_path / name).glob("[!.]*")
        return folder

    own, twin = built("own"), built("twin", "--tokenizer", SMOL)
    files = answered("a", own), answered("b", twin, lambda case: case["load"] < 64)
    found = json.loads(cli("compare", own, *files, "--candidate-set", twin, "--json").out)
    assert found["regression"] and found["capacity"]["ratio"]["ratio"] == pytest.approx(0.5)
    lower = cli("compare", own, *files, "--candidate-set", twin, "--max-load", 32, "--task", "find")
    assert "ruled out on loads up to 32" in lower.out
