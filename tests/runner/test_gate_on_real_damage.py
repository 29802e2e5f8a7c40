"""The gate's tasks on a real model, at lengths that take seconds. `make prove-gate` is the whole proof."""

import json

import pytest
from helpers import build, prose, write_scene_recipe

pytestmark = pytest.mark.heavy

SHORT, WINDOW, LONG = 160, 215, 400


def with_rounded_cache(model):
    for layer in model.model.layers:
        for projection in (layer.self_attn.k_proj, layer.self_attn.v_proj):
            projection.register_forward_hook(lambda module, inputs, output: output.bfloat16().float())
    return model


def test_rounding_passes_and_a_short_window_fails_from_the_length_that_it_cuts(tmp_path, cli):
    from gate_proof import in_process

    (tmp_path / "book.txt").write_text(prose(600))
    grid = {"tasks": ["recall"], "recall_keys": 5, "questions": 3, "scenes": 6}
    built = build(write_scene_recipe(tmp_path, "book.txt", [SHORT, LONG], grid))

    def load(**changes):
        return in_process.load("float32", **changes)  # many processors are far slower in bfloat16

    def run(name, longest, model):
        ids = [case.id for case in built.cases(max_length=longest)]
        in_process.run(model, built.path, ids, tmp_path / f"{name}.jsonl")
        return [tmp_path / f"{name}.jsonl", "--max-length", longest]

    baseline, *_ = run("baseline", LONG, load())
    compare = ["compare", built.path, "--fail-on-regression", "--json", baseline]
    harmless = cli(*compare, *run("rounded", SHORT, with_rounded_cache(load())))
    assert harmless.status == 0, harmless.out
    harmful = cli(*compare, *run("window", LONG, load(sliding_window=WINDOW)))
    assert harmful.status == 3, harmful.out
    (compared,) = json.loads(harmful.out)["sets"].values()
    assert compared["logprob"]["worse"][0]["from_length"] == LONG
