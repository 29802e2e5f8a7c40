"""The model, its settings and its tokens, in the scores."""

import json

import pytest
from helpers import read_jsonl, write_jsonl
from made_up_results import CORE

import hayrick
from hayrick.scores.formats import prediction_rows
from hayrick.scores.makers import MIXED, NO_COUNTS, PROVIDERS
from hayrick.scores.scored import Options, standing_predictions
from hayrick.scores.summary import summarise
from hayrick.scores.summary_text import as_text
from hayrick.scores.verdicts import judge
from hayrick_scoring.records import ScoringError

UNCHECKED = {"message": NO_COUNTS, "cases": 1}
SETTINGS = {"model": "m", "system": "Be brief. " * 99, "top_k": None, "z": {"reasoning": {"effort": "high"}}}


def summary(*details):
    rows = [
        ("here", {"id": case["id"], "output": "fig"} | each)
        for case, each in zip(CORE, details, strict=False)
    ]
    return summary_of(rows)


def summary_of(rows):
    found, _ = standing_predictions(rows, {case["id"] for case in CORE}, Options())
    return summarise(CORE, [judge(case, found.get(case["id"])) for case in CORE])


def test_the_model_and_its_settings_are_named():
    result = summary({"settings": SETTINGS}, {"status": "error", "settings": {"model": "typo"}}, {})
    assert (result["model"], result["warnings"], result["tokens"]) == ("m", [UNCHECKED], None)
    assert result["settings"] == {"system": SETTINGS["system"], "z": SETTINGS["z"]}
    line = as_text(result).splitlines()[-2]
    assert line.startswith('model: m (system="Be brief.') and line.endswith('..., z.reasoning.effort="high")')
    assert summary({"Model": "from a sheet"})["model"] == "from a sheet"
    assert "model" not in as_text(summary({}))


def test_lines_of_two_models_draw_a_warning():
    result = summary({"model": "other"}, {"model": "m"}, {"model": "m"})
    assert result["model"] == "m"
    assert {"message": f'{MIXED}: {{"model": "other"}}', "cases": 1} in result["warnings"]


def test_a_mixture_of_providers_is_said():
    result = summary({"provider": "North"}, {"provider": "South"}, {"provider": "South"})
    assert result["providers"] == {"South": 2, "North": 1}
    assert result["warnings"] == [{"message": f"{PROVIDERS}: South (2), North (1)", "cases": 3}]
    assert summary({"provider": "North"})["warnings"] == []


def limited(number, limit, status, output):
    line = {"id": CORE[number]["id"], "status": status, "output": output, "prompt_tokens": 2000}
    return "here", line | {"settings": {"model": "m", "max_output_tokens": limit}}


@pytest.mark.parametrize(("low", "high"), [(100, 900), (None, 900), (100, None)])
def test_a_higher_reply_limit_supersedes_a_cut_off_reply(low, high):
    rows = [limited(0, low, "truncated", "Hm"), limited(1, low, "ok", "fig"), limited(0, high, "ok", "fig")]
    result = summary_of(rows)
    assert (result["counts"]["scored"], result["counts"]["truncated"], result["warnings"]) == (2, 0, [])
    assert result == summary_of(rows[::-1])


@pytest.mark.parametrize("limit", [100, 900])
def test_a_reply_that_was_cut_off_under_no_lower_a_limit_is_a_conflict(limit):
    with pytest.raises(ScoringError, match="a different output"):
        summary_of([limited(0, 100, "ok", "fig"), limited(0, limit, "truncated", "Hm")])


def test_the_order_of_equal_lines_changes_nothing():
    line = {"id": CORE[0]["id"], "output": "fig", "prompt_tokens": 2000}
    rows = [
        ("a", line | {"model": "a", "cached_tokens": 9}),
        ("b", line | {"model": "b", "cached_tokens": 0}),
    ]
    assert summary_of(rows) == summary_of(rows[::-1])


def test_tokens_are_added_up():
    counts = [{"cached_tokens": 0}, {"cached_tokens": 1900}, {"status": "too_long"}, {"status": "error"}]
    lines = [each | {"prompt_tokens": 2000} for each in counts]
    result = summary(*lines, {"prompt_tokens": 100, "cached_tokens": 1900}, {})
    assert result["tokens"] == {"cases": 4, "sent": 8000, "cached": 3800, "cached_share": 0.475}
    assert "prompt tokens: 8,000 sent for 4 cases, 47.5% of them cached" in as_text(result)
    assert "cached" not in as_text(summary({"prompt_tokens": 2000}))


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "\x1b[2J\n\u202e\ud800" * 999, **{f"\x9b{n}": "\x1b\x7f" * 999 for n in range(99)}},
        {"model": ["m"], "temperature": float("nan"), "deep": json.loads("[" * 500 + "]" * 500)},
        "text",
    ],
)
def test_odd_settings_are_harmless(settings):
    result = summary({"settings": settings})
    text = as_text(result)
    assert text.replace("\n", "").isprintable() and len(text) < 6000
    assert json.loads(json.dumps(result, indent=2, allow_nan=False))["counts"]["scored"] == 1


CHAT = {"model": "m", "choices": [{"message": {"content": "fig"}, "finish_reason": "stop"}]}
RESPONSE = {"object": "response", "model": "m", "status": "completed", "output": []}
CLAUDE = {"type": "message", "model": "m", "stop_reason": "end_turn", "content": []}
GEMINI = {"modelVersion": "m", "candidates": [{"finishReason": "STOP"}]}
THINKING = {"thinkingConfig": {"thinkingBudget": 0}}
ID = CORE[0]["id"]


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ({"custom_id": ID, "response": {"body": CHAT}}, {}),
        (
            {"custom_id": ID, "response": {"body": RESPONSE | {"reasoning": {"effort": "low"}}}},
            {"reasoning": {"effort": "low"}},
        ),
        ({"custom_id": ID, "result": {"type": "succeeded", "message": CLAUDE}}, {}),
        ({"key": ID, "response": GEMINI}, {}),
        (
            {"key": ID, "processed_time": "", "response": json.dumps(GEMINI)}
            | {"request": {"generationConfig": THINKING}},
            THINKING,
        ),
        (
            {"version": 2, "samples": [{"id": ID, "output": {"completion": "fig"}}]}
            | {"eval": {"model": "m", "model_generate_config": {"seed": 1, "reasoning_effort": "low"}}}
            | {"plan": {"config": {"reasoning_effort": "high", "extra_headers": {"key": "k"}}}},
            {"seed": 1, "reasoning_effort": "high"},
        ),
    ],
)
def test_other_tools_results_name_their_model(tmp_path, row, settings):
    result = summary_of(prediction_rows(write_jsonl(tmp_path / "results.jsonl", [row])))
    assert (result["model"], result["settings"], result["counts"]["scored"]) == ("m", settings, 1)


def test_a_run_names_its_model(scenes, tmp_path, cli):
    out = tmp_path / "p.jsonl"
    assert hayrick.open(scenes).run(lambda case: "fig", out, model="mine", task="walk")["model"] == "mine"
    assert len(read_jsonl(out)) == 8 and "\nmodel: mine\n" in cli("score", scenes, out).out
