"""The ways in which real servers answer, refuse and break."""

import json
import threading
import tracemalloc

import pytest
from helpers import build, make_speech, read_jsonl, write_jsonl, write_recipe
from loopback import JsonHandler, LoopbackServer

from hayrick.scores.formats import prediction_rows

ONE = ("--lengths", 200, "--depths", 0)


@pytest.fixture
def known(shared):
    """The known replies by name, each as its status and body."""
    rows = read_jsonl(shared / "cases" / "server-replies.jsonl")
    return {row["name"]: (row["http"], row["body"]) for row in rows}


@pytest.mark.parametrize(
    ("name", "status", "warning"),
    [
        ("sglang-window", "too_long", ""),
        ("sglang-memory", "too_long", ""),
        ("lm-studio", "too_long", ""),
        ("finish-eos_token", "ok", ""),
        ("finish-eos", "ok", ""),
        ("answer-in-reasoning", "ok", "empty but had reasoning"),
        ("over-a-minutes-tokens", "error", "the account's limit"),
    ],
)
def test_a_known_reply_is_judged_alike_live_and_in_a_batch(run, server, out, known, name, status, warning):
    code, body = known[name]
    server.respond = lambda case: (code, body)
    result = run(*ONE)
    batch = write_jsonl(
        out.with_name("batch.jsonl"), [{"custom_id": "a", "response": {"status_code": code, "body": body}}]
    )
    for row in (read_jsonl(out)[0], next(prediction_rows(batch))[1]):
        assert row["status"] == status and len(row.get("warnings", [])) == bool(warning)
        assert warning in str(row.get("warnings"))
        if name.startswith("finish"):
            assert row["output"] == body["choices"][0]["message"]["content"]
    assert len(server.asked) == 1 + (status == "too_long") and warning in result.err


def test_the_known_silent_cut_is_too_long(run, server, out, known):
    server.respond = lambda case: (
        known["silent-cut"] if case.length > 200 else server.right(case, tokens=2000)
    )
    run()
    assert [row["status"] for row in read_jsonl(out)] == ["ok"] * 3 + ["too_long"] * 6


def test_requests_that_overfill_a_shared_cache_go_again_one_at_a_time(run, server, out, known):
    together, alone = threading.Barrier(4, timeout=30), threading.Lock()

    def respond(case):
        if len(server.asked) <= 4:
            together.wait()
            return known["shared-cache"]
        if not alone.acquire(blocking=False):
            return 400, "not alone"
        threading.Event().wait(0.01)  # room for another to arrive
        alone.release()
        return server.right(case)

    server.respond = respond
    assert "--concurrency 1" in run("--concurrency", 4).err
    assert [row["status"] for row in read_jsonl(out)] == ["ok"] * 9


def test_a_line_keeps_its_counts_and_latency(run, server, out):
    usage = {"prompt_tokens": 210, "completion_tokens": 30, "prompt_tokens_details": {"cached_tokens": 0}}
    usage["completion_tokens_details"] = {"reasoning_tokens": 20}
    server.respond = lambda case: server.right(case) | {"usage": usage}
    run(*ONE, "--max-output-tokens", 9)
    (row,) = read_jsonl(out)
    assert [row[f"{kind}_tokens"] for kind in ("prompt", "cached", "reasoning", "output")] == [210, 0, 20, 30]
    assert "latency_seconds" in row and "more tokens than --max-output-tokens" in row["warnings"][0]


