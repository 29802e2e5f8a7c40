"""Changes to a second model, in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, LlamaConfig, MistralConfig, MistralForCausalLM

import hayrick

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def load(dtype: str = "bfloat16", **changes: Any) -> Any:
    """`changes` are to the model's configuration. Mistral's code is Llama's, with the option of a sliding window."""
    settings = LlamaConfig.from_pretrained(MODEL).to_dict() | {"sliding_window": None} | changes
    del settings["model_type"]
    config = MistralConfig(**settings)
    return MistralForCausalLM.from_pretrained(MODEL, config=config, dtype=getattr(torch, dtype))


def run(model: Any, built: Path, ids: Sequence[str], out: Path) -> None:
    own = hayrick.TransformersModel(model, AutoTokenizer.from_pretrained(MODEL))
    hayrick.open(built).run(own, out, model=MODEL, ids=ids)
