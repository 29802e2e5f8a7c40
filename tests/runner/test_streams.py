"""Streamed replies, and what is particular to OpenAI, Azure, OpenRouter and vLLM."""

import json
from collections import defaultdict

import pytest
from helpers import read_jsonl
from loopback import JsonHandler, LoopbackServer, event_stream

import hayrick
from hayrick.runner.backends.retries import ATTEMPTS

ONE = ("--lengths", 200, "--depths", 0)
USAGE = {"choices": [], "usage": {"prompt_tokens": 210, "completion_tokens": 3}}
BREAKPOINT = {"mode": "explicit"}


def delta(text=None, finish=None, **more):
    return {"choices": [{"delta": {"content": text, **more}, "finish_reason": finish}], "usage": None}


def whole(text, finish="stop", **more):
    return {"choices": [{"message": {"content": text}, "finish_reason": finish}], **more}


def answered(text):
    return event_stream(delta(text[:2]), delta(text[2:]), delta(finish="stop"), USAGE, "[DONE]")


class Scripted(JsonHandler):
    """Gives the server's `replies` in turn, and the last for ever. Bytes are a stream, and a function gets the body."""

    def do_POST(self):
        server, body = self.server, json.loads(self.read_body())
        server.bodies.append(body)
        server.paths.append(self.path)
        server.azure_key = self.headers["api-key"]
        reply = server.replies[min(len(server.bodies), len(server.replies)) - 1]
        reply = reply(body) if callable(reply) else reply
        status, content, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        if isinstance(content, bytes):
            return self.send(status, content, {"Content-Type": "text/event-stream"} | headers)
        return self.send(status, json.dumps(content).encode(), headers)


@pytest.fixture
def service():
    with LoopbackServer(Scripted, "/v1") as server:
        server.bodies, server.paths, server.replies = [], [], [answered("Answer: none")]
        yield server


@pytest.fixture
def run(cli, service, out):
    flags = ["--model", "m", "--base-url", service.url, "--out", out, "--concurrency", 1]
    return lambda folder, *more: cli("run", folder, *flags, *more)


@pytest.fixture
def ask(run, ladder, service, out):
    """Asks one case of a server that gives these replies, and gives the case's line."""

    def one(*replies, flags=()):
        service.replies = replies
        run(ladder, *ONE, *flags)
        return read_jsonl(out)[-1]

    return one


def test_a_gateway_that_needs_a_stream_gets_one_and_the_counts_are_kept(ask, service):
    row = ask(lambda body: answered("Ça 🌾") if body["stream"] else (524, "timed out"))
    assert (row["status"], row["output"], row["prompt_tokens"], row["output_tokens"]) == (
        "ok",
        "Ça 🌾",
        210,
        3,
    )
    assert service.bodies[0]["stream_options"] == {"include_usage": True} and len(service.bodies) == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (whole("42"), "ok"),
        (json.dumps(whole("42")).encode(), "ok"),
        ((200, answered("42"), {"Content-Type": "application/json"}), "ok"),
        (b": waiting\n\n" + answered("42").replace(b"\n", b"\r\n"), "ok"),
        (event_stream({"choices": []}, delta(reasoning_content="7"), delta("42", "stop")).rstrip(), "ok"),
        (event_stream(whole("42"), "[DONE]"), "ok"),
        (event_stream(delta("42", "length"), delta(), "[DONE]"), "truncated"),
        (event_stream(*[delta(reasoning="hay" * 300)] * 10_000, delta("42", "stop")), "ok"),
    ],
    ids=range(8),
)
def test_a_reply_is_read_however_it_is_sent(ask, service, reply, status):
    row = ask(reply)
    assert (row["status"], row["output"], len(service.bodies)) == (status, "42", 1)


def test_streamed_reasoning_is_kept_apart_from_the_output(ask):
    thoughts = [delta(reasoning=text, reasoning_details=[{"text": text}]) for text in ("It is", " ", "7.")]
    row = ask(event_stream(*thoughts, delta("42", "stop")))
    assert (row["output"], row["reasoning"]) == ("42", "It is 7.")


def test_a_completion_is_streamed(ask):
    pieces = [
        {"choices": [{"text": text, "finish_reason": end}]} for text, end in [("4", None), ("2", "stop")]
    ]
    assert ask(event_stream(*pieces, "[DONE]"), flags=("--api", "completions"))["output"] == "42"


