import json
import os
import subprocess
import sys

import pytest
from helpers import read_jsonl, write_jsonl

from hayrick.errors import HayrickError
from hayrick.scores.formats import prediction_rows


def replies(path):
    return [(row["status"], row["output"]) for _, row in prediction_rows(path)]


def lm_eval_line(**fields):
    arguments = {"gen_args_0": {"arg_0": "?", "arg_1": {"until": []}}}
    line = {"doc_id": 0, "doc": {"id": "a"}, "arguments": arguments, "resps": [["It is 42"]]}
    return line | {"filtered_resps": ["42"]} | fields


def test_lm_eval_gives_the_raw_response(tmp_path):
    ((_, row),) = prediction_rows(write_jsonl(tmp_path / "s.jsonl", [lm_eval_line()]))
    assert row == {"id": "a", "status": "ok", "output": "It is 42"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"doc": {}}, 'no "id"'),
        ({"resps": [["42", "43"]]}, "repeats have different outputs"),
        ({"arguments": {"gen_args_0": {"arg_0": "?"}}, "resps": [["-0.42"]]}, "generate_until"),
    ],
)
def test_lm_eval_samples_that_cannot_be_scored_are_named(tmp_path, fields, message):
    with pytest.raises(HayrickError, match=f"s.jsonl: line 1: .*{message}"):
        replies(write_jsonl(tmp_path / "s.jsonl", [lm_eval_line(**fields)]))


def sample(*contents, stop="stop", tokens=0, **fields):
    choices = [{"message": {"content": content}, "stop_reason": stop} for content in contents]
    return {"id": "a", "output": {"choices": choices, "usage": {"output_tokens": tokens}}, **fields}


def inspect_log(folder, *samples, status="success"):
    path = folder / "log.json"
    path.write_text(json.dumps({"version": 2, "status": status, "eval": {}, "samples": samples}, indent=2))
    return path


@pytest.mark.parametrize(
    ("logged", "reply"),
    [
        (sample([{"type": "reasoning", "reasoning": "7"}, {"type": "text", "text": "42"}]), ("ok", "42")),
        (sample("attachment://k", attachments={"k": "42"}), ("ok", "42")),
        (sample("", stop="max_tokens"), ("truncated", "")),
        (sample("Over by 42 tokens", stop="model_length"), ("too_long", "")),
        (sample("It is 4", stop="model_length", tokens=3), ("truncated", "It is 4")),
        (sample("Prompt blocked", stop="content_filter"), ("error", "")),
        (sample("No.", stop="content_filter", tokens=2), ("error", "")),
        (sample("max_tokens is too large: 99999", stop="model_length"), ("error", "")),
        (sample(error={"message": "Input length (9 tokens) exceeds the maximum allowed"}), ("too_long", "")),
        (sample(error={"message": "BadRequestError('prompt is too long')"}), ("too_long", "")),
        (sample(error={"message": "CancelledError()"}), ("error", "")),
        (sample(limit={"type": "time"}), ("error", "")),
        (sample(limit={"type": "context"}), ("too_long", "")),
        (sample("Let me look", stop="tool_calls", limit={"type": "message"}), ("error", "")),
        (sample("42", invalidation={"author": "me"}), ("error", "")),
    ],
)
def test_an_inspect_sample_gives_its_status_and_output(tmp_path, logged, reply):
    assert replies(inspect_log(tmp_path, logged)) == [reply]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([sample("42", "43")], "sample a: its choices have different outputs"),
        ([], "no samples"),
    ],
)
def test_inspect_logs_without_one_reply_a_case_are_refused(tmp_path, samples, message):
    with pytest.raises(HayrickError, match=f"log.json: line 1: .*{message}"):
        replies(inspect_log(tmp_path, *samples))


def test_inspects_epochs_are_samples(tmp_path):
    log = inspect_log(tmp_path, sample("42", epoch=1), sample("43", epoch=2))
    assert [(row.get("sample"), row["output"]) for _, row in prediction_rows(log)] == [
        (None, "42"),
        (1, "43"),
    ]


