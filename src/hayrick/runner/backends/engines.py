"""What is particular to llama.cpp, vLLM and SGLang: their routes for tokens, and how they take an MP4."""

import json
import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, NamedTuple

from hayrick.export.services import Generation, Json
from hayrick.runner.backends.server import Server
from hayrick.runner.backends.started import NO_THINKING, Target, messages
from hayrick.runner.backends.transport import MOST_REPLY_BYTES, RefusedError, Response
from hayrick.scores.replies import Usage, named_status, openai_usage

_TEMPLATE_OPTIONS = "chat_template_kwargs"
_LIKELIEST_TOKENS = 40
_LLAMA_FPS = 4
_SGLANG_FPS, _SGLANG_MOST_FRAMES = 2, 768  # of its loader for Qwen's models, which keeps whole pairs


class Continuation(NamedTuple):
    text: str
    logprob: float | None
    """Of the target's token, before any sampling. None if the server did not give it."""
    usage: Usage


class Engine(ABC):
    """A method raises `RequestError`, or one of `OTHER_SHAPE`."""

    def __init__(self, server: Server, generation: Generation) -> None:
        self._server = server
        self._model, self._system = generation.model, generation.system
        self._extra = dict(generation.extra_body)
        self._template_options = self._extra.pop(_TEMPLATE_OPTIONS, None) or NO_THINKING

    @abstractmethod
    def prompt_tokens(self, question: str) -> list[int]:
        """In the chat template, up to where the reply begins."""

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def decode(self, tokens: list[int]) -> str: ...

    @abstractmethod
    def continuation(self, target: Target, stops: list[str], *, with_logprob: bool) -> Continuation:
        """What the model says next, greedily."""

    def video_block(self, base64: str) -> Json:
        return {"type": "video_url", "video_url": {"url": f"data:video/mp4;base64,{base64}"}}

    def video_fields(self, fps: Fraction, *, with_sound: bool) -> Json:
        """Those that ask for every frame of a film, and for its sound."""
        return {}

    def kept_frames(self, frames: int, fps: Fraction) -> int:
        """How many of a film's frames the loader keeps, where a request cannot change that."""
        return frames

    def _chat(self, question: str) -> Json:
        return {"messages": messages(self._system, question), _TEMPLATE_OPTIONS: self._template_options}

    def _post(self, route: str, body: Json) -> Any:
        """To one of the engine's own routes."""
        return self._send(self._server.root + route, body)

    def _send(self, url: str, body: Json) -> Any:
        data = json.dumps({"model": self._model} | body).encode()
        return self._server.post(url, [data], most_bytes=MOST_REPLY_BYTES + 4 * len(data)).json()


class LlamaCpp(Engine):
    def video_block(self, base64: str) -> Json:
        return {"type": "input_video", "input_video": {"data": base64}}

    def kept_frames(self, frames: int, fps: Fraction) -> int:
        return min(frames, math.floor(frames / fps * _LLAMA_FPS))

    def prompt_tokens(self, question: str) -> list[int]:
        text = self._post("/apply-template", self._chat(question))["prompt"]
        return _ids(self._post("/tokenize", {"content": text, "add_special": True}))

    def encode(self, text: str) -> list[int]:
        return _ids(self._post("/tokenize", {"content": text, "add_special": False}))

    def decode(self, tokens: list[int]) -> str:
        return str(self._post("/detokenize", {"tokens": tokens})["content"])

    def continuation(self, target: Target, stops: list[str], *, with_logprob: bool) -> Continuation:
        likeliest = _LIKELIEST_TOKENS if with_logprob else 0
        reply = self._complete(target, n_predict=target.reply_tokens, stop=stops, n_probs=likeliest)
        logprob, cached = self._logprob(reply, target.token), int(reply["timings"].get("cache_n", 0))
        if with_logprob and logprob is None:
            # The bias forces the token, and the probability that is reported is from before the bias.
            forced = self._complete(target, n_predict=1, n_probs=1, logit_bias=[[target.token, 1000]])
            logprob = self._logprob(forced, target.token)
            cached = max(0, cached - int(forced["timings"]["prompt_n"]))
        usage = Usage(int(reply["tokens_evaluated"]), cached, None, int(reply["tokens_predicted"]))
        return Continuation(str(reply["content"]), logprob, usage)

    def _complete(self, target: Target, **fields: Any) -> Any:
        greedy = {"temperature": 0, "samplers": ["temperature"], "mirostat": 0}
        raw = {"post_sampling_probs": False, "backend_sampling": False, "return_tokens": True}
        request = {"cache_prompt": True, **self._extra, **greedy, **raw, **fields}
        return self._post("/completion", request | {"prompt": target.prompt, "stream": False})

    @staticmethod
    def _logprob(reply: Json, token: int) -> float | None:
        steps = reply.get("completion_probabilities")
        # A token that is part of a character has no entry, so the first entry may be for a later one.
        if not steps or [steps[0].get("id")] != reply.get("tokens", [steps[0].get("id")])[:1]:
            return None
        for entry in (steps[0], *steps[0].get("top_logprobs", ())):
            if entry.get("id") == token or entry.get("logprob", 0) is None:
                return _number(entry["logprob"])
        return None


