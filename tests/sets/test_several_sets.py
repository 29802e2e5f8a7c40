"""Commands on several sets, a recipe, a bundled name or a name on the Hub."""

import json
import shutil

import pytest
from helpers import SMOL, build, prose, read_jsonl, write_jsonl, write_recipe, write_scene_recipe
from loopback import JsonHandler, LoopbackServer

import hayrick
from hayrick import bundled
from hayrick.selection import Selection
from hayrick.sets.choose import Need, choose
from hayrick.sets.find import find_sets
from hayrick.store import manifest


class TextOnlyHandler(JsonHandler):
    def do_POST(self):
        parts = json.loads(self.read_body())["messages"][0]["content"]
        if any(part["type"] != "text" for part in parts):
            self.server.refused += 1
            kind = "image" if any(part["type"] == "image_url" for part in parts) else "audio"
            status, body = (
                500,
                {"error": {"message": f"{kind} input is not supported - hint: provide the mmproj"}},
            )
        else:
            self.server.asked += 1
            reply = self.server.answers["".join(part["text"] for part in parts)]
            status, body = 200, {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}
        self.send(status, json.dumps(body).encode())


def right(case):
    return "Answer: " + ", ".join(case.answers)


@pytest.fixture(scope="module")
def suite(tmp_path_factory, sets, scenes):
    """Text, scenes, video and NLL."""
    folder = tmp_path_factory.mktemp("suite")
    for built in (sets("text"), sets("video"), scenes):
        shutil.copytree(built, folder / "sets" / built.name)
    (folder / "book.txt").write_text(prose(100))
    build(write_recipe(folder, "book.txt", [300], None, {"task": "nll"}, name="losses"), folder / "sets")
    return folder / "sets"


@pytest.fixture
def server(suite, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with LoopbackServer(TextOnlyHandler, "/v1") as server:
        server.asked = server.refused = 0
        server.answers = {case.prompt(): right(case) for case in hayrick.open(suite, modality="text").cases()}
        server.flags = ["--model", "m", "--base-url", server.url, "--concurrency", 1]
        yield server


@pytest.fixture(scope="module")
def perfect(suite, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "perfect"
    hayrick.open(suite).run(right, out, model="perfect")
    return out


def test_a_run_skips_and_names_what_does_not_apply(cli, suite, server, tmp_path):
    ran = cli("run", suite, *server.flags, "--out", tmp_path / "m")
    assert ran.status == 0 and (server.asked, server.refused) == (54, 1)
    assert "skipping losses: its cases ask no question" in ran.err and "skipping video: " in ran.err
    assert ran.err.index("scenes: will send 48 cases") < ran.err.index("asking")
    assert "== scenes ==" in ran.out and "up to 4K     100.0%" in ran.out
    assert sorted(path.name for path in (tmp_path / "m").iterdir()) == [
        "scenes-1.0.0.jsonl",
        "text-1.0.0.jsonl",
    ]
    scored = cli("score", suite, tmp_path / "m", "--json")
    by_set = json.loads(scored.out)["sets"]
    assert by_set["text"]["recall"] == by_set["scenes"]["headline"]["4K"]["score"] == 1 and len(by_set) == 2
    assert "skipping video: there is no video-1.0.0.jsonl" in scored.err
    assert json.loads(cli("score", suite / "text-1.0.0", tmp_path / "m", "--json").out) == by_set["text"]


def test_another_model_adds_no_set_to_a_folder(cli, suite, server, tmp_path):
    flags = [*server.flags, "--out", tmp_path / "m", "--modality", "text"]
    assert cli("run", suite, *flags, "--task", "needle").status == 0
    asked = server.asked
    ran = cli("run", suite, *flags, "--model", "other")
    assert ran.status == 1 and "was made with model 'm', not 'other'" in ran.err
    assert server.asked == asked and not (tmp_path / "m" / "scenes-1.0.0.jsonl").exists()


def test_one_limit_on_tokens_holds_for_all_the_sets(cli, suite, server, tmp_path):
    flags = [*server.flags, "--out", tmp_path / "m", "--modality", "text", "--max-total-tokens", 144_700]
    assert cli("run", suite, *flags).status == 0
    assert server.asked == 48 + 2  # 144,000 tokens of scenes, then two cases of 300


def test_a_dry_run_adds_up_the_sets_and_sends_nothing(cli, suite, server, tmp_path):
    said = cli("run", suite, *server.flags, "--out", tmp_path / "m", "--modality", "text", "--dry-run").out
    assert f"in all:\n  input: {144_000 + 3 * 6300:,} tokens sent" in said
    assert not server.asked and not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("flags", "counts"),
    [
        (["--lengths", "300,2K"], {"scenes": 24, "text": 3}),
        (["--task", "walk"], {"scenes": 8}),
        (["--max-length", "10s"], {"video": 3}),
        (["--depths", "50"], {"text": 2, "video": 2}),
        (["--modality", "video"], {"video": 6}),
    ],
)
def test_each_set_takes_the_part_of_a_selection_that_it_has(cli, suite, perfect, flags, counts):
    by_set = json.loads(cli("score", suite, perfect, "--json", *flags).out)["sets"]
    assert {name: scores["counts"]["cases"] for name, scores in by_set.items()} == counts


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--lengths", "300,301"], "no set here has a case of length 301"),
        (["--depths", "12"], "no set here has a case of depth 12"),
        (["--task", "nope"], "no set is left"),
        (["--case", "needle-300-000-0000000000"], "no set here has the case"),
        (["--modality", "audio"], "leaves no set: there is only text, video"),
    ],
)
def test_what_no_set_has_is_an_error(cli, suite, perfect, flags, message):
    result = cli("score", suite, perfect, *flags)
    assert result.status == 1 and message in result.err


