import json
import math

import pytest
from helpers import ROOT

import hayrick

pytestmark = pytest.mark.heavy


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the task by its registered name. `answer(n, messages)` gives the nth text and stop reason."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def evaluate(folder, answer, task_args=None, model="model", **options):
        calls = iter(range(1000))

        def respond(messages, *_):
            text, stop = answer(next(calls), messages)
            output = ModelOutput.from_content("mockllm", text, stop_reason=stop)
            output.usage = ModelUsage(output_tokens=1)  # or the mock fetches a tokenizer to count them
            return output

        (log,) = inspect_ai.eval(
            "hayrick/haystack",
            task_args={"set": str(folder), **(task_args or {})},
            model=get_model(f"mockllm/{model}", custom_outputs=respond, memoize=False),
            log_dir=str(tmp_path / "logs"),
            display="none",
            max_samples=1,
            **options,
        )
        assert log.status == "success", log.error
        (score,) = log.results.scores
        return {name: metric.value for name, metric in score.metrics.items()}

    return evaluate


def sent(content):
    if isinstance(content, str):
        return [content]
    return [getattr(part, part.type) for part in content]


def wanted(case):
    readers = {
        "text": lambda text: text,
        "image_url": lambda image: image["url"],
        "input_audio": lambda audio: f"data:audio/wav;base64,{audio['data']}",
    }
    return [readers[part["type"]](part[part["type"]]) for part in case.messages(plain=False)[0]["content"]]


def test_the_model_receives_each_case_whole_and_alone(any_set, run):
    cases, received = list(hayrick.open(any_set).cases(depths=[50])), []

    def answer(number, messages):
        received.append([(message.role, sent(message.content)) for message in messages])
        return cases[number].answers[0], "stop"

    metrics = run(any_set, answer, {"depths": 50})
    assert received == [[("user", wanted(case))] for case in cases]
    assert (metrics["needle_score"], metrics["scored"], metrics["coverage"]) == (1, 2, pytest.approx(1 / 3))


def test_a_case_is_rendered_only_when_its_turn_comes(sets, run, monkeypatch):
    steps, prompt = [], hayrick.Case.prompt
    monkeypatch.setattr(hayrick.Case, "prompt", lambda case: steps.append("render") or prompt(case))
    run(sets("text"), lambda *_: steps.append("ask") or ("?", "stop"), limit=3)
    assert steps == ["render", "ask"] * 3


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_failures_are_counted_and_stay_out_of_the_scores(sets, run, score_py, cli, tmp_path, log_format):
    cases = list(hayrick.open(sets("text")).cases())
    script = [
        ("ok", f"Well.\n\nIt is {cases[0].answers[0]}.", "stop"),
        ("ok", f"9{cases[1].answers[0]}9", "stop"),
        ("truncated", "It is", "max_tokens"),
        ("too_long", f"prompt is too long: {cases[3].answers[0]} tokens", "model_length"),
        ("too_long", "the request exceeds the available context size", None),
        ("error", "the server fell over", None),
    ]

    def answer(number, _):
        _, text, stop = script[number]
        if stop is None:
            raise RuntimeError(text)
        return text, stop

    metrics = run(sets("text"), answer, log_format=log_format)
    counts = {"scored": 3, "truncated": 1, "too_long": 2, "error": 1}
    assert metrics == {"needle_score": 2 / 3, "needle_strict_score": 1 / 3, "coverage": 0.5, **counts}
    plain = [{"id": c.id, "status": s, "output": text} for c, (s, text, _) in zip(cases, script, strict=True)]
    expected = score_py(sets("text"), plain)
    assert (expected["recall"], expected["strict_recall"]) == (2 / 3, 1 / 3)
    found = json.loads(cli("score", sets("text"), tmp_path / "logs", "--json").out)
    (unchecked,) = found["warnings"]  # the mock counts no prompt
    assert unchecked["cases"] == 3 and "no count of prompt tokens" in unchecked["message"]
    assert found == expected | {"model": "mockllm/model", "warnings": [unchecked]}


def test_a_run_with_no_reply_has_no_score_rather_than_zero(sets, run):
    metrics = run(sets("text"), lambda *_: ("prompt is too long", "model_length"), limit=2)
    assert math.isnan(metrics["needle_score"])
    assert (metrics["too_long"], metrics["coverage"]) == (2, 0)


def test_epochs_are_averaged_without_raising_the_coverage(sets, run):
    case = next(hayrick.open(sets("text")).cases())
    metrics = run(sets("text"), lambda n, _: (case.answers[0] * n, "stop"), {"ids": case.id}, epochs=2)
    assert (metrics["needle_score"], metrics["scored"], metrics["coverage"]) == (0.5, 1, 1 / 6)


def test_each_task_has_its_own_scores(mixed_set, run, score_py):
    cases = [case for case in mixed_set.cases() if case.task != "nll"]
    outputs = [" ".join(case.answers[:1]) for case in cases]
    metrics = run(mixed_set.path, lambda number, _: (outputs[number], "stop"))
    expected = score_py(
        mixed_set.path, [{"id": c.id, "output": o} for c, o in zip(cases, outputs, strict=True)]
    )
    scores = {name: value for name, value in metrics.items() if name.endswith("score")}
    assert scores == {
        f"{task}_{key}": row[key]
        for task, row in expected["by_task"].items()
        for key in ("score", "strict_score")
    }
    assert metrics["coverage"] == len(cases) / len(mixed_set)


def test_scenes_get_their_headline(scenes, run):
    cases = list(hayrick.open(scenes).cases(max_length=2000))

    def answer(n, messages):
        assert messages[0].content == cases[n].prompt()
        return "Answer: " + ", ".join(cases[n].answers), "stop"

    metrics = run(scenes, answer, {"max_length": "2K"})
    assert metrics["walk_score"] == 1 == pytest.approx(metrics["headline_2K"]) and math.isnan(
        metrics["headline_4K"]
    )


@pytest.mark.parametrize("medium", ["text", "video"])
@pytest.mark.parametrize(("model", "marks"), [("claude-opus-5", 1), ("gpt-5.6", 1), ("llama", 0)])
def test_what_a_context_shares_is_marked_for_models_that_heed_it(run, medium, model, marks):
    folder, received = ROOT / f"tests/fixtures/format-2/{medium}-1.0.0", []
    case = next(case for case in hayrick.open(folder).cases() if case.context)
    run(
        folder,
        lambda _, messages: received.append(messages[0].content) or ("?", "stop"),
        {"ids": case.id},
        model,
    )
    (content,) = received
    assert "".join(sent(content)) == (case.prompt() if medium == "text" else "".join(wanted(case)))
    assert sum(bool(getattr(part, "cache_breakpoint", False)) for part in content[-3:-1]) == marks


def test_ledgers_give_a_capacity(ledger_replies, run):
    recipe, replies = ledger_replies
    metrics = run(recipe, lambda _, messages: (replies[messages[0].text], "stop"), {"max_load": 32})
    assert [metrics[name] for name in ("capacity", "rank_capacity", "capacity_is_bound")] == [45, 45, 1]
    assert metrics["capacity_low"] < 45 < metrics["capacity_high"]
