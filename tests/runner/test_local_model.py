"""A model in this process, against transformers' own uncached pass."""

from unittest.mock import Mock

import pytest
from helpers import GPT2, build, prose, read_jsonl, write_recipe, write_scene_recipe

import hayrick

pytestmark = pytest.mark.heavy

TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}</{{ m.role }}>\n{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% if think %}<think>\n{% endif %}{% endif %}"
)
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4, "rope_theta": 1e4}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory, _own_cache):
    folder = tmp_path_factory.mktemp("scenes")
    (folder / "book.txt").write_text(prose(600))
    return build(write_scene_recipe(folder, "book.txt", ["2K"]))


@pytest.fixture(scope="module")
def cases(scenes):
    """Two of each context."""
    contexts = sorted({case.context for case in scenes.cases()})
    return [case for each in contexts for case in [c for c in scenes.cases() if c.context == each][:2]]


def tiny(kind="llama", **config):
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "vocab_size": 50257}
    usual = {"num_attention_heads": 2, "num_key_value_heads": 2, "max_position_embeddings": 4096}
    made = transformers.AutoConfig.for_model(kind, initializer_range=0.5, **sizes | usual | config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2)
    tokenizer.chat_template = TEMPLATE
    return transformers.AutoModelForCausalLM.from_config(made).eval(), tokenizer


def uncached(model, ids, count):
    """The first logits, and the greedy tokens."""
    import torch

    first, reply = None, []
    with torch.inference_mode():
        for _ in range(count):
            logits = model(torch.tensor([ids + reply]), use_cache=False, logits_to_keep=1).logits[0, -1]
            first = logits if first is None else first
            reply.append(int(logits.argmax()))
    return first, reply


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("llama", {}),
        ("mistral", {"sliding_window": 64}),
        ("lfm2", {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False}),
        ("phi3", {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 1500}),
    ],
)
def test_each_context_is_read_once_and_replies_equal_an_uncached_pass(scenes, cases, out, kind, config):
    model, tokenizer = tiny(kind, **config)
    own = hayrick.TransformersModel(model, tokenizer, max_output_tokens=3)
    scenes.run(own, out, model="tiny", concurrency=4, ids=[case.id for case in cases])
    rows = {row["id"]: row for row in read_jsonl(out)}
    for case in cases:
        ids = tokenizer.encode(f"<user>{case.prompt()}</user>\n<assistant>")
        row = rows[case.id]
        assert row["output"] == tokenizer.decode(uncached(model, ids, 3)[1])
        assert (row["status"], row["prompt_tokens"], row["output_tokens"]) == ("truncated", len(ids), 3)
    assert sorted(row["cached_tokens"] > 1800 for row in rows.values()) == [False, False, True, True]


def test_the_command_loads_a_folder_and_refuses_what_is_over_its_window(cli, ladder, tmp_path, out):
    for part in tiny(max_position_embeddings=300):
        part.save_pretrained(tmp_path / "model")
    flags = ["--api", "transformers", "--model", tmp_path / "model", "--out", out, "--depths", 0]
    cli("run", ladder, *flags, "--extra-body", '{"chat_template_kwargs": {"think": true}}')
    fits, *others = read_jsonl(out)
    assert fits["prompt_tokens"] + fits["output_tokens"] == 300 and fits["output"].startswith("<think>")
    assert (fits["settings"]["dtype"], fits["settings"]["max_output_tokens"]) == ("float32", 512)
    assert [row["status"] for row in others] == ["too_long"] * 2
    assert "greedily" in cli("run", ladder, *flags, "--temperature", 1, "--out", tmp_path / "new.jsonl").err
    assert "dtype 'float32', not 'bfloat16'" in cli("run", ladder, *flags, "--dtype", "bfloat16").err


def test_a_suite_loads_its_model_once(cli, tmp_path, monkeypatch):
    import transformers

    for part in tiny():
        part.save_pretrained(tmp_path / "model")
    (tmp_path / "book.txt").write_text(prose(100))
    for name in ("one", "two"):
        build(write_recipe(tmp_path, tmp_path / "book.txt", [200], depths=[0], name=name))
    load = Mock(wraps=transformers.AutoModelForCausalLM.from_pretrained)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", load)
    flags = ["--api", "transformers", "--model", tmp_path / "model", "--max-output-tokens", 1]
    assert cli("run", tmp_path / "out", *flags, "--out", tmp_path / "runs").status == 0
    assert len(list((tmp_path / "runs").iterdir())) == 2 and load.call_count == 1


def test_a_reply_stops_at_the_models_end_token(scenes, cases, out):
    model, tokenizer = tiny()
    _, reply = uncached(model, tokenizer.encode(f"<user>{cases[0].prompt()}</user>\n<assistant>"), 2)
    model.generation_config.eos_token_id = [reply[1]]
    with pytest.raises(hayrick.HayrickError, match="TransformersModel"):
        scenes.run(model, out, model="tiny")
    scenes.run(hayrick.TransformersModel(model, tokenizer), out, model="tiny", ids=cases[0].id)
    assert [(row["status"], row["output"]) for row in read_jsonl(out)] == [("ok", tokenizer.decode(reply[0]))]


def test_a_started_reply_has_the_log_probability_of_an_uncached_pass(gate, out):
    model, tokenizer = tiny("mistral", sliding_window=64)
    opened = hayrick.open(gate)
    cases = list(opened.cases())[:2]
    own = hayrick.TransformersModel(model, tokenizer, chat_template_kwargs={"think": True})
    opened.run(own, out, model="tiny", ids=[case.id for case in cases])
    rows = {row["id"]: row for row in read_jsonl(out)}
    for case in cases:
        ids = tokenizer.encode(
            f"<user>{case.prompt()}</user>\n<assistant><think>\n\n</think>\n\n{case.reply_start}"
        )
        row = rows[case.id]
        logits, reply = uncached(model, ids, row["output_tokens"])
        wanted = logits.log_softmax(-1)[tokenizer.encode(f" {case.answers[0]}")[0]].item()
        assert row["logprob"] == pytest.approx(wanted, abs=1e-3)
        assert (row["output"], row["settings"]["asked"]) == (tokenizer.decode(reply), "logprob")