def test_several_sets_need_a_folder(cli, suite, server, tmp_path):
    result = cli("run", suite, *server.flags, "--out", tmp_path / "m.jsonl")
    assert result.status == 1 and "several sets need a folder" in result.err and not server.asked


def test_one_set_shares_a_folder_with_others(cli, suite, server, tmp_path):
    assert cli("run", suite / "text-1.0.0", *server.flags, "--out", tmp_path).status == 0
    sets = hayrick.open(suite)
    assert "scenes" in sets and "other" not in sets and len(sets) == 4
    ran = sets["scenes"].run(right, tmp_path, model="m")
    assert ran == sets["scenes"].score(tmp_path) == sets.score(tmp_path)["sets"]["scenes"]
    assert sets["text"].score(tmp_path)["recall"] == 1


def test_a_final_slash_starts_a_folder_for_one_set(cli, suite, server, tmp_path):
    assert cli("run", suite / "text-1.0.0", *server.flags, "--out", f"{tmp_path}/typed/").status == 0
    hayrick.open(suite / "text-1.0.0").run(right, f"{tmp_path}/called/", model="m")
    for folder in ("typed", "called"):
        assert len(read_jsonl(tmp_path / folder / "text-1.0.0.jsonl")) == 6


def test_a_folder_with_the_runs_of_two_models_is_warned_of(cli, suite, perfect, tmp_path):
    assert "several models" not in cli("score", suite, perfect).err
    for name, model in {"text": "old", "scenes": "new"}.items():
        hayrick.open(suite)[name].run(right, tmp_path, model=model)
    assert "several models: 'new' on scenes, 'old' on text" in cli("score", suite, tmp_path).err


def test_a_batch_export_skips_a_medium_that_its_service_lacks(cli, sets, tmp_path):
    for built in (sets("text"), sets("audio")):
        shutil.copytree(built, tmp_path / "sets" / built.name)
    flags = ["--format", "anthropic-batch", "--model", "m", "--out", tmp_path / "batch"]
    exported = cli("export", tmp_path / "sets", *flags)
    assert exported.status == 0 and "skipping audio: Anthropic takes no audio" in exported.err
    assert [path.name for path in (tmp_path / "batch").iterdir()] == ["text-1.0.0"]


