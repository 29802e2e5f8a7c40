"""A run on ledgers climbs the loads. The server here solves each question from its prompt, up to some load."""

import json
import re
import shlex
import subprocess
import sys
import zlib
from itertools import groupby

import pytest
from helpers import build, read_jsonl, write_ledger_recipe
from loopback import JsonHandler, LoopbackServer

import hayrick
from hayrick.tasks.ledger import solve

LOADS = [16, 32, 64, 128, 256, 512, 1024]
SCENES = 2
CASES_OF_LOAD = 8 * SCENES


def payments(prompt):
    return re.findall(r"^The (.+) pays the (.+)\.$", prompt, re.MULTILINE)


def reply_to(prompt, capacity):
    """It finds a payee among twice as many statements as it can do the other tasks with."""
    pairs, question = payments(prompt), prompt.rpartition("Question: ")[2]
    if len(pairs) > capacity * (2 if question.startswith("Whom") else 1):
        return "I lost track."
    return "Answer: " + " and ".join(solve(pairs, question))


def pieces(prompt):
    return len(re.findall(r"\w+|\S|\n", prompt)) + 20


class Solver(JsonHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.read_body())
        prompt = body["messages"][0]["content"][0]["text"]
        load, limit = len(payments(prompt)), body.get("max_completion_tokens") or body.get("max_tokens")
        server.prompts.append(prompt)
        if refusal := server.refuse(prompt):
            self.send(400, json.dumps({"error": {"message": refusal}}).encode())
            return
        is_cut_off = limit and load > limit
        message = {
            "role": "assistant",
            "content": "Well," if is_cut_off else reply_to(prompt, server.capacity),
        }
        choice = {"message": message, "finish_reason": "length" if is_cut_off else "stop"}
        usage = {"prompt_tokens": server.count(prompt), "completion_tokens": 5}
        self.send(200, json.dumps({"choices": [choice], "usage": usage}).encode())


@pytest.fixture
def model():
    with LoopbackServer(Solver, "/v1") as server:
        server.prompts, server.capacity, server.count, server.refuse = [], 32, pieces, lambda prompt: None
        yield server


@pytest.fixture(scope="module")
def ledgers(tmp_path_factory, _own_cache):
    return build(write_ledger_recipe(tmp_path_factory.mktemp("ledgers"), LOADS, {"scenes": SCENES}))


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "cache"))
    return write_ledger_recipe(tmp_path, LOADS, {"scenes": SCENES})


@pytest.fixture
def climb(cli, model, out, ledgers):
    def run(*flags, on=ledgers.path):
        model.prompts.clear()
        return cli("run", on, "--model", "m", "--base-url", model.url, "--out", out, *flags)

    return run


@pytest.fixture
def scores(cli, ledgers, out):
    return lambda on=ledgers.path: json.loads(cli("score", on, out, "--json").out)


def loads_asked(model):
    return sorted({len(payments(prompt)) for prompt in model.prompts})


def builds(recipe):
    return sorted(
        path.name.removeprefix("ledgers-1.0.0") for path in recipe.parent.glob("cache/sets/built/*/*/led*")
    )


def test_each_task_is_dropped_where_the_scorer_stops_counting(climb, model, scores, out):
    assert "statements" in climb("--concurrency", 1).out
    assert len(model.prompts) == 4 * CASES_OF_LOAD + 2 * SCENES
    ledgers_in_turn = [key for key, _ in groupby(map(payments, model.prompts))]
    assert len(ledgers_in_turn) == 5 * SCENES
    assert {line["output_tokens"] for line in read_jsonl(out)} == {5}
    climbed = scores()
    assert [climbed["by_task"][task]["capacity"]["statements"] for task in ("find", "total")] == [91, 45]

    assert "send 0 cases" in climb().err
    assert not model.prompts
    climb("--all-loads")
    assert len(read_jsonl(out)) == len(LOADS) * CASES_OF_LOAD
    assert scores()["capacity"] == climbed["capacity"]


def test_a_climb_starts_before_the_higher_loads_are_built(climb, model, recipe, scores, cli, out, ledgers):
    quote = climb("--dry-run", "--price", "1,0.1,5", on=recipe).out
    whole = climb("--dry-run").out
    sent = [int(re.search(r"1,024 +16 +([\d,]+)", text)[1].replace(",", "")) for text in (quote, whole)]
    assert sent[0] == pytest.approx(sent[1], rel=0.05)
    assert "when the model fails" in quote
    built_when_asked, model.capacity = {}, 64
    model.refuse = lambda prompt: built_when_asked.update({len(payments(prompt)): builds(recipe)})
    climb(on=recipe)
    first_build, with_whole_set = ["-max-load-256"], ["", "-max-load-256"]
    assert built_when_asked == {load: first_build if load <= 256 else with_whole_set for load in LOADS[:-1]}

    low, model.capacity = out.with_name("low.jsonl"), 32
    assert cli("run", recipe, "--model", "m", "--base-url", model.url, "--out", low).status == 0
    assert (
        json.loads(cli("score", recipe, low, "--json").out)["by_task"]["find"]["capacity"]["statements"] == 91
    )
    with out.open("a") as file:
        file.write('{"set_digest": "0123')
    assert climb("--max-load", 64, on=recipe).status == 0
    assert not model.prompts
    command = [sys.executable, ledgers.path / "score.py", ledgers.path / "answers.jsonl", out, "--json"]
    assert json.loads(subprocess.check_output(command))["capacity"] == scores(recipe)["capacity"]
    assert cli("compare", recipe, low, out).status == 0


