"""Anthropic's and Google's real clients, against stand-ins on loopback. They have not met the live services."""

import base64
import json
import os
import socket
from itertools import groupby, islice

import pytest
from helpers import ROOT, build, make_film, read_jsonl, write_scene_recipe
from loopback import JsonHandler, LoopbackServer, event_stream

import hayrick
from hayrick.errors import MediumRefusedError
from hayrick.export.services import Generation
from hayrick.runner.agenda import Limits
from hayrick.runner.backends import Endpoint
from hayrick.runner.run import run_set
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet

pytestmark = pytest.mark.heavy

KEY = "made-up-key-0123456789"
ONE = ("--lengths", 300, "--depths", 0)
REPLIES = {
    "anthropic": {
        "type": "message",
        "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Answer: none"}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 50, "cache_read_input_tokens": 9000, "output_tokens": 7},
    },
    "gemini": {
        "candidates": [{"content": {"parts": [{"text": "Answer: none"}]}, "finishReason": "STOP"}],
    },
}


class Service(LoopbackServer):
    def __init__(self):
        super().__init__(Handler)
        self.bodies, self.keys, self.failures = [], set(), []
        self.files, self.deleted, self.ready, self.most_held = [], [], set(), 0
        self.final_state, self.streams = "ACTIVE", []


class Handler(JsonHandler):
    def reply(self, body, status=200, headers=None):
        self.send(status, json.dumps(body).encode(), headers)

    def file(self, number, state):
        return {"name": f"files/f{number}", "uri": f"{self.server.url}/files/f{number}", "state": state}

    def do_POST(self):
        server, data = self.server, self.read_body()
        server.keys.add(
            self.headers["x-goog-api-key"] or self.headers.get("Authorization", "").removeprefix("Bearer ")
        )
        if self.path.startswith("/upload/"):
            return self.reply({}, headers={"x-goog-upload-url": f"{server.url}/resumable"})
        if self.path == "/resumable":
            server.files.append(data)
            server.most_held = max(server.most_held, len(server.files) - len(server.deleted))
            file = self.file(len(server.files) - 1, "PROCESSING")
            return self.reply({"file": file}, headers={"x-goog-upload-status": "final"})
        server.bodies.append(json.loads(data))
        if server.streams:
            return self.send(200, event_stream(*server.streams.pop(0)), {"Content-Type": "text/event-stream"})
        if server.failures:
            return self.reply(*server.failures.pop(0))
        if self.path == "/v1/messages":
            return self.reply(REPLIES["anthropic"])
        files = [part["fileData"] for part in server.bodies[-1]["contents"][0]["parts"] if "fileData" in part]
        names = {uri.rpartition("/")[2] for file in files for uri in file.values() if "/files/" in uri}
        if not self.path.endswith("/models/m:streamGenerateContent?alt=sse") or not names <= server.ready:
            return self.reply({"error": {"code": 400, "message": "no such route, or file"}}, 400)
        return self.reply(REPLIES["gemini"])

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.ready.add(name)
        self.reply(self.file(name[1:], self.server.final_state))

    def do_DELETE(self):
        name = self.path.rpartition("/")[2]
        self.server.ready.discard(name)
        self.server.deleted.append(name)
        self.reply({})