@pytest.mark.parametrize(
    ("refused", "taken"), [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")]
)
def test_the_reply_limit_goes_under_the_name_that_the_server_takes(run, server, refused, taken):
    refusal = (400, {"error": {"message": f"Unsupported parameter: '{refused}'", "param": refused}})
    server.respond = lambda case: refusal if refused in server.bodies[-1] else server.right(case)
    assert run("--max-output-tokens", 9).status == 0
    assert all(body[taken] == 9 for body in server.bodies[-9:]) and len(server.bodies) <= 11


def test_one_error_that_mentions_the_reply_limit_does_not_change_its_name_for_the_rest(run, server, out):
    def respond(case):
        is_refused = "max_tokens" in server.bodies[-1] or (case.length, case.depth) == (200, 0)
        return (400, "Unsupported: 'max_tokens'") if is_refused else server.right(case)

    server.respond = respond
    run("--max-output-tokens", 9)
    assert [row["status"] for row in read_jsonl(out)] == ["error"] + ["ok"] * 8


def test_a_reply_limit_that_fills_the_window_stops_the_run_and_marks_nothing(run, server, out):
    refusal = "maximum context length is 8192 tokens. You requested a total of 8200 tokens."
    server.respond = lambda case: (400, refusal)
    result = run("--max-output-tokens", 8000)
    assert result.status == 1 and "lower --max-output-tokens" in result.err
    assert len(server.asked) == 1 and not out.exists()


def test_a_limit_on_audio_names_the_setting_to_raise(run, server, out):
    server.respond = lambda case: (
        400,
        "Maximum file size exceeded (parameter=audio_filesize_mb, value=28.6)",
    )
    assert "VLLM_MAX_AUDIO_CLIP_FILESIZE_MB" in run().err
    for row in read_jsonl(out):
        assert row["status"] == "too_long" and "FILESIZE_MB" in row["reason"] and row["warnings"]


@pytest.mark.parametrize(
    "first",
    [
        {"error": {"code": 429, "message": "slow down"}},
        {"error": {"code": "502", "message": "no provider"}},
        {"choices": [{"message": {"content": "It"}, "finish_reason": "error", "error": {"code": 502}}]},
    ],
)
def test_a_failure_inside_a_200_is_retried_like_the_status_it_names(run, server, first):
    server.respond = lambda case: first if len(server.asked) == 1 else server.right(case)
    assert run(*ONE).status == 0 and len(server.asked) == 2


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda handler: handler.trickle(b"HTTP/1.0 200 OK\r\n\r\n"), "--timeout"),
        (lambda handler: handler.trickle(b"HTTP/1.0 500 Oops\r\nContent-Length: 9999\r\n\r\n"), "--timeout"),
        (lambda handler: handler.trickle(b"HTTP/1.0 200 OK\r\n\r\n: keep-alive"), "--timeout"),
        ((429, "", {"Retry-After": "Fri, 31 Dec 99999 23:59:59 GMT"}), "Retry-After"),
        ((503, "", {"Retry-After": "1e300"}), "Retry-After"),
        ("[" * 100_000, "not a chat completion"),
        ((400, '{"error":' * 100_000), "HTTP 400"),
        (lambda handler: handler.send(200, b" " * 10_000_000), "too large"),
        (lambda handler: handler.send(400, b"x" * 10_000_000), "HTTP 400"),
    ],
    ids=range(9),
)
def test_a_broken_reply_is_a_clear_error_and_is_not_asked_for_again(run, server, out, reply, words):
    server.respond = lambda case: reply
    assert run(*ONE, "--timeout", 1 if words == "--timeout" else 60).status == 1
    (row,) = read_jsonl(out)
    assert row["status"] == "error" and words in row["reason"] and len(server.asked) <= 1


class Sink(JsonHandler):
    def do_POST(self):
        left = int(self.headers["Content-Length"])
        if self.server.refuses:
            return self.send(413, b"")
        while left:
            left -= len(self.rfile.read(min(left, 1 << 16)))
        self.send(200, json.dumps({"choices": [{"message": {"content": "no"}}]}).encode())


@pytest.mark.parametrize(("refuses", "status"), [(False, "ok"), (True, "too_long")])
def test_a_long_case_is_never_whole_in_memory(cli, tmp_path, out, refuses, status):
    import openai  # noqa: F401 (so that it is not counted)

    speech = make_speech(tmp_path / "speech.flac", seconds=35)
    built = build(write_recipe(tmp_path, speech, [1800], depths=[50], modality="audio"))
    with LoopbackServer(Sink, "/v1") as sink:
        sink.refuses = refuses
        tracemalloc.start()
        cli("run", built.path, "--model", "m", "--base-url", sink.url, "--out", out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert read_jsonl(out)[0]["status"] == status and peak < 1800 * 32_000 / 2


def test_a_log_file_gets_plain_lines(run):
    shown = run().err
    assert "asking: 9 of 9" in shown and "\r" not in shown and "|" not in shown
