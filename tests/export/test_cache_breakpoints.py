import json

import pytest
from helpers import ROOT, read_jsonl

import hayrick
from hayrick.export.cache_breakpoints import takes_openai_breakpoints

FORMAT_2 = ROOT / "tests/fixtures/format-2"


@pytest.fixture
def export(cli, tmp_path):
    """The requests of a batch, by id."""

    def run(folder, service, model, *selection):
        out = tmp_path / model
        flags = ["--format", f"{service}-batch", "--model", model, "--out", out, *selection]
        assert cli("export", folder, *flags).status == 0
        lines = [line for path in out.glob("*-requests-*") for line in read_jsonl(path)]
        return {line["custom_id"]: line.get("body") or line["params"] for line in lines}

    return run


@pytest.mark.parametrize(
    ("service", "model", "mark"),
    [("openai", "gpt-5.6", "prompt_cache_breakpoint"), ("anthropic", "claude-opus-5", "cache_control")],
)
@pytest.mark.parametrize("name", ["text", "questions", "video"])
def test_a_batch_marks_one_start_for_each_context(export, name, service, model, mark):
    cases = [case for case in hayrick.open(FORMAT_2 / f"{name}-1.0.0").cases() if case.context]
    requests, starts = export(FORMAT_2 / f"{name}-1.0.0", service, model), set()
    for case in cases:
        *shared, own = blocks = requests[case.id]["messages"][0]["content"]
        assert [block for block in blocks if mark in block] == shared[-1:]
        if name == "video":
            assert own["text"] == case.after and len(blocks) == len(case.messages()[0]["content"])
        else:
            assert shared[0]["text"] + own["text"] == case.prompt()
        starts.add(json.dumps(shared))
    assert len(starts) == len({case.context for case in cases}) < len(cases)


def test_marked_audio_is_the_same_audio(export):
    folder = FORMAT_2 / "audio-1.0.0"
    first = next(hayrick.open(folder).cases()).id
    marked, plain = (export(folder, "openai", model, "--case", first) for model in ("gpt-6", "m"))
    for request in marked.values():
        del request["messages"][0]["content"][-2]["prompt_cache_breakpoint"]
    assert marked and all(marked[key]["messages"] == plain[key]["messages"] for key in plain)


def test_a_case_that_shares_nothing_is_not_written_to_a_cache(export, sets):
    for request in export(sets("text"), "openai", "gpt-5.6").values():
        assert request["prompt_cache_options"] == {"mode": "explicit"}
        assert "prompt_cache_breakpoint" not in request["messages"][0]["content"][0]
    for request in export(sets("text"), "anthropic", "m").values():
        assert "cache_control" not in request["messages"][0]["content"][0] and request["max_tokens"] == 64_000


def test_breakpoints_are_for_gpt_5_6_and_later():
    later = ["gpt-5.6", "gpt-5.10-mini", "gpt-6", "openai/gpt-6.1-sol", "ft:gpt-5.6:org"]
    others = [
        "gpt-5",
        "gpt-5.5",
        "gpt-5-2025-08-07",
        "gpt-4o",
        "gpt-35-turbo",
        "gpt-oss-120b",
        "gpt-6b",
        "llama",
    ]
    assert list(filter(takes_openai_breakpoints, later + others)) == later