@pytest.fixture
def service(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "GEMINI_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setattr("hayrick.runner.backends.gemini.POLL_SECONDS", 0)
    with Service() as server:
        yield server


@pytest.fixture
def run(cli, service, out):
    flags = ["--model", "m", "--base-url", service.url, "--out", out]
    return lambda api, folder, *more: cli("run", folder, "--api", api, *flags, *more)


@pytest.fixture
def uploads(monkeypatch):
    monkeypatch.setattr("hayrick.runner.backends.gemini.MOST_INLINE_BYTES", 0)


def ask_three_of_each_context(api, folder, service, out):
    stored = StoredSet(folder)
    by_context = groupby(stored.cases(), key=lambda case: case.context_id)
    cases = [case for _, own in by_context for case in islice(own, 3)]
    selection, endpoint = (
        Selection([case.id for case in cases]),
        Endpoint(Generation("m"), service.url, api=api),
    )
    run_set(stored, selection, out, endpoint, Limits(), lambda *_: None)
    return cases


@pytest.fixture(scope="module")
def video_scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video-scenes")
    film = make_film(folder / "film.mp4", seconds=4)
    return build(write_scene_recipe(folder, film, [128], modality="video", loop=True)).path


def test_anthropic_gets_each_prompt_whole_with_a_breakpoint_after_what_is_shared(run, service, scenes, out):
    assert run("anthropic", scenes, "--lengths", "2K").status == 0
    contexts = {case.prompt(): case.context for case in hayrick.open(scenes).cases(lengths="2K")}
    starts = set()
    for body in service.bodies:
        shared, own = body["messages"][0]["content"]
        assert shared["cache_control"] == {"type": "ephemeral"} and "cache_control" not in own
        assert len(own["text"]) < 600
        starts.add((contexts.pop(shared["text"] + own["text"]), shared["text"]))
    assert not contexts and len(starts) == 2 and service.keys == {KEY}
    row = read_jsonl(out)[0]
    assert (row["output"], row["prompt_tokens"], row["cached_tokens"]) == ("Answer: none", 9050, 9000)


def test_anthropic_gets_frames_with_a_breakpoint_before_the_question(service, video_scenes, out):
    cases = ask_three_of_each_context("anthropic", video_scenes, service, out)
    content = service.bodies[0]["messages"][0]["content"]
    assert [block["type"] for block in content].count("image") == 128
    assert content[-1]["text"] in {case.after for case in cases}
    assert [block for block in content if "cache_control" in block] == [content[-2]]


def test_anthropic_takes_no_audio(service, sets, out):
    endpoint = Endpoint(Generation("m"), service.url, api="anthropic")
    with pytest.raises(MediumRefusedError, match="no audio"):
        run_set(StoredSet(sets("audio")), Selection(), out, endpoint, Limits(), lambda *_: None)
    assert not service.bodies and not out.exists()


def test_settings_reach_anthropic_or_are_refused(run, service, sets, tmp_path):
    (tmp_path / "system.txt").write_text("Be brief.")
    assert "rejects temperature" in run("anthropic", sets("text"), "--temperature", 0).err
    flags = ["--system", tmp_path / "system.txt", "--extra-body", '{"output_config": {"effort": "low"}}']
    run("anthropic", sets("text"), *ONE, "--max-output-tokens", 9, *flags)
    (body,) = service.bodies
    assert "cache_control" not in json.dumps(body.pop("messages"))
    assert body.pop("stream")
    assert body == {"model": "m", "max_tokens": 9, "system": "Be brief.", "output_config": {"effort": "low"}}


def test_settings_and_the_prompt_reach_gemini(run, service, sets, tmp_path, out):
    (tmp_path / "system.txt").write_text("Be brief.")
    extra = '{"generationConfig": {"thinkingConfig": {"thinkingLevel": "low"}}}'
    run(
        "gemini",
        sets("text"),
        *ONE,
        "--temperature",
        0,
        "--system",
        tmp_path / "system.txt",
        "--extra-body",
        extra,
    )
    prompt = next(hayrick.open(sets("text")).cases(lengths=300, depths=0)).prompt()
    assert service.bodies == [
        {
            "contents": [{"role": "user", "parts": [{"text": prompt}]}],
            "generationConfig": {"temperature": 0, "thinking_config": {"thinkingLevel": "low"}},
            "system_instruction": {"parts": [{"text": "Be brief."}]},
        }
    ]
    assert read_jsonl(out)[0]["output"] == "Answer: none" and service.keys == {KEY}


def test_a_short_video_goes_to_gemini_inline_as_the_file_that_a_long_one_would_be(run, service, sets):
    assert run("gemini", sets("video"), "--lengths", 5, "--depths", 0).status == 0
    case = next(hayrick.open(sets("video")).cases(lengths=5, depths=0))
    before, video, after = service.bodies[0]["contents"][0]["parts"]
    assert (before["text"], video["videoMetadata"], after["text"]) == (case.before, {"fps": 1}, case.after)
    with case.as_file() as path:
        assert base64.urlsafe_b64decode(video["inlineData"]["data"]) == path.read_bytes()


def test_long_audio_is_uploaded_to_gemini_whole_and_deleted(run, service, sets, uploads):
    assert run("gemini", sets("audio"), "--lengths", 10, "--concurrency", 1).status == 0
    for case, uploaded in zip(hayrick.open(sets("audio")).cases(lengths=10), service.files, strict=True):
        with case.as_file() as path:
            assert uploaded == path.read_bytes()
    assert service.deleted == ["f0", "f1", "f2"] and service.most_held == 1


def test_a_context_is_uploaded_once_and_deleted_when_it_is_done(service, video_scenes, out, uploads):
    ask_three_of_each_context("gemini", video_scenes, service, out)
    assert [row["status"] for row in read_jsonl(out)] == ["ok"] * 6
    assert (len(service.files), service.deleted, service.most_held) == (2, ["f0", "f1"], 1)


def test_an_upload_is_deleted_when_the_run_stops(service, out, uploads):
    service.failures = [({"error": {"code": 401}}, 401)]
    with pytest.raises(hayrick.HayrickError, match="GEMINI_API_KEY"):
        ask_three_of_each_context("gemini", ROOT / "tests/fixtures/format-2/audio-1.0.0", service, out)
    assert service.deleted == ["f0"]


def test_an_upload_that_the_service_cannot_process_is_an_error(run, service, sets, out, uploads):
    service.final_state = "FAILED"
    assert run("gemini", sets("audio"), "--lengths", 10, "--depths", 0).status == 1
    assert "did not process" in read_jsonl(out)[0]["reason"] and service.deleted == ["f0"]


@pytest.mark.parametrize(
    ("api", "busy", "message"),
    [
        ("anthropic", 529, "prompt is too long: 210000 tokens > 200000 maximum"),
        (
            "gemini",
            503,
            "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        ),
    ],
)
def test_retries_refusals_and_redaction_are_as_for_chat(run, service, sets, out, api, busy, message):
    service.failures = [
        ({"error": {"message": "Overloaded"}}, busy),
        *[({"error": {"message": f"{message} {KEY}"}}, 400)] * 2,
    ]
    result = run(api, sets("text"), "--depths", 0, "--concurrency", 1)
    assert [row["status"] for row in read_jsonl(out)] == ["too_long"] * 2 and len(service.bodies) == 3
    assert "[key]" in out.read_text() and KEY not in result.err + out.read_text()


def test_geminis_own_retry_delay_is_heeded(run, service, sets, out):
    service.failures = [({"error": {"code": 429, "details": [{}, {"retryDelay": "7200s"}]}}, 429)]
    run("gemini", sets("text"), *ONE)
    assert "over an hour away" in read_jsonl(out)[0]["reason"]


@pytest.mark.parametrize("api", ["anthropic", "gemini"])
def test_a_missing_key_or_server_is_named(run, sets, out, monkeypatch, api):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = run(api, sets("text"), "--base-url", f"http://127.0.0.1:{unheard.getsockname()[1]}")
    assert "cannot reach" in result.err
    monkeypatch.delenv(f"{api.upper()}_API_KEY")
    assert f"set {api.upper()}_API_KEY" in run(api, sets("text")).err and not out.exists()


def claude_stream(text, stop, output_tokens=7):
    usage = {"input_tokens": 50, "cache_read_input_tokens": 250, "output_tokens": 1}
    return [
        {"type": "message_start", "message": {"usage": usage}},
        {"type": "content_block_start", "content_block": {"type": "text", "text": ""}},
        {"type": "ping"},
        *(
            {"type": "content_block_delta", "delta": {"type": "text_delta", "text": letter}}
            for letter in text
        ),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": output_tokens}},
        {"type": "message_stop"},
    ]


def test_claude_gets_room_to_think_and_a_broken_stream_is_asked_again(run, service, sets, out):
    events = claude_stream("42", "end_turn")
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    service.streams = [events[:4], [*events[:4], overloaded], events]
    run("anthropic", sets("text"), *ONE)
    (row,) = read_jsonl(out)
    assert (row["output"], row["prompt_tokens"], row["cached_tokens"], row["output_tokens"]) == (
        "42",
        300,
        250,
        7,
    )
    assert [(body["max_tokens"], body["stream"]) for body in service.bodies] == [(64_000, True)] * 3


def test_claudes_streamed_thinking_is_kept(run, service, sets, out):
    start, *rest = claude_stream("42", "end_turn")
    deltas = [{"thinking": "It is "}, {"thinking": "7."}, {"signature": "s"}]
    opened = {"type": "content_block_start", "content_block": {"type": "thinking", "thinking": ""}}
    service.streams = [
        [start, opened, *({"type": "content_block_delta", "delta": each} for each in deltas), *rest]
    ]
    run("anthropic", sets("text"), *ONE)
    (row,) = read_jsonl(out)
    assert (row["output"], row["reasoning"]) == ("42", "It is 7.")


def test_an_empty_message_that_stopped_at_the_window_is_too_long(run, service, sets, out):
    service.streams = [claude_stream("", "model_context_window_exceeded", 0)] * 3
    run("anthropic", sets("text"), *ONE)
    assert read_jsonl(out)[0]["status"] == "too_long"


@pytest.mark.parametrize(
    ("message", "allowed"),
    [
        ("max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens for m", 8192),
        ("input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000", 10_000),
    ],
)
def test_the_default_reply_limit_gives_way_to_the_models_own(run, service, sets, message, allowed):
    service.failures = [({"error": {"message": message}}, 400)]
    assert run("anthropic", sets("text"), *ONE).status == 0
    assert [body["max_tokens"] for body in service.bodies] == [64_000, allowed]


def gemini_chunk(text, **candidate):
    usage = {"promptTokenCount": 300, "candidatesTokenCount": 5}
    parts = [{"text": "hm", "thought": True}, {"text": text}]
    return {"candidates": [{"content": {"parts": parts}, **candidate}], "usageMetadata": usage}


def test_gemini_is_followed_through_a_continuation_and_its_prompt_counts_once(run, service, sets, out):
    service.streams = [
        [gemini_chunk("dropped")],
        [gemini_chunk("It "), gemini_chunk("is ", finishReason="CONTINUATION", continuationToken="aGF5")],
        [gemini_chunk("42", finishReason="STOP")],
    ]
    run("gemini", sets("text"), *ONE)
    (row,) = read_jsonl(out)
    assert (row["status"], row["output"], row["prompt_tokens"], row["output_tokens"]) == (
        "ok",
        "It is 42",
        300,
        10,
    )
    assert row["reasoning"] == "hm" * 3
    assert [body.get("continuationToken") for body in service.bodies] == [None, None, "aGF5"]


def test_a_prompt_that_gemini_blocks_is_asked_once(run, service, sets, out):
    service.streams = [[{"promptFeedback": {"blockReason": "SAFETY"}}]]
    run("gemini", sets("text"), *ONE)
    assert "SAFETY" in read_jsonl(out)[0]["reason"] and len(service.bodies) == 1


@pytest.mark.parametrize(
    ("extra", "resolution"),
    [
        ({}, "MEDIA_RESOLUTION_HIGH"),
        ({"generationConfig": {"mediaResolution": "MEDIA_RESOLUTION_LOW"}}, "MEDIA_RESOLUTION_LOW"),
    ],
)
def test_gemini_reads_every_frame_at_a_recorded_resolution(run, service, sets, out, extra, resolution):
    run("gemini", sets("video"), "--lengths", 5, "--depths", 0, "--extra-body", json.dumps(extra))
    (body,), settings = service.bodies, read_jsonl(out)[0]["settings"]
    assert body["contents"][0]["parts"][1]["mediaProcessing"] == settings["media_processing"] == "STATIC"
    assert body["generationConfig"]["media_resolution"] == settings["media_resolution"] == resolution


def test_a_video_over_geminis_whole_quota_is_asked_once(run, service, sets, out):
    message = "Quota exceeded for metric: generate_content_free_tier_input_token_count, limit: 1000"
    service.failures = [({"error": {"code": 429, "message": message}}, 429)]
    run("gemini", sets("video"), "--lengths", 5, "--depths", 0)
    assert "account's limit" in read_jsonl(out)[0]["reason"] and len(service.bodies) == 1


@pytest.mark.parametrize("api", ["anthropic", "gemini"])
@pytest.mark.parametrize("medium", ["video", "audio", "audiovisual"])
def test_ledgers_are_climbed_in_each_medium_that_the_api_takes(run, ledgers_in, out, api, medium):
    result = run(api, ledgers_in(medium))
    if api == "anthropic" and medium != "video":
        assert result.status == 1 and "takes no audio" in result.err
    else:
        assert result.status == 0 and "one load at a time" in result.err
        assert {row["status"] for row in read_jsonl(out)} == {"ok"}
