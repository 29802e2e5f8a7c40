import html
import re
import shutil

import pytest
from helpers import build, prose, read_jsonl, write_jsonl, write_recipe

from hayrick.errors import HayrickError
from hayrick.report.runs import named_files
from hayrick.scores.cuts import FEW_TOKENS
from hayrick.scores.summary import summarise
from hayrick.sources.own_output import is_own_file
from hayrick.tasks import all_tasks
from hayrick.tasks.scene import SCENE_TASKS


def perfect(folder, path):
    rows = [{"id": c["id"], "output": ", ".join(c["answers"])} for c in read_jsonl(folder / "answers.jsonl")]
    return write_jsonl(path, rows)


def words_of(path):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", path.read_text())).split())


def test_the_same_input_gives_the_same_bytes_whatever_the_name(cli, sets, tmp_path):
    model = f"$\\nosuch$ 模型\udcff={perfect(sets('text'), tmp_path / 'p.jsonl')}"
    made = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        flags = ["--out", folder / "r.html", "--figures", folder, "--figure-format", "svg"]
        assert cli("report", sets("text"), model, *flags).status == 0
        made.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert len(made[0]) == 5
    assert made[0] == made[1]


def test_the_scores_warnings_come_first_on_the_page(cli, sets, tmp_path, monkeypatch):
    warnings = [{"message": "a <b> was cut", "cases": 1200}]
    monkeypatch.setattr(
        "hayrick.scores.scored.summarise", lambda *given: summarise(*given) | {"warnings": warnings}
    )
    cli("report", sets("text"), perfect(sets("text"), tmp_path / "p.jsonl"), "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.index("p, 1,200 cases: a &lt;b&gt; was cut") < page.index("<h2>")


def test_the_page_shows_partial_coverage_and_compares_only_shared_cases(cli, sets, tmp_path):
    whole = perfect(sets("text"), tmp_path / "whole.jsonl")
    part = write_jsonl(
        tmp_path / "part.jsonl", [row | {"output": "</script>"} for row in read_jsonl(whole)[:4]]
    )
    assert cli("report", sets("text"), whole, part, "--out", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    words = words_of(tmp_path / "r.html")
    assert "On the 4 cases that both ran, neither whole nor part is shown to be better." in words
    assert "67% 4 of 6; 2 not run" in words
    assert re.search(r"whole against part 4 100.0% 0.0% \+100.0 \S+ to 100.0 0.13", words)
    assert page.count("</script>") == 2


def test_a_suite_takes_a_folder_for_each_model_which_may_lack_a_set(cli, sets, scenes, tmp_path):
    for folder in (sets("text"), scenes):
        shutil.copytree(folder, tmp_path / "suite" / folder.name)
    for model, folders in {"gpt-4.1": [sets("text"), scenes], "other": [sets("text")]}.items():
        (tmp_path / model).mkdir()
        for folder in folders:
            perfect(folder, tmp_path / model / f"{folder.name}.jsonl")
    runs, out = [f"Less={tmp_path / 'other'}", tmp_path / "gpt-4.1"], tmp_path / "r.html"
    flags = ["--task", "needle", "--figures", tmp_path / "f", "--figure-format", "svg"]
    assert cli("report", tmp_path / "suite", *runs, "--out", out).status == 0
    words = words_of(out)
    assert "scenes Headline to 2K Headline to 4K Effective length Coverage gpt-4.1 100.0%" in words
    assert "Less did not run this set" in words
    assert "tally Count the different visitors to one place. Chance: 33.3%." in words
    assert cli("report", tmp_path / "suite", runs[1], "--out", out, *flags).status == 0
    assert "needle-heat-map-1-gpt-4-1.svg" in {path.name for path in (tmp_path / "f").iterdir()}


def test_markdown_has_the_table_and_keeps_a_name_as_text(cli, scenes, tmp_path):
    name, out = "a|b <img src> *c* [d](e) ```", tmp_path / "r.md"
    assert cli("report", scenes, f"{name}={perfect(scenes, tmp_path / 'p.jsonl')}", "--out", out).status == 0
    heading, _, row, *_ = (line for line in out.read_text().splitlines() if line.startswith("|"))
    assert heading == "| scenes | Headline to 2K | Headline to 4K | Effective length | Coverage |"
    assert row.startswith(r"| a\|b &lt;img src&gt; \*c\* \[d\](e) \`\`\` | 100.0% (")
    assert row.endswith("| 100% (48 of 48) |")
    prose, signatures, _ = out.read_text().split("````")
    assert "<img" not in prose and f"{name}: hayrick|set:scenes" in signatures
    assert is_own_file(out)


@pytest.mark.parametrize(
    ("output", "warns"),
    [("Answer: none", True), ("Sorry, I can't help with that.", True), ("Answer: 99", False)],
)
def test_a_model_that_declines_everything_draws_a_warning(cli, scenes, tmp_path, output, warns):
    rows = [{"id": case["id"], "output": output} for case in read_jsonl(scenes / "answers.jsonl")]
    assert (
        cli("report", scenes, write_jsonl(tmp_path / "p.jsonl", rows), "--out", tmp_path / "r.md").status == 0
    )
    assert ("**Warning:** p declined" in (tmp_path / "r.md").read_text()) == warns


def test_cut_prompts_and_the_reasons_for_errors_are_on_the_page(cli, sets, tmp_path):
    rows = [row | {"prompt_tokens": 300} for row in read_jsonl(perfect(sets("text"), tmp_path / "p.jsonl"))]
    rows[0] = {"id": rows[0]["id"], "status": "error", "reason": "502 <b>Bad</b> Gateway"}
    cli("report", sets("text"), write_jsonl(tmp_path / "p.jsonl", rows), "--out", tmp_path / "r.html")
    words = words_of(tmp_path / "r.html")
    assert f"Warning: p, 3 cases: {FEW_TOKENS}" in words
    assert "1 in error: 502 <b>Bad</b> Gateway" in words


def test_a_users_own_questions_are_listed_worst_first(cli, tmp_path):
    (tmp_path / "book.txt").write_text(prose(100))
    rows = [
        "needle,question,answer",
        "The gate is red.,Which <b>gate</b>?,red",
        "The door is blue.,Which door?,blue",
    ]
    (tmp_path / "q.csv").write_text("\n".join(rows))
    built = build(write_recipe(tmp_path, "book.txt", [400], grid={"task": "questions", "file": "q.csv"}))
    predictions = write_jsonl(
        tmp_path / "p.jsonl", [{"id": case.id, "output": "blue"} for case in built.cases()]
    )
    assert cli("report", built.path, predictions, "--out", tmp_path / "r.html").status == 0
    assert "The set gives no chance rate." in words_of(tmp_path / "r.html")
    assert re.search(
        r"Which <b>gate</b>\? fails at the shortest length red 0.0% .* Which door\? blue 100.0%",
        words_of(tmp_path / "r.html"),
    )


def test_every_task_with_a_chance_rate_says_what_it_asks():
    tasks = [*all_tasks().values(), *SCENE_TASKS.values()]
    assert [task.name for task in tasks if not task.asks] == ["nll", "scene"]  # neither is reported so


def test_a_sets_card_is_not_overwritten(cli, sets, tmp_path):
    folder = shutil.copytree(sets("text"), tmp_path / "set")
    result = cli("report", folder, perfect(folder, tmp_path / "p.jsonl"), "--out", folder / "README.md")
    assert result.status == 1 and "part of a set" in result.err


@pytest.mark.parametrize(("name", "complaint"), [("p.html", "one of the inputs"), ("r.png", "not an .html")])
def test_a_wrong_out_is_refused(cli, sets, tmp_path, name, complaint):
    predictions = perfect(sets("text"), tmp_path / "p.html")
    result = cli("report", sets("text"), predictions, "--out", tmp_path / name)
    assert result.status == 1 and complaint in result.err
    assert len(read_jsonl(predictions)) == 6


def test_files_get_distinct_names(tmp_path):
    assert list(named_files(["a/p.jsonl", "b/p.jsonl", "q.jsonl", "m=r.csv"])) == ["a/p", "b/p", "q", "m"]
    (odd := tmp_path / "lr=1.jsonl").touch()
    assert named_files([str(odd), f"t=0={odd}"]) == {"lr=1": odd, "t=0": odd}
    with pytest.raises(HayrickError, match="two files are named"):
        named_files(["m=a.jsonl", "m=b.jsonl"])
