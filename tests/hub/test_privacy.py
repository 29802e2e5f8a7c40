import json

import pytest
from helpers import write_recipe
from loopback_hub import Repo

from hayrick import bundled
from hayrick.builder.suites import find_recipes, is_twin
from hayrick.store.manifest import manifest_text

REPO = "owner/hay"
QUESTIONS = {"task": "questions", "file": "questions.csv"}


@pytest.fixture
def twin(hub, cli, make_set, tmp_path):
    make_set(name="other")
    recipe = write_recipe(tmp_path, "hay.txt", [300], license="cc0-1.0", tokenizer=str(hub.tokenizer))
    assert cli("build", recipe, "--seed", 4417, "--out", tmp_path / "out").status == 0
    return tmp_path / "out/hay-1.0.0-seed-4417"


@pytest.fixture
def stops(hub, cli):
    def publish(sets, *flags):
        hub.requests = []
        result = cli("publish", sets, "--repo", "owner/public", *flags)
        return result.status == 1 and "--reveal-answers" in result.err and not hub.requests

    return publish


def test_a_twin_stops_alone_in_a_suite_renamed_and_rebuilt(twin, stops, cli, tmp_path):
    assert stops(twin) and stops(twin, "--dry-run") and stops(twin, "--include-restricted")
    assert stops(twin.parent)
    renamed = twin.rename(twin.with_name("mine"))
    assert stops(renamed) and stops(twin.parent)
    again = ["--source", f"hay.txt={tmp_path / 'hay.txt'}", "--out", tmp_path / "again"]
    assert cli("build", renamed / "manifest.json", *again).status == 0
    assert stops(tmp_path / "again")


def test_a_twin_known_only_by_its_folder_stays_a_twin_once_downloaded(twin, stops, hub, cli, tmp_path):
    manifest = json.loads((twin / "manifest.json").read_text())
    del manifest["twin"], manifest["checksum"]
    (twin / "manifest.json").write_text(manifest_text(manifest))
    assert stops(twin)
    assert cli("publish", twin, "--repo", REPO, "--private").status == 0 and hub.repos[REPO].private
    assert cli("download", REPO, "--out", tmp_path / "copy").status == 0
    assert stops(tmp_path / "copy")


def test_a_bundled_recipe_with_another_seed_is_a_twin_in_any_folder(tmp_path):
    for recipe in find_recipes(["core", "starter/essays"]):
        assert is_twin({"recipe": recipe.resolved() | {"seed": 4417}}, tmp_path)
    for recipe in find_recipes([name for name in bundled.recipes() if "/" not in name]):
        assert not is_twin({"recipe": recipe.resolved()}, tmp_path)


def test_a_twin_goes_to_a_public_repository_only_with_reveal_answers(twin, hub, cli):
    hub.repos[REPO] = Repo()
    hub.repos[REPO].commit({})
    refused = cli("publish", twin, "--repo", REPO, "--private")
    assert refused.status == 1 and "is public" in refused.err
    assert not hub.repos[REPO].files() and not hub.blobs
    assert cli("publish", twin, "--repo", REPO, "--reveal-answers").status == 0
    assert "answers.jsonl" in hub.repos[REPO].files("v1.0.0")


@pytest.mark.parametrize(
    "grid",
    [
        QUESTIONS,
        {"needle": "The vault opens with {value}.", "question": "What opens the vault?"},
        {"values": ["Osprey", "Kestrel", "Merlin"]},
    ],
)
def test_your_own_words_stop_only_on_a_restricted_source(grid, make_set, stops, cli, tmp_path):
    (tmp_path / "questions.csv").write_text("needle,question,answer\nNotice is 45 days.,How long?,45 days\n")
    restricted = make_set([1000], grid=grid, license=None)
    assert stops(restricted) and stops(restricted, "--include-restricted")
    assert cli("publish", restricted, "--repo", REPO, "--private", "--dry-run").status == 0
    opened = make_set([1000], grid=grid, name="open")
    assert cli("publish", opened, "--repo", "owner/open", "--dry-run").status == 0
    assert stops(restricted.parent)


def test_a_recipe_parted_from_its_release_is_told_to_state_seed_0(make_set, cli, tmp_path):
    first = make_set()
    assert cli("publish", first, "--repo", REPO).status == 0
    first.rename(tmp_path / "first")
    assert "`seed = 0`" in cli("publish", make_set(seed=None), "--repo", REPO).err
