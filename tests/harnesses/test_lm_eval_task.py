import json
import os
import re
import subprocess
import sys

import pytest
from helpers import GPT2
from loopback import JsonHandler, LoopbackServer

import hayrick
from hayrick.errors import HayrickError

pytestmark = pytest.mark.heavy


class Completions(JsonHandler):
    def do_POST(self):
        body = json.loads(self.read_body())
        self.server.bodies.append(body)
        text = self.server.replies.get(body["messages"][-1]["content"], "?") if "messages" in body else "?"
        reply = json.dumps({"choices": [{"index": 0, "text": text, "message": {"content": text}}]}).encode()
        self.send(200, reply)


@pytest.fixture
def server():
    with LoopbackServer(Completions, "/v1") as server:
        server.bodies, server.replies = [], {}
        yield server


@pytest.fixture(scope="module")
def include_path():
    return subprocess.check_output([sys.executable, "-m", "hayrick.harnesses"], text=True).strip()


@pytest.fixture(scope="module")
def tokenizer(mixed_set):
    from huggingface_hub import hf_hub_download
    from transformers import PreTrainedTokenizerFast

    file = hf_hub_download(GPT2, "tokenizer.json")
    return PreTrainedTokenizerFast(tokenizer_file=file, eos_token="<|endoftext|>")


@pytest.fixture
def api_model(server, tokenizer, tmp_path):
    """The kind of API model that tokenizes, and so cuts."""
    from lm_eval.models.openai_completions import LocalCompletionsAPI

    tokenizer.save_pretrained(tmp_path / "tokenizer")
    settings = {"model": "m", "tokenizer_backend": "huggingface", "tokenizer": str(tmp_path / "tokenizer")}
    return lambda **more: LocalCompletionsAPI(base_url=server.url, **settings | more)


@pytest.fixture
def evaluate(include_path):
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    def run(model, options, **more):
        manager = TaskManager(
            include_path=include_path, include_defaults=False, metadata={"hayrick": options}
        )
        return simple_evaluate(model, tasks=["hayrick"], task_manager=manager, **more)["results"]["hayrick"]

    return run


def test_the_command_sends_prompts_whole_and_agrees_with_score_py(
    mixed_set, server, include_path, score_py, cli, tmp_path
):
    cases = [case for case in mixed_set.cases() if case.task != "nll"]
    forms = ["Well.\n\nIt is {}.", "9{}9", "No idea."]
    outputs = {case.id: forms[n % 3].format(case.answers[0]) for n, case in enumerate(cases)}
    server.replies = {case.prompt(): outputs[case.id] for case in cases}
    command = [sys.executable, "-m", "lm_eval", "--include_path", include_path, "--tasks", "hayrick"]
    command += ["--metadata", json.dumps({"hayrick": str(mixed_set.path)}), "--num_fewshot", "2"]
    command += ["--model", "local-chat-completions", "--model_args", f"model=m,base_url={server.url}"]
    command += ["--apply_chat_template", "--log_samples", "--output_path", "logs"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)

    assert max(case.length for case in cases) > 2048
    messages = [[{"role": "user", "content": case.prompt()}] for case in cases]
    assert sorted((body["messages"] for body in server.bodies), key=str) == sorted(messages, key=str)
    assert not any(body["stop"] or body["max_tokens"] for body in server.bodies)
    expected = score_py(mixed_set.path, [{"id": key, "output": text} for key, text in outputs.items()])
    assert 0 < expected["strict_recall"] < expected["recall"] < 1
    (results,) = (tmp_path / "logs").rglob("results_*.json")
    metrics = json.loads(results.read_text())["results"]["hayrick"]
    for task, row in expected["by_task"].items():
        assert metrics[f"{task}_score,none"] == pytest.approx(row["score"])
        assert metrics[f"{task}_strict_score,none"] == pytest.approx(row["strict_score"])
    assert metrics["coverage,none"] == len(cases) / len(mixed_set)
    assert json.loads(cli("score", mixed_set.path, tmp_path / "logs", "--json").out) == expected


def test_a_cut_is_refused_and_the_remedy_is_exact(mixed_set, server, api_model, tokenizer, evaluate):
    with pytest.raises(HayrickError, match=r'would cut.*"max_length": 600') as refusal:
        evaluate(api_model(), str(mixed_set.path))
    enough = int(re.search(r"max_length=(\d+)", str(refusal.value))[1])
    with pytest.raises(HayrickError, match="would cut"):
        evaluate(api_model(max_length=enough - 1), str(mixed_set.path))
    with pytest.raises(HayrickError, match="would cut"):
        evaluate(api_model(max_length=enough), str(mixed_set.path), gen_kwargs={"max_gen_toks": 257})
    assert not server.bodies

    evaluate(api_model(max_length=enough), str(mixed_set.path))
    received = [tokenizer.decode(ids) for body in server.bodies for ids in body["prompt"]]
    assert sorted(received) == sorted(case.prompt() for case in mixed_set.cases() if case.task != "nll")


