import json
import tomllib

import pytest
from helpers import ROOT, build, prose, read_jsonl, write_jsonl, write_recipe, write_scene_recipe

import hayrick
from hayrick.errors import HayrickError

ADVICE = "add `seed = 0`"
OWN_NEEDLE = {"needle": "Das Schiff heißt {value}.", "question": "Wie heißt das Schiff?"}


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "hay.txt").write_text(prose(1000))
    return lambda **keys: write_recipe(tmp_path, "hay.txt", [300], **keys)


def answers(built):
    return [case.answers for case in built.cases()]


def test_a_recipe_with_no_seed_gets_one_from_its_name(recipe, tmp_path):
    unstated = build(recipe(seed=None))
    assert unstated.manifest["recipe"]["seed"] == 97601307131615
    assert answers(build(recipe(seed=None, version="2.0.0"))) == answers(unstated)
    assert answers(build(recipe(seed=None, name="other"))) != answers(unstated)
    assert answers(build(recipe(seed=0), tmp_path / "zero")) != answers(unstated)


def test_every_bundled_recipe_states_its_seed():
    paths = list((ROOT / "builders").rglob("*.toml"))
    assert paths and not [path for path in paths if "seed" not in tomllib.loads(path.read_text("utf-8"))]


@pytest.mark.parametrize(("seed", "is_advised"), [(None, True), (5, False)])
def test_a_recipe_parted_from_its_set_or_predictions_is_told_to_state_seed_0(
    recipe, cli, tmp_path, seed, is_advised
):
    old, predictions = build(recipe(seed=0)), tmp_path / "old.jsonl"
    old.run(lambda case: case.answers[0], predictions, model="m")
    path = recipe(seed=seed)
    for command in [
        ("build", path, "--out", old.path.parent),
        ("score", path, predictions),
        ("score", path, predictions, "--skip-unknown"),
        ("report", path, predictions, "--out", tmp_path / "report.html"),
        ("compare", path, predictions, predictions),
    ]:
        result = cli(*command)
        assert result.status == 1 and (ADVICE in result.err) == is_advised, command
    new = build(path, tmp_path / "new")
    for use in (lambda: new.score(predictions), lambda: new.run(lambda case: "", predictions, model="m")):
        with pytest.raises(HayrickError) as raised:
            use()
        assert (ADVICE in str(raised.value)) == is_advised
    assert json.loads(cli("score", recipe(seed=0), predictions, "--json").out)["recall"] == 1


def test_your_own_needle_is_not_asked_for_as_a_magic_number(recipe, cli, tmp_path):
    built = build(recipe(seed=None, **OWN_NEEDLE))
    assert next(built.cases()).prompt().endswith("Wie heißt das Schiff?")
    again = ["--source", f"hay.txt={tmp_path / 'hay.txt'}", "--out", tmp_path / "again"]
    assert cli("build", built.path / "manifest.json", *again).status == 0
    assert hayrick.open(tmp_path / "again/hay-1.0.0").digest == built.digest


def test_out_holds_nothing_but_sets_after_a_build_and_a_failed_one(recipe, cli, tmp_path):
    out = tmp_path / "out"
    assert [cli("build", recipe(seed=seed), "--out", out).status for seed in (0, 0, 1)] == [0, 0, 1]
    assert [path.name for path in out.iterdir()] == ["hay-1.0.0"]
    assert not list(out.rglob(".*"))


def test_a_new_length_of_scenes_keeps_the_ids_of_shorter_lengths_only(recipe, tmp_path):
    def ids(*lengths):
        built = build(write_scene_recipe(tmp_path, "hay.txt", lengths), tmp_path / "-".join(lengths))
        return [{case.id for case in built.cases(lengths=length)} for length in ("2K", "4K")]

    before, between = ids("2K", "4K"), ids("2K", "3K", "4K")
    assert ids("2K", "4K", "5K") == before
    assert between[0] == before[0] and not between[1] & before[1]


def test_an_answer_mark_is_on_every_line_and_changes_the_digest_but_no_id(recipe, cli, tmp_path):
    unmarked, marked = build(recipe()), build(recipe(answer_mark="Antwort"), tmp_path / "marked")
    plain_lines, lines = (read_jsonl(each.path / "answers.jsonl") for each in (unmarked, marked))
    assert {line["answer_mark"] for line in lines} == {"Antwort"}
    assert "answer_mark" not in plain_lines[0] and "answer_mark" not in unmarked.manifest["recipe"]
    assert [line["id"] for line in lines] == [line["id"] for line in plain_lines]
    assert marked.digest != unmarked.digest and cli("verify", marked.path).status == 0
    rows = [{"id": line["id"], "output": f"Antwort: {line['answers'][0]}"} for line in lines]
    assert marked.score(write_jsonl(tmp_path / "p.jsonl", rows))["recall"] == 1


@pytest.mark.parametrize("mark", ["", " : ", "a\nb", "a" * 101, 3, ["Antwort"]])
def test_a_bad_answer_mark_is_refused(recipe, mark):
    with pytest.raises(HayrickError, match="answer_mark"):
        build(recipe(answer_mark=mark))
