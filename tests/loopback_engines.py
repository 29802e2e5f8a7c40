"""Stand-ins for the routes of llama.cpp, vLLM and SGLang."""

import json
import re

from loopback import JsonHandler, LoopbackServer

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
