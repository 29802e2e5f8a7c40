import json
import re
import sys
from itertools import pairwise

import pytest
from helpers import GPT2, ROOT, build, make_film, make_speech, prose, read_jsonl, write_jsonl, write_recipe
from recount import count

from hayrick import HayrickError, tasks

GRIDS = {
    "multi-needle": {"needles": 4},
    "distractors": {"needles": 3, "depths": [0, 40, 100]},
    "absent": {"needles": 2},
    "order": {"needles": 3},
    "count": {"needles": 5},
    "chain": {"hops": 3, "chains": 2},
}
LENGTHS = {"text": 900, "video": 24, "audio": 50}
DOC = (ROOT / "docs" / "recipes.md").read_text()
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    (folder / "hay.txt").write_text(prose(300))
    return {
        "text": folder / "hay.txt",
        "video": make_film(folder / "f.mp4", 4),
        "audio": make_speech(folder / "s.flac", 20),
    }


def make(folder, sources, modality, task, grid=None, length=None, **keys):
    grid = {"task": task, "trials": 3, **GRIDS.get(task, {}), **(grid or {})}
    return build(
        write_recipe(
            folder, sources[modality], [length or LENGTHS[modality]], None, grid, modality=modality, **keys
        )
    )


@pytest.fixture(scope="module", params=LENGTHS)
def all_six(request, sources, tmp_path_factory):
    """One set with a grid for each task."""
    recipe = write_recipe(
        tmp_path_factory.mktemp("six"),
        sources[request.param],
        [LENGTHS[request.param]],
        modality=request.param,
    )
    with recipe.open("a") as file:
        for task, keys in GRIDS.items():
            grid = {"task": task, "lengths": [LENGTHS[request.param]], "trials": 4, **keys}
            file.write(
                "[[grid]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in grid.items())
            )
    return build(recipe)


def solve(case):
    """From the needles' words and the question alone."""
    asked = sorted(
        (n for n in case.needles if n.key and n.key in case.question),
        key=lambda n: case.question.index(n.key),
    )
    if case.task == "multi-needle":
        return "\n".join(f"{needle.key}: {needle.value}" for needle in asked)
    if case.task in ("distractors", "chain", "absent"):
        value, onward = asked[0].key if asked else "not found", {n.key: n.value for n in case.needles}
        while value in onward:
            value = onward[value]
        return value
    return (
        str(len(case.needles)) if case.task == "count" else ", ".join(needle.value for needle in case.needles)
    )


def scores(cli, built, folder, reply):
    predictions = write_jsonl(
        folder / "p.jsonl", [{"id": case.id, "output": reply(case)} for case in built.cases()]
    )
    by_task = json.loads(cli("score", built.path, predictions, "--json").out)["by_task"]
    return {task: (row["score"], row["strict_score"]) for task, row in by_task.items()}


def test_every_task_verifies_and_scores_in_every_medium(all_six, cli, tmp_path):
    assert cli("verify", all_six.path, "--deep").status == 0
    assert scores(cli, all_six, tmp_path, solve) == dict.fromkeys(["needle", *GRIDS], (1, 1))
    assert all_six.path.joinpath("README.md").read_text().count("chance rate") == 7


def test_needles_do_not_overlap_and_only_one_target_has_a_depth(all_six):
    for case in all_six.cases():
        assert all(one.position + one.size <= other.position for one, other in pairwise(case.needles))
        assert (case.depth is not None) == (case.task in ("needle", "distractors"))
        assert len({needle.value for needle in case.needles}) == (
            1 if case.task == "count" else len(case.needles)
        )
        assert not any(answer in case.question for answer in case.answers if case.task != "absent")
    assert len({len(case.needles) for case in all_six.cases(task="count")}) > 1


def test_listing_every_value_fails_the_strict_rule_where_there_are_decoys(all_six, cli, tmp_path):
    result = scores(
        cli, all_six, tmp_path, lambda case: " ".join(sorted(needle.value for needle in case.needles))
    )
    assert result["distractors"] == result["chain"] == result["multi-needle"] == (1, 0)
    assert result["absent"] == (0, 0)


def test_listing_the_whole_bank_fails_the_strict_rule(all_six, cli, tmp_path):
    result = scores(cli, all_six, tmp_path, lambda case: " ".join(all_six.manifest["bank"]))
    assert all(strict == 0 for _, strict in result.values())
    assert result["needle"][0] == (all_six.modality != "text")


def test_each_needles_own_hit_feeds_the_depth_axis(sources, cli, tmp_path):
    built = make(tmp_path, sources, "text", "multi-needle", {"needles": 20, "trials": 1}, 4000)
    late = scores(
        cli,
        built,
        tmp_path,
        lambda case: " ".join(f"{n.key} {n.value}" for n in case.needles if n.depth > 65),
    )
    assert 0.25 < late["multi-needle"][1] < 0.45
    row = next(
        line for line in cli("score", built.path, tmp_path / "p.jsonl").out.splitlines() if " 4K " in line
    )
    assert re.fullmatch(r"x{6,7}#{3,4}", "".join(row.split()[1:]))


