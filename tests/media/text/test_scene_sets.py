"""Sets of scenes in text, measured with the tokenizers library itself."""

import json
import shutil
from dataclasses import replace
from itertools import groupby

import pyarrow.parquet as pq
import pytest
from helpers import GPT2, SMOL, build, prose, read_jsonl, write_jsonl, write_scene_recipe
from recount import count, encode

import hayrick
from hayrick.media.text.check import TextChecker
from hayrick.store.reader import StoredSet
from hayrick.tasks import scene

HAY = {
    "prose": prose(1500),
    "no full stops": prose(1500).replace(".", "").lower(),
    "japanese": "".join(f"先生は{number}番目の手紙を🌾読みました。" for number in range(1500)),
}


def by_context(built):
    return [list(cases) for _, cases in groupby(built.cases(), key=lambda case: case.context)]


@pytest.mark.parametrize(
    ("tokenizer", "hay"),
    [
        *((GPT2, hay) for hay in HAY),
        (SMOL, "prose"),
        ("google-t5/t5-small", "prose"),
        ("google-bert/bert-base-cased", "prose"),
    ],
)
def test_each_prompt_has_its_length_and_each_statement_its_position(tmp_path, cli, tokenizer, hay):
    (tmp_path / "hay.txt").write_text(HAY[hay], encoding="utf-8")
    built = build(write_scene_recipe(tmp_path, "hay.txt", ["2K", "6K"], tokenizer=tokenizer))
    assert cli("verify", built.path, "--deep").status == 0
    for cases in by_context(built):
        assert [count(tokenizer, case.prompt()) for case in cases] == [cases[0].length] * 12
        text, done = cases[0].prompt(), 0
        for needle in cases[0].needles[::7]:
            done = text.index(f"\n{needle.text}\n", done) + 1
            earlier = count(tokenizer, text[: done + len(needle.text)])
            assert earlier == needle.position + needle.size or text.count(needle.text) > 1


def test_the_cases_of_a_context_share_all_but_their_ends_and_come_together(scenes):
    contexts = by_context(hayrick.open(scenes))
    assert [len(cases) for cases in contexts] == [12] * 4
    assert (
        len({cases[0].scene for cases in contexts})
        == len({cases[0].prompt()[:900] for cases in contexts})
        == 4
    )
    for cases in contexts:
        columns = zip(*(encode(GPT2, case.prompt()).ids for case in cases), strict=True)
        shared = next(place for place, ids in enumerate(columns) if len(set(ids)) > 1)
        last = cases[0].needles[-1]
        assert last.position + last.size <= shared and cases[0].length - shared <= 200


def test_depth_is_the_share_of_the_haystack_before_a_statement(scenes):
    for case in hayrick.open(scenes).cases(task="tally"):
        hay = case.prompt().removeprefix(case.before).removesuffix(case.after)
        statements = {needle.text for needle in case.needles}
        sizes = [None if line in statements else count(GPT2, line) for line in hay.split("\n")]
        before = [sum(filter(None, sizes[:place])) for place, size in enumerate(sizes) if size is None]
        measured = [100 * tokens / sum(filter(None, sizes)) for tokens in before]
        assert [needle.depth for needle in case.needles] == pytest.approx(measured, abs=1)


def test_a_line_of_answers_has_the_targets_and_python_has_every_statement(scenes):
    for line, case in zip(read_jsonl(scenes / "answers.jsonl"), hayrick.open(scenes).cases(), strict=True):
        assert line["needles"] == [vars(needle) for needle in case.needles if needle.role == "target"]
        assert (line["rule"], line["depth"], len(case.needles)) == ("exact", None, 99)
        assert (line["scene"], line["context"], line["candidates"]) == (
            case.scene,
            case.context,
            case.candidates,
        )
        assert line["tiers"] == {"2K": {"length": 2000, "cases": 24}, "4K": {"length": 4000, "cases": 48}}
    assert pq.read_table(scenes / "contexts").num_rows == 4


