"""Started replies, against stand-ins for the routes of llama.cpp, vLLM and SGLang."""

import json
import re

import pytest
from helpers import read_jsonl
from loopback import JsonHandler, LoopbackServer

import hayrick

ENGINES = ["llama.cpp", "vllm", "sglang"]
WANTED, LIKELIEST = -7.25, -0.5


class Engine(LoopbackServer):
    """It says " hay." and gives any other token `logprob`. A token is a word, with the space before it."""

    def __init__(self, kind):
        super().__init__(EngineHandler, "/team/v1")
        self.kind, self.pieces, self.split = kind, [" hay"], r" ?\w+|\W"
        self.opening, self.says, self.logprob, self.window = "", " hay.", WANTED, 10**6
        self.gives_logprobs, self.failures = True, []
        self.scored, self.keys = [], set()
        """Each prompt, with the token that was asked for."""

    def encode(self, text):
        pieces = re.findall(self.split, text)
        self.pieces += set(pieces) - set(self.pieces)
        places = {piece: place for place, piece in enumerate(self.pieces)}
        return [places[piece] for piece in pieces]

    def decode(self, tokens):
        return "".join(self.pieces[token] for token in tokens)

    def template(self, body):
        return f"<user>{body['messages'][-1]['content']}<assistant>{self.opening}"

    def score(self, prompt, token):
        self.scored.append((self.decode(prompt), self.decode([token])))
        return self.logprob

    def answer(self, route, body):
        prompt = body.get("input_ids") or body.get("prompt")
        if isinstance(prompt, list) and len(prompt) > self.window:
            return 400, {"error": {"message": "the request exceeds the available context size"}}
        match self.kind, route:
            case "llama.cpp", "/apply-template":
                return 200, {"prompt": self.template(body)}
            case "llama.cpp", "/tokenize":
                return 200, {"tokens": self.encode(body.get("content", ""))}
            case (("vllm" | "sglang"), "/tokenize"):
                return 200, {"tokens": self.encode(prompt or self.template(body))}
            case kind, "/detokenize" if kind in ENGINES:
                name = {"llama.cpp": "content", "vllm": "prompt", "sglang": "text"}[kind]
                return 200, {name: self.decode(body["tokens"])}
            case "llama.cpp", "/completion":
                step = {"id": 0, "logprob": LIKELIEST, "top_logprobs": [{"id": 0, "logprob": LIKELIEST}]}
                for token, _ in body.get("logit_bias", ()):
                    step |= {"id": token, "logprob": self.score(prompt, token)}
                counts = {"tokens_evaluated": len(prompt), "tokens_predicted": 2}
                counts["timings"] = {"cache_n": len(prompt) - 1, "prompt_n": 1}
                reply = {"content": self.says, "tokens": [step["id"]], "completion_probabilities": [step]}
                return 200, reply | counts
            case "vllm", "/v1/completions":
                assert not {"echo", "prompt_logprobs"} & body.keys()
                top = {"token_id:0": LIKELIEST}
                if self.gives_logprobs:
                    top |= {
                        f"token_id:{each}": self.score(prompt, each) for each in body["logprob_token_ids"]
                    }
                choice = {"text": self.says, "logprobs": {"top_logprobs": [top]}}
                return 200, {"choices": [choice], "usage": {"prompt_tokens": len(prompt)}}
            case "sglang", "/generate":
                assert body["return_logprob"] and body["logprob_start_len"] == len(prompt) - 1
                first = [[self.score(prompt, each), each, None] for each in body["token_ids_logprob"]]
                facts = {"prompt_tokens": len(prompt), "output_token_ids_logprobs": [first]}
                return 200, {"text": self.says, "meta_info": facts}
            case _, "/v1/chat/completions":
                return 200, {"choices": [{"message": {"content": self.says}, "finish_reason": "stop"}]}
        return 404, {"detail": "Not Found"}


class EngineHandler(JsonHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.read_body())
        server.keys.add(self.headers["Authorization"])
        route = self.path.removeprefix("/team") if self.path.startswith("/team/") else None
        status, reply = (server.failures.pop(), "Later") if server.failures else server.answer(route, body)
        self.send(status, json.dumps(reply).encode())


@pytest.fixture(scope="module")
def cases(gate):
    return list(hayrick.open(gate).cases())[:2]


@pytest.fixture
def engine(request):
    with Engine(request.param) as server:
        yield server


@pytest.fixture
def ask(cli, gate, cases, engine, out):
    flags = ["--model", "m", "--base-url", engine.url, "--out", out, "--concurrency", 1]
    return lambda *more: cli("run", gate, *flags, *(f"--case={case.id}" for case in cases), *more)


def on(*kinds):
    return pytest.mark.parametrize("engine", kinds, indirect=True)


@on(*ENGINES)
def test_the_answers_first_token_is_scored_after_the_start(ask, engine, cases, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    engine.says, engine.failures = f" {cases[0].answers[0]}", [503, 429]
    assert "the log-probability of its answer is recorded" in ask().err
    assert set(engine.scored[1:]) == {
        (f"<user>{case.prompt()}<assistant>{case.reply_start}", f" {case.answers[0]}") for case in cases
    }
    assert [(row["logprob"], row["settings"]["asked"]) for row in read_jsonl(out)] == [
        (WANTED, "logprob")
    ] * 2
    assert engine.keys == {"Bearer sesame"}
    assert ask("--dry-run").status == 0


@on(*ENGINES)
def test_open_thinking_is_closed_and_a_lone_space_is_passed_over(ask, engine, cases):
    engine.opening, engine.split = "<think>\n", r"\w+|\W"
    ask()
    start = f"<user>{cases[0].prompt()}<assistant><think>\n\n</think>\n\n{cases[0].reply_start} "
    assert (start, cases[0].answers[0]) in engine.scored


@on(*ENGINES)
def test_a_prompt_over_the_window_is_too_long(ask, engine, out):
    engine.window = 100
    ask()
    assert [row["status"] for row in read_jsonl(out)] == ["too_long"] * 2


@on("llama.cpp", "sglang")
def test_an_engine_that_computes_no_number_fails_its_cases(ask, engine, out):
    engine.logprob = None
    assert ask().status == 1
    assert {(row["status"], row["settings"]["asked"]) for row in read_jsonl(out)} == {("error", "logprob")}


@on("vllm")
def test_a_server_that_keeps_failing_is_not_asked_in_a_lesser_way(ask, engine, out):
    engine.failures = [503] * 7
    result = ask()
    assert result.status == 1 and "cannot tell whether" in result.err and not out.exists()


@on("vllm")
@pytest.mark.parametrize(("kind", "asked"), [("vllm", "started"), ("other", None)])
def test_a_lesser_way_is_recorded_and_never_mixed_with_another(ask, engine, out, kind, asked):
    engine.kind, engine.gives_logprobs = kind, False
    assert "no log-probabilit" in ask().err
    rows = read_jsonl(out)
    assert [(row["settings"].get("asked"), "logprob" in row) for row in rows] == [(asked, False)] * 2
    engine.kind, engine.gives_logprobs = "vllm", True
    assert f"asked {asked!r}, not 'logprob'" in ask().err and read_jsonl(out) == rows
