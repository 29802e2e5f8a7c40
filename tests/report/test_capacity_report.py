import json
from dataclasses import replace
from functools import cache

import pytest
from helpers import read_jsonl, write_jsonl
from made_up_climbs import climb

from hayrick.cli.output import print_media_differences
from hayrick.report.points import by_length, by_tokens_written
from hayrick.report.runs import SuiteReport
from hayrick.report.sections import opening
from hayrick.report.write import page
from hayrick.scores.media_capacity import media_ratios
from hayrick.scores.scored import Options, score_file
from hayrick.selection import Selection


@pytest.fixture(scope="module")
def run(ledgers_to_512, tmp_path_factory):
    cases, folder = read_jsonl(ledgers_to_512 / "answers.jsonl"), tmp_path_factory.mktemp("climbs")
    return lambda name, *model, **keys: write_jsonl(folder / f"{name}.jsonl", climb(cases, *model, **keys))


@pytest.fixture(scope="module")
def scored(ledgers_to_512, run):
    @cache
    def score(*model, **keys):
        return score_file(ledgers_to_512, run("p", *model, **keys), Selection(), Options())

    return score


def suite_of(**models):
    return SuiteReport.of({name: {"set": each} for name, each in models.items()}, ["set"], strict=False)


@pytest.mark.parametrize(("capacity", "verdict"), [(15, "regression"), (30, "pass")])
def test_the_verdict_agrees_with_compare(cli, ledgers_to_512, run, tmp_path, capacity, verdict):
    files = run("first", 30), run("second", capacity, seed=1)
    compared = json.loads(cli("compare", ledgers_to_512, *files, "--json").out)
    assert cli("report", ledgers_to_512, *files, "--out", tmp_path / "r.md").status == 0
    text = (tmp_path / "r.md").read_text()

    assert (compared["verdict"] == "regression") == (verdict == "regression")
    assert ("first clearly has a higher capacity than second" in text) == (verdict == "regression")
    assert ("too close to tell apart" in text) == (verdict == "pass")


def test_the_table_shows_bounds_as_bounds_beside_the_budget(scored):
    whole = scored(14, reply_limit=900, tokens=10)
    found, (table,), _ = opening(suite_of(none=scored(0.1), whole=whole, short=scored(5000, window=1000)))
    rows = table.rows
    overall = {model: row["Capacity, over all tasks"].value for model, row in rows.items()}

    assert list(rows) == ["short", "whole", "none"] and "short clearly has the highest" in found[0]
    assert overall["short"].startswith("at least") and overall["none"] == "under 16"
    assert overall["whole"] == str(whole.summary["capacity"]["statements"])
    assert (rows["whole"]["Reply limit"].value, rows["whole"]["Tokens written"].value) == ("900", "10")
    assert rows["whole"]["Run"].value == "finished" and "not run" not in rows["whole"]["Run"].note


def test_the_table_counts_a_repeated_case_once(ledgers, tmp_path):
    cases = read_jsonl(ledgers / "answers.jsonl")[:5]
    rows = [{"id": case["id"], "output": "?", "sample": sample} for case in cases for sample in (0, 1)]
    twice = score_file(ledgers, write_jsonl(tmp_path / "p.jsonl", rows), Selection(), Options())
    _, (table,), _ = opening(suite_of(m=twice))
    assert twice.summary["samples"] == 2 and table.rows["m"]["Run"].note == "5 scored; 43 not run"


def test_a_task_that_goes_against_the_verdict_is_named(ledgers_to_512, run, scored):
    path = run("uneven", 60)
    rows = [row | {"output": "No idea."} if row["id"].startswith("rank") else row for row in read_jsonl(path)]
    uneven = score_file(ledgers_to_512, write_jsonl(path, rows), Selection(), Options())
    found, _, _ = opening(suite_of(uneven=uneven, even=scored(25)))
    assert "uneven clearly" in found[0] and "Yet even is ahead of uneven on rank" in found[1]


def test_a_run_that_stopped_early_is_ranked_on_the_loads_that_both_finished(ledgers_to_512, run, scored):
    path = run("stopped", 5000)
    write_jsonl(path, read_jsonl(path)[:256])
    stopped, whole = score_file(ledgers_to_512, path, Selection(), Options()), scored(50)
    found, _, _ = opening(suite_of(whole=whole, stopped=stopped))

    assert stopped.summary["capacity"]["statements"] < whole.summary["capacity"]["statements"]
    assert "whole clearly" not in found[0] and "on the loads up to 32" in found[1]


def test_curves_run_along_loads_and_tokens_written(scored):
    runs = {"low": scored(14, tokens=100), "high": scored(40, tokens=3000), "mute": scored(14, tokens=None)}
    report = suite_of(**runs).sets["set"]
    loads, budgets = by_length(report, "find"), by_tokens_written(report, None)

    assert loads.labels == [f"{load} statements" for load in (16, 32, 64, 128, 256, 512)]
    (chance,) = loads.dashed
    assert chance[0][1] > chance[-1][1] > 0
    assert budgets.labels == ["100 tokens a reply", "3,000 tokens a reply"] and "mute" in budgets.note
    ((low, high),) = budgets.dashed
    assert 0 < low[0] < high[0] < 1 and 0 < low[1] < high[1] < 1


def test_the_page_and_figures_are_written(cli, ledgers_to_512, run, tmp_path):
    flags = "--out", tmp_path / "r.html", "--figures", tmp_path / "figures", "--figure-format", "svg"
    assert cli("report", ledgers_to_512, run("model", 14), *flags).status == 0
    text = (tmp_path / "r.html").read_text()

    assert (
        "model has a capacity of" in text
        and "ffective length" not in text
        and "Warning:" not in text.split("<script")[0]
    )
    names = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert len(names) == 6 and {"find-by-load", "capacity-by-tokens-written"} <= names


def in_video(text, loads, **recipe):
    cases = [case | {"loads": loads} for case in text.cases if case["load"] in loads]
    manifest = text.manifest | {
        "name": "seen",
        "modality": "video",
        "recipe": text.manifest["recipe"] | recipe,
    }
    verdicts = [verdict for verdict in text.verdicts if verdict["load"] in loads]
    return replace(text, cases=cases, verdicts=verdicts, manifest=manifest)


def test_media_compare_on_the_loads_that_both_have(scored, capsys):
    text, loads = scored(5000), [16, 32, 64]
    (same,) = media_ratios([in_video(text, loads), text])
    assert (same["ratio"], same["to_load"], same["modalities"]) == (1, 64, ["text", "video"])
    assert media_ratios([text, in_video(text, loads, seed=5)]) == []

    by_set = {"text": text, "video": in_video(scored(14), loads)}
    (lower,) = media_ratios(list(by_set.values()))
    print_media_differences(by_set)
    assert lower["interval"][1] < 1
    assert f"seen has {lower['ratio']:.2f} times the capacity of capacity-text" in capsys.readouterr().out
    shown = page(SuiteReport.of({"model": by_set}, list(by_set), strict=False))
    assert f"its capacity in video is <b>{lower['ratio']:.2f} times</b> that in text" in shown


def test_one_models_headline_gives_its_capacity_in_every_medium(scored):
    by_set = {"read": scored(5000), "seen": in_video(scored(5000), [16, 32, 64])}
    found, _, _ = opening(SuiteReport.of({"model": by_set}, list(by_set), strict=False))
    read, seen = (each.summary["capacity"]["statements"] for each in by_set.values())
    assert f"is at least {read} on read and at least {seen} on seen." in found[0]
    _, bound = found
    assert "only a lower bound" in bound and bound.endswith("on read and seen.")