def test_a_reader_of_the_prompt_scores_in_full_and_a_refusal_scores_nothing(scenes, tmp_path):
    def solver(case):
        if case.length > 2000:
            raise hayrick.TooLongError
        return "Answer: " + ", ".join(scene.solve(scene.statements_in(case.prompt()), case.question))

    headline = hayrick.open(scenes).run(solver, tmp_path / "p.jsonl", model="solver")["headline"]
    assert (headline["2K"]["score"], headline["4K"]["score"]) == (pytest.approx(1), pytest.approx(0.5))


def test_flags_give_twins_in_folders_of_their_own(scenes, tmp_path, cli):
    def variant(*flags):
        assert (
            cli("build", scenes.parents[1] / "scenes.toml", "--out", tmp_path / flags[0], *flags).status == 0
        )
        (folder,) = (tmp_path / flags[0]).glob("[!.]*")
        return hayrick.open(folder)

    def questions(built):
        return [
            (case.scene, case.question, case.answers, [n.text for n in case.needles])
            for case in built.cases()
        ]

    full = hayrick.open(scenes)
    twins = [variant("--seed", 7), variant("--tokenizer", SMOL), variant("--max-length", "3K")]
    assert [twin.path.name.removeprefix("scenes-1.0.0") for twin in twins] == [
        "-seed-7",
        "-huggingfacetb-smollm2-135m-instruct",
        "-max-3K",
    ]
    assert len({full.digest, *(twin.digest for twin in twins)}) == 4
    assert not [asked for asked in questions(twins[0]) if asked in questions(full)]
    assert questions(twins[1]) == questions(full)
    assert all(count(SMOL, case.prompt()) == case.length for case in twins[1].cases(task="walk"))
    assert [case.id for case in twins[2].cases()] == [case.id for case in full.cases(max_length=2000)]
    assert list(twins[2].manifest["scenes"]["tiers"]) == ["2K"]


def test_another_source_and_other_lengths_hold_the_same_scenes(scenes, tmp_path):
    (tmp_path / "hay.txt").write_text(prose(1000, seed=9))
    other = build(write_scene_recipe(tmp_path, "hay.txt", ["3K", "5K"], {"scenes": 3}))
    theirs = {(case.scene, case.question, tuple(case.answers)) for case in other.cases()}
    assert {
        (case.scene, case.question, tuple(case.answers)) for case in hayrick.open(scenes).cases()
    } < theirs


def test_a_chat_template_and_reserve_count_into_the_length(tmp_path, cli):
    (tmp_path / "hay.txt").write_text(prose(500))
    recipe = write_scene_recipe(tmp_path, "hay.txt", ["2Ki"], tokenizer=SMOL, chat_template=True, reserve=32)
    system = (
        "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n"
    )
    for case in build(recipe).cases():
        sent = f"{system}<|im_start|>user\n{case.prompt()}<|im_end|>\n<|im_start|>assistant\n"
        assert len(encode(SMOL, sent, specials=True).ids) + 32 == 2048


