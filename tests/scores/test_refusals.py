import json

import pytest

from hayrick.scores.refusals import Limit, Sizes, advice, limit_of

VLLM = "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens "
TOO_LARGE = (
    "'max_tokens' or 'max_completion_tokens' is too large: {}. This model's maximum context length is "
    "8192 tokens and your request has {} input tokens"
)
TGI = "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: {} `inputs` tokens and {} `max_new_tokens`"
SGLANG = (
    "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of "
    "8500 tokens: {} tokens from the input messages and {} tokens for the completion."
)
OPENROUTER = (
    "This endpoint's maximum context length is 8192 tokens. However, you requested about 8500 tokens "
    "({} of text input, {} in the output). Please reduce the length of either one"
)


@pytest.mark.parametrize(
    "error",
    [
        {"error": {"code": "context_length_exceeded", "message": "Please reduce the length."}},
        "Your input exceeds the context window of this model.",
        "prompt is too long: 209353 tokens > 199999 maximum",
        "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000",
        "The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).",
        "Unable to submit request because the input token count is 40000 but model only supports up to 32768",
        VLLM + "(8900 in the messages, 100 in the completion).",
        TOO_LARGE.format(100, 8150),
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        b'{"error": {"type": "exceed_context_size_error"}}',
        {"detail": "The prompt has 9582 tokens, but the model takes at most 8192, prompt and answer"},
        "the prompt is longer than the context length currently available to the model; shorten the prompt",
        "the input length exceeds the context length",
        "Input validation error: `inputs` must have less than 4096 tokens. Given: 5000",
        TGI.format(4000, 100),
        SGLANG.format(8000, 500),
        OPENROUTER.format(8000, 500),
        "Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "prompt token count of 9000 exceeds the limit of 8192",
        "Your request exceeded model token limit: 8192 (requested: 9000)",
        "Prompt contains 40,000 tokens and 0 draft tokens, too large for model with 32,768 maximum context length",
        "Range of input length should be [1, 30720]",
        "too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 5000",
        "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)",
        "total tokens 9000 exceed the maximum 8192",
        "max_tokens must be at least 1, got -186.",
        "The conversation does not fit in the context",
        '\nRequest:\n{\n  "max_tokens": 99999,\n  "user": "rate limit"\n}\n\nprompt is too long',
    ],
)
def test_a_full_window_is_known_with_or_without_a_status(error):
    assert limit_of(400, error) == limit_of(None, error) == Limit.WINDOW


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (413, "<html>nginx</html>"),
        (None, {"error": {"type": "request_too_large"}}),
        (400, "Request payload size exceeds the limit: 20971520 bytes."),
        (400, "Too much media: 0 document pages + 107 images > 100"),
        (400, "Too many images in request. Max is 10."),
        (400, "At most 1 image(s) may be provided in one request."),
        (400, "Request has 300 images, but only 100 are allowed"),
        (400, "Image count 120 exceeds limit 16 per request."),
        (400, "Invalid 'messages[0].content': array too long. Expected an array with maximum length 2048"),
        (400, {"error": {"code": "string_above_max_length"}}),
        (500, "Failed to buffer the request body: length limit exceeded"),
    ],
)
def test_a_cap_on_the_request_is_told_from_the_window(status, error):
    assert limit_of(status, error) == Limit.REQUEST


@pytest.mark.parametrize(
    ("error", "setting"),
    [
        ("Audio exceeds maximum allowed duration of 600s (metadata reports 720.0s).", "DECODE_DURATION_S"),
        ("Maximum file size exceeded (parameter=audio_filesize_mb, value=28.6)", "CLIP_FILESIZE_MB"),
        ("Audio would allocate 512 MiB of PCM, exceeding the 256 MiB limit.", "DECODE_BYTES"),
        ("Audio decode exceeded 256 MiB memory limit (300 MiB decoded).", "DECODE_BYTES"),
        (
            "The decoder prompt contains a(n) audio item with length 6042, which exceeds the pre-allocated encoder "
            "cache size 4800. Please reduce the input size",
            "--limit-mm-per-prompt",
        ),
    ],
)
def test_vllms_limits_on_media_name_their_setting(error, setting):
    assert limit_of(400, error) == Limit.REQUEST and setting in advice(Limit.REQUEST, error)


@pytest.mark.parametrize(
    "error",
    [
        "max_tokens is too large: 99999. This model supports at most 16384 completion tokens.",
        "max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens",
        "Input validation error: `max_new_tokens` must be <= 1024. Given: 2000",
        "Range of max_tokens should be [1, 8192]",
        VLLM + "(300 in the messages, 8700 in the completion).",
        TOO_LARGE.format(8000, 300),
        "input length and `max_tokens` exceed context limit: 90402 + 116650 > 204648",
        "You passed 1000 input tokens and requested 8000 output tokens. However, the context length is only 8192",
        TGI.format(1000, 4000),
        SGLANG.format(500, 8000),
        OPENROUTER.format(500, 8000),
    ],
)
def test_a_reply_limit_that_leaves_no_room_is_not_the_prompts_fault(error):
    assert limit_of(400, error) == limit_of(400, {"error": {"message": error}}) == Limit.REPLY


@pytest.mark.parametrize("error", [VLLM, "Please reduce the length of the messages or completion."])
def test_what_was_sent_decides_where_the_message_gives_no_shares(error):
    assert limit_of(400, error, Sizes(1000, 8000)) == Limit.REPLY
    assert limit_of(400, error, Sizes(8000, 1000)) == limit_of(400, error) == Limit.WINDOW


def test_a_prompt_too_long_by_itself_is_so_under_any_reply_limit():
    assert limit_of(400, "prompt is too long: 5000 tokens > 4096", Sizes(5000, 32_000)) == Limit.WINDOW


@pytest.mark.parametrize("status", [429, 413, None])
def test_a_request_over_the_whole_allowance_is_told_from_a_busy_minute(status):
    over = "Request too large for m on tokens per min (TPM): Limit 30,000, Requested 128,000."
    busy = "Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 25000, Requested 8000."
    assert (limit_of(status, over), limit_of(status, busy)) == (Limit.ACCOUNT, None)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (429, "The prompt is too long for your tier"),
        (400, "ThrottlingException: Too many tokens, please wait before trying again."),
        (402, "Prompt tokens limit exceeded: 270000 > 163840"),
        (500, "Post http://upstream/completion: context deadline exceeded"),
        (500, "CUDA out of memory. Tried to allocate more than 2 bytes"),
        (504, "<html><body>The maximum number of connections is exceeded</body></html>"),
        (400, "Invalid 'user': string too long. Expected a string with maximum length 64"),
        (400, "temperature must be less than 2"),
        (400, "This model does not support image input"),
        (400, "Invalid or corrupted audio data."),
        (400, "Unsupported parameter: 'max_tokens' is not supported with this model."),
        (
            422,
            json.dumps({"detail": [{"msg": "Field required", "input": 'He said "my prompt is too long"'}]}),
        ),
        (400, "cannot parse <context> the prompt is too long </context>"),
        (403, "You have exceeded your daily token limit"),
        (503, "The queue is full: its limit of 90000 tokens is reached"),
        (400, "Invalid image: width must be larger than 28"),
        (400, "Specify at most one of max_tokens and max_completion_tokens"),
        (500, None),
    ],
)
def test_other_failures_are_no_limit_on_size(status, error):
    assert limit_of(status, error) is None
