"""How far a transformers model can read, going by its configuration."""

import logging
from typing import Any

from hayrick.errors import HayrickError

log = logging.getLogger(__name__)

_WINDOW_NAMES = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "n_ctx")
_SPAN_NAMES = ("sliding_window", "attention_chunk_size", "attention_window_size", "window_size")


def stated_window(config: dict[str, Any]) -> int | None:
    return _first(config, _WINDOW_NAMES)


def short_rope_window(config: dict[str, Any]) -> int | None:
    """The length past which a LongRoPE model encodes every position anew."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    is_long_rope = rope.get("rope_type", rope.get("type")) in ("longrope", "su")
    return _first(config | rope, ("original_max_position_embeddings",)) if is_long_rope else None


def window_of(config: dict[str, Any], asked: int | None) -> int:
    """How far to measure NLL. `asked` is --window."""
    stated = stated_window(config)
    window = asked or stated
    if window is None:
        raise HayrickError("this model states no window: give --window, with the length it was trained for")
    if stated is None:
        log.warning(f"this model states no window, so nothing checks --window {window:,}")
    elif window > stated:
        raise HayrickError(f"--window {window:,} is past the model's window of {stated:,} tokens")

    if (short := short_rope_window(config)) and window > short:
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