def test_info_show_verify_and_export_take_a_suite(cli, suite, tmp_path):
    by_set = json.loads(cli("info", suite, "--json").out)["sets"]
    assert list(by_set) == ["losses", "scenes", "text", "video"]
    assert cli("show", suite, by_set["video"]["first_case"]).out.startswith(by_set["video"]["first_case"])
    exported = cli("export", suite, "--format", "jsonl", "--out", tmp_path / "cases")
    assert "skipping video: jsonl is for text sets" in exported.err
    assert len(read_jsonl(tmp_path / "cases" / "scenes-1.0.0.jsonl")) == 48
    copy = shutil.copytree(suite, tmp_path / "copy")
    (copy / "scenes-1.0.0" / "answers.jsonl").write_text("")
    verified = cli("verify", copy)
    assert verified.status == 1 and verified.out.count(": ok") == 3 and "scenes: " in verified.err


def test_a_medium_of_a_later_release_is_refused_alone_and_skipped_among_others(cli, suite, tmp_path):
    copy = shutil.copytree(suite, tmp_path / "copy")
    stated = manifest.read_manifest(copy / "video-1.0.0")
    stated["modality"] = stated["recipe"]["modality"] = "smell"
    (copy / "video-1.0.0" / "manifest.json").write_text(manifest.manifest_text(stated))
    alone = cli("export", copy / "video-1.0.0", "--format", "files", "--out", tmp_path / "cases")
    assert alone.status == 1 and "no medium 'smell': upgrade" in alone.err
    among_others = cli("verify", copy, "--max-length", "2K")
    assert among_others.out.count(": ok") == 3
    assert "skipping video: this Hayrick has no medium 'smell'" in among_others.err


def test_the_gate_fails_a_candidate_that_lacks_a_set(cli, suite, perfect, tmp_path):
    candidate = shutil.copytree(perfect, tmp_path / "candidate")
    assert cli("compare", suite, perfect, candidate, "--fail-on-regression").status == 4  # the sets are tiny
    (candidate / "video-1.0.0.jsonl").unlink()
    assert cli("compare", suite, perfect, candidate, "--fail-on-regression").status == 3
    assert "the baseline did not run video" in cli("compare", suite, candidate, perfect).out


def test_the_gate_asks_for_the_twins_that_a_folder_was_run_on(cli, tmp_path):
    (tmp_path / "book.txt").write_text(prose(600))
    recipes = [write_recipe(tmp_path, "book.txt", ["2K"], name=name) for name in ("one", "two")]
    for name, flags in {"own": [], "twins": ["--tokenizer", SMOL]}.items():
        assert cli("build", *recipes, "--out", tmp_path / name, *flags).status == 0
        hayrick.open(tmp_path / name).run(right, tmp_path / f"{name}-run", model="m")
    command = [
        "compare",
        tmp_path / "own",
        tmp_path / "own-run",
        tmp_path / "twins-run",
        "--fail-on-regression",
    ]
    refused = cli(*command)
    assert refused.status == 1 and "--candidate-set" in refused.err
    paired = cli(*command, "--candidate-set", tmp_path / "twins")
    assert paired.status == 4 and "the difference is +0.0" in paired.out


def test_declining_earns_marks_only_where_a_needle_is_absent(cli, suite, tmp_path):
    hayrick.open(suite / "text-1.0.0").run(lambda case: "I don't know.", tmp_path / "m.jsonl", model="m")
    assert cli("report", suite / "text-1.0.0", tmp_path / "m.jsonl", "--out", tmp_path / "r.md").status == 0
    said = (tmp_path / "r.md").read_text()
    assert "declined 6 of the 6" in said and "absent needles" not in said


def test_a_recipe_is_built_in_the_cache_and_an_edit_leaves_the_earlier_set(cli, tmp_path):
    (tmp_path / "book.txt").write_text(prose(100))
    recipe = write_recipe(tmp_path, "book.txt", [300], seed=1)
    first = hayrick.open(recipe)
    predictions = write_jsonl(
        tmp_path / "p.jsonl", [{"id": case.id, "output": right(case)} for case in first.cases()]
    )
    assert json.loads(cli("score", recipe, predictions, "--json").out)["recall"] == 1
    (tmp_path / "book.txt").write_text(prose(100, seed=2))
    assert hayrick.open(recipe).digest != first.digest
    assert hayrick.open(first.path).score(predictions)["recall"] == first.score(predictions)["recall"] == 1