@pytest.mark.parametrize(
    ("hay", "lengths", "grid", "message"),
    [
        (
            prose(300),
            ["8K"],
            {},
            "too few for contexts of 8,000 that each start at their own place and never loop",
        ),
        (prose(300), [700], {}, "too small for the 99 statements of a scene"),
        (prose(300) + "The tiger holds the lemon.", ["2K"], {}, "holds 'The tiger holds the lemon.'"),
        (prose(300), ["2K"], {"tiers": ["4K"]}, "the tier 4K is not one of the 'lengths'"),
        (prose(300), ["2K"], {"task": "swap"}, 'write task = "scene"'),
        (prose(300), ["2K"], {"trials": 2}, "`scenes` says how many"),
        (prose(300), ["2K"], {"prompt": "{question}{context}"}, "must come after {context}"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_a_recipe_that_cannot_work_is_refused(tmp_path, cli, hay, lengths, grid, message):
    (tmp_path / "hay.txt").write_text(hay)
    result = cli("build", write_scene_recipe(tmp_path, "hay.txt", lengths, grid), "--out", tmp_path / "out")
    assert result.status == 1 and message in result.err and not (tmp_path / "out" / "scenes-1.0.0").exists()


@pytest.mark.parametrize(("past_the_source", "status"), [(-7, 0), (0, 0), (1, 1)])
def test_own_questions_build_at_just_the_lengths_that_init_accepts(tmp_path, cli, past_the_source, status):
    (tmp_path / "hay.txt").write_text(text := prose(60))
    (tmp_path / "q.csv").write_text("needle,question,answer\nThe code is 4711.,What is the code?,4711\n")
    length, recipe = count(GPT2, f"{text}\nThe") - 1 + past_the_source, tmp_path / "own.toml"
    flags = ["--needles", tmp_path / "q.csv", "--lengths", length, "--out", recipe]
    assert cli("init", tmp_path / "hay.txt", *flags).status == status
    if not status:
        built = build(recipe)
        assert {count(GPT2, case.prompt()) for case in built.cases()} == {length}
        assert cli("verify", built.path, "--deep").status == 0


@pytest.mark.parametrize("field", ["position", "size", "haystack_before"])
def test_the_deep_check_sees_a_wrong_statement(scenes, field):
    stored = StoredSet(scenes)
    case = next(stored.cases())
    statements = list(case.in_scene.context.statements)
    statements[50] = statements[50]._replace(
        **{field: getattr(statements[50], field) + 1 + 5 * (field == "haystack_before")}
    )
    context = replace(case.in_scene.context, statements=tuple(statements))
    check = TextChecker(stored)
    check(case)
    with pytest.raises(hayrick.HayrickError, match="should be"):
        check(replace(case, in_scene=replace(case.in_scene, context=context)))


def test_an_edited_context_breaks_the_digest(scenes, tmp_path, cli):
    from hayrick.store.manifest import file_record, manifest_text

    folder, name = shutil.copytree(scenes, tmp_path / "set"), "contexts/part-00000.parquet"
    table = pq.read_table(folder / name)
    rows = table.to_pylist()
    rows[0]["pieces"][0]["text"] += " Hint."
    pq.write_table(table.from_pylist(rows, table.schema), folder / name)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"][name] = file_record(folder / name)
    (folder / "manifest.json").write_text(manifest_text(manifest))
    assert "the digest is not that of the set's cases" in cli("verify", folder).err


def test_every_command_takes_scenes(scenes, tmp_path, cli):
    cases = list(hayrick.open(scenes).cases())
    for name, *flags in (
        ["jsonl"],
        ["files"],
        ["csv"],
        ["parquet"],
        ["webdataset"],
        ["gemini-batch", "--model", "m"],
    ):
        assert cli("export", scenes, "--format", name, "--out", tmp_path / name, *flags).status == 0
    for rows in (read_jsonl(tmp_path / "jsonl"), pq.read_table(tmp_path / "parquet").to_pylist()):
        expected = [(case.context, case.candidates, case.prompt()) for case in cases]
        assert [(row["context"], row["candidates"], row["prompt"]) for row in rows] == expected
    assert [line["key"] for line in read_jsonl(next((tmp_path / "gemini-batch").iterdir()))] == [
        c.id for c in cases
    ]
    shown = cli("show", scenes, cases[5].id).out
    assert cases[5].question in shown and cases[5].context in shown and shown.count("\n") < 60
    assert "99 statements in a scene" in cli("info", scenes, "--tokenizer", SMOL).out
    predictions = write_jsonl(
        tmp_path / "p.jsonl", [{"id": case.id, "output": " ".join(case.answers)} for case in cases]
    )
    printed = cli("score", scenes, predictions).out
    assert "headline" in printed and printed.count("\n") < 30
    assert cli("report", scenes, predictions, "--out", tmp_path / "report.html").status == 0
    assert "Headline" in (tmp_path / "report.html").read_text()
