"""A release's eval.yaml, and the entries that name its tasks."""

import io

import pyarrow.parquet as pq
import pytest
import yaml
from helpers import build, read_jsonl, write_jsonl, write_ledger_recipe
from hub_helpers import publish
from huggingface_hub import DatasetCard, parse_eval_result_entries
from loopback_hub import Repo
from made_up_climbs import climb

import hayrick

REPO = "owner/bench"


def right(cases):
    return [{"id": case["id"], "output": f"Answer: {', '.join(case['answers'])}"} for case in cases]


def task_ids(hub):
    return [task["id"] for task in yaml.safe_load(hub.repos[REPO].files()["eval.yaml"])["tasks"]]


@pytest.fixture
def enter(hub, cli, tmp_path):
    """Reports on some rows, and gives the command's result and the entries."""

    def report(rows, *more, sets=REPO):
        out = tmp_path / ".eval_results" / "bench.yaml"
        out.unlink(missing_ok=True)
        result = cli("report", sets, write_jsonl(tmp_path / "p.jsonl", rows), *more, "--out", out)
        assert out.exists() == (result.status == 0)
        return result, parse_eval_result_entries(yaml.safe_load(out.read_text())) if out.exists() else []

    return report


def test_a_suite_lists_each_leaderboard_with_a_config_of_its_card(hub, sets, scenes, ledgers):
    description = "a: b\n- [c] # d"
    publish([sets("text"), scenes, ledgers], REPO, description=description)
    files = hub.repos[REPO].files("v1.0.0")
    stated = yaml.safe_load(files["eval.yaml"])
    configs = {each["config_name"] for each in DatasetCard(files["README.md"].decode()).data["configs"]}
    ledger_id = f"{hayrick.open(ledgers).name}-1.0.0"

    assert (stated["name"], stated["description"]) == ("bench", description)
    assert set(task_ids(hub)) == {ledger_id, "scenes-1.0.0-2K", "scenes-1.0.0-4K", "text-1.0.0-needle"}
    assert {task["config"] for task in stated["tasks"]} <= configs
    # Or Inspect's stock task would score questions that have no context.
    tables = [pq.read_schema(io.BytesIO(data)) for name, data in files.items() if "/cases/" in name]
    assert tables and not any(stated["tasks"][0]["field_spec"]["input"] in each.names for each in tables)


def test_a_new_version_updates_the_file_until_its_owner_edits_it(hub, cli, make_set):
    for version in ("1.0.0", "1.1.0"):
        assert cli("publish", make_set(version=version), "--repo", REPO).status == 0
        assert task_ids(hub) == [f"hay-{version}-needle"]
    repo = hub.repos[REPO]
    edited = repo.files()["eval.yaml"].replace(b"name: hay", b"name: My hay")
    repo.commit(repo.files() | {"eval.yaml": edited})
    result = cli("publish", make_set(version="1.2.0"), "--repo", REPO)
    assert result.status == 0 and repo.files("v1.2.0")["eval.yaml"] == edited
    assert "stays as it is" in result.err and "hay-1.2.0-needle" in result.err


def test_a_file_written_before_the_first_release_is_kept(hub, cli, make_set):
    hub.repos[REPO] = Repo()
    hub.repos[REPO].commit({"eval.yaml": b"name: mine\n"})
    assert cli("publish", make_set(), "--repo", REPO).status == 0
    assert hub.repos[REPO].files("v1.0.0")["eval.yaml"] == b"name: mine\n"


def test_only_a_finished_tier_is_entered(hub, cli, scenes, enter, tmp_path):
    cli("publish", scenes, "--repo", REPO)
    rows = right(read_jsonl(scenes / "answers.jsonl"))
    _, entries = enter(rows)
    assert [(e.dataset_id, e.task_id, e.value) for e in entries] == [(REPO, id, 100) for id in task_ids(hub)]
    assert entries[0].notes.endswith(hayrick.open(scenes).score(tmp_path / "p.jsonl")["signature"])

    result, entries = enter(rows[:-1])
    assert [e.task_id for e in entries] == [
        "scenes-1.0.0-2K"
    ] and "no entry for scenes-1.0.0-4K" in result.err
    assert "no whole result" in enter(rows[1:])[0].err
    assert "OWNER/NAME" in enter(rows, sets=scenes)[0].err
    assert "one model" in enter(rows, write_jsonl(tmp_path / "other.jsonl", rows))[0].err


def test_a_task_is_entered_only_from_the_whole_set(hub, cli, sets, enter):
    cli("publish", sets("text"), "--repo", REPO)
    rows = right(read_jsonl(sets("text") / "answers.jsonl"))
    (entry,) = enter([rows[0] | {"output": "No."}, *rows[1:]])[1]
    assert ([entry.task_id], entry.value) == (task_ids(hub), 83.33)
    assert "not scored" in enter(rows[1:])[0].err
    assert "not scored" in enter(rows, "--max-length", 300)[0].err


def test_a_capacity_is_entered_but_a_bound_is_not(hub, cli, enter, tmp_path):
    built = build(write_ledger_recipe(tmp_path, [16, 32, 64], tokenizer=str(hub.tokenizer)))
    cli("publish", built.path, "--repo", REPO)
    cases = read_jsonl(built.path / "answers.jsonl")

    def knows_up_to(load):
        pairs = zip(cases, right(cases), strict=True)
        return [row if case["load"] <= load else row | {"output": "No idea."} for case, row in pairs]

    (entry,) = enter(knows_up_to(32))[1]
    assert ([entry.task_id], entry.value) == (task_ids(hub), round(2**5.5))
    assert "at least 91 statements is only a bound" in enter(knows_up_to(64))[0].err
    assert "under 16 statements is only a bound" in enter(knows_up_to(0))[0].err
    assert "only a bound" in enter(climb(cases, 5000, window=cases[-1]["length"] * 0.8))[0].err
    assert "not finished" in enter(knows_up_to(32)[:-1])[0].err
