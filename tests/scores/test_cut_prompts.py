"""Prompts that a server cut, in files that `hayrick run` did not write."""

import json

import pytest
from helpers import build, prose, read_jsonl, write_jsonl, write_recipe

from hayrick.scores.cuts import CUT, FEW_TOKENS
from hayrick.scores.scored import Options, score_file
from hayrick.selection import Selection

LENGTHS = [1000, 2000, 4000, 8000]


@pytest.fixture(scope="module")
def ladder(tmp_path_factory, _own_cache):
    folder = tmp_path_factory.mktemp("ladder")
    (folder / "book.txt").write_text(prose(2000))
    return build(write_recipe(folder, folder / "book.txt", LENGTHS)).path


def plain(case, tokens):
    return {"id": case["id"], "output": case["answers"][0], "prompt_tokens": tokens}


def batch(case, tokens, model="m"):
    choice = {"finish_reason": "stop", "message": {"content": case["answers"][0]}}
    body = {"model": model, "choices": [choice], "usage": {"prompt_tokens": tokens}}
    return {"custom_id": case["id"], "response": {"status_code": 200, "body": body}}


def counted(folder, counts, row):
    cases = read_jsonl(folder / "answers.jsonl")
    by_length = dict(zip(sorted({case["length"] for case in cases}), counts, strict=True))
    return [row(case, by_length[case["length"]]) for case in cases]


def outcome(folder, path, **selection):
    summary = score_file(folder, path, Selection(**selection), Options()).summary
    return summary["counts"]["too_long"], {each["message"]: each["cases"] for each in summary["warnings"]}


@pytest.mark.parametrize(
    ("counts", "cut", "few"),
    [
        ([1010, 2010, 4010, 8010], 0, 0),
        ([800, 1600, 3200, 6400], 0, 0),
        ([600, 1200, 2400, 4800], 0, 12),
        ([1000, 2000, 2048, 2048], 6, 0),
        ([1000, 2000, 4000, 4096], 3, 0),
    ],
)
def test_a_cut_is_too_long_in_a_batch_and_a_warning_in_a_plain_file(ladder, tmp_path, counts, cut, few):
    path = write_jsonl(tmp_path / "plain.jsonl", counted(ladder, counts, plain))
    assert outcome(ladder, path) == (0, {FEW_TOKENS: cut + few} if cut + few else {})
    path = write_jsonl(tmp_path / "batch.jsonl", counted(ladder, counts, batch))
    assert outcome(ladder, path) == (cut, {CUT: cut} if cut else {FEW_TOKENS: few} if few else {})


def test_a_cut_in_an_inspect_log_is_too_long_whatever_is_selected(ladder, tmp_path):
    def sample(case, tokens):
        choice = {"stop_reason": "stop", "message": {"content": "1"}}
        return {"id": case["id"], "output": {"choices": [choice], "usage": {"input_tokens": tokens}}}

    samples = counted(ladder, [1000, 2000, 4000, 4000], sample)
    path = tmp_path / "log.json"
    path.write_text(json.dumps({"version": 2, "eval": {"model": "m"}, "samples": samples}))
    assert outcome(ladder, path) == outcome(ladder, path, lengths=[8000]) == (3, {CUT: 3})


def test_one_models_counts_show_no_cut_in_anothers(ladder, tmp_path):
    def row(case, tokens):
        return batch(case, tokens, "wordy" if case["length"] < 8000 else "compact")

    path = write_jsonl(tmp_path / "p.jsonl", counted(ladder, [1600, 3200, 6400, 6400], row))
    assert outcome(ladder, path)[0] == 0


def test_a_reserve_is_no_cut(tmp_path):
    (tmp_path / "book.txt").write_text(prose(500))
    folder = build(write_recipe(tmp_path, tmp_path / "book.txt", [1000], reserve=700)).path
    assert outcome(folder, write_jsonl(tmp_path / "p.jsonl", counted(folder, [300], plain))) == (0, {})


def test_only_a_scenes_highest_count_is_judged(scenes, tmp_path):
    cases = read_jsonl(scenes / "answers.jsonl")
    firsts = {case["context"]: case["id"] for case in reversed(cases)}
    rows = [plain(case, case["length"] if case["id"] in firsts.values() else 60) for case in cases]
    assert outcome(scenes, write_jsonl(tmp_path / "p.jsonl", rows)) == (0, {})
    rows[0]["prompt_tokens"] = 200
    assert outcome(scenes, write_jsonl(tmp_path / "p.jsonl", rows)) == (0, {FEW_TOKENS: 12})
