"""A transformers model in this process, fed in chunks with its cache, up to its window."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hayrick.errors import HayrickError
from hayrick.runner.backends import Tokens

_CACHE_NAMES = ("cache", "past_key_values")  # transformers renamed it within version 5
_PROBE = "The farmer stacks the dry hay in the field by the river before the rain comes."


class LocalModel:
    def __init__(
        self,
        name: str,
        *,
        window: int | None = None,
        device: str | None = None,
        dtype: str = "float32",
        chunk_tokens: int = 256,
    ) -> None:
        import torch
        import transformers

        self._torch, self._chunk_tokens = torch, chunk_tokens
        name = str(Path(name).expanduser()) if name.startswith("~/") else name
        best = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.is_encoder_decoder:
                raise HayrickError(f"{name} is an encoder-decoder: NLL needs a causal language model")
            self.window = window_of(config.get_text_config().to_dict(), window)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = transformers.AutoModelForCausalLM.from_pretrained(
                name, dtype=getattr(torch, dtype), trust_remote_code=False, output_loading_info=True
            )
            self._model = model.to(device or best).eval()
        except HayrickError:
            raise
        except Exception as error:  # the Hub client, safetensors and torch each have their own
            reason = str(error).strip().partition("\n")[0]
            if "trust_remote_code" in str(error):
                reason = "it needs code from its repository, which Hayrick never runs"
            raise HayrickError(f"cannot load {name} on {device or best}: {reason}") from None
        if missing := sorted(loading["missing_keys"]):
            raise HayrickError(f"{name} has no weights for {missing[0]}, which would be random")
        try:
            self._check_cache(name, tolerance=1e-3 if dtype == "float32" else 0.25)
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise HayrickError(f"{name} cannot be fed in chunks: {error}") from None

    def tokenize(self, text: str, *, special: bool) -> Tokens:
        ids = self._tokenizer(text, add_special_tokens=special, truncation=False, verbose=False)["input_ids"]
        return Tokens(ids, self._tokenizer.convert_ids_to_tokens(ids))

    def losses(self, ids: list[int], advance: Callable[[int], None]) -> list[float | None]:
        try:
            # Seven digits are all that a float32 holds.
            return [None, *(float(f"{loss:.7g}") for loss in self._feed(ids, self._chunk_tokens, advance))]
        except self._torch.OutOfMemoryError:
            raise HayrickError("out of memory: lower --window or --chunk-tokens, or --dtype") from None

    def _feed(self, ids: list[int], step: int, advance: Callable[[int], None]) -> list[float]:
        torch = self._torch
        losses: list[float] = []
        cache: dict[str, Any] = {}
        with torch.inference_mode():
            tokens = torch.tensor(ids, device=self._model.device)
            for start in range(0, len(ids) - 1, step):
                end = min(start + step, len(ids) - 1)
                output = self._model(input_ids=tokens[None, start:end], use_cache=True, **cache)
                cache = {name: value for name, value in output.items() if name in _CACHE_NAMES}
                if not cache:
                    raise HayrickError("this model keeps no attention cache: is it a causal transformer?")
                logits, targets = output.logits[0].float(), tokens[start + 1 : end + 1]
                losses += torch.nn.functional.cross_entropy(logits, targets, reduction="none").abs().tolist()
                advance(end + 1)
        return losses

    def _check_cache(self, name: str, tolerance: float) -> None:
        """A model that looks ahead, or drops its cache, would give wrong losses with no other sign."""
        ids = self.tokenize(_PROBE, special=True).ids[: self.window]
        once, chunked = (self._feed(ids, step, lambda done: None) for step in (len(ids), 6))
        gap = sum(abs(a - b) for a, b in zip(once, chunked, strict=True)) / len(ids)
        if gap > tolerance:
            raise HayrickError(f"{name} is {gap:.2g} nats apart in chunks and in one pass: is it causal?")


log = logging.getLogger(__name__)

_WINDOW_NAMES = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "n_ctx")
_SPAN_NAMES = ("sliding_window", "attention_chunk_size", "attention_window_size", "window_size")


def window_of(config: dict[str, Any], asked: int | None) -> int:
    """`asked` is --window."""
    stated = _first(config, _WINDOW_NAMES)
    window = asked or stated
    if window is None:
        raise HayrickError("this model states no window: give --window, with the length it was trained for")
    if stated is None:
        log.warning(f"this model states no window, so nothing checks --window {window:,}")
    elif window > stated:
        raise HayrickError(f"--window {window:,} is past the model's window of {stated:,} tokens")

    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if rope.get("rope_type", rope.get("type")) in ("longrope", "su"):
        short = _first(config | rope, ("original_max_position_embeddings",)) or window
        if window > short:
            raise HayrickError(
                f"past {short:,} tokens this model (LongRoPE) encodes every position anew, so chunks would not "
                f"equal one pass: give --window {short}, or serve it with vLLM and give --base-url"
            )

    span = None if config.get("use_sliding_window") is False else _first(config, _SPAN_NAMES)
    layers = config.get("layer_types") or config.get("attention_layers") or ["local"]
    full = sum(kind in ("full_attention", "global") for kind in layers)
    if span is None or span >= window or full == len(layers):
        return window
    if full:
        log.warning(f"only {full} of this model's {len(layers)} layers see past a sliding window of {span:,}")
    elif asked:
        log.warning(f"this model has a sliding window: past {span:,} tokens it no longer sees the start")
    else:
        log.warning(f"this model has a sliding window, so it stops at {span:,} tokens: --window goes further")
        return span
    return window


def _first(config: dict[str, Any], names: tuple[str, ...]) -> int | None:
    return next((config[name] for name in names if type(config.get(name)) is int and config[name] > 0), None)
