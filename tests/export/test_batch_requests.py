import base64
import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import build, prose, read_jsonl, write_recipe

import hayrick
from hayrick.export import batches
from hayrick.export.batches import Batch
from hayrick.export.services import OPENAI


@pytest.fixture
def batch(cli, tmp_path):
    """Export for a service: the command's result, and the requests."""

    def run(folder, service, *flags):
        flags = ("--format", f"{service}-batch", "--model", "m", "--out", tmp_path / "batch", *flags)
        result = cli("export", folder, *flags)
        assert result.status == 0, result.err
        files = sorted(tmp_path.glob(f"batch/*-{service}-requests-*"))
        return result, [line for path in files for line in read_jsonl(path)]

    return run


def limit(monkeypatch, request_bytes=OPENAI.limits.bytes, request_images=OPENAI.limits.images, **of_files):
    limits = replace(OPENAI.limits, bytes=request_bytes, images=request_images)
    monkeypatch.setattr(
        batches, "OPENAI_BATCH", batches.batch_format(replace(OPENAI, limits=limits, **of_files))
    )


def test_openai_requests_are_the_cases_messages(any_set, batch):
    flags = ["--max-output-tokens", 9, "--temperature", 0, "--extra-body", '{"stop": ["<content>"]}']
    body = {"model": "m", "max_completion_tokens": 9, "temperature": 0, "stop": ["<content>"]}
    for line, case in zip(batch(any_set, "openai", *flags)[1], hayrick.open(any_set).cases(), strict=True):
        assert (line["custom_id"], line["body"]) == (case.id, body | {"messages": case.messages(plain=False)})


def test_an_awkward_prompt_arrives_byte_for_byte(batch, tmp_path):
    (tmp_path / "book.txt").write_text(prose(80).replace("hay", '"h\\é🌾"\n<content>'), encoding="utf-8")
    built = build(write_recipe(tmp_path, tmp_path / "book.txt", [900], depths=[50]))
    prompt = next(built.cases()).prompt()
    assert batch(built.path, "gemini")[1][0]["request"]["contents"][0]["parts"] == [{"text": prompt}]
    assert batch(built.path, "anthropic")[1][0]["params"]["messages"][0]["content"][0]["text"] == prompt


def test_anthropic_requests_leave_out_what_it_rejects(sets, batch):
    result, lines = batch(sets("text"), "anthropic", "--temperature", 0, "--extra-body", '{"top_k": 1}')
    assert list(lines[0]["params"]) == ["model", "max_tokens", "messages"]
    assert "rejects temperature" in result.err and "rejects top_k" in result.err


def test_gemini_gets_the_sound_and_one_merged_config(sets, batch):
    extra = '{"generationConfig": {"topK": 1}}'
    line = batch(sets("audio"), "gemini", "--temperature", 0, "--extra-body", extra, "--lengths", 80)[1][0]
    assert line["request"]["generation_config"] == {"temperature": 0, "top_k": 1}
    (flac,) = (part["inline_data"] for part in line["request"]["contents"][0]["parts"] if "text" not in part)
    sound = soundfile.read(io.BytesIO(base64.b64decode(flac["data"], validate=True)), dtype="int16")[0]
    assert np.array_equal(
        sound, np.concatenate(list(hayrick.open(sets("audio")).case(line["key"]).samples()))
    )


@pytest.mark.parametrize("estimate_fails", [False, True])
def test_files_split_at_the_limits(sets, batch, tmp_path, monkeypatch, estimate_fails):
    whole = batch(sets("text"), "openai")[1]
    limit(monkeypatch, file_bytes=40_000, file_requests=2)
    if estimate_fails:
        monkeypatch.setattr(Batch, "estimated_bytes", lambda *_: 1)
    assert batch(sets("text"), "openai")[1] == whole
    assert all(p.stat().st_size <= 40_000 and len(read_jsonl(p)) <= 2 for p in tmp_path.glob("batch/*"))


def test_a_request_one_byte_too_large_is_left_out(sets, batch, tmp_path, monkeypatch):
    flags = ["--lengths", 6000, "--depths", 50]
    batch(sets("text"), "openai", *flags)
    size = next(tmp_path.glob("batch/*")).stat().st_size
    for most, ending in (size - 1, "too-long.jsonl"), (size, "requests-00000.jsonl"):
        limit(monkeypatch, request_bytes=most)
        batch(sets("text"), "openai", *flags)
        assert [path.name for path in tmp_path.glob("batch/*")] == [f"text-openai-{ending}"]


@pytest.mark.parametrize(("modality", "service", "sent"), [("video", "openai", 3), ("audio", "anthropic", 0)])
def test_cases_left_out_are_named_and_score_as_too_long(
    sets, batch, cli, tmp_path, monkeypatch, modality, service, sent
):
    limit(monkeypatch, request_images=5)
    result, requests = batch(sets(modality), service)
    assert len(requests) == sent
    assert all(case.id in result.err for case in list(hayrick.open(sets(modality)).cases())[sent:])
    scored = cli("score", sets(modality), next(tmp_path.glob("batch/*too-long*")), "--json")
    assert json.loads(scored.out)["counts"]["too_long"] == 6 - sent


@pytest.mark.heavy
def test_requests_fit_the_services_own_types(any_set, batch):
    from anthropic.types.messages.batch_create_params import Request
    from google.genai import types
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
    from pydantic import TypeAdapter

    def plain(value):
        """Walks the lazy iterables, which is when pydantic checks them."""
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        return value if isinstance(value, str | int | float) else [plain(item) for item in value]

    flags = ["--max-output-tokens", 9, "--depths", 50]
    openai, anthropic = TypeAdapter(CompletionCreateParamsNonStreaming), TypeAdapter(Request)
    for line in batch(any_set, "openai", *flags)[1]:
        assert plain(openai.validate_python(line["body"])) == line["body"]
    for line in batch(any_set, "anthropic", *flags)[1]:
        assert plain(anthropic.validate_python(line)) == line
    for line in batch(any_set, "gemini", *flags)[1]:
        types.Content.model_validate_json(json.dumps(line["request"]["contents"][0]))
        assert types.GenerationConfig(**line["request"]["generation_config"]).max_output_tokens == 9


def test_a_file_ends_between_contexts_where_it_can(scenes, batch, tmp_path, monkeypatch):
    limit(monkeypatch, file_requests=30)
    batch(scenes, "openai")
    contexts = {case.id: case.context for case in hayrick.open(scenes).cases()}
    files = [
        [contexts[line["custom_id"]] for line in read_jsonl(path)]
        for path in sorted(tmp_path.glob("batch/*"))
    ]
    assert [(len(file), len(set(file))) for file in files] == [(24, 2), (24, 2)]