@pytest.mark.parametrize(
    "first",
    [
        whole("Let me look", None),
        whole(None, None),
        b"",
        event_stream(delta("Answer: 4")),
        event_stream(delta("Let me look"), USAGE, "[DONE]"),
        answered("Let me look")[:40],
        (200, event_stream(delta("It")), {"Content-Length": 9999}),
        event_stream(delta("It"), {"error": {"message": "upstream closed"}}),
        event_stream(delta("It"), {"error": {"type": "server_error", "code": None}}),
        (503, "Server busy: too many tokens in flight, try again later"),
        (503, "Too many tokens"),
        (500, "Total tokens exceed the limit at the moment. Please retry shortly"),
        (413, "Too many pending tokens, try again in a minute"),
        (400, "The server is at capacity: too many tokens"),
        {"error": {"message": "Server busy: too many tokens in flight"}},
    ],
    ids=range(15),
)
def test_a_dropped_reply_or_a_busy_server_is_asked_again(ask, service, first):
    row = ask(first, answered("42"))
    assert (row["status"], row["output"], len(service.bodies)) == ("ok", "42", 2)


def test_a_reply_that_is_always_dropped_is_never_scored(ask, service):
    assert ask(whole("Let me look", None))["status"] == "error" and len(service.bodies) == ATTEMPTS


def test_a_server_that_gives_no_finish_reasons_is_scored_right_and_wrong(run, ladder, service, out):
    first = next(hayrick.open(ladder).cases(lengths=200, depths=0))
    service.replies = [whole(first.answers[0], None), whole("No idea.", None)]
    run(ladder, "--lengths", 200)
    assert [row["status"] for row in read_jsonl(out)] == ["ok"] * 3 and len(service.bodies) == 3


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (whole("", "model_context_window_exceeded"), "too_long"),
        (event_stream(delta(finish="model_context_window_exceeded"), "[DONE]"), "too_long"),
        ({"choices": [{"finish_reason": "length", "native_finish_reason": "model_length"}]}, "too_long"),
        (whole("It is", "model_context_window_exceeded"), "truncated"),
        (event_stream(delta(reasoning="hm"), delta(finish="model_context_window_exceeded")), "truncated"),
        (event_stream({"error": {"message": "The prompt exceeds the context length of 100"}}), "too_long"),
        ((503, "upstream: this model's maximum context length is 100 tokens"), "too_long"),
    ],
    ids=range(7),
)
def test_a_full_window_is_too_long_unless_the_model_wrote_something(ask, reply, status):
    assert ask(reply)["status"] == status


@pytest.mark.parametrize("field", ["stream", "stream_options"])
def test_a_server_that_refuses_to_stream_is_asked_without(run, ladder, service, field):
    service.replies = [lambda body: (400, f"Unsupported: '{field}'") if field in body else whole("42")]
    assert run(ladder, "--lengths", 200).status == 0
    assert [field in body for body in service.bodies] == [True, False, False, False]


@pytest.mark.parametrize(
    ("unstreamed", "streamed"),
    [
        (whole("42", usage=USAGE["usage"]), [True, False, False]),
        (whole("42"), [True, False, True]),
        ((524, "timed out"), [True, False, True, True]),
    ],
)
def test_whole_replies_are_asked_for_only_while_they_alone_have_counts(
    run, ladder, service, unstreamed, streamed
):
    service.replies = [lambda body: event_stream(delta("42", "stop")) if "stream" in body else unstreamed]
    assert run(ladder, "--lengths", 200).status == 0
    assert ["stream" in body for body in service.bodies] == streamed


def test_streaming_can_be_turned_off(ask, service):
    ask(whole("42"), flags=("--extra-body", '{"stream": false}'))
    assert service.bodies[0]["stream"] is False and "stream_options" not in service.bodies[0]


@pytest.mark.parametrize(
    "reply", [whole("42", provider="Hay"), event_stream(delta("42", "stop") | {"provider": "Hay"}, USAGE)]
)
def test_a_routers_provider_is_recorded(ask, reply):
    assert ask(reply)["provider"] == "Hay"


@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_azures_query_stays_after_the_route(ask, service, monkeypatch, route):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    ask(whole("42"), flags=("--base-url", f"{service.url}/deployments/m{route}?api-version=2026-01-01"))
    assert service.paths == ["/v1/deployments/m/chat/completions?api-version=2026-01-01"]
    assert service.azure_key == "made-up"


