import json
import re

import pytest
from helpers import write_jsonl

from hayrick.errors import HayrickError
from hayrick.scores.formats import prediction_rows

OK, EMPTY, CUT, TOO_LONG, ERROR = ("ok", "42"), ("ok", ""), ("truncated", ""), ("too_long", ""), ("error", "")


def openai(body, status=200):
    return {
        "id": "batch_req_1",
        "custom_id": "a",
        "response": {"status_code": status, "body": body},
        "error": None,
    }


def chat(*texts, stop="stop", **fields):
    messages = [{"role": "assistant", "content": text, **fields} for text in texts]
    choices = [{"index": n, "finish_reason": stop, "message": message} for n, message in enumerate(messages)]
    return openai({"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": choices})


def responses(*parts, status="completed", **fields):
    thought = {
        "type": "reasoning",
        "id": "r",
        "summary": [],
        "content": [{"type": "reasoning_text", "text": "7"}],
    }
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": parts}
    body = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": status, **fields}
    tools = {"parallel_tool_calls": False, "tool_choice": "none", "tools": []}
    return openai(body | tools | {"output": [thought, message] if parts else [thought]})


def anthropic(kind, **fields):
    return {"custom_id": "a", "result": {"type": kind, **fields}}


def claude(*texts, stop="end_turn"):
    content = [{"type": "thinking", "thinking": "7", "signature": "s"}]
    content += [{"type": "text", "text": text} for text in texts]
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return anthropic("succeeded", message=message | {"stop_reason": stop, "usage": usage})


def claude_error(kind, message):
    return anthropic("errored", error={"type": "error", "error": {"type": kind, "message": message}})


def gemini(*texts, stop="STOP", name="finishReason"):
    parts = [{"text": "7", "thought": True}, *({"text": text} for text in texts)]
    return {"key": "a", "response": {"candidates": [{"content": {"parts": parts}, name: stop}]}}


def vertex(response, status=""):
    request = {"contents": [], "labels": {"id": "a"}}
    return {
        "status": status,
        "processed_time": "2025-01-01T00:00:00Z",
        "request": request,
        "response": response,
    }


GEMINI_WINDOW = "The input token count (9) exceeds the maximum number of tokens allowed (8)."
OPENAI = [
    (chat("42", reasoning_content="7"), OK),
    (chat(None), EMPTY),
    (chat(None, refusal="No."), ("ok", "No.")),
    (chat(None, stop="length"), CUT),
    (chat("4", stop="content_filter"), ERROR),
    (chat("42", "42"), OK),
    (responses({"type": "output_text", "text": "42", "annotations": []}), OK),
    (responses({"type": "refusal", "refusal": "No."}), ("ok", "No.")),
    (responses(status="incomplete", incomplete_details={"reason": "max_output_tokens"}), CUT),
    (responses(status="failed", error={"code": "server_error", "message": "Oops"}), ERROR),
]
ANTHROPIC = [
    (claude("4", "2"), OK),
    (claude("4", stop="refusal"), ERROR),
    (claude(stop="max_tokens"), CUT),
    (claude("4", stop="model_context_window_exceeded"), ("truncated", "4")),
    (claude_error("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"), TOO_LONG),
    (claude_error("overloaded_error", "Overloaded"), ERROR),
    (anthropic("expired"), ERROR),
    (anthropic("canceled"), ERROR),
]
GEMINI = [
    (gemini("4", "2"), OK),
    (gemini(), EMPTY),
    (gemini(stop="MAX_TOKENS"), CUT),
    (gemini(stop="MAX_TOKENS", name="finish_reason"), CUT),
    (gemini(stop="RECITATION"), ERROR),
    ({"key": "a", "response": {"promptFeedback": {"blockReason": "SAFETY"}}}, ERROR),
    ({"key": "a", "error": {"code": 3, "message": GEMINI_WINDOW}}, TOO_LONG),
]
ENVELOPES = [
    (chat("42", stop="eos_token"), OK),
    (chat("Let me see", stop=None), ("error", "Let me see")),
    (chat(None, stop="model_context_window_exceeded"), TOO_LONG),
    (chat("42", stop="a word of its own"), OK),
    (chat(None, stop=None), ERROR),
    (chat("4", stop="abort"), ERROR),
    (chat("4", stop="max_tokens"), ("truncated", "4")),
    (openai({"choices": [{"finish_reason": "length"}]}), CUT),
    (openai({"object": "error", "message": "Image count 9 exceeds limit 8 per request."}, 400), TOO_LONG),
    (openai({"error": {"code": "context_length_exceeded"}}, 400), TOO_LONG),
    (openai({"error": {"message": "Request too large on tokens per min"}}, 429), ERROR),
    ({"id": "batch_req_1", "custom_id": "a", "response": None, "error": {"code": "batch_expired"}}, ERROR),
    (vertex(gemini("42")["response"]), OK),
    (vertex(json.dumps(gemini("42")["response"])), OK),
    (vertex({}, f"Bad Request: {GEMINI_WINDOW}"), TOO_LONG),
    (vertex({}, "Internal error"), ERROR),
]


def read(path):
    return [row for _, row in prediction_rows(path)]


@pytest.mark.parametrize(("row", "reply"), OPENAI + ANTHROPIC + GEMINI + ENVELOPES)
def test_a_result_gives_its_case_status_and_output(tmp_path, row, reply):
    (found,) = read(write_jsonl(tmp_path / "r.jsonl", [row]))
    assert (found["id"], found["status"], found["output"]) == ("a", *reply)


