import json
import re
import resource
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version

import numpy as np
import pytest
from helpers import GPT2, build, ffmpeg, prose, read_jsonl, write_recipe

import hayrick


@pytest.fixture
def hay(tmp_path):
    (tmp_path / "hay.txt").write_text(prose(100))
    return tmp_path


def ids(built):
    return [case.id for case in built.cases()]


def allowed_depth_error(line):
    """In percent. Away from the ends, a needle moves to a sentence's end, a whole frame or a pause."""
    if line["depth"] in (0, 100):
        return 0
    size = line["needles"][0]["size"]
    reach, haystack = {
        "tokens": (14, line["length"] - size - 60),  # within a sentence; less the prompt's own words
        "frames": (0.5, line["length"] - size),
        "seconds": (1, line["length"] - size / 16_000),
    }[line["unit"]]
    return 100 * reach / haystack + 1e-4


def test_every_medium_keeps_the_contract(any_set, cli):
    built = hayrick.open(any_set)
    on_disk = {path.relative_to(any_set).as_posix() for path in any_set.rglob("*") if path.is_file()}
    assert on_disk == {*built.manifest["files"], "manifest.json"} > {"README.md", "score.py", "answers.jsonl"}
    lines = read_jsonl(any_set / "answers.jsonl")
    for line, case in zip(lines, built.cases(), strict=True):
        assert re.fullmatch("[a-z0-9-]{1,64}", line["id"]) and line["id"] == case.id
        assert (line["digest"], line["set_cases"], line["rule"]) == (built.digest, 6, "contains")
        (needle,) = line["needles"]
        assert set(needle) == {"text", "key", "value", "role", "position", "size", "depth"}
        assert line["answers"] == [needle["value"]] and needle["value"] in needle["text"]
        assert abs(needle["depth"] - line["depth"]) <= allowed_depth_error(line)
        (message,) = case.messages(plain=False)
        assert case.question in message["content"][-1]["text"]
    assert cli("verify", any_set, "--deep").status == 0


def test_another_folder_cache_and_job_count_give_the_same_set(any_set, tmp_path, cli, empty_cache):
    recipe = any_set.parents[1] / f"{any_set.name.split('-')[0]}.toml"
    assert cli("build", recipe, "--out", tmp_path, "--jobs", 3).status == 0
    assert (tmp_path / any_set.name / "manifest.json").read_text() == (any_set / "manifest.json").read_text()


def test_a_second_build_does_no_work(hay, cli):
    arguments = ["build", write_recipe(hay, "hay.txt", [300]), "--out", hay / "out"]
    assert "built and verified" in cli(*arguments).out
    stamps = {path: path.stat().st_mtime_ns for path in (hay / "out" / "hay-1.0.0").rglob("*")}
    again = cli(*arguments)
    assert "up to date" in again.out and "plan contexts" not in again.err
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


@pytest.mark.parametrize("change", ["seed", "source", "license"])
def test_a_finished_set_is_never_built_over(hay, change):
    first = build(write_recipe(hay, "hay.txt", [300]))
    if change == "source":
        (hay / "hay.txt").write_text(prose(101))
    keys = {"seed": {"seed": 1}, "license": {"license": "mit"}}.get(change, {})
    with pytest.raises(hayrick.HayrickError, match="raise the version"):
        build(write_recipe(hay, "hay.txt", [300], **keys))
    assert hayrick.open(first.path).manifest == first.manifest


def test_a_damaged_set_is_repaired_and_the_users_files_stay(hay, cli):
    recipe = write_recipe(hay, "hay.txt", [300])
    folder = build(recipe).path
    shutil.rmtree(folder / "haystack")
    (folder / "mine.jsonl").write_text("kept")
    build(recipe)
    assert cli("verify", folder).status == 0 and (folder / "mine.jsonl").read_text() == "kept"


def test_an_id_outlives_a_larger_recipe_but_not_another_set_or_source(hay):
    first = ids(build(write_recipe(hay, "hay.txt", [300])))
    grown = build(write_recipe(hay, "hay.txt", [200, 300], 5, {"trials": 2}, version="1.1.0"))
    assert set(first) < set(ids(grown))
    assert not set(first) & set(ids(build(write_recipe(hay, "hay.txt", [300], name="other"))))
    (hay / "hay.txt").write_text(prose(101))
    assert not set(first) & set(ids(build(write_recipe(hay, "hay.txt", [300], version="2.0.0"))))


