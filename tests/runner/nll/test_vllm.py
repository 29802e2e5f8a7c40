"""Against a stand-in that speaks vLLM's protocol. Its tokens are bytes, and the loss on each is its value / 100."""

import json
import math

import pytest
from helpers import read_jsonl, write_jsonl
from loopback import JsonHandler, LoopbackServer

KEY, START, END = "sk-never-to-be-shown", 300, 301


def entries(ids):
    best = {"999": {"logprob": -0.01, "rank": 1}}
    return [None, *(best | {str(token): {"logprob": -token / 100, "rank": 7}} for token in ids[1:])]


class Handler(JsonHandler):
    def do_POST(self):
        body, server = json.loads(self.read_body()), self.server
        status, prompt = 200, body["prompt"]
        if self.path == "/tokenize":
            ids = list(prompt.encode())
            ids = [*server.start, *ids, END] if body.get("add_special_tokens", True) else ids
            reply = {"tokens": ids, "max_model_len": server.window}
            reply["token_strs"] = (
                [f"<0x{token:02X}>" for token in ids] if body.get("return_token_strs") else None
            )
        elif callable(server.failure):
            return server.failure(self)
        elif server.failure and server.prompts:
            status, reply = server.failure, {"error": {"message": f"no: {self.headers['Authorization']}"}}
        elif self.path != "/v1/completions" or len(prompt) + body["max_tokens"] > server.window:
            status, reply = 400, {"error": {"message": "longer than the maximum model length"}}
        else:
            server.prompts.append(prompt)
            reply = {"choices": [{"text": "", "prompt_logprobs": entries(prompt)}]}
        self.send(status, json.dumps(reply).encode())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with LoopbackServer(Handler, "/v1") as made:
        made.window, made.start, made.prompts, made.failure = 5000, [], [], None
        yield made


@pytest.fixture
def out(tmp_path):
    return tmp_path / "nll.jsonl"


@pytest.fixture
def nll(cli, documents, server, out):
    url = server.url
    return lambda *flags: cli("nll", documents.path, "--model", "m", "--base-url", url, "--out", out, *flags)


@pytest.mark.parametrize("start", [[], [START]])
def test_each_entry_is_the_loss_on_the_documents_own_token(nll, cli, documents, server, out, start):
    server.start = start
    assert nll().status == 0
    scored = [case.prompt().encode()[0 if start else 1 :] for case in documents.cases()]
    for row, data in zip(read_jsonl(out), scored, strict=True):
        assert (row["nll"], row["bytes"], row["status"]) == (
            [None, *(b / 100 for b in data)],
            len(data),
            "ok",
        )
    everything = b"".join(scored)
    result = json.loads(cli("score", documents.path, out, "--json").out)
    assert result["bits_per_byte"] == pytest.approx(sum(everything) / 100 / math.log(2) / len(everything))


@pytest.mark.parametrize(("window", "flags"), [(101, []), (5000, ["--window", "100"])])
def test_it_stops_at_the_window_and_says_so(nll, documents, server, out, window, flags):
    server.window = window
    result = nll(*flags)
    assert "stopped at the window of 100 tokens" in result.err and "2 truncated" in result.out
    assert server.prompts == [list(case.prompt().encode()[:100]) for case in documents.cases()]
    assert [(row["status"], row["bytes"]) for row in read_jsonl(out)] == [("truncated", 99)] * 2


