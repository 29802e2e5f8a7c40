"""The set `gate/text`, its tasks, and a case's `reply_start`."""

import json
from collections import Counter

import pyarrow.parquet as pq
import pytest
from helpers import build, prose, write_jsonl, write_scene_recipe

import hayrick
from hayrick import HayrickError
from hayrick.media.text.check import tokenizer_of
from hayrick.runner.backends.started import shared_count
from hayrick.store.reader import StoredSet
from hayrick.tasks import scene
from hayrick.tasks.gate_task import gate_words

TASKS = scene.choose_tasks(["recall", "reworded", "pair", "borrow"])


@pytest.fixture(scope="module")
def gate():
    return hayrick.open("gate/text", max_length="1K")


@pytest.fixture(scope="module")
def cases(gate):
    return list(gate.cases(max_length="1K"))


def test_the_words_are_single_tokens_that_differ_early(gate):
    tokenizer, words = tokenizer_of(StoredSet(gate.path)), gate_words()
    assert len({word[:3] for word in words}) == len(words)
    assert {tokenizer.count(f" {word}") for word in words} == {1}


def test_the_largest_settings_need_no_pairs_of_words():
    largest = {key: each.allowed[-1] for task in TASKS.values() for key, each in task.settings.items()}
    assert sum(task.names_needed(largest) for task in TASKS.values()) <= len(gate_words())


def test_each_answer_follows_from_the_prompt_and_needs_all_its_targets(cases):
    assert list(Counter(case.scene for case in cases).values()) == [24] * 16
    for case in cases:
        assert scene.solve(scene.statements_in(case.prompt(), TASKS), case.question, TASKS) == case.answers
        targets = [needle.text for needle in case.needles if needle.role == "target"]
        assert scene.solve(targets, case.question, TASKS) == case.answers
        for left_out in targets:
            others = [needle.text for needle in case.needles if needle.text != left_out]
            assert scene.solve(others, case.question, TASKS) == []


def test_a_server_that_caches_reads_under_30_000_tokens_at_1k(gate, cases):
    tokenizer, template_tokens, read, held = tokenizer_of(StoredSet(gate.path)), 10, 0, []
    for case in cases:
        ids = tokenizer.ids(f"{case.prompt()}\n{case.reply_start}")
        read += len(ids) - shared_count(held, ids) + template_tokens
        held = ids
    assert 16_000 < read < 30_000


@pytest.mark.parametrize(
    ("reply", "score"),
    [(" {answer}.", 1), ("{start} **{answer}**.", 1), ("{start} {other}.", 0), ("{answer} or {other}", 0)],
)
def test_started_and_plain_replies_are_scored(gate, cases, tmp_path, cli, reply, score):
    def output(case):
        return reply.format(start=case.reply_start, answer=case.answers[0], other=case.candidates[0])

    path = write_jsonl(tmp_path / "p.jsonl", ({"id": case.id, "output": output(case)} for case in cases))
    by_task = json.loads(cli("score", gate.path, path, "--json").out)["by_task"]
    assert {task: by_task[task]["score"] for task in by_task} == dict.fromkeys(TASKS, score)


def test_the_card_and_the_report_explain_the_set(gate, cases, tmp_path, cli):
    assert "| `reply_start` |" in (gate.path / "README.md").read_text("utf-8")
    path = write_jsonl(tmp_path / "p.jsonl", ({"id": case.id, "output": case.answers[0]} for case in cases))
    assert cli("report", gate.path, path, "--out", tmp_path / "report.html").status == 0
    assert TASKS["borrow"].asks in (tmp_path / "report.html").read_text("utf-8")


def own_set(folder, grid):
    (folder / "book.txt").write_text(prose(600))
    return build(write_scene_recipe(folder, "book.txt", ["3K"], grid))


def test_only_the_cases_that_have_a_reply_start_store_and_export_one(tmp_path, cli):
    built = own_set(tmp_path, {"tasks": ["tally", "recall"]})
    assert built.manifest["format_version"] == 3
    assert cli("verify", built.path, "--deep").status == 0
    starts = {case.id: case.reply_start for case in built.cases()}
    for case in built.cases():
        (key,) = (
            {needle.key for needle in case.needles if needle.role == "target"} if case.reply_start else [None]
        )
        assert case.reply_start == (f"The code word for {key} is" if case.task == "recall" else None)
        assert ("Answer:" in case.question) == (case.task == "tally")
    assert cli("export", built.path, "--format", "jsonl", "--out", tmp_path / "cases.jsonl").status == 0
    assert cli("export", built.path, "--format", "parquet", "--out", tmp_path / "parquet").status == 0
    files = built.path / "answers.jsonl", tmp_path / "cases.jsonl"
    tables = [list(map(json.loads, file.read_text().splitlines())) for file in files]
    for rows in [*tables, pq.read_table(next((tmp_path / "parquet").glob("*.parquet"))).to_pylist()]:
        assert {row["id"]: row.get("reply_start") for row in rows} == starts


def test_more_chains_than_code_words_are_refused(tmp_path):
    with pytest.raises(HayrickError, match="raise 'recall_keys'"):
        own_set(tmp_path, {"tasks": ["recall", "borrow"], "recall_keys": 4, "borrow_chains": 5})
