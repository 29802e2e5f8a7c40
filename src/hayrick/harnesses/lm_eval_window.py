"""Keeps lm-evaluation-harness from cutting a prompt to the model's `max_length`, or a reply to its 256 tokens."""

from collections.abc import Sequence
from typing import Any

from lm_eval.api.model import LM, CachingLM
from lm_eval.models.api_models import TemplateAPI
from lm_eval.models.openai_completions import LocalChatCompletion

from hayrick.errors import HayrickError
from hayrick.harnesses.cases import evaluators_model

REPLY_TOKENS = 16_384  # room to reason in, within the caps of hosted models
_HARNESS_REPLY_TOKENS = 256
_REPLY_LIMITS = ("max_new_tokens", "max_tokens", "max_completion_tokens")  # other names for max_gen_toks


def running_model() -> Any:
    """The model's arguments would not do: they lack the tokenizer, and a window read from a config."""
    model = evaluators_model(LM, CachingLM)
    return model.lm if isinstance(model, CachingLM) else model


def fit_to_window(model: Any, requests: Sequence[Any], *, needs_room: bool) -> None:
    """Refuses a run in which a prompt would be cut. With `needs_room`, it raises a limit that the user has not set."""
    window = _window(model)
    raises_limit = needs_room and not any(_has_users_limit(model, request.args[1]) for request in requests)
    if window is None:
        if raises_limit:
            # A chat server knows its own window, and with no limit it gives a reply all that is left.
            limit = None if isinstance(model, LocalChatCompletion) else REPLY_TOKENS
            for request in requests:
                request.args[1]["max_gen_toks"] = limit
        return
    prompts = [len(model.tok_encode(request.args[0])) for request in requests]
    _refuse_cuts(model, window, requests, prompts, REPLY_TOKENS if raises_limit else 0)
    if raises_limit:
        for request, prompt in zip(requests, prompts, strict=True):
            request.args[1]["max_gen_toks"] = min(REPLY_TOKENS, window - prompt)


def _window(model: Any) -> int | None:
    """The tokens to which the harness would cut a prompt with its reply."""
    if isinstance(model, TemplateAPI) and not model.tokenized_requests:
        return None  # text goes to the server whole
    if getattr(model, "truncation", False):
        raise HayrickError("truncation=True lets the tokenizer cut prompts: remove it from --model_args")
    window: int | None = getattr(model, "max_length", None)
    if window is not None and not hasattr(model, "tok_encode"):
        raise HayrickError(
            f"{type(model).__name__} may cut prompts at {window:,} tokens, and has no tokenizer to check with: "
            "serve the model, and use --model local-chat-completions"
        )
    return window


def _refuse_cuts(
    model: Any, window: int, requests: Sequence[Any], prompts: list[int], wanted_room: int
) -> None:
    sized = [
        (request.doc, prompt, _reply_room(model, request.args[1]))
        for request, prompt in zip(requests, prompts, strict=True)
    ]
    if over := [
        (doc, prompt + max(room, wanted_room)) for doc, prompt, room in sized if prompt + room > window
    ]:
        # API models keep one token of their max_length back.
        enough = max(need for _, need in over) + (1 if isinstance(model, TemplateAPI) else 0)
        shortest = min(doc["length"] for doc, _ in over)
        fitting = max((doc["length"] for doc, _, _ in sized if doc["length"] < shortest), default=None)
        raise HayrickError(
            f"lm-evaluation-harness would cut {len(over)} of {len(sized)} prompts to fit {window:,} tokens, "
            f"reply included, and score them as misses. If the model can read that much, put max_length={enough} "
            f"in --model_args ({_other_ways(model, fitting)})"
        )


def _has_users_limit(model: Any, settings: dict[str, Any]) -> bool:
    is_named = any(name in settings for name in ("max_gen_toks", *_REPLY_LIMITS))
    return is_named or _reply_room(model, settings) != _HARNESS_REPLY_TOKENS


def _reply_room(model: Any, settings: dict[str, Any]) -> int:
    """Backends differ in which name they heed, so the largest counts."""
    default = getattr(model, "_max_gen_toks", None) or getattr(model, "max_gen_toks", _HARNESS_REPLY_TOKENS)
    limits = [settings.get("max_gen_toks", default), *(settings.get(name) for name in _REPLY_LIMITS)]
    return max(int(limit or 0) for limit in limits)


def _other_ways(model: Any, fitting: int | None) -> str:
    whole = "or tokenized_requests=False, which sends text whole; " if isinstance(model, TemplateAPI) else ""
    if fitting is None:
        return f"{whole}otherwise even the shortest cases do not fit"
    return f'{whole}otherwise run the cases that fit, with "max_length": {fitting} beside "set" in --metadata'
