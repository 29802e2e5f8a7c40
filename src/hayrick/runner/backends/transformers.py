"""A transformers model in this process, fed in chunks with its cache."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from hayrick.errors import HayrickError
from hayrick.runner.backends import Tokenized
from hayrick.runner.backends.windows import short_rope_window, window_of

_CACHE_NAMES = ("cache", "past_key_values")  # transformers renamed it within version 5
_PROBE = "The farmer stacks the dry hay in the field by the river before the rain comes."


@dataclass
class Reading:
    """The tokens that a model has read, and its cache of them."""

    ids: list[int] = field(default_factory=list)
    cache: dict[str, Any] = field(default_factory=dict)


class LocalModel:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        import torch

        self._torch, self.model, self.tokenizer = torch, model.eval(), tokenizer
        self.config: dict[str, Any] = model.config.get_text_config().to_dict()
        self.dtype = str(model.dtype).removeprefix("torch.")
        self._short_rope_window = short_rope_window(self.config) or math.inf

    def encode(self, text: str, *, special: bool) -> list[int]:
        encoded = self.tokenizer(text, add_special_tokens=special, truncation=False, verbose=False)
        return list(encoded["input_ids"])

    def read(self, reading: Reading, ids: list[int], step: int) -> Any:
        """Add these tokens to the reading. Gives the logits of the token that comes next."""
        first = step
        if len(reading.ids) <= self._short_rope_window < len(reading.ids) + len(ids):
            # The cache holds the short encoding. Only a chunk that ends past the limit gets the long one.
            ids, reading.ids, reading.cache = reading.ids + ids, [], {}
            first = int(self._short_rope_window) + 1
        ends = [*range(first, len(ids), step), len(ids)]
        for start, end in zip([0, *ends], ends, strict=False):
            logits = self._forward(reading, ids[start:end], logits_to_keep=1)
        return logits[-1].float()

    def losses(self, ids: list[int], step: int, advance: Callable[[int], None]) -> list[float]:
        """On each token but the first."""
        torch, reading = self._torch, Reading()
        losses: list[float] = []
        for start in range(0, len(ids) - 1, step):
            end = min(start + step, len(ids) - 1)
            logits = self._forward(reading, ids[start:end]).float()
            targets = torch.tensor(ids[start + 1 : end + 1], device=logits.device)
            losses += torch.nn.functional.cross_entropy(logits, targets, reduction="none").abs().tolist()
            advance(end + 1)
        return losses

    def gap_between_chunks_and_one_pass(self, name: str) -> float | None:
        """In nats, if it is more than rounding. No other sign shows that a model looks ahead or drops its cache."""
        ids = self.encode(_PROBE, special=True)
        try:
            once, chunked = (self.losses(ids, step, lambda done: None) for step in (len(ids), 6))
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise HayrickError(f"{name} cannot be fed in chunks: {error}") from None
        gap = sum(abs(a - b) for a, b in zip(once, chunked, strict=True)) / len(ids)
        return gap if gap > (1e-3 if self.dtype == "float32" else 0.25) else None

    @contextmanager
    def within_memory(self, advice: str) -> Iterator[None]:
        try:
            yield
        except self._torch.OutOfMemoryError:
            raise HayrickError(f"out of memory: {advice}") from None

    def _forward(self, reading: Reading, ids: list[int], **options: int) -> Any:
        with self._torch.inference_mode():
            tokens = self._torch.tensor([ids], device=self.model.device)
            output = self.model(input_ids=tokens, use_cache=True, **reading.cache, **options)
        reading.ids += ids
        reading.cache = {name: value for name, value in output.items() if name in _CACHE_NAMES}
        if not reading.cache:
            raise HayrickError("this model keeps no attention cache: is it a causal transformer?")
        return output.logits[0]


@lru_cache(maxsize=1)  # a command needs its one model for each set, and for each build of a climb
def load_model(name: str, device: str | None, dtype: str) -> LocalModel:
    import torch
    import transformers

    name = _expanded(name)
    best = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
    with _loading(name, f" on {device or best}"):
        _config(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=getattr(torch, dtype), trust_remote_code=False, output_loading_info=True
        )
        local = LocalModel(model.to(device or best), tokenizer)
    if missing := sorted(loading["missing_keys"]):
        raise HayrickError(f"{name} has no weights for {missing[0]}, which would be random")
    if gap := local.gap_between_chunks_and_one_pass(name):
        raise HayrickError(f"{name} is {gap:.2g} nats apart in chunks and in one pass: is it causal?")
    return local


class LocalLossModel:
    """It measures NLL, up to the model's window."""

    def __init__(
        self, name: str, window: int | None, device: str | None, dtype: str, chunk_tokens: int
    ) -> None:
        with _loading(name):  # a wrong window is refused before the weights are fetched
            self.window = window_of(_config(name).get_text_config().to_dict(), window)
        self._local, self._chunk_tokens = load_model(name, device, dtype), chunk_tokens

    def tokenize(self, text: str, *, special: bool) -> Tokenized:
        ids = self._local.encode(text, special=special)
        return Tokenized(ids, self._local.tokenizer.convert_ids_to_tokens(ids))

    def losses(self, ids: list[int], advance: Callable[[int], None]) -> list[float | None]:
        with self._local.within_memory("lower --window or --chunk-tokens, or --dtype"):
            losses = self._local.losses(ids, self._chunk_tokens, advance)
        return [None, *(float(f"{loss:.7g}") for loss in losses)]  # seven digits are all that a float32 holds


def _config(name: str) -> Any:
    import transformers

    config = transformers.AutoConfig.from_pretrained(_expanded(name), trust_remote_code=False)
    if config.is_encoder_decoder:
        raise HayrickError(f"{name} is an encoder-decoder: Hayrick needs a causal language model")
    return config


def _expanded(name: str) -> str:
    return str(Path(name).expanduser()) if name.startswith("~/") else name


@contextmanager
def _loading(name: str, where: str = "") -> Iterator[None]:
    try:
        yield
    except HayrickError:
        raise
    except Exception as error:  # the Hub client, safetensors and torch each have their own
        reason = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            reason = "it needs code from its repository, which Hayrick never runs"
        raise HayrickError(f"cannot load {name}{where}: {reason}") from None