@pytest.mark.parametrize("failure", [400, 401])
def test_a_rerun_asks_only_for_what_is_left_and_the_key_is_never_shown(nll, server, out, failure):
    server.failure = failure
    result = nll()
    assert result.status == 1 and KEY not in result.out + result.err + out.read_text()
    server.failure = None
    assert "1 of them there already" in nll().out
    assert len(server.prompts) == len(read_jsonl(out)) == 2
    assert "model 'm', not 'other'" in nll("--model", "other").err


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (lambda handler: handler.trickle(b"HTTP/1.0 200 OK\r\n\r\n"), "--timeout"),
        (lambda handler: handler.send(200, b"[" * 100_000), "not vLLM's"),
        (lambda handler: handler.send(200, b" " * 12_000_000), "too large"),
        (
            lambda handler: handler.send(429, b"", {"Retry-After": "Fri, 31 Dec 99999 23:59:59 GMT"}),
            "Retry-After",
        ),
    ],
)
def test_a_broken_server_gives_a_clear_error(nll, server, failure, words):
    server.failure = failure
    result = nll("--timeout", 1 if words == "--timeout" else 60)
    assert result.status == 1 and words in result.err


def test_context_worth_is_asked_for_on_the_same_last_tokens_after_the_start_token(
    nll, documents, server, out
):
    server.start = [START]
    case = next(documents.cases())
    result = nll("--context-worth", "--window", 100, "--case", case.id)
    ids = list(case.prompt().encode()[:99])
    assert server.prompts == [[START, *ids[-size:]] for size in (99, 20, 24, 32, 48)]
    assert "about 224 tokens, 124 of them" in result.err
    losses = [pytest.approx(sum(ids[-16:]) / 1600)] * 5
    assert read_jsonl(out)[0]["context_worth"] == {
        "tokens": 16,
        "contexts": [4, 8, 16, 32, 83],
        "losses": losses,
    }


def test_what_cannot_be_honoured_is_refused(nll, server, cli, sets, out):
    assert "past the server's window" in nll("--window", "6K").err
    assert "leave them out" in nll("--dtype", "float16").err
    assert (
        'task = "nll"' in cli("nll", sets("text"), "--model", "m", "--base-url", server.url, "--out", out).err
    )
    assert not out.exists()


IDS = [5, 100, 300]
CHOICE = {"text": "x", "finish_reason": "length", "prompt_logprobs": entries(IDS), "prompt_token_ids": IDS}
ALONE = [None, {"100": {"logprob": -1}}, {"300": {"logprob": -3}}]


def saved(cli, documents, out, row):
    return cli(
        "score", documents.path, write_jsonl(out, [{"id": next(documents.cases()).id} | row]), "--json"
    )


@pytest.mark.parametrize(
    "row",
    [
        CHOICE,
        {"prompt_logprobs": ALONE},
        {"choices": [CHOICE]},
        {"response": {"choices": [CHOICE]}},
        {"response": {"status_code": 200, "body": {"choices": [CHOICE]}}},
    ],
)
def test_saved_responses_are_scored_with_their_status_and_bytes(cli, documents, out, row):
    result = json.loads(saved(cli, documents, out, row | {"status": "truncated", "bytes": 8}).out)
    assert [at["sum"] for at in result["cumulative_nll"]] == [1, 4]
    assert result["counts"]["truncated"] == 1 and result["bits_per_byte"] == pytest.approx(0.5 / math.log(2))


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"prompt_logprobs": entries(IDS)}, "nothing says which is the prompt's"),
        (CHOICE | {"prompt_token_ids": [5, 100, 7]}, "lacks the prompt's own token"),
        (CHOICE | {"prompt_token_ids": [5, 100]}, "3 entries for 2 tokens"),
        ({"prompt_logprobs": ALONE[1:]}, "must start with null"),
        ({"prompt_logprobs": [*ALONE, None]}, "holds no token"),
        ({"prompt_logprobs": [None, {"1": {"logprob": -9999.0}}]}, "not a finite log-probability"),
        ({"prompt_logprobs": [None, {"1": {"logprob": 2.5}}]}, "not a finite log-probability"),
        ({"choices": [CHOICE, {"prompt_logprobs": ALONE[:2]}]}, "several prompts"),
        ({"object": "chat.completion", "prompt_logprobs": ALONE}, "template"),
    ],
)
def test_saved_figures_are_never_guessed_at(cli, documents, out, row, words):
    result = saved(cli, documents, out, row)
    assert result.status == 1 and "line 1" in result.err and words in result.err
