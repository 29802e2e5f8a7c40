"""Recipes with `loads`, and the commands on their sets."""

import csv
import json
import re
import subprocess
import sys
import tarfile

import pyarrow.parquet as pq
import pytest
from helpers import SMOL, build, read_jsonl, write_jsonl, write_ledger_recipe, write_scene_recipe
from recount import count

import hayrick


def ids(built, **selection):
    return [case.id for case in built.cases(**selection)]


@pytest.mark.parametrize(
    ("loads", "grid", "keys", "message"),
    [
        ([8, 16], {}, {}, "double from 16"),
        ([16, 48], {}, {}, "add 32"),
        ([100], {}, {}, "100 cannot be one"),
        ([2**21], {}, {}, "past the limit of 1,048,576"),
        ([], {}, {}, "is empty"),
        ([True], {}, {}, "is not a load"),
        ([16.0], {}, {}, "is not a load"),
        ([16], {"lengths": [1000]}, {}, "takes no 'lengths'"),
        ([16], {"tasks": ["lookup"]}, {}, "a ledger has no task 'lookup'"),
        ([16], {"lookup_keys": 9}, {}, "'lookup' among their 'tasks'"),
        ([16], {"task": "needle", "scenes": None}, {}, "takes no 'loads'"),
        ([16], {"task": "find"}, {}, 'write task = "scene"'),
        ([16], {"questions": 50}, {}, "too small for 50 questions"),
        ([16], {"prompt": "{question} {context}"}, {}, "must come after"),
        (None, {"lengths": [1000], "tasks": ["find"]}, {}, "give 'loads'"),
        (None, {"lengths": [1000]}, {}, "'source' is missing"),
        ([16], {}, {"source": "hay.txt"}, "takes no 'source'"),
    ],
)
def test_a_wrong_grid_is_refused_plainly(tmp_path, cli, loads, grid, keys, message):
    result = cli("build", write_ledger_recipe(tmp_path, loads, grid, **keys), "--out", tmp_path / "out")
    assert result.status == 1 and message in result.err


def test_a_build_up_to_a_load_has_its_own_digest_and_the_full_sets_ids(ledgers, tmp_path, cli):
    recipe, full = write_ledger_recipe(tmp_path, [16, 32, 64]), hayrick.open(ledgers)
    assert "32 text cases" in cli("build", recipe, "--max-load", 40, "--dry-run").out
    assert cli("build", recipe, "--max-load", 40, "--out", tmp_path).status == 0
    cut = hayrick.open(tmp_path / "ledgers-1.0.0-max-load-32")
    assert ids(cut) == ids(full, max_load=32) and len(cut) == 32 and cut.digest != full.digest
    assert read_jsonl(cut.path / "answers.jsonl")[0]["loads"] == [16, 32, 64]
    assert cli("build", cut.path / "manifest.json", "--out", tmp_path / "again").status == 0
    assert hayrick.open(tmp_path / "again" / cut.path.name).digest == cut.digest


def test_a_bundled_name_is_built_only_as_far_as_is_selected(empty_cache, cli):
    lowest = hayrick.open("capacity/text", max_load=16)
    assert len(lowest) == 128
    assert cli("show", "capacity/text", ids(lowest)[0]).status == 0
    assert cli("verify", "capacity/text", "--max-load", 16).status == 0
    assert [path.name for path in empty_cache.glob("sets/built/*/*/[!.]*")] == [
        "capacity-text-1.0.0-max-load-16"
    ]


def test_a_limit_that_does_not_fit_the_set_is_refused(ledgers, scenes, tmp_path, cli):
    recipe = write_ledger_recipe(tmp_path, [16])
    for arguments, message in [
        (["build", recipe, "--max-load", 8], "the lowest load is 16"),
        (["build", recipe, "--max-load", "lots"], "is not a load"),
        (["build", recipe, "--max-length", "1K"], "give --max-load"),
        (["build", write_scene_recipe(tmp_path, "hay.txt", ["2K"]), "--max-load", 16], "give --max-length"),
        (["verify", ledgers, "--max-load", 8], "the lowest load is 16"),
        (["verify", scenes, "--max-load", 16], "give --max-length"),
    ]:
        result = cli(*arguments)
        assert result.status == 1 and message in result.err


def test_a_length_selects_by_what_was_measured(ledgers):
    built = hayrick.open(ledgers)
    limit = min(case.length for case in built.cases() if case.load == 32)
    assert ids(built, max_length=limit) == [case.id for case in built.cases() if case.length <= limit]
    assert 16 < len(ids(built, max_length=limit)) < 32


def test_info_and_show_go_by_load(ledgers, cli):
    cases = list(hayrick.open(ledgers).cases())
    facts = json.loads(cli("info", ledgers, "--json", "--tokenizer", SMOL).out)
    assert facts["loads"] == [16, 32, 64]
    longest = [
        max(count(SMOL, case.prompt()) for case in cases if case.load == load) for load in facts["loads"]
    ]
    assert facts["tokens"] == {SMOL: longest}
    assert "3 loads (16 to 64 statements) x 2 scenes x 8 questions" in cli("info", ledgers).out
    shown = cli("show", ledgers, cases[-1].id).out
    assert "[... 48 more statements ...]" in shown and cases[-1].needles[-1].text in shown


def test_right_replies_reach_the_highest_load_in_the_sets_own_scorer(tmp_path):
    ledgers = build(write_ledger_recipe(tmp_path, [32, 64], {"scenes": 16})).path
    replies = [
        {"id": c.id, "output": "Answer: " + ", ".join(c.answers)} for c in hayrick.open(ledgers).cases()
    ]
    file = write_jsonl(tmp_path / "p.jsonl", replies)
    alone = [sys.executable, ledgers / "score.py", ledgers / "answers.jsonl", file, "--json"]
    capacity = json.loads(subprocess.run(alone, capture_output=True, check=True).stdout)["capacity"]
    assert (capacity["statements"], capacity["limited_by"]) == (round(64 * 2**0.5), "set")


def test_every_export_has_the_prompts_and_their_loads(ledgers, tmp_path, cli):
    cases = list(hayrick.open(ledgers).cases(max_load=32))

    def export(name, *flags):
        result = cli("export", ledgers, "--format", name, "--max-load", 32, "--out", tmp_path / name, *flags)
        assert result.status == 0, result.err
        return tmp_path / name

    expected = [(case.load, case.prompt()) for case in cases]
    assert [(row["load"], row["prompt"]) for row in read_jsonl(export("jsonl"))] == expected
    rows = [
        row
        for path in sorted(export("parquet").rglob("*.parquet"))
        for row in pq.read_table(path).to_pylist()
    ]
    assert [(row["load"], row["prompt"]) for row in rows] == expected
    assert (export("files") / cases[-1].id / "prompt.txt").read_text() == cases[-1].prompt()
    sheet = csv.DictReader(export("csv").read_text().splitlines())
    assert [int(row["load"]) for row in sheet] == [case.load for case in cases]
    with tarfile.open(next(export("webdataset").rglob("*.tar"))) as shard:
        assert shard.extractfile(f"{cases[0].id}.txt").read().decode() == cases[0].prompt()
    for service, model in [("openai", "gpt-5.6"), ("anthropic", "claude-x"), ("gemini", "gemini-x")]:
        sent = "".join(
            path.read_text() for path in export(f"{service}-batch", "--model", model).glob("*.jsonl")
        )
        texts = "".join(map(json.loads, re.findall(r'"(?:text|content)": ?("(?:[^"\\]|\\.)*")', sent)))
        assert all(case.prompt() in texts for case in cases), service
