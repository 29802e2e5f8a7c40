"""A quick look at a few cases, and asking each case several times."""

from collections import Counter

import pytest
from helpers import read_jsonl, write_ledger_recipe

import hayrick
from hayrick.runner.quick_look import spread_cases


def right(case):
    return "Answer: " + ", ".join(case.answers)


def test_a_few_cases_are_spread_over_lengths_tasks_and_depths():
    lines = [
        {"id": f"{task}-{length}-{depth}", "task": task, "length": length, "depth": depth}
        for task in "abc"
        for length in (1, 2, 4, 8)
        for depth in (0, 33, 67, 100)
    ]
    few = spread_cases(lines, 12)
    assert len({(line["task"], line["length"]) for line in few}) == len(few) == 12
    assert len({(line["task"], line["depth"]) for line in few}) == 12
    assert all(line in few for line in spread_cases(lines, 5))
    assert spread_cases(lines, 1000) == lines


def test_a_limit_takes_whole_contexts_and_a_full_run_goes_on(scenes, out):
    asked, opened = [], hayrick.open(scenes)
    opened.run(lambda case: asked.append(case) or right(case), out, model="m", limit=20)
    assert list(Counter((case.length, case.context) for case in asked).values()) == [12, 12]
    assert len({case.length for case in asked}) == 2
    opened.run(lambda case: asked.append(case) or right(case), out, model="m")
    assert len(asked) == len({case.id for case in asked}) == 48


def test_a_limit_on_ledgers_stays_small_and_gives_no_capacity(cli, tmp_path, empty_cache, out):
    recipe = write_ledger_recipe(tmp_path, [16, 32, 64, 128, 256, 512])
    quote = cli("run", recipe, "--model", "m", "--out", out, "--limit", 40, "--dry-run").out
    assert "would send 40 cases" in quote and "has 256 statements" in quote
    loads, opened = [], hayrick.open(recipe)
    scores = opened.run(lambda case: loads.append(case.load) or right(case), out, model="m", limit=1000)
    assert set(loads) == {16, 32, 64, 128, 256}
    assert scores["capacity"] is opened.score(out)["capacity"] is None
    assert opened.run(right, out, model="m")["capacity"]["limited_by"] == "set"
    assert len(read_jsonl(out)) == 6 * 16


def test_each_sample_is_resumed_and_superseded_by_itself(run, server, out):
    assert run("--max-output-tokens", 5).status == 0
    replies = {9: (400, "odd"), 10: server.reply("It is", finish="length")}
    server.respond = lambda case: replies.get(len(server.asked) - 1) or server.right(case)
    result = run("--max-output-tokens", 5, "--samples", 3)
    assert result.status == 1 and "send 18 cases (9 are done already)" in result.err
    assert Counter(row.get("sample") for row in read_jsonl(out)) == {None: 9, 1: 9, 2: 9}
    result = run("--max-output-tokens", 50, "--samples", 3)
    assert result.status == 0 and "9 cases, 9 scored\n" in result.out
    assert [(row["sample"], row["status"]) for row in read_jsonl(out)[27:]] == [(1, "ok")] * 2


def test_a_climb_goes_by_the_mean_of_the_samples(ledgers_to_512, out):
    opened, selected = hayrick.open(ledgers_to_512), {"model": "m", "task": "mutual"}
    opened.run(lambda case: "No idea.", out, **selected)
    assert {opened.case(row["id"]).load for row in read_jsonl(out)} == {16, 32}
    loads = []

    def ask(case):
        loads.append(case.load)
        return right(case) if case.load <= 32 else "No idea."

    scores = opened.run(ask, out, samples=2, **selected)
    assert loads == sorted(loads) and loads[-1] == 128 and loads.count(128) == 2 * loads.count(16)
    assert scores["by_task"]["mutual"]["capacity"]["statements"] == round(2 ** (4 - 0.5 + 2 * 0.5))


def test_a_search_gives_every_case_that_it_asks_all_its_samples(ladder, out):
    hayrick.open(ladder).run(right, out, model="m", limit=2)
    hayrick.open(ladder).run(right, out, model="m", find_length=True, samples=2)
    assert set(Counter(row["id"] for row in read_jsonl(out)).values()) == {2}


@pytest.mark.parametrize("options", [{"limit": 0}, {"samples": 1.5}, {"limit": 3, "find_length": True}])
def test_wrong_limits_are_refused(ladder, out, options):
    with pytest.raises(hayrick.HayrickError, match=next(iter(options))):
        hayrick.open(ladder).run(right, out, model="m", **options)


def test_started_replies_are_quoted_at_a_few_tokens(cli, gate, out):
    def outputs(api):
        quote = cli("run", gate, "--model", "m", "--out", out, "--api", api, "--dry-run").out
        return [line.split(" tokens")[0] for line in quote.splitlines() if "output:" in line]

    count = len(hayrick.open(gate))
    started = f"  output: {2 * count} to {8 * count}"
    whole = f"  output: {100 * count:,} to {16_000 * count:,}"
    assert [outputs(api) for api in ("transformers", "chat", "gemini")] == [
        [started],
        [started, whole],
        [whole],
    ]