def test_a_longer_build_goes_on_from_a_shorter_ones_predictions(cli, tmp_path):
    (tmp_path / "book.txt").write_text(prose(600))
    recipe = write_scene_recipe(tmp_path, "book.txt", ["2K", "4K"], {"scenes": 1})
    assert cli("build", recipe, "--max-length", "2K", "--out", tmp_path).status == 0
    again = ["--source", f"book.txt={tmp_path / 'book.txt'}", "--out", tmp_path / "again"]
    assert cli("build", tmp_path / "scenes-1.0.0-max-2K/manifest.json", *again).status == 0
    (runs := tmp_path / "runs").mkdir()
    hayrick.open(tmp_path / "again" / "scenes-1.0.0-max-2K").run(right, runs, model="m")
    asked = []
    hayrick.open(recipe).run(lambda case: asked.append(case.length) or right(case), runs, model="m")
    assert asked == [4000] * 12


def test_a_bundled_name_needs_no_folder(tmp_path, monkeypatch):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "book.txt").write_text(prose(100))
    for name in ("one", "two"):
        write_recipe(tmp_path / "tiny", tmp_path / "book.txt", [300], name=name, seed=1)
    monkeypatch.setattr(bundled, "SUITES", tmp_path)
    assert len(hayrick.open("tiny/one")) == 3
    assert [each.name for each in hayrick.open("tiny")] == hayrick.open("tiny").names == ["one", "two"]
    with pytest.raises(hayrick.HayrickError, match="did you mean 'tiny/one'"):
        hayrick.open("tiny/oen")


def test_hours_of_source_are_announced_and_not_fetched_by_a_dry_run(cli, tmp_path, empty_cache):
    flags = ["--model", "m", "--out", tmp_path / "m.jsonl", "--max-length", 256, "--dry-run"]
    result = cli("run", "core/video", *flags)
    assert "core-video: would fetch" in result.err and "would send at most 720 cases" in result.out
    assert not list(empty_cache.glob("sets/**/manifest.json"))


def test_a_suite_goes_to_the_hub_and_is_run_from_there(cli, suite, server, hub, tmp_path, monkeypatch):
    published = cli("publish", suite, "--repo", "owner/suite")
    assert published.status == 0 and "losses: the haystack is withheld" in published.out
    hashed, hash_file = [], manifest.hash_file
    monkeypatch.setattr(manifest, "hash_file", lambda path: hashed.append(hash_file(path)) or hashed[-1])
    ran = cli("run", "owner/suite@v1.0.0", *server.flags, "--task", "walk", "--out", tmp_path / "m")
    assert ran.status == 0 and server.asked == 8 and "scenes: will fetch about" in ran.err
    assert hashed and len(hashed) == len(set(hashed))
    assert cli("download", "owner/suite", "--out", tmp_path / "got", "--lengths", "2K,5").status == 0
    assert hayrick.open(tmp_path / "got").names == ["scenes", "video"]
    assert hayrick.open("owner/suite")["video"].revision == "v1.0.0"


def test_a_limit_in_tokens_starts_no_download_of_film_or_speech(empty_cache):
    def chosen(limit):
        found = choose(find_sets("core", {}), Selection(max_length=limit), Need.ANSWERS)
        return [each.label for each in found]

    assert chosen("32K") == ["core-text", "core-hard", "core-books"]
    assert chosen("1h") == ["core-video", "core-audio"]


def test_a_twin_keeps_its_name_in_a_renamed_folder(cli, tmp_path):
    (tmp_path / "book.txt").write_text(prose(200))
    recipe, out = write_recipe(tmp_path, tmp_path / "book.txt", [500]), tmp_path / "out"
    for flags in ([], ["--seed", "7"]):
        assert cli("build", recipe, "--out", out, *flags).status == 0
    renamed = (out / "hay-1.0.0-seed-7").rename(out / "mine")
    assert sorted(hayrick.open(out).names) == ["hay-1.0.0", "hay-1.0.0-seed-7"]

    stated = manifest.read_manifest(renamed)
    del stated["variant"], stated["twin"]  # as in a set of an earlier release
    (renamed / "manifest.json").write_text(manifest.manifest_text(stated))
    renamed.rename(out / "hay-1.0.0-seed-7")
    assert sorted(hayrick.open(out).names) == ["hay-1.0.0", "hay-1.0.0-seed-7"]