def test_every_export_and_the_report_handle_every_task(all_six, cli, tmp_path):
    formats = ["files", "csv", "parquet", "webdataset", "gemini-batch"]
    for name in formats + {"text": ["jsonl"], "video": ["mp4"], "audio": []}[all_six.modality]:
        model = ["--model", "m"] * name.endswith("batch")
        chosen = [flag for task in GRIDS for flag in ("--case", next(all_six.cases(task=task)).id)]
        assert (
            cli("export", all_six.path, "--format", name, "--out", tmp_path / name, *model, *chosen).status
            == 0
        )
    if all_six.modality == "video":
        scores(cli, all_six, tmp_path, solve)
        assert cli("report", all_six.path, tmp_path / "p.jsonl", "--out", tmp_path / "r.html").status == 0
        assert all(task in (tmp_path / "r.html").read_text() for task in GRIDS)


@pytest.mark.parametrize("tokenizer", [GPT2, "google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_a_hundred_needles_are_exact_and_spread(sources, tmp_path, cli, tokenizer):
    built = make(
        tmp_path, sources, "text", "multi-needle", {"needles": 100, "trials": 1}, 4000, tokenizer=tokenizer
    )
    (case,) = built.cases()
    assert count(tokenizer, case.prompt()) == 4000 and cli("verify", built.path, "--deep").status == 0
    assert all(abs(needle.depth - number) < 3 for number, needle in enumerate(case.needles))


@pytest.mark.parametrize(
    ("modality", "task", "grid", "message"),
    [
        ("text", "multi-needle", {"needles": 80}, r"80 needles.*smallest length that works is \d+ tokens"),
        ("video", "order", {"needles": 20}, "smallest length that works is 40 frames"),
        ("video", "multi-needle", {"needles": 61}, "122 different words, and the bank has 120"),
        ("video", "order", {"secret": "needle"}, "'secret' fixes one word"),
        ("text", "order", {"depths": 3}, "takes no 'depths'"),
        ("text", "order", {"hops": 3}, "takes no 'hops'"),
        ("text", "chain", {"hops": None}, "'hops' is missing"),
        ("text", "absent", {"needle": "It is {value}", "question": "?"}, r"needs the field \{key\}"),
        ("text", "order", {"needle": "{value.__class__}", "question": "?"}, "only a name in braces"),
        ("text", "order", {"needle": "It is {value}"}, "give a 'question'"),
        ("text", "order", {"question": "Is it {value}?"}, r"has the field \{value\}"),
        ("text", "order", {"prompt": "{question}"}, r"needs the field \{context\}"),
        ("text", "order", {"values": ["rose", "prose", "x"]}, "part of another"),
        ("text", "count", {"values": ["Farmer"]}, "already holds 'Farmer'"),
        ("text", "order", {"values": ["magic", "aa", "bb"]}, "also in the wording"),
        ("video", "needle", {"secret": "word", "depths": 1}, "'word' is also in the wording"),
        ("audio", "count", {"needle": "Das Wort ist {value}", "question": "?"}, "cannot say"),
        ("video", "count", {"values": ["草"]}, "set `font`"),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_reason(sources, tmp_path, modality, task, grid, message):
    with pytest.raises(HayrickError, match=f"grid 1: .*{message}"):
        make(tmp_path, sources, modality, task, grid)


def test_the_documented_own_wording(tmp_path, cli):
    (tmp_path / "buch.txt").write_text("Ein Seeigel. " + prose(200))
    (tmp_path / "hafen.toml").write_text(re.findall(r"```toml\n(.*?)```", DOC, re.DOTALL)[1])
    built = build(tmp_path / "hafen.toml")
    for case in built.cases():
        key = case.question.split()[-1][:-1]
        assert f"Das Schiff aus {key} heißt {case.answers[0]}.\n" in case.prompt() and case.answers != [
            "Seeigel"
        ]
        assert case.prompt().startswith("Lies den Text.\n") and count(GPT2, case.prompt()) == 1000
    assert cli("verify", built.path, "--deep").status == 0
    assert scores(cli, built, tmp_path, lambda case: case.answers[0].upper()) == {"distractors": (0, 1)}


def test_own_wording_in_video_may_be_in_another_alphabet(sources, tmp_path, cli):
    wording = {
        "needle": "Тайное слово: {value}",
        "question": "Сколько раз?",
        "values": ["игла"],
        "prompt": "{context}{question}",
    }
    built = make(tmp_path, sources, "video", "count", wording)
    assert read_jsonl(built.path / "answers.jsonl")[0]["needles"][0]["text"] == "Тайное слово: игла"
    assert next(built.cases()).messages()[0]["content"][0]["text"] == "00:00"
    assert cli("verify", built.path, "--deep").status == 0


@pytest.mark.parametrize("modality", LENGTHS)
def test_the_documented_new_task_is_one_file(sources, tmp_path, cli, monkeypatch, request, modality):
    (tmp_path / "last.py").write_text(re.search(r"```python\n(.*?)```", ARCHITECTURE, re.DOTALL)[1])
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(tmp_path)])
    tasks.all_tasks.cache_clear()
    request.addfinalizer(tasks.all_tasks.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("hayrick.tasks.last"))
    built = make(tmp_path, sources, modality, "last")
    assert cli("verify", built.path, "--deep").status == 0
    assert scores(cli, built, tmp_path, lambda case: case.needles[-1].value) == {"last": (1, 1)}
