import gzip
import json
import shutil

import pytest
from helpers import read_jsonl


@pytest.fixture
def lines(scenes):
    cases = read_jsonl(scenes / "answers.jsonl")
    return "".join(
        json.dumps({"id": c["id"], "output": ", ".join(c["answers"])}) + "\n" for c in cases
    ).encode()


def test_each_command_reads_a_gzipped_file(cli, scenes, lines, tmp_path):
    plain, packed = tmp_path / "plain.jsonl", tmp_path / "runs" / "my-1.7B.jsonl.gz"
    plain.write_bytes(lines)
    packed.parent.mkdir()
    packed.write_bytes(gzip.compress(lines))
    scores = [json.loads(cli("score", scenes, path, "--json").out) for path in (plain, packed, packed.parent)]
    assert scores[0] == scores[1] == scores[2] and scores[0]["counts"]["scored"] == 48
    assert cli("compare", scenes, plain, packed).status == 0
    assert cli("report", scenes, packed, "--out", tmp_path / "r.md").status == 0
    assert "| my-1.7B |" in (tmp_path / "r.md").read_text()


def test_a_suite_finds_a_sets_gzipped_file(cli, scenes, ledgers, lines, tmp_path):
    for folder in (scenes, ledgers):
        shutil.copytree(folder, tmp_path / "sets" / folder.name)
    (tmp_path / "scenes-1.0.0.jsonl.gz").write_bytes(gzip.compress(lines))
    scores = json.loads(cli("score", tmp_path / "sets", tmp_path, "--json").out)
    assert scores["sets"]["scenes"]["counts"]["scored"] == 48


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-20],
        lambda data: data[:-8] + bytes(8),
        lambda data: data[:10] + b"\xff" + data[11:],
    ],
)
def test_a_damaged_file_is_named(cli, scenes, lines, tmp_path, damage):
    (path := tmp_path / "p.jsonl.gz").write_bytes(damage(gzip.compress(lines)))
    result = cli("score", scenes, path)
    assert result.status == 1 and f"{path}: this gzip file is damaged" in result.err
