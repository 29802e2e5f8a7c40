"""Video as one MP4, against stand-ins that decode the film and count tokens for what their loader keeps."""

import base64
import json
import tempfile
from fractions import Fraction
from functools import cache
from pathlib import Path

import pytest
from helpers import ffmpeg, read_jsonl
from loopback_engines import ENGINES, Engine

from hayrick.export.services import Generation
from hayrick.media.video.render import VideoRenderer
from hayrick.runner.backends.engines import LlamaCpp, Sglang
from hayrick.runner.backends.sampling import misses_a_statement
from hayrick.store.reader import StoredSet


@cache
def decoded(data):
    """A film's frames, and its seconds of sound."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "film.mp4")).write_bytes(base64.b64decode(data, validate=True))
        lines = ffmpeg("-i", path, "-c", "copy", "-f", "framecrc", "-").splitlines()
    frames, packets = (sum(line.startswith(stream) for line in lines) for stream in (b"0,", b"1,"))
    return frames, packets * 1024 // 16_000


class VideoEngine(Engine):
    def __init__(self, kind):
        super().__init__(kind)
        self.most_frames, self.most_seconds, self.chats = 10**6, 10**6, []

    def answer(self, route, body):
        if route == "/v1/responses":
            message = {"type": "message", "content": [{"type": "output_text", "text": self.says}]}
            return 200, {"object": "response", "status": "completed", "output": [message]}
        status, reply = super().answer(route, body)
        if route == "/v1/chat/completions":
            self.chats.append(body)
            tokens = sum(self.tokens(part, body) for part in body["messages"][-1]["content"])
            reply["usage"] = {"prompt_tokens": tokens}
        return status, reply

    def tokens(self, part, body):
        if part["type"] == "text":
            return len(self.encode(part["text"]))
        if part["type"] == "image_url":
            return 100
        if part["type"] == "input_audio":
            return len(part["input_audio"]["data"]) // 1700
        if self.kind == "llama.cpp":
            return 100 * min(self.most_frames, decoded(part["input_video"]["data"])[0])
        frames, seconds = decoded(part["video_url"]["url"].removeprefix("data:video/mp4;base64,"))
        if self.kind == "vllm":
            hears = body.get("mm_processor_kwargs", {}).get("use_audio_in_video")
            if body.get("media_io_kwargs", {}).get("video", {}).get("num_frames") != -1:
                frames = min(frames, 32)
        else:
            hears, frames = body.get("use_audio_in_video"), frames // 2 * 2
        return 100 * min(frames, self.most_frames) + (25 * min(seconds, self.most_seconds) if hears else 0)


@pytest.fixture
def engine(request):
    with VideoEngine(request.param) as server:
        yield server


@pytest.fixture
def ask(cli, ledgers_in, engine, out):
    flags = ["--model", "m", "--base-url", engine.url, "--out", out, "--all-loads"]
    return lambda medium, *more: cli("run", ledgers_in(medium), *flags, *more)


def statuses(out):
    return {(int(row["id"].split("-")[1]), row["status"]) for row in read_jsonl(out)}


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_each_engine_gets_every_frame_in_a_file_made_once_for_each_context(ask, ledgers_in, out, monkeypatch):
    made, write = [], VideoRenderer.write_file
    monkeypatch.setattr(
        VideoRenderer, "write_file", lambda *given: (made.append(given[1].context_id), write(*given))
    )
    ask("video", "--video-as", "file")
    assert statuses(out) == {(16, "ok"), (32, "ok")}
    assert {row["settings"]["video_as"] for row in read_jsonl(out)} == {"file"}
    assert len(made) == len(set(made))


@pytest.mark.parametrize("engine", ["vllm", "sglang"], indirect=True)
def test_frames_with_sound_go_as_a_file_by_default(ask, out):
    ask("audiovisual")
    assert statuses(out) == {(16, "ok"), (32, "ok")}
    assert {row["settings"]["video_as"] for row in read_jsonl(out)} == {"file"}


@pytest.mark.parametrize("engine", ["vllm"], indirect=True)
@pytest.mark.parametrize(
    ("medium", "limit", "most"),
    [("video", "most_frames", 16), ("video", "most_frames", 30), ("audiovisual", "most_seconds", 48)],
)
def test_a_film_that_was_not_read_whole_is_too_long(ask, engine, out, medium, limit, most):
    setattr(engine, limit, most)
    ask(medium, "--video-as", "file")
    assert statuses(out) == {(16, "ok"), (32, "too_long")}


@pytest.mark.parametrize(
    ("engine", "message"),
    [("llama.cpp", "does not read the sound"), ("other", "is not llama.cpp, vLLM or SGLang")],
    indirect=["engine"],
)
def test_a_server_that_would_lose_the_sound_is_refused_until_frames_are_chosen(ask, out, message):
    assert message in str(ask("audiovisual"))
    assert not out.exists() or not read_jsonl(out)
    ask("audiovisual", "--video-as", "frames", "--max-load", 16)
    assert {(row["status"], row["settings"]["video_as"]) for row in read_jsonl(out)} == {("ok", "frames")}


@pytest.mark.parametrize("engine", ["vllm"], indirect=True)
def test_a_users_option_for_the_loader_joins_hayricks(ask, engine):
    extra = json.dumps({"mm_processor_kwargs": {"max_pixels": 9}})
    ask("video", "--video-as", "file", "--max-load", 16, "--extra-body", extra)
    assert engine.chats[-1]["mm_processor_kwargs"] == {"do_sample_frames": False, "fps": 1, "max_pixels": 9}


@pytest.mark.parametrize("engine", ["other"], indirect=True)
@pytest.mark.parametrize(
    ("api", "medium"),
    [
        ("completions", "video"),
        *((api, medium) for api in ("completions", "responses") for medium in ("audio", "audiovisual")),
    ],
)
def test_an_api_that_lacks_the_medium_says_so(cli, ledgers_in, engine, out, api, medium):
    result = cli(
        "run", ledgers_in(medium), "--api", api, "--model", "m", "--base-url", engine.url, "--out", out
    )
    assert f"--api {api} takes no" in str(result)


@pytest.mark.parametrize("engine", ["other"], indirect=True)
@pytest.mark.parametrize(("api", "medium"), [("chat", "video"), ("chat", "audio"), ("responses", "video")])
def test_the_other_ways_of_sending_climb_too(cli, ledgers_in, engine, out, api, medium):
    result = cli(
        "run", ledgers_in(medium), "--api", api, "--model", "m", "--base-url", engine.url, "--out", out
    )
    assert result.status == 0 and "one load at a time" in result.err
    assert (16, "ok") in statuses(out)


def test_known_caps():
    sglang, llama = (engine(None, Generation("m")) for engine in (Sglang, LlamaCpp))
    assert [sglang.kept_frames(count, Fraction(1)) for count in (17, 512, 1024)] == [16, 512, 768]
    assert [engine.kept_frames(80, Fraction(8)) for engine in (sglang, llama)] == [20, 40]


def test_a_statement_survives_sampling_only_if_it_is_held_for_longer_than_the_gap(ledgers_in):
    brief, held = (next(iter(StoredSet(ledgers_in(each)).cases())) for each in ("video", "audiovisual"))
    assert misses_a_statement(brief, brief.length - 1, has_sound=False)
    assert not misses_a_statement(held, held.length - 1, has_sound=True)
    assert misses_a_statement(held, held.load - 1, has_sound=True)
