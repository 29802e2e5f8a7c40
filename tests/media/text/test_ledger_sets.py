"""Text sets whose scenes are ledgers."""

import pickle
import re
import shutil
from dataclasses import replace
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import GPT2, SMOL, build, read_jsonl, write_ledger_recipe
from recount import count, encode

import hayrick
from hayrick.case import StoredLedger
from hayrick.media.text.check import TextChecker
from hayrick.media.text.tokenizer import Tokenizer, find_tokenizer
from hayrick.store.manifest import file_record, manifest_text, read_manifest
from hayrick.store.reader import StoredSet
from hayrick.tasks.ledger import solve

T5, BERT = "google-t5/t5-small", "google-bert/bert-base-uncased"
OWN_PROMPT = "Read… all. Go:{context} {question}"


@pytest.mark.parametrize(
    ("tokenizer", "prompt"), [(GPT2, None), (GPT2, OWN_PROMPT), (SMOL, None), (T5, OWN_PROMPT), (BERT, None)]
)
def test_lengths_and_positions_recount_across_blocks(tmp_path, monkeypatch, cli, tokenizer, prompt):
    monkeypatch.setattr("hayrick.media.text.ledger._BLOCK_LINES", 21)
    built = build(
        write_ledger_recipe(tmp_path, [32, 64], {"prompt": prompt, "scenes": 1}, tokenizer=tokenizer)
    )
    decode = find_tokenizer(tokenizer, tmp_path).decode
    for case in built.cases():
        assert case.length == count(tokenizer, case.prompt())
    ids = list(encode(tokenizer, case.prompt()).ids)
    for needle in case.needles[1:]:
        assert (
            decode(ids[needle.position : needle.position + needle.size]).strip().lower().replace(" .", ".")
            == needle.text.lower()
        )
    assert cli("verify", built.path, "--deep").status == 0


def test_a_length_counts_the_template_and_the_reserve(tmp_path, cli):
    built = build(write_ledger_recipe(tmp_path, [16], tokenizer=SMOL, chat_template=True, reserve=100))
    template = built.manifest["tokenizer"]["template_tokens"]
    assert template > 10
    assert all(case.length == count(SMOL, case.prompt()) + template + 100 for case in built.cases())
    assert cli("verify", built.path, "--deep").status == 0


def test_a_tokenizer_that_loses_full_stops_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(Tokenizer, "decode", lambda self, ids: "word")
    with pytest.raises(hayrick.HayrickError, match="loses full stops"):
        build(write_ledger_recipe(tmp_path, [16]))


def test_a_context_is_shared_and_its_prompt_alone_gives_the_answer(ledgers):
    for _, group in groupby(hayrick.open(ledgers).cases(), key=lambda case: case.context):
        cases = list(group)
        assert len(cases) == 8
        assert len({case.prompt().removesuffix(case.question) for case in cases}) == 1
        for case in cases:
            pairs = re.findall(r"^The (.+) pays the (.+)\.$", case.prompt(), re.MULTILINE)
            assert pairs == [(needle.key, needle.value) for needle in case.needles]
            assert len(pairs) == case.load
            assert sorted(solve(pairs, case.question)) == sorted(case.answers)
            assert (case.needles[0].depth, case.needles[-1].depth) == (0, 100)


def test_a_line_of_answers_has_what_scoring_needs(ledgers):
    lines = read_jsonl(ledgers / "answers.jsonl")
    assert (
        len({(line["scene"], line["load"]) for line in lines}) == len({line["scene"] for line in lines}) == 6
    )
    for line in lines:
        assert line["id"].startswith(f"{line['task']}-{line['load']}-")
        assert line["loads"] == [16, 32, 64] and 0 < line["chance"] < 1
        assert line["cases_per_load"] == {"find": 4, "rank": 4, "total": 4, "mutual": 2, "balance": 2}
        assert 0 < len(line["needles"]) <= 8 and "candidates" not in line


def test_a_load_has_the_same_scenes_under_other_loads_and_tokenizers(ledgers, tmp_path):
    def scenes(built):
        return [(case.scene, case.prompt(), case.answers) for case in built.cases() if case.load == 32]

    other = build(write_ledger_recipe(tmp_path, [32], tokenizer=SMOL))
    assert scenes(other) == scenes(hayrick.open(ledgers)) != []
    assert scenes(build(write_ledger_recipe(tmp_path / "twin", [32], seed=2))) != scenes(other)


def test_the_deep_check_finds_a_wrong_length_or_position(ledgers):
    stored = StoredSet(ledgers)
    case = next(stored.cases())
    with pytest.raises(hayrick.HayrickError, match="the length measures"):
        TextChecker(stored)(replace(case, length=case.length + 1))
    ledger = case.ledger.read()
    positions = ledger.positions.copy()
    positions[5] += 1
    moved = StoredLedger(case.ledger.id, case.load, lambda: replace(ledger, positions=positions))
    in_scene = replace(case.in_scene, context=replace(case.in_scene.context, statements=moved))
    with pytest.raises(hayrick.HayrickError, match="should be 'The "):
        TextChecker(stored)(replace(case, in_scene=in_scene))


def test_a_ledger_that_was_edited_is_found_even_with_fresh_checksums(ledgers, tmp_path, cli):
    copy, name = shutil.copytree(ledgers, tmp_path / "copy"), "ledgers/part-00000.parquet"
    table = pq.read_table(copy / name)
    rows = table.to_pylist()
    rows[-1]["payees"].reverse()
    pq.write_table(pa.Table.from_pylist(rows, table.schema), copy / name, row_group_size=1)
    manifest = read_manifest(copy)
    manifest["files"][name] = file_record(copy / name)
    (copy / "manifest.json").write_text(manifest_text(manifest))
    result = cli("verify", copy)
    assert result.status == 1 and "does not hold the ledger" in result.err


def test_a_case_goes_to_a_worker_without_its_ledger(ledgers):
    case = list(StoredSet(ledgers).cases())[-1]
    needles, sent = case.all_needles(), pickle.dumps(case)
    assert pickle.loads(sent).all_needles() == needles
    assert sum(needle.text.encode() in sent for needle in needles) == len(case.needles)