@pytest.mark.parametrize(
    "body",
    [
        chat("42")["response"]["body"] | {"usage": usage}
        for usage in (
            {"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 9, "reasoning_tokens": 7},
            {
                "prompt_tokens": 40,
                "prompt_tokens_details": {"cached_tokens": 60},
                "completion_tokens": 9,
                "completion_tokens_details": {"reasoning_tokens": 7},
            },
        )
    ]
    + [
        claude("42")["result"]["message"]
        | {
            "usage": {
                "input_tokens": 10,
                "cache_creation_input_tokens": 30,
                "cache_read_input_tokens": 60,
                "output_tokens": 9,
                "output_tokens_details": {"thinking_tokens": 7},
            }
        },
        gemini("42")["response"]
        | {
            "usageMetadata": {
                "promptTokenCount": 100,
                "cachedContentTokenCount": 60,
                "thoughtsTokenCount": 7,
                "candidatesTokenCount": 2,
            }
        },
    ],
)
def test_token_counts_mean_the_same_from_each_service(tmp_path, body):
    (found,) = read(write_jsonl(tmp_path / "r.jsonl", [openai(body)]))
    assert [found[f"{kind}_tokens"] for kind in ("prompt", "cached", "reasoning", "output")] == [
        100,
        60,
        7,
        9,
    ]


@pytest.mark.parametrize(
    "row",
    [
        chat("42", reasoning_content="7"),
        chat("42", reasoning="7", reasoning_details=[{"type": "reasoning.text", "text": "7"}]),
        chat("42", reasoning_details=[{"data": "x"}, {"type": "reasoning.summary", "summary": "7"}]),
        chat(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "7"}]},
                {"type": "text", "text": "42"},
            ]
        ),
        responses({"type": "output_text", "text": "42"}),
        claude("42"),
        gemini("42"),
    ],
)
def test_reasoning_is_kept_once_and_apart_from_the_output(tmp_path, row):
    (found,) = read(write_jsonl(tmp_path / "r.jsonl", [row]))
    assert (found["output"], found["reasoning"]) == ("42", "7")


@pytest.mark.parametrize("odd", [None, "", True, 7, [7], {"effort": "low"}])
def test_reasoning_with_no_text_is_left_out(tmp_path, odd):
    (found,) = read(write_jsonl(tmp_path / "r.jsonl", [chat("42", reasoning=odd)]))
    assert found["output"] == "42" and "reasoning" not in found


@pytest.mark.parametrize("row", [chat(None, reasoning="42"), responses(), claude(), gemini()])
def test_a_reply_that_is_all_reasoning_carries_a_warning(tmp_path, row):
    (found,) = read(write_jsonl(tmp_path / "r.jsonl", [row]))
    assert found["output"] == "" and "had reasoning" in found["warnings"][0]


def test_plain_rows_pass_untouched(tmp_path):
    rows = [
        {"id": "a", "output": "42", "response": {"raw": 1}},
        {"custom_id": "b", "response": "42"},
        {"custom_id": "e", "prediction": "42", "error": {}},
        {"id": "c", "status": "too_long", "response": {"error": "long"}},
        {"id": "d", "prediction": "42", "request": {"model": "m"}, "metadata": {}},
    ]
    assert read(write_jsonl(tmp_path / "r.jsonl", rows)) == rows


REQUESTS = [
    {"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": {"model": "m", "input": "?"}},
    {"custom_id": "a", "params": {"model": "m", "messages": []}},
    {"key": "a", "request": {"contents": []}},
    {"request": {"contents": []}},
]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        *((request, "request file") for request in REQUESTS),
        (chat("42", "43"), "choices have different outputs"),
        (openai({"object": "list", "data": []}), "not a reply"),
        (openai({"choices": [3]}), "not as its tool writes it"),
        ({"response": gemini("42")["response"]}, "names no case"),
    ],
)
def test_an_unusable_line_is_named(tmp_path, row, message):
    path = write_jsonl(tmp_path / "r.jsonl", [chat("42"), row])
    with pytest.raises(HayrickError, match=f"{re.escape(str(path))}: line 2: .*{message}"):
        read(path)


def test_a_folder_gives_all_its_results_and_nothing_else(tmp_path):
    (tmp_path / "retry").mkdir()
    write_jsonl(tmp_path / "input.jsonl", REQUESTS)
    write_jsonl(tmp_path / "results_2025-01-01T00-00-00.json", [{"results": {}}])
    write_jsonl(tmp_path / "no_errors.jsonl", [])
    (tmp_path / "._output.jsonl").write_bytes(b"\x00\xff")
    with pytest.raises(HayrickError, match="no results"):
        read(tmp_path)
    write_jsonl(tmp_path / "output.jsonl", [anthropic("expired")])
    write_jsonl(tmp_path / "retry" / "output.jsonl", [claude("42")])
    assert [row["status"] for row in read(tmp_path)] == ["error", "ok"]


@pytest.mark.heavy
def test_the_rows_above_fit_their_makers_types():
    from anthropic.types.messages import MessageBatchIndividualResponse
    from google.genai.types import InlinedResponse
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    for row, _ in OPENAI:
        body = row["response"]["body"]
        (ChatCompletion if "choices" in body else Response).model_validate_json(json.dumps(body))
    for row, _ in ANTHROPIC:
        MessageBatchIndividualResponse.model_validate(row)
    for row, _ in GEMINI:
        InlinedResponse.model_validate({name: value for name, value in row.items() if name != "key"})
