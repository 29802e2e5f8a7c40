"""To kvpress and back: the data set that its evaluation loads, and the table that it saves with pandas."""

import json

import pytest
from helpers import build, prose, read_jsonl, write_scene_recipe

import hayrick
from hayrick.sources.own_output import is_own_file


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """Two of the gate's tasks, at its shortest length."""
    folder = tmp_path_factory.mktemp("gate")
    (folder / "book.txt").write_text(prose(600))
    grid = {"tasks": ["recall", "pair"], "scenes": 16, "questions": 3}
    return build(write_scene_recipe(folder, "book.txt", ["1K"], grid)).path


@pytest.fixture
def exported(cli, tmp_path):
    from datasets import load_dataset

    def load(folder, *selection):
        out = tmp_path / "-".join(("export", *selection))
        assert cli("export", folder, "--format", "kvpress", "--out", out, *selection).status == 0
        return load_dataset(str(out), split="test", cache_dir=str(tmp_path / "cache")).to_pandas()

    return load


def right_replies(table):
    return [f'I looked, and found "it".\nAnswer: {", ".join(answers)}' for answers in table["answer"]]


def save(path, table, replies, ratio=0.5):
    """kvpress's columns come in any order."""
    results = table.assign(predicted_answer=replies, compression_ratio=ratio).drop(columns="context")
    results[sorted(results.columns, reverse=True)].to_csv(path, index=False)
    return path


@pytest.mark.parametrize(("name", "reply_tokens"), [("gate", 64), ("scenes", 4096), ("ledgers", 4096)])
def test_each_prompt_is_a_shared_context_and_a_question(name, reply_tokens, request, exported):
    folder = request.getfixturevalue(name)
    table, cases = exported(folder), list(hayrick.open(folder).cases())
    for row, case in zip(table.itertuples(), cases, strict=True):
        assert row.context + row.question == case.prompt()
        assert (row.id, list(row.answer)) == (case.id, case.answers)
        assert case.question in row.question and case.question not in row.context
        assert all(needle.text in row.context for needle in case.needles)
    assert table["context"].nunique() == len({case.context for case in cases})
    assert set(table["answer_prefix"]) == {""} and set(table["max_new_tokens"]) == {reply_tokens}


def test_a_selection_does_not_move_the_end_of_a_context(scenes, exported):
    assert set(exported(scenes, "--task", "lookup")["context"]) == set(exported(scenes)["context"])


@pytest.mark.parametrize(("modality", "why"), [("text", "share a context"), ("video", "is for text sets")])
def test_other_sets_are_refused(sets, cli, tmp_path, modality, why):
    result = cli("export", sets(modality), "--format", "kvpress", "--out", tmp_path / "out")
    assert result.status == 1 and why in result.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["gate", "scenes", "ledgers"])
def test_a_folder_of_results_is_scored_with_blank_replies_as_misses(name, request, exported, cli, tmp_path):
    folder, results = request.getfixturevalue(name), tmp_path / "results"
    table = exported(folder)
    results.mkdir()
    save(results / "predictions.csv", table, ["", "\n", *right_replies(table)[2:]])
    (results / "metrics.json").write_text('{"rows": 48}')
    scores = json.loads(cli("score", folder, results, "--json").out)
    by_task = scores["by_task"].values()
    assert sum(each["scored"] for each in by_task) == len(table)
    assert sum(each["scored"] * each["strict_score"] for each in by_task) == pytest.approx(len(table) - 2)


def test_compare_fails_a_press_that_loses_answers(gate, exported, cli, tmp_path):
    table = exported(gate)
    replies = right_replies(table)
    whole = save(tmp_path / "whole.csv", table, replies, ratio=0)
    replies[::2] = ["It is not stated."] * (len(table) // 2)
    pressed = save(tmp_path / "pressed.csv", table, replies)
    assert cli("compare", gate, whole, pressed, "--fail-on-regression").status == 3
    assert cli("compare", gate, whole, whole, "--fail-on-regression").status == 0


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (
            b"predicted_answer,compression_ratio\notter,0.5\n",
            "line 1: these results of kvpress have no column id",
        ),
        (b'id,answer_prefix,predicted_answer\nID,,"a\nb"\nID,\n', "line 4: this row has 2 cells"),
        (b'id,answer_prefix,predicted_answer\nID,,"cut sho', "line 2: unexpected end of data"),
        (b"id,answer_prefix,predicted_answer\nID,,caf\xe9\n", "can't decode"),
    ],
)
def test_a_damaged_table_is_refused(scenes, cli, tmp_path, content, why):
    case_id = read_jsonl(scenes / "answers.jsonl")[0]["id"]
    (tmp_path / "predictions.csv").write_bytes(content.replace(b"ID", case_id.encode()))
    result = cli("score", scenes, tmp_path / "predictions.csv")
    assert result.status == 1 and why in result.err


def test_neither_file_can_become_a_haystack(scenes, exported, tmp_path):
    table = exported(scenes)
    assert is_own_file(next((tmp_path / "export").iterdir()))
    assert is_own_file(save(tmp_path / "predictions.csv", table, ""))
