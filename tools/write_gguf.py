"""Writes a small Llama or dense Granite model as a GGUF file, for llama.cpp.

python tools/write_gguf.py ibm-granite/granite-4.0-350m granite-4.0-350m-q8_0.gguf
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
from huggingface_hub import snapshot_download
from safetensors import safe_open

Config = dict[str, Any]

# For each `model_type`: llama.cpp's architecture, and its name for the way that text is split before merging.
FAMILIES = {"granitemoehybrid": (gguf.MODEL_ARCH.GRANITE, "dbrx"), "llama": (gguf.MODEL_ARCH.LLAMA, "smollm")}
MODELS = (
    "ibm-granite/granite-4.0-350m",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
)
"""Those whose layers and tokenizers are known to fit `FAMILIES`. Others could convert and be wrong."""


def write_gguf(model: str, path: Path, weight_type: str) -> None:
    folder = Path(
        snapshot_download(
            model, allow_patterns=["*.jinja", "config.json", "tokenizer*.json", "model.safetensors"]
        )
    )
    config = json.loads((folder / "config.json").read_bytes())
    architecture, splitting = FAMILIES[config["model_type"]]
    unfinished = path.with_suffix(".partial")
    writer = gguf.GGUFWriter(unfinished, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(model)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{weight_type.upper()}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_shape(writer, config)
    add_tokenizer(writer, folder, config, splitting)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, weights in read_weights(folder, config):
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        kind = gguf.GGMLQuantizationType[weight_type.upper() if weights.ndim == 2 else "F32"]
        writer.add_tensor(gguf_name, gguf.quantize(weights.float().numpy(), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(path)


def add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    if config["model_type"] == "granitemoehybrid":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Config, splitting: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(tokens, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    numbers = range(config["vocab_size"])
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list([tokens[number] for number in numbers])
    writer.add_token_types([kinds[number] for number in numbers])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    writer.add_chat_template(
        settings.get("chat_template") or (folder / "chat_template.jinja").read_text("utf-8")
    )


def read_weights(folder: Path, config: Config) -> Iterator[tuple[str, torch.Tensor]]:
    """Each matrix under the name, and in the layout, that it has in a Llama model for llama.cpp."""
    with safe_open(folder / "model.safetensors", framework="pt") as file:
        for name in file.keys():  # noqa: SIM118
            weights = file.get_tensor(name)
            if name.endswith("q_proj.weight"):
                yield name, interleave_halves(weights, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                yield name, interleave_halves(weights, config["num_key_value_heads"])
            elif "shared_mlp.input_linear" in name:
                gate, up = weights.chunk(2)
                yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate
                yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), up
            else:
                yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weights


def interleave_halves(weights: torch.Tensor, heads: int) -> torch.Tensor:
    """RoPE pairs a head's two halves in transformers, and neighbouring rows in llama.cpp."""
    return weights.unflatten(0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("path", type=Path)
    parser.add_argument("--weights", choices=["q8_0", "bf16"], default="q8_0")
    arguments = parser.parse_args()
    write_gguf(arguments.model, arguments.path, arguments.weights)
