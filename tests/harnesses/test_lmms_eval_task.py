"""The task for lmms-eval. It needs its own torch, so the tests that run it are skipped where it is absent."""

import json
from pathlib import Path

import pytest
from helpers import build, write_jsonl, write_ledger_recipe

import hayrick.harnesses
from hayrick.errors import HayrickError
from hayrick.scores.formats import prediction_rows


@pytest.mark.parametrize(
    ("logged", "fields", "status", "output"),
    [
        ({}, {"filtered_resps": "cat"}, "ok", "cat"),
        ({}, {"filtered_resps": "cat", "resps": ["a dog or a cat"]}, "ok", "a dog or a cat"),
        ({"lost": "it keeps 32 of 64 frames"}, {"filtered_resps": "cat"}, "too_long", None),
        ({}, {"filtered_resps": ""}, "error", None),
        ({}, {"filtered_resps": "[LMMS_EVAL_REQUEST_FAILED after 5 retries] timed out"}, "error", None),
        (
            {},
            {"filtered_resps": "[LMMS_EVAL_REQUEST_FAILED] maximum context length is 8192"},
            "too_long",
            None,
        ),
    ],
)
def test_a_folder_of_logs_is_read(tmp_path, logged, fields, status, output):
    sample = {"doc_id": 0, "hayrick_cases": {"id": "a", "video_as": "file"} | logged} | fields
    sample["token_counts"] = [{"input_tokens": 1672, "output_tokens": 3}]
    write_jsonl(tmp_path / "20261230_094000_samples_hayrick_video.jsonl", [sample])
    (tmp_path / "20261230_094000_results.json").write_text('{"results": {}}')
    ((_, row),) = prediction_rows(tmp_path)
    assert (row["id"], row["status"], row.get("output") or None) == ("a", status, output)
    assert (row["settings"], row["prompt_tokens"]) == ({"video_as": "file"}, 1672)


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    evaluator = pytest.importorskip("lmms_eval.evaluator")
    from lmms_eval.api.model import lmms
    from lmms_eval.tasks import TaskManager

    built = build(write_ledger_recipe(tmp_path, [16, 32], {"tasks": ["find"]}, modality="video"))
    monkeypatch.setenv("HAYRICK_TASK", json.dumps({"set": str(built.path)}))

    class Model(lmms):
        loglikelihood = generate_until_multi_round = None

        def generate_until(self, requests):
            docs = self.task_dict["hayrick_video"]["test"]
            render = 2 if self.is_simple else 1
            self.first = requests[0].args[render](docs[0])
            return [f"Answer: {built.case(docs[each.args[3]]['id']).answers[0]}" for each in requests]

    def run(**attributes):
        model = Model()
        vars(model).update(attributes)
        tasks = TaskManager(include_path=str(Path(hayrick.harnesses.__file__).parent), include_defaults=False)
        found = evaluator.simple_evaluate(
            model, tasks=["hayrick_video"], task_manager=tasks, bootstrap_iters=0
        )
        return model.first, found["results"]["hayrick_video"]

    return run


@pytest.mark.heavy
def test_a_chat_model_gets_every_frame_as_an_image(evaluate):
    (message,), figures = evaluate(is_simple=False, max_num_frames=8)
    assert sum(part["type"] == "image" for part in message["content"]) == 16
    assert (figures["find_score,none"], figures["coverage,none"]) == (1, 1)


@pytest.mark.heavy
def test_a_film_over_the_loaders_limit_is_not_scored(evaluate):
    (path,), figures = evaluate(is_simple=True, max_frames_num=16)
    assert Path(path).name == "video.mp4"
    assert (figures["find_score,none"], figures["coverage,none"]) == (1, 0.5)
    with pytest.raises(HayrickError, match="does not say how many frames"):
        evaluate(is_simple=True)
