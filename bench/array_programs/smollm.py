"""Writes SmolLM2-135M as the GGUF files that llama.cpp's tools would make of it.

Its arguments are their paths, each named after its type, as Q4_K_M.gguf is.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
import llama_cpp
import numpy as np
from gguf.utility import SafetensorsLocal

REPOSITORY = "HuggingFaceTB/SmolLM2-135M"


def _download(name: str) -> Path:
    return Path(huggingface_hub.hf_hub_download(REPOSITORY, name))


def _add_settings(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _add_vocabulary(writer: Any, tokenizer: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens, special = sorted(ids, key=ids.get), {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])


def _add_tensors(writer: Any, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    depth = config["hidden_size"] // config["num_attention_heads"]
    bf16 = gguf.GGMLQuantizationType.BF16
    for name, tensor in SafetensorsLocal(_download("model.safetensors")).tensors.items():
        data = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # GGUF has rotary pairs side by side.
            data = data.reshape(-1, 2, depth // 2, data.shape[-1]).swapaxes(1, 2).reshape(data.shape)
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if data.ndim == 1:
            writer.add_tensor(new_name, gguf.quants.dequantize(data, bf16))
        else:
            writer.add_tensor(new_name, data, raw_dtype=bf16)


def _convert(path: Path) -> None:
    config = json.loads(_download("config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    _add_settings(writer, config)
    _add_vocabulary(writer, json.loads(_download("tokenizer.json").read_bytes()))
    _add_tensors(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _quantize(source: Path, target: Path) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = gguf.LlamaFileType[f"MOSTLY_{target.stem}"]
    draft = source.with_name(target.name)
    if llama_cpp.llama_model_quantize(bytes(source), bytes(draft), settings) != 0:
        sys.exit(f"bench: llama.cpp could not write {target}")
    draft.replace(target)


if __name__ == "__main__":
    targets = [Path(word) for word in sys.argv[1:]]
    llama_cpp._logger.set_verbose(False)
    with tempfile.TemporaryDirectory(dir=targets[0].parent) as folder:
        _convert(Path(folder, "BF16.gguf"))
        for each in targets:
            _quantize(Path(folder, "BF16.gguf"), each)
