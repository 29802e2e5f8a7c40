"""Started replies, against stand-ins for the routes of llama.cpp, vLLM and SGLang."""

import pytest
from helpers import read_jsonl
from loopback_engines import ENGINES, WANTED, Engine

import hayrick


@pytest.fixture(scope="module")
def cases(gate):
    return list(hayrick.open(gate).cases())[:2]


@pytest.fixture
def engine(request):
    with Engine(request.param) as server:
        yield server


@pytest.fixture
def ask(cli, gate, cases, engine, out):
    flags = ["--model", "m", "--base-url", engine.url, "--out", out, "--concurrency", 1]
    return lambda *more: cli("run", gate, *flags, *(f"--case={case.id}" for case in cases), *more)


def on(*kinds):
    return pytest.mark.parametrize("engine", kinds, indirect=True)


@on(*ENGINES)
def test_the_answers_first_token_is_scored_after_the_start(ask, engine, cases, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    engine.says, engine.failures = f" {cases[0].answers[0]}", [503, 429]
    assert "the log-probability of its answer is recorded" in ask().err
    assert set(engine.scored[1:]) == {
        (f"<user>{case.prompt()}<assistant>{case.reply_start}", f" {case.answers[0]}") for case in cases
    }
    assert [(row["logprob"], row["settings"]["asked"]) for row in read_jsonl(out)] == [
        (WANTED, "logprob")
    ] * 2
    assert engine.keys == {"Bearer sesame"}
    assert ask("--dry-run").status == 0


@on(*ENGINES)
def test_open_thinking_is_closed_and_a_lone_space_is_passed_over(ask, engine, cases):
    engine.opening, engine.split = "<think>\n", r"\w+|\W"
    ask()
    start = f"<user>{cases[0].prompt()}<assistant><think>\n\n</think>\n\n{cases[0].reply_start} "
    assert (start, cases[0].answers[0]) in engine.scored


@on(*ENGINES)
def test_a_prompt_over_the_window_is_too_long(ask, engine, out):
    engine.window = 100
    ask()
    assert [row["status"] for row in read_jsonl(out)] == ["too_long"] * 2


@on("llama.cpp", "sglang")
def test_an_engine_that_computes_no_number_fails_its_cases(ask, engine, out):
    engine.logprob = None
    assert ask().status == 1
    assert {(row["status"], row["settings"]["asked"]) for row in read_jsonl(out)} == {("error", "logprob")}


@on("vllm")
def test_a_server_that_keeps_failing_is_not_asked_in_a_lesser_way(ask, engine, out):
    engine.failures = [503] * 7
    result = ask()
    assert result.status == 1 and "cannot tell whether" in result.err and not out.exists()


@on("vllm")
@pytest.mark.parametrize(("kind", "asked"), [("vllm", "started"), ("other", None)])
def test_a_lesser_way_is_recorded_and_never_mixed_with_another(ask, engine, out, kind, asked):
    engine.kind, engine.gives_logprobs = kind, False
    assert "no log-probabilit" in ask().err
    rows = read_jsonl(out)
    assert [(row["settings"].get("asked"), "logprob" in row) for row in rows] == [(asked, False)] * 2
    engine.kind, engine.gives_logprobs = "vllm", True
    assert f"asked {asked!r}, not 'logprob'" in ask().err and read_jsonl(out) == rows