@pytest.mark.parametrize(("quota", "requests"), [(100, 1), (1000, 2)])
@pytest.mark.parametrize(
    "words",
    [
        '"message": "Quota exceeded for metric: generate_content_input_token_count, limit: QUOTA, model: m"',
        '"details": [{"violations": [{"quotaMetric": "generate_content_input_token_count", "quotaValue": "QUOTA"}]}]',
    ],
)
def test_a_request_over_geminis_whole_quota_is_not_asked_again(ask, service, words, quota, requests):
    row = ask((429, {"error": json.loads("{" + words.replace("QUOTA", str(quota)) + "}")}), whole("42"))
    assert len(service.bodies) == requests and ("account's limit" in row.get("reason", "")) == (requests == 1)


def finished_response(text, status="completed", **more):
    output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    body = {"object": "response", "status": status, "output": output, "usage": {"input_tokens": 210}, **more}
    return {"type": f"response.{status}", "response": body}


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        ([event_stream({"type": "response.created"}, finished_response("42"))], "ok"),
        ([finished_response("42")["response"]], "ok"),
        ([event_stream({"type": "response.created"}), event_stream(finished_response("42"))], "ok"),
        (
            [event_stream({"type": "error", "code": "server_error"}), event_stream(finished_response("42"))],
            "ok",
        ),
        (
            [
                event_stream(
                    finished_response("42", "incomplete", incomplete_details={"reason": "max_output_tokens"})
                )
            ],
            "truncated",
        ),
    ],
    ids=range(5),
)
def test_the_responses_api_gets_the_prompt_and_keeps_no_copy(ask, service, ladder, replies, status):
    row = ask(*replies, flags=("--api", "responses", "--max-output-tokens", 99))
    assert (row["status"], row["output"], row["prompt_tokens"]) == (status, "42", 210)
    prompt = next(hayrick.open(ladder).cases(lengths=200, depths=0)).prompt()
    message = {"role": "user", "content": [{"type": "input_text", "text": prompt}]}
    request = {"model": "m", "max_output_tokens": 99, "store": False, "stream": True, "input": [message]}
    assert service.bodies == [request] * len(replies) and set(service.paths) == {"/v1/responses"}


@pytest.mark.parametrize(
    "refusal",
    [
        (404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        (404, "This is not a chat model and thus not supported in the v1/chat/completions endpoint."),
        (400, "The chatCompletion operation does not work with the specified model."),
    ],
)
def test_a_model_with_only_the_responses_api_is_told_of_it(run, ladder, service, refusal):
    service.replies = [refusal]
    assert "--api responses" in run(ladder).err and len(service.bodies) == 1


@pytest.mark.parametrize(("api", "field"), [("chat", "messages"), ("responses", "input")])
def test_openai_gets_a_breakpoint_after_what_a_context_shares(run, scenes, service, api, field):
    service.replies = [whole("Answer: none")]
    run(scenes, "--lengths", "2K", "--model", "gpt-5.6", "--api", api)
    contexts = {case.prompt(): case.context for case in hayrick.open(scenes).cases(lengths="2K")}
    starts = defaultdict(set)
    for body in service.bodies:
        shared, own = body[field][0]["content"]
        assert shared["prompt_cache_breakpoint"] == body["prompt_cache_options"] == BREAKPOINT
        assert "prompt_cache_breakpoint" not in own and len(own["text"]) < 600
        assert contexts.pop(shared["text"] + own["text"]) == body["prompt_cache_key"]
        starts[body["prompt_cache_key"]].add(shared["text"])
    assert not contexts and [len(texts) for texts in starts.values()] == [1, 1]


@pytest.mark.parametrize(("model", "refusals"), [("gpt-oss:20b", 0), ("gpt-5.1", 0), ("gpt-6", 1)])
def test_a_model_without_breakpoints_gets_one_part(run, scenes, service, model, refusals):
    refusal = (400, "prompt_cache_options is not supported on this model")
    service.replies = [lambda body: refusal if "prompt_cache_options" in body else whole("Answer: none")]
    assert run(scenes, "--lengths", "2K", "--model", model).status == 0
    parts = [len(body["messages"][0]["content"]) for body in service.bodies]
    assert parts == [2] * refusals + [1] * 24


def test_vllms_settings_for_video_are_named(run, sets, service, out):
    refusal = "Request decoded media exceeds VLLM_MAX_MEDIA_REQUEST_DECODE_BYTES=715827880 (722158080 bytes)"
    service.replies = [event_stream(delta("42", "stop") | {"prompt_token_ids": None}), (400, refusal)]
    shown = run(sets("video"), "--depths", 0).err
    assert "--interleave-mm-strings" in shown and "raise VLLM_MAX_MEDIA_REQUEST_DECODE_BYTES" in shown
    assert read_jsonl(out)[-1]["status"] == "too_long"
