import json
import re
import shlex
import subprocess
import sys

import pytest
import soundfile
from helpers import prose, read_jsonl, write_jsonl, write_recipe
from recount import count

import hayrick

T5 = "google-t5/t5-small"


def test_show_gives_the_question_and_the_needle(any_set, cli):
    case = next(hayrick.open(any_set).cases(depths=[50]))
    shown = cli("show", any_set, case.id).out
    assert case.question in shown and case.needles[0].text in shown
    assert "no case 'nope'" in cli("show", any_set, "nope").err


def test_the_command_that_show_suggests_exports_the_same_case(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "copy.txt").write_text(prose(100))
    named = [write_recipe(tmp_path, "book.txt", [300]), "--source", "book.txt=copy.txt"]
    case_id = json.loads(cli("info", *named, "--json").out)["first_case"]
    suggested = cli("show", *named, case_id).out.partition("To save it as a file: ")[2]
    assert cli(*shlex.split(suggested)[1:]).status == 0
    assert (tmp_path / "cases" / case_id / "prompt.txt").is_file()


def test_every_command_has_its_help(cli):
    commands = re.findall(r"^    (\w+)  ", cli("--help").out, re.MULTILINE)
    assert len(commands) == 13
    for command in commands:
        assert cli(command, "--help").out.startswith(f"usage: hayrick {command}")


def test_info_recounts_text_under_another_tokenizer(sets, cli):
    facts = json.loads(cli("info", sets("text"), "--tokenizer", T5, "--window", "4Ki", "--json").out)
    built = hayrick.open(sets("text"))
    longest = [max(count(T5, case.prompt()) for case in built.cases(lengths=[n])) for n in (300, 6000)]
    assert facts["tokens"] == {T5: longest} and facts["fits"] == {T5: [300]}


def test_info_estimates_media_tokens(sets, cli):
    assert json.loads(cli("info", sets("audio"), "--json").out)["tokens"]["Gemini"] == [320, 2560]
    assert "Qwen2.5-VL" in cli("info", sets("video")).out


def test_jsonl_is_the_answer_line_and_the_prompt(sets, cli, tmp_path):
    assert cli("export", sets("text"), "--format", "jsonl", "--out", tmp_path / "a.jsonl").status == 0
    prompts = [{"prompt": case.prompt()} for case in hayrick.open(sets("text")).cases()]
    expected = [
        line | prompt
        for line, prompt in zip(read_jsonl(sets("text") / "answers.jsonl"), prompts, strict=True)
    ]
    assert read_jsonl(tmp_path / "a.jsonl") == expected
    assert (
        cli("export", sets("text"), "--format", "jsonl", "--out", "-").out
        == (tmp_path / "a.jsonl").read_text()
    )
    assert cli("export", sets("video"), "--format", "jsonl", "--out", "-").status == 1


def test_files_holds_each_case_as_python_renders_it(any_set, cli, tmp_path):
    for _ in range(2):
        assert cli("export", any_set, "--format", "files", "--depths", "50", "--out", tmp_path).status == 0
    cases = list(hayrick.open(any_set).cases(depths=[50]))
    assert {path.name for path in tmp_path.iterdir()} == {case.id for case in cases}
    for case in cases:
        folder = tmp_path / case.id
        record = json.loads((folder / "case.json").read_text())
        if case.modality == "text":
            assert (folder / "prompt.txt").read_bytes() == case.prompt().encode()
        elif case.modality == "video":
            jpegs = [(folder / "frames" / f"{n:06}.jpg").read_bytes() for n in range(case.length)]
            assert list(zip(record["timestamps"], jpegs, strict=True)) == list(case.frames())
        else:
            assert soundfile.info(folder / "audio.flac").frames == case.length * 16_000
            assert (record["before"], record["after"]) == (case.before, case.question)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--lengths", "301"], "it has: 300, 6000"),
        (["--depths", "7"], "it has: 0, 50, 100"),
        (["--max-length", "9"], "300"),
    ],
)
def test_selecting_what_is_not_there_is_an_error(sets, cli, flags, message):
    result = cli("export", sets("text"), "--format", "jsonl", "--out", "-", *flags)
    assert result.status == 1 and message in result.err and not result.out


def test_predictions_are_scored_against_any_set(any_set, cli, tmp_path):
    lines = read_jsonl(any_set / "answers.jsonl")
    rows = [{"id": line["id"], "output": f"It is {line['answers'][0]}."} for line in lines[:3]]
    predictions = write_jsonl(tmp_path / "p.jsonl", [{"id": lines[3]["id"], "output": "No."}, *rows])
    scores = json.loads(cli("score", any_set, predictions, "--json").out)
    assert (scores["recall"], scores["counts"]["scored"], scores["counts"]["missing"]) == (0.75, 4, 2)


def test_a_misspelt_folder_among_sets_is_named(sets, cli):
    assert "is not a set" in cli("info", sets("text").parent / "txet").err


def test_reading_a_set_imports_no_ffmpeg_librosa_or_tokenizer(sets):
    code = """
import hayrick, sys
for folder in sys.argv[1:]:
    next(hayrick.open(folder).cases()).messages()
print(*sys.modules)
"""
    folders = map(sets, ("text", "video", "audio"))
    loaded = subprocess.run(
        [sys.executable, "-c", code, *folders], capture_output=True, text=True, check=True
    )
    assert not {"ffmpeg", "librosa", "tokenizers", "tiktoken", "datasets"} & set(loaded.stdout.split())