class _TokenizesChats(Engine):
    def prompt_tokens(self, question: str) -> list[int]:
        return _ids(self._post("/tokenize", self._chat(question)))

    def encode(self, text: str) -> list[int]:
        return _ids(self._post("/tokenize", {"prompt": text, "add_special_tokens": False}))


class Vllm(_TokenizesChats):
    """`prompt_logprobs` and `echo` would skip the cache."""

    def video_fields(self, fps: Fraction, *, with_sound: bool) -> Json:
        """The loader samples, and then the model's processor does. `fps` tells the second when each frame is."""
        processor: Json = {"do_sample_frames": False, "fps": float(fps)}
        if with_sound:  # the option has gone by both names
            processor |= {"use_audio_in_video": True, "load_audio_from_video": True}
        return {"media_io_kwargs": {"video": {"num_frames": -1, "fps": -1}}, "mm_processor_kwargs": processor}

    def decode(self, tokens: list[int]) -> str:
        return str(self._post("/detokenize", {"tokens": tokens})["prompt"])

    def continuation(self, target: Target, stops: list[str], *, with_logprob: bool) -> Continuation:
        request = self._extra | {"prompt": target.prompt, "max_tokens": target.reply_tokens, "stop": stops}
        request |= {"temperature": 0, "repetition_penalty": 1, "stream": False}
        if with_logprob:
            request |= {
                "logprobs": 1,
                "logprob_token_ids": [target.token],
                "return_tokens_as_token_ids": True,
            }
        reply = self._send("/completions", request)
        (choice,) = reply["choices"]
        first, *_ = (choice.get("logprobs") or {}).get("top_logprobs") or [{}]
        name = f"token_id:{target.token}"
        logprob = _number(first[name]) if name in first else None
        return Continuation(choice["text"], logprob, openai_usage(reply))


class Sglang(_TokenizesChats):
    def video_fields(self, fps: Fraction, *, with_sound: bool) -> Json:
        return {"use_audio_in_video": True} if with_sound else {}

    def kept_frames(self, frames: int, fps: Fraction) -> int:
        return min(frames, math.floor(frames / fps * _SGLANG_FPS), _SGLANG_MOST_FRAMES) // 2 * 2

    def decode(self, tokens: list[int]) -> str:
        request = {"tokens": tokens, "skip_special_tokens": False}
        return str(self._post("/detokenize", request)["text"])

    def continuation(self, target: Target, stops: list[str], *, with_logprob: bool) -> Continuation:
        sampling = {"temperature": 0, "max_new_tokens": target.reply_tokens, "stop": stops}
        request = self._extra | {"input_ids": target.prompt, "sampling_params": sampling, "stream": False}
        adapter = self._model.partition(":")[2].strip()  # as its chat API reads BASE:ADAPTER
        if adapter and "://" not in self._model:
            request["lora_path"] = adapter
        if with_logprob:
            request |= {"return_logprob": True, "token_ids_logprob": [target.token]}
            request["logprob_start_len"] = len(target.prompt) - 1  # the cache serves only what comes before
        reply = self._post("/generate", request)
        facts = reply["meta_info"]
        if (end := facts.get("finish_reason") or {}).get("type") == "abort":
            raise RefusedError(Response(named_status(end) or 500, {}, json.dumps(end)))
        first, *_ = facts.get("output_token_ids_logprobs") or [[]]
        logprob = next((_number(value) for value, token, *_ in first or () if token == target.token), None)
        return Continuation(reply["text"], logprob, openai_usage({"usage": facts}))


ENGINES = (LlamaCpp, Vllm, Sglang)


def _ids(reply: Json) -> list[int]:
    if not reply["tokens"]:  # llama.cpp's answer to a request that is meant for another engine
        raise ValueError("no tokens")
    return [int(token) for token in reply["tokens"]]


def _number(logprob: float | None) -> float:
    """JSON has no NaN, so a server writes null."""
    return math.nan if logprob is None else float(logprob)