@pytest.mark.parametrize("flags", [[], ["--max-load", 32], ["--limit", 8], ["--all-loads", "--max-load", 32]])
def test_a_signature_is_the_whole_sets_whatever_has_been_built(
    climb, recipe, scores, out, monkeypatch, flags
):
    printed = climb(*flags, on=recipe).out
    monkeypatch.setenv("HAYRICK_CACHE", str(out.parent / "empty"))
    assert scores(recipe)["signature"] == scores()["signature"] == printed.splitlines()[-1]


def test_a_run_says_how_to_see_a_miss(climb, cli):
    suggested = re.search("to see a miss: (.*)", climb().err)[1]
    assert re.search("I lost track.*\nverdict: +wrong", cli(*shlex.split(suggested)[1:]).out)


def test_a_quick_look_leaves_no_trace_on_the_card_of_a_climb(climb, cli, ledgers, out):
    def card():
        cli("report", ledgers.path, out, "--out", out.with_suffix(".md"))
        return [line for line in out.with_suffix(".md").read_text().splitlines() if re.match(r"\| \d", line)]

    climb()
    alone = card()
    out.unlink()
    quick = climb("--limit", 40).out
    assert quick.count("no capacity yet") == 1 and "error" not in quick
    climb()
    assert any(line["id"].startswith("total-256-") for line in read_jsonl(out))
    assert card() == alone


@pytest.mark.parametrize(
    ("flags", "cases"), [(["--task", "total"], 16), (["--max-load", 32], 32), (["--max-length", 500], 32)]
)
def test_a_selection_narrows_the_climb(climb, model, recipe, flags, cases):
    assert climb(*flags, on=recipe).status == 0
    assert len(model.prompts) == cases


def test_python_climbs_too(recipe, out):
    opened = hayrick.open(recipe)
    result = opened.run(lambda case: reply_to(case.prompt(), 32), out, model="m")
    assert result["by_task"]["find"]["capacity"]["statements"] == 91
    assert opened.score(out)["capacity"] == result["capacity"]
    assert opened.score(out)["signature"] == result["signature"]


def test_an_error_is_tried_again_and_never_ends_a_climb_silently(climb, model, scores, ledgers):
    bad = next(case for case in ledgers.cases(task="total") if case.load == 32).prompt()
    model.refuse = lambda prompt: prompt == bad and "something broke"
    result = climb()
    assert (result.status, model.prompts.count(bad)) == (1, 2)
    assert "1 cases failed" in result.err
    assert scores()["capacity"]["limited_by"] == "run"
    model.refuse = lambda prompt: None
    assert climb().status == 0
    assert scores()["capacity"]["limited_by"] is None


def test_a_higher_reply_limit_climbs_further(climb, scores):
    climb("--max-output-tokens", 16)
    assert scores()["by_task"]["find"]["capacity"]["statements"] == 23
    climb("--max-output-tokens", 1000)
    assert scores()["by_task"]["find"]["capacity"]["statements"] == 91


@pytest.mark.parametrize("is_at_edge", [False, True])
def test_a_window_ends_the_climb_after_a_few_refusals(climb, model, scores, ledgers, is_at_edge):
    sizes = sorted(pieces(case.prompt()) for case in ledgers.cases() if case.load == 512)
    window, model.capacity = sizes[len(sizes) // 2] if is_at_edge else 4096, 10**6
    model.refuse = lambda prompt: (
        pieces(prompt) > window and f"This model's maximum context length is {window} tokens"
    )
    assert climb().status == 0
    # Where some of a load fits, the rest of it has to be tried.
    assert sum(pieces(prompt) > window for prompt in model.prompts) <= (CASES_OF_LOAD if is_at_edge else 12)
    climbed = scores()["capacity"]
    assert climbed["limited_by"] == "window"
    climb("--all-loads")
    assert scores()["capacity"] == climbed


@pytest.mark.parametrize("window", [2048, 4500])
def test_a_server_that_cuts_prompts_is_caught(climb, model, scores, out, window):
    model.capacity, model.count = 10**6, lambda prompt: min(window, pieces(prompt))
    climb()
    statuses = {(int(line["id"].split("-")[1]), line["status"]) for line in read_jsonl(out)}
    first_cut = 256 if window == 2048 else 512
    assert statuses == {
        (load, "ok" if load < first_cut else "too_long") for load in LOADS if load <= first_cut
    }
    assert scores()["capacity"]["limited_by"] == "window"


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(
            lambda prompt: len(prompt.split()) + prompt.count("\n"), id="a token for each word and line"
        ),
        pytest.param(lambda prompt: len(prompt) // 4 + 300, id="bytes and a long template"),
        pytest.param(
            lambda prompt: sum(1 + (zlib.crc32(word.encode()) % 3 == 0) for word in prompt.split()),
            id="some names split",
        ),
    ],
)
def test_another_tokenizer_raises_no_alarm(ledgers, out, count):
    def ask(case):
        return hayrick.Reply("Answer: " + " and ".join(case.answers), prompt_tokens=count(case.prompt()))

    result = ledgers.run(ask, out, model="m", concurrency=4)
    assert result["counts"]["scored"] == len(LOADS) * CASES_OF_LOAD
    assert (result["warnings"], result["capacity"]["limited_by"]) == ([], "set")


def test_there_is_no_length_to_find(climb, model):
    assert "--find-length is for sets with a haystack" in climb("--find-length").err
    assert not model.prompts