def test_an_inspect_samples_prompt_count_includes_its_cached_tokens(tmp_path):
    logged = sample("42")
    logged["output"]["usage"] = {"input_tokens": 40, "input_tokens_cache_read": 60, "output_tokens": 9}
    ((_, row),) = prediction_rows(inspect_log(tmp_path, logged))
    assert (row["prompt_tokens"], row["cached_tokens"], row["output_tokens"]) == (100, 60, 9)


def test_an_inspect_run_that_failed_keeps_its_finished_samples(tmp_path):
    assert replies(inspect_log(tmp_path, sample("42"), status="error")) == [("ok", "42")]


def test_an_eval_log_without_inspect_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    (tmp_path / "log.eval").write_bytes(b"PK")
    with pytest.raises(HayrickError, match=r"inspect log convert.*\.\[inspect\]"):
        replies(tmp_path / "log.eval")


@pytest.mark.heavy
@pytest.mark.parametrize("log_format", ["json", "eval"])
def test_a_log_written_by_inspect_is_scored(tmp_path, sets, cli, log_format, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    cases = read_jsonl(sets("text") / "answers.jsonl")[:5]
    scripts = [
        ("Well. " * 50 + cases[0]["answers"][0], "stop"),
        ("No idea.", "stop"),
        ("", "max_tokens"),
        ("prompt is too long: 9 tokens > 8 maximum", "model_length"),
    ]

    def answer(messages, *_):
        text, stop = scripts[int(messages[0].text)]  # the fifth sample raises
        output = ModelOutput.from_content("mockllm", text, stop_reason=stop)
        output.usage = ModelUsage(output_tokens=1)  # or the mock fetches a tokenizer to count them
        return output

    inspect_ai.eval(
        inspect_ai.Task([Sample(str(number), id=case["id"]) for number, case in enumerate(cases)]),
        model=get_model("mockllm/model", custom_outputs=answer),
        log_dir=str(tmp_path / "logs"),
        log_format=log_format,
        epochs=2,
        reasoning_effort="low",
        fail_on_error=False,
        display="none",
    )
    result = cli("score", sets("text"), tmp_path / "logs", "--json")
    assert result.status == 0, result.err
    score = json.loads(result.out)
    expected = {"scored": 3, "truncated": 1, "too_long": 1, "error": 1, "missing": 1}
    assert score["counts"].items() >= expected.items()
    assert score["recall"] == pytest.approx(1 / 3, abs=1e-3)
    assert (score["model"], score["settings"]) == ("mockllm/model", {"reasoning_effort": "low"})


@pytest.mark.heavy
def test_a_log_written_by_lm_eval_is_scored(tmp_path, sets, cli):
    ids = [case["id"] for case in read_jsonl(sets("text") / "answers.jsonl")]
    docs = write_jsonl(tmp_path / "docs.jsonl", [{"id": case_id, "prompt": "?"} for case_id in ids])
    digits = [{"function": "regex", "regex_pattern": "([0-9]+)"}, {"function": "take_first"}]
    task = {
        "task": "hay",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(docs)}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "id",
        "metric_list": [{"metric": "exact_match"}],
        "filter_list": [{"name": "digits", "filter": digits}, {"name": "whole", "filter": digits[1:]}],
    }
    (tmp_path / "hay.yaml").write_text(json.dumps(task))
    command = [sys.executable, "-m", "lm_eval", "--model", "dummy", "--tasks", "hay.yaml", "--log_samples"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    subprocess.run([*command, "--output_path", "logs"], cwd=tmp_path, env=os.environ | offline, check=True)
    assert replies(tmp_path / "logs") == [("ok", "lol")] * 12
    assert json.loads(cli("score", sets("text"), tmp_path / "logs", "--json").out)["counts"]["scored"] == 6