def test_cases_of_one_length_and_trial_share_their_start(hay):
    cases = list(build(write_recipe(hay, "hay.txt", [600], [50, 100], {"trials": 2})).cases())
    starts = [case.prompt()[:200] for case in cases]
    assert starts[0] == starts[1] != starts[2] == starts[3]
    assert starts[0].startswith("<context>\n" + prose(100)[:100])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"source": "paul-graham-esays"}, "did you mean 'paul-graham-essays'"),
        ({"source": "starter-speech"}, "is audio"),
        ({"source": "empty.txt"}, "holds no text"),
        ({"source": "nothing"}, "holds no text files"),
        ({"tokenizer": "hay.txt"}, "is not a tokenizer.json"),
        ({"tokenizer": "missing.json"}, "no tokenizer at"),
        ({"tokenizer": "not a name"}, "cannot fetch tokenizer.json"),
        ({"tokenizer": "tiktoken:o200k"}, "did you mean 'o200k_base'"),
        ({"tokenizer_sha256": "0" * 64}, "not the pinned"),
        ({"chat_template": True}, "has no chat template"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_set(hay, cli, keys, message):
    (hay / "empty.txt").write_text(" \n\n")
    (hay / "nothing").mkdir()
    result = cli(
        "build", write_recipe(hay, **{"source": "hay.txt", "lengths": [300]} | keys), "--out", hay / "out"
    )
    assert result.status == 1 and message in result.err and result.err.count("hayrick: ") == 1
    assert not [path for path in (hay / "out").glob("*") if path.is_dir()]


def test_a_source_name_that_no_recipe_uses_is_an_error(hay, cli):
    result = cli("build", "starter", "--source", f"paul-graham={hay}", "--out", hay / "out")
    assert result.status == 1 and "did you mean 'paul-graham-essays'" in result.err


def test_running_out_of_room_leaves_no_set(hay):
    recipe = write_recipe(hay, "hay.txt", [300], 100)
    build(write_recipe(hay, "hay.txt", [300], name="warm"), hay / "warm")
    result = subprocess.run(
        # Without -B, the limit would cut short the bytecode that later processes read.
        [sys.executable, "-B", "-m", "hayrick", "build", recipe, "--out", hay / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "the disk is full" in result.stderr and "Traceback" not in result.stderr
    assert not [path for path in (hay / "out").glob("*") if path.is_dir()]


def test_the_manifest_names_the_libraries_that_shaped_the_set(sets):
    ffmpeg_says = ffmpeg("-version").decode().split()[2]
    assert {
        modality: hayrick.open(sets(modality)).manifest["libraries"]
        for modality in ("text", "video", "audio")
    } == {
        "text": {"tokenizers": version("tokenizers")},
        "video": {"ffmpeg": ffmpeg_says, "pillow": version("pillow")},
        "audio": {"ffmpeg": ffmpeg_says},
    }


def test_repeats_are_in_the_manifest_and_info(sets, cli):
    assert json.loads(cli("info", sets("video"), "--json").out)["haystack"]["repeats"] == 2.5
    assert "repeats the source (6 frames) 2.5 times" in cli("info", sets("video")).out


def test_a_repository_without_a_tokenizer_file_is_told_from_a_bad_connection(hay, cli):
    recipe = write_recipe(hay, "hay.txt", [300], tokenizer="google/vit-base-patch16-224")
    assert "has no tokenizer.json" in cli("build", recipe, "--out", hay / "out").err


def test_own_wording_in_the_papers_prompt_is_warned_of_with_the_line_to_add(hay, cli):
    wording = {"needle": "The code is {value}.", "question": "What is the code?"}
    said = cli("build", write_recipe(hay, "hay.txt", [300], **wording), "--out", hay / "a").err
    assert "Here is the magic number" in next(hayrick.open(hay / "a" / "hay-1.0.0").cases()).prompt()
    added = tomllib.loads(re.search(r"Add: (prompt = .*)", said)[1])
    assert (
        "warning"
        not in cli("build", write_recipe(hay, "hay.txt", [300], **wording, **added), "--out", hay / "b").err
    )
    assert next(hayrick.open(hay / "b" / "hay-1.0.0").cases()).prompt().endswith("What is the code?")


def test_a_set_with_a_whole_length_withdrawn_is_described(hay, cli):
    (short,) = build(write_recipe(hay, "hay.txt", [300, 500], 1), hay / "first").cases(lengths=300)
    recipe = write_recipe(hay, "hay.txt", [300, 500], 1)
    recipe.write_text(f'{recipe.read_text()}\n[withdrawn]\n"{short.id}" = "unfair"\n')
    facts = json.loads(cli("info", build(recipe).path, "--tokenizer", GPT2, "--json").out)
    assert (facts["lengths"], facts["tokens"]) == ([500], {GPT2: [500]})


def test_one_value_stands_for_a_list_of_one(sets):
    built = hayrick.open(sets("text"))
    (case,) = built.cases(lengths=300, depths=50)
    assert [found.id for found in built.cases(ids=case.id, lengths="300", depths=np.array([0, 50]))] == [
        case.id
    ]
    assert case.messages() == [{"role": "user", "content": case.prompt()}]
    assert case.messages(plain=False)[0]["content"] == [{"type": "text", "text": case.prompt()}]
    frames = next(hayrick.open(sets("video")).cases(depths=0))
    assert frames.messages(plain=False) == frames.messages()
