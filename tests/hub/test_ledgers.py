"""A set of ledgers on the Hub, and the code on its card."""

import io

import pyarrow.parquet as pq
import pytest
from helpers import build, write_ledger_recipe
from hub_helpers import publish, whole_version

import hayrick
from hayrick.cli.main import main

REPO = "owner/ledgers"


def prompts(built):
    return {case.id: case.prompt() for case in built.cases()}


def test_it_goes_there_and_back_with_the_ready_prompts_of_whole_loads(hub, cli, new_reader, tmp_path):
    keys = {"tokenizer": str(hub.tokenizer)}
    lengths = [case.length for case in build(write_ledger_recipe(tmp_path / "a", [64], **keys)).cases()]
    built = build(write_ledger_recipe(tmp_path, [16, 32, 64], ready_prompts=max(lengths) - 1, **keys))
    assert cli("publish", built.path, "--repo", REPO).status == 0
    files = hub.repos[REPO].files("v1.0.0")
    assert whole_version(files) == "1.0.0"
    ready = {
        name: pq.read_table(io.BytesIO(data)) for name, data in files.items() if name.startswith("prompts/")
    }
    assert [table["load"].to_pylist() for _, table in sorted(ready.items())] == [[16, 16], [32, 32]]
    rows = [row for table in ready.values() for row in table.to_pylist()]
    joined = {case["id"]: row["prefix"] + case["ending"] for row in rows for case in row["cases"]}
    assert joined == {case.id: case.prompt() for case in built.cases(max_load=32)}
    new_reader()
    assert cli("download", REPO, "--out", tmp_path / "copy", "--max-load", 16).status == 0
    assert cli("verify", tmp_path / "copy", "--deep").status == 0
    assert prompts(hayrick.open(tmp_path / "copy")) == prompts(hayrick.open(REPO)) == prompts(built)


def test_it_goes_in_a_suite_with_a_set_that_has_a_haystack(ledgers, make_set, cli, new_reader, tmp_path):
    publish([ledgers, make_set()], REPO, version="1.0.0")
    new_reader()
    assert cli("download", REPO, "--out", tmp_path / "copy").status == 0
    assert "16 to 64 statements" in (tmp_path / "copy" / "README.md").read_text()
    both = hayrick.open(tmp_path / "copy")
    assert prompts(both["ledgers"]) == prompts(hayrick.open(ledgers))
    assert {case.load for case in both.cases(max_load=32)} == {16, 32}
    assert {case.load for case in both.cases(max_length=300)} == {None, 16}


@pytest.fixture(scope="module")
def capacity(tmp_path_factory, _own_cache):
    out = tmp_path_factory.mktemp("capacity")
    assert main(["build", "capacity", "--max-load", "16", "--out", str(out)]) == 0
    return out


def test_the_suite_capacity_goes_there_and_back_in_four_media(capacity, hub, cli, new_reader, tmp_path):
    published = cli("publish", capacity, "--repo", REPO)
    assert published.status == 0, published.err
    new_reader()
    assert cli("download", REPO, "--out", tmp_path / "copy").status == 0
    ours, theirs = hayrick.open(capacity), hayrick.open(tmp_path / "copy")
    assert sorted(each.modality for each in theirs) == ["audio", "audiovisual", "text", "video"]
    for each in ours:
        copy = next(other for other in theirs if other.digest == each.digest)
        assert next(copy.cases()).messages() == next(each.cases()).messages()
    card = (tmp_path / "copy" / "README.md").read_text()
    assert card.count("Twemoji, copyright") == 2 and "example.jpeg" in card and "example.flac" in card
