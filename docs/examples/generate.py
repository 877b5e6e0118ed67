"""Decodes greedily with a Llama-style model from a GGUF file. The whole model is one shapejit Function.

    python generate.py MODEL.gguf --ids 1,2,3 --steps 32
    python generate.py MODEL.gguf --prompt "Once upon a time"

It needs the packages gguf and NumPy, and tokenizers for --prompt.
"""

import argparse
import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import gguf
import numpy as np

import shapejit as sj

PACKED_TYPES = {"Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "IQ4_NL", "MXFP4", "Q4_K", "Q5_K", "Q6_K"}
CACHE_STEP = 128  # tokens. The cache grows in steps, since each new shape is planned
PROMPT_STEP = 512  # tokens in one call, which attends even to the keys that its mask hides
LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# The function, in the text form. Each $name is a tensor of the file, and # stands for the layer's number.
START = """
x = to(embedding($token_embd, ids), f32);
"""
LAYER = """
h = rms_norm(x, [{width}], $blk.#.attn_norm, {eps});
q = reshape(linear(h{rows}, $blk.#.attn_q), [-1, {heads}, {depth}]).transpose(0, 1);
k = reshape(linear(h, $blk.#.attn_k), [-1, {cache_heads}, {depth}]).transpose(0, 1);
v = reshape(linear(h, $blk.#.attn_v), [-1, {cache_heads}, {depth}]).transpose(0, 1);
q = q * cosines{rows} + roll(q, {depth} // 2, -1) * sines{rows};
k = k * cosines + roll(k, {depth} // 2, -1) * sines;
keys# = index_copy(keys#, 1, positions, to(k, {cache_dtype}));
values# = index_copy(values#, 1, positions, to(v, {cache_dtype}));
h = scaled_dot_product_attention(to(q, {cache_dtype}), keys#, values#, mask{rows}, enable_gqa=True);
x = x{rows} + linear(reshape(to(h, f32).transpose(0, 1), [-1, {heads} * {depth}]), $blk.#.attn_output);
h = rms_norm(x, [{width}], $blk.#.ffn_norm, {eps});
x = x + linear(silu(linear(h, $blk.#.ffn_gate)) * linear(h, $blk.#.ffn_up), $blk.#.ffn_down);
"""
END = """
linear(rms_norm(x[0], [{width}], $output_norm, {eps}), ${output})
"""


def setting(file: gguf.GGUFReader, key: str, default: Any = None) -> Any:
    if key not in file.fields and default is None:
        raise ValueError(f"the file does not give {key}")
    return file.fields[key].contents() if key in file.fields else default


class Model:
    def __init__(self, file: gguf.GGUFReader, activations: str = "i8") -> None:
        if (architecture := setting(file, "general.architecture")) != "llama":
            raise ValueError(f"the model's architecture is {architecture}, not llama")
        if file.endianess != gguf.GGUFEndian.LITTLE:
            raise ValueError("the file is big-endian")
        tensors = {tensor.name.removesuffix(".weight"): tensor for tensor in file.tensors}
        width, heads = setting(file, "llama.embedding_length"), setting(file, "llama.attention.head_count")
        self.depth = depth = setting(file, "llama.attention.key_length", width // heads)
        usual = {"attention.value_length": depth, "rope.dimension_count": depth, "rope.scaling.type": "none"}
        usual |= {"rope.scaling.factor": 1, "rope.scale_linear": 1, "rope.scaling.attn_factor": 1}
        usual |= {"attention.sliding_window": 0, "attention.causal": True}
        for key, value in usual.items():
            if (given := setting(file, f"llama.{key}", value)) != value:
                raise ValueError(f"llama.{key} is {given}, but only {value} is supported")
        self.context = setting(file, "llama.context_length")
        self.frequencies = setting(file, "llama.rope.freq_base", 10000.0) ** (-np.arange(0, depth, 2) / depth)
        if "rope_freqs" in tensors:
            self.frequencies /= tensors.pop("rope_freqs").data

        layers = setting(file, "llama.block_count")
        cache_heads = setting(file, "llama.attention.head_count_kv", heads)
        cache_dtype = np.float16 if activations == "i8" else np.float32
        self.caches = [np.zeros((cache_heads, 0, depth), cache_dtype)] * (2 * layers)
        sizes = {"width": width, "heads": heads, "cache_heads": cache_heads, "depth": depth}
        sizes["eps"] = setting(file, "llama.attention.layer_norm_rms_epsilon")
        sizes["cache_dtype"] = f"f{np.finfo(cache_dtype).bits}"
        text = START
        for layer in range(layers):  # Of the last one, only the last token's result is needed.
            text += LAYER.format(rows="[-1:]" * (layer == layers - 1), **sizes).replace("#", str(layer))
        text += END.format(output="output" if "output" in tensors else "token_embd", **sizes)

        names = list(dict.fromkeys(re.findall(r"\$([\w.]+)", text)))
        for name in sorted(set(names) ^ set(tensors)):
            raise ValueError(f"the tensor {name} is {'not supported' if name in tensors else 'missing'}")
        self.weights = [self.load(tensors[name], activations) for name in names]
        self.vocabulary = int(tensors["token_embd"].shape[1])
        caches = ", ".join(f"keys{layer}, values{layer}" for layer in range(layers))
        inputs = f"ids, positions, cosines, sines, mask, {caches}, ${', $'.join(names)}"
        text = f"({inputs}) -> {text}, {caches}"
        self.function = sj.parse(re.sub(r"\$([\w.]+)", lambda name: name[1].replace(".", "_"), text))
        self.logits = np.empty(int(tensors.get("output", tensors["token_embd"]).shape[1]), np.float32)

    def load(self, tensor: gguf.ReaderTensor, activations: str) -> Any:
        data, kind = tensor.data, tensor.tensor_type
        if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
            # The file has the two rows of a rotary pair side by side. Half a head apart, they suit vectors.
            data = data.reshape(-1, self.depth // 2, 2, data.shape[-1]).swapaxes(1, 2).reshape(data.shape)
        if kind.name in PACKED_TYPES:
            return sj.pack_quantized(data, kind.name, activations=activations)
        values = gguf.quants.dequantize(data, kind)
        return sj.pack(values, sum_dim=-1) if values.ndim == 2 else np.array(values)

    def grow(self, length: int) -> None:
        """Gives the cache room for so many tokens. The mask hides the rest of it."""
        step = max(CACHE_STEP, 2 ** length.bit_length() // 16)
        room = length + -length % step
        if room == self.caches[0].shape[1]:
            return
        more = ((0, 0), (0, max(0, room - self.caches[0].shape[1])), (0, 0))
        self.caches = [np.pad(cache[:, :room], more) for cache in self.caches]
        self.slots = np.arange(room)
        angles = self.slots[:, None] * self.frequencies
        self.cosines = np.hstack([np.cos(angles), np.cos(angles)], dtype=np.float32)
        self.sines = np.hstack([-np.sin(angles), np.sin(angles)], dtype=np.float32)

    def step(self, ids: list[int], start: int) -> Any:
        """Reads the tokens that follow the first `start`, and gives the logits of the next one."""
        new = slice(start, start + len(ids))
        self.grow(new.stop)
        inputs = np.array(ids), self.slots[new], self.cosines[new], self.sines[new]
        mask = self.slots <= self.slots[new, None]
        self.function(*inputs, mask, *self.caches, *self.weights, out=(self.logits, *self.caches))
        return self.logits

    def generate(self, prompt: list[int], steps: int) -> tuple[list[int], float, float]:
        """The next tokens, the seconds that the prompt took, and the seconds that they took."""
        if not prompt or not 0 <= min(prompt) <= max(prompt) < self.vocabulary:
            raise ValueError(f"the prompt must be one or more ids from 0 to {self.vocabulary - 1}")
        if not 1 <= steps <= self.context - len(prompt):
            raise ValueError(
                f"--steps is {steps}; it must be at least 1, and fit beside the prompt's {len(prompt)} tokens"
                f" in the model's context of {self.context}"
            )
        start = time.perf_counter()
        for position in range(0, len(prompt), PROMPT_STEP):
            logits = self.step(prompt[position : position + PROMPT_STEP], position)
        middle = time.perf_counter()
        tokens = []
        for position in range(len(prompt), len(prompt) + steps):
            tokens.append(int(logits.argmax()))
            if not np.isfinite(logits[tokens[-1]]):
                raise ValueError(
                    "the logits are not finite; if the f16 cache overflowed, use --activations f32"
                )
            logits = self.step(tokens[-1:], position)
        return tokens, middle - start, time.perf_counter() - middle


def tokenizer_json(file: gguf.GGUFReader) -> str:
    """The file's vocabulary, in the form that every release of tokenizers reads."""
    to_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    words = {"type": "Split", "pattern": {"Regex": LLAMA_3_WORDS}, "behavior": "Isolated", "invert": False}
    splitters = {
        "gpt-2": [to_bytes],
        "smollm": [{"type": "Digits", "individual_digits": True}, to_bytes],
        "llama-bpe": [words, to_bytes | {"use_regex": False}],
    }
    kind = setting(file, "tokenizer.ggml.pre", "")
    if setting(file, "tokenizer.ggml.model", "") != "gpt2" or kind not in splitters:
        raise ValueError("the file's tokenizer is of an unknown kind; pass --tokenizer tokenizer.json")
    tokens, types = setting(file, "tokenizer.ggml.tokens"), setting(file, "tokenizer.ggml.token_type")
    model = {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}}
    model |= {"merges": setting(file, "tokenizer.ggml.merges"), "ignore_merges": kind == "llama-bpe"}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    whole = gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED
    added = [{"id": i, "content": token, **flags} for i, token in enumerate(tokens) if types[i] in whole]
    parts = {"pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters[kind]}, "decoder": to_bytes}
    return json.dumps({"version": "1.0", "model": model, "added_tokens": added, **parts})


def id_list(text: str) -> list[int]:
    words = text.strip().strip("[]").replace(",", " ").split()
    if not all(map(str.isdecimal, words)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list like 1,2,3")
    return [*map(int, words)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a GGUF file")
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--ids", type=id_list, help="the prompt's tokens, such as 1,2,3")
    given.add_argument("--prompt", help="the prompt's text")
    parser.add_argument("--tokenizer", help="a tokenizer.json for --prompt, in place of the model's own")
    parser.add_argument("--steps", type=int, default=32, help="how many tokens to generate")
    parser.add_argument(
        "--activations", type=str.lower, choices=("i8", "f32"), default="i8", help="of products"
    )
    options = parser.parse_args()
    try:
        file, prompt = gguf.GGUFReader(options.model), options.ids
        if options.prompt is not None:
            from tokenizers import Tokenizer

            text = Path(options.tokenizer).read_text("utf-8") if options.tokenizer else tokenizer_json(file)
            tokenizer = Tokenizer.from_str(text)
            tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from 1.0 on
            prompt = tokenizer.encode(options.prompt).ids
            is_llama_3 = setting(file, "tokenizer.ggml.pre", "") == "llama-bpe"
            if options.tokenizer is None and setting(file, "tokenizer.ggml.add_bos_token", is_llama_3):
                prompt.insert(0, setting(file, "tokenizer.ggml.bos_token_id"))
        model = Model(file, options.activations)
        model.generate(prompt, options.steps)  # This pass compiles.
        tokens, reading, decoding = model.generate(prompt, options.steps)
    except Exception as error:  # gguf and tokenizers raise many kinds, even Exception itself
        sys.exit(f"generate.py: {options.model}: {error}")
    print(",".join(map(str, tokens)) if options.prompt is None else tokenizer.decode(prompt + tokens))
    print(f"prompt {len(prompt) / reading:.1f} tokens/s, decoding {len(tokens) / decoding:.1f} tokens/s")


if __name__ == "__main__":
    main()