def test_untokenized_prompts_pass_the_default_length_whole(mixed_set, server, api_model, evaluate):
    options = {"set": str(mixed_set.path), "task": "needle", "lengths": 3000, "depths": 0}
    evaluate(api_model(tokenized_requests=False), options)
    (case,) = mixed_set.cases(task="needle", lengths=[3000], depths=[0])
    assert [body["prompt"] for body in server.bodies] == [case.prompt()]


def test_a_local_model_runs_only_the_cases_that_fit_its_window(mixed_set, tokenizer, evaluate):
    from lm_eval.models.huggingface import HFLM
    from transformers import GPT2Config, GPT2LMHeadModel

    network = GPT2LMHeadModel(GPT2Config(n_positions=1024, n_embd=8, n_layer=1, n_head=1))
    model, short = HFLM(network, tokenizer=tokenizer), {"gen_kwargs": {"max_gen_toks": 2}}
    with pytest.raises(HayrickError, match="fit 1,024 tokens"):
        evaluate(model, str(mixed_set.path), **short)
    options = {"set": str(mixed_set.path), "task": "needle", "max_length": 600}
    assert evaluate(model, options, **short)["coverage,none"] == 2 / len(mixed_set)
    with pytest.raises(HayrickError, match="truncation=True"):
        evaluate(HFLM(network, tokenizer=tokenizer, truncation=True), options, **short)


def test_cached_requests_of_another_selection_are_not_replayed(
    mixed_set, server, api_model, evaluate, monkeypatch, tmp_path
):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path / "requests"))
    cases = list(mixed_set.cases(task="needle", lengths=[600]))
    for case in cases:
        options = {"set": str(mixed_set.path), "ids": case.id}
        evaluate(api_model(tokenized_requests=False), options, cache_requests=True)
    assert [body["prompt"] for body in server.bodies] == [case.prompt() for case in cases]


def test_what_the_task_cannot_run_is_refused(sets, api_model, evaluate):
    text, model = str(sets("text")), api_model()
    for options, more, message in [
        (None, {}, "name a set"),
        ({"set": text, "length": 300}, {}, "did you mean 'lengths'"),
        (str(sets("audio")), {}, "use Inspect"),
        (text, {"system_instruction": "Be brief."}, "would change the prompt"),
    ]:
        with pytest.raises(HayrickError, match=message):
            evaluate(model, options, **more)


def test_scenes_are_scored_by_task(scenes, evaluate):
    from lm_eval.models.dummy import DummyLM

    answers = {case.prompt(): case.answers for case in hayrick.open(scenes).cases(task="walk")}

    class KnowsWalks(DummyLM):
        def generate_until(self, requests, **_):
            return ["Answer: " + ", ".join(answers.get(request.args[0], ["0"])) for request in requests]

    results = evaluate(KnowsWalks(), {"set": str(scenes)})
    assert (results["walk_score,none"], results["tally_score,none"], results["scored,none"]) == (1, 0, 48)


def test_replies_about_scenes_get_the_room_that_the_window_leaves(scenes, server, api_model, evaluate):
    options = {"set": str(scenes), "ids": next(hayrick.open(scenes).cases(lengths="2K")).id}
    evaluate(api_model(max_length=100_000), options)
    evaluate(api_model(tokenized_requests=False), options)
    evaluate(api_model(max_length=5001), options)
    evaluate(api_model(max_length=5001), options, gen_kwargs={"max_gen_toks": 9})
    evaluate(api_model(max_length=5001, max_gen_toks=8), options)
    assert [body["max_tokens"] for body in server.bodies] == [16_384, 16_384, 3000, 9, 8]
    assert len(server.bodies[2]["prompt"][0]) == 2000


def test_ledgers_give_a_capacity(ledger_replies, evaluate):
    from lm_eval.models.dummy import DummyLM

    recipe, replies = ledger_replies

    class KeepsTrack(DummyLM):
        def generate_until(self, requests, **_):
            return [replies[request.args[0]] for request in requests]

    results = evaluate(KeepsTrack(), {"set": str(recipe), "max_load": 128})
    names = ("capacity", "rank_capacity", "capacity_is_bound", "scored")
    assert [results[f"{name},none"] for name in names] == [45, 45, 0, 128]
