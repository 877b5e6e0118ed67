"""docs/examples/generate.py, on tiny GGUF files, against plain NumPy on the dequantized weights."""

import re
import runpy
import sys

import gguf
import numpy as np
import pytest
from examples import ROOT
from numpy.testing import assert_allclose

import shapejit as sj

EXAMPLE = runpy.run_path(str(ROOT / "docs" / "examples" / "generate.py"))
WIDTH, HIDDEN, HEADS, DEPTH, LAYERS, CONTEXT, BASE, EPS = 64, 96, 4, 16, 2, 600, 500.0, 1e-3
LETTERS = [*"abcdefghijklmnopqrstuvwxyz0123456789", "Ġ"]
TOKENS = ["<s>", *LETTERS, "ab", "Ġab", "12"]
MIXED = ("Q4_0", "Q8_0", "F16", "Q5_0", "BF16", "Q4_1", "F32")


def write_model(
    path, kinds=MIXED, cache_heads=2, extras=(), settings=None, architecture="llama", scale=1, **options
):
    """Gives the values that the file's tensors stand for. `extras` are further names and shapes."""
    writer, random = gguf.GGUFWriter(path, architecture, **options), np.random.default_rng(0)
    writer.add_block_count(LAYERS)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(cache_heads)
    writer.add_rope_freq_base(BASE)
    writer.add_layer_norm_rms_eps(EPS)
    for name, value in (settings or {}).items():
        getattr(writer, f"add_{name}")(value)
    square, narrow, wide = (WIDTH, WIDTH), (cache_heads * DEPTH, WIDTH), (HIDDEN, WIDTH)
    layer = {"attn_q": square, "attn_k": narrow, "attn_v": narrow, "attn_output": square, "ffn_gate": wide}
    layer |= {"ffn_up": wide, "ffn_down": wide[::-1], "attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
    shapes = {"token_embd": (len(TOKENS), WIDTH), "output_norm": (WIDTH,), **dict(extras)}
    shapes |= {f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}
    values = {}
    for number, (name, shape) in enumerate(shapes.items()):
        kind = gguf.GGMLQuantizationType[kinds[number % len(kinds)] if len(shape) == 2 else "F32"]
        floats = random.normal(0, 0.15 * scale, shape) if len(shape) == 2 else random.uniform(0.5, 1.5, shape)
        data = gguf.quants.quantize(floats.astype(np.float32), kind)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
        values[name] = gguf.quants.dequantize(data, kind).astype(np.float64)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return values


def reference(w, ids):
    """The logits after each token, with no cache. A rotary pair is a complex number."""

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPS) * w[name]

    def heads(x, name):
        parts = (x @ w[name].T).reshape(len(ids), -1, DEPTH)
        return parts.repeat(HEADS // parts.shape[1], 1)

    frequencies = BASE ** (-2 * np.arange(DEPTH // 2) / DEPTH) / w.get("rope_freqs", 1)
    turns = np.exp(1j * np.outer(range(len(ids)), frequencies))[:, None]
    x = w["token_embd"][ids]
    for block in (f"blk.{i}." for i in range(LAYERS)):
        q, k, v = (heads(norm(x, block + "attn_norm"), f"{block}attn_{name}") for name in "qkv")
        q, k = ((each.view(complex) * turns).view(float) for each in (q, k))
        weights = np.tril(np.exp(np.einsum("qhd,khd->hqk", q, k) / np.sqrt(DEPTH)))
        mixed = np.einsum("hqk,khd->qhd", weights / weights.sum(-1, keepdims=True), v)
        x = x + mixed.reshape(x.shape) @ w[block + "attn_output"].T
        gate, up = (norm(x, block + "ffn_norm") @ w[block + name].T for name in ("ffn_gate", "ffn_up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w[block + "ffn_down"].T
    return norm(x, "output_norm") @ w.get("output", w["token_embd"]).T


def run(monkeypatch, capsys, *words):
    monkeypatch.setattr(sys, "argv", ["generate.py", *map(str, words)])
    EXAMPLE["main"]()
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"kinds": ["F16"], "cache_heads": 1},
        {"cache_heads": HEADS, "extras": {"output": (len(TOKENS), WIDTH), "rope_freqs": (DEPTH // 2,)}},
    ],
    ids=["mixed and tied", "f16", "untied"],
)
@pytest.mark.parametrize(("activations", "tolerance"), [("f32", 1e-4), ("i8", 0.15)])
def test_logits_while_the_cache_grows(tmp_path, model, activations, tolerance):
    ids = np.random.default_rng(1).integers(len(TOKENS), size=134).tolist()
    expected = reference(write_model(tmp_path / "m.gguf", **model), ids)
    decoder = EXAMPLE["Model"](gguf.GGUFReader(tmp_path / "m.gguf"), activations)
    for start, end in [(0, 124), *((i, i + 1) for i in range(124, 131)), (131, 134), (0, 1), (1, 2)]:
        assert_allclose(decoder.step(ids[start:end], start), expected[end - 1], rtol=0, atol=tolerance)


def test_most_new_lengths_need_no_plan(tmp_path):
    write_model(tmp_path / "m.gguf")
    decoder = EXAMPLE["Model"](gguf.GGUFReader(tmp_path / "m.gguf"))
    decoder.generate([1, 2], 1)
    before = sj.statistics().compile_nanoseconds
    decoder.generate([1, 2], 120)
    assert sj.statistics().compile_nanoseconds == before


def test_a_long_prompt_is_read_in_parts(tmp_path):
    ids = np.random.default_rng(2).integers(len(TOKENS), size=530).tolist()
    weights = write_model(tmp_path / "m.gguf")
    decoder = EXAMPLE["Model"](gguf.GGUFReader(tmp_path / "m.gguf"), "f32")
    tokens = decoder.generate(ids, 1)[0]
    assert_allclose(decoder.logits, reference(weights, ids + tokens)[-1], rtol=0, atol=1e-4)


def test_the_command_decodes_greedily(tmp_path, monkeypatch, capsys):
    weights, ids = write_model(tmp_path / "m.gguf"), [1, 2, 3]
    for _ in range(8):
        ids.append(reference(weights, ids)[-1].argmax())
    words = "--ids", " 1, 2,3,\r\n", "--steps", 8, "--activations", "F32"
    tokens, rates = run(monkeypatch, capsys, tmp_path / "m.gguf", *words)
    assert tokens == ",".join(map(str, ids[3:]))
    assert re.fullmatch(r"prompt [\d.]+ tokens/s, decoding [\d.]+ tokens/s", rates)


def test_text_goes_through_the_files_vocabulary(tmp_path, monkeypatch, capsys):
    settings = {"tokenizer_model": "gpt2", "tokenizer_pre": "smollm", "token_list": TOKENS}
    settings |= {"token_types": [3] + [1] * (len(TOKENS) - 1), "token_merges": ["a b", "Ġ ab", "1 2"]}
    weights = write_model(tmp_path / "m.gguf", settings=settings | {"add_bos_token": True, "bos_token_id": 0})
    ids = [TOKENS.index(token) for token in ("<s>", "ab", "c", "Ġab", "1", "2")]
    following = TOKENS[reference(weights, ids)[-1].argmax()].replace("Ġ", " ")
    words = tmp_path / "m.gguf", "--steps", 1, "--activations", "f32"
    assert run(monkeypatch, capsys, *words, "--prompt", "abc ab12")[0] == f"<s>abc ab12{following}"

    path = tmp_path / "tokenizer.json"
    path.write_text(EXAMPLE["tokenizer_json"](gguf.GGUFReader(words[0])))
    write_model(words[0])
    lines = run(monkeypatch, capsys, *words, "--prompt", "<s>abc ab12", "--tokenizer", path)
    assert lines[0] == f"<s>abc ab12{following}"


@pytest.mark.parametrize(
    ("model", "words", "message"),
    [
        ({"settings": {"causal_attention": False}}, ["--ids", "1"], "causal is False"),
        ({"settings": {"rope_scaling_attn_factors": 2.0}}, ["--ids", "1"], "attn_factor is 2"),
        ({}, ["--ids=-1"], "not a list like 1,2,3"),
        ({}, ["--ids", f"1,{len(TOKENS)}"], f"ids from 0 to {len(TOKENS) - 1}"),
        ({}, ["--ids", "1,2", "--steps", CONTEXT - 1], f"context of {CONTEXT}"),
        ({}, ["--ids", "1", "--steps", 0], "at least 1"),
        ({}, ["--prompt", "a"], "pass --tokenizer"),
        ({"kinds": ["F32"], "scale": 1e5}, ["--ids", "1,2"], "the logits are not finite"),
        ({"architecture": "gemma"}, ["--ids", "1"], "architecture is gemma"),
        ({"endianess": gguf.GGUFEndian.BIG}, ["--ids", "1"], "big-endian"),
        ({"extras": {"blk.0.ffn_gate_inp": (4, WIDTH)}}, ["--ids", "1"], "ffn_gate_inp is not supported"),
        ({"settings": {"rope_dimension_count": 8}}, ["--ids", "1"], "dimension_count is 8"),
        ({"settings": {"rope_scaling_type": gguf.RopeScalingType.YARN}}, ["--ids", "1"], "type is yarn"),
    ],
)
def test_refusals(tmp_path, monkeypatch, capsys, model, words, message):
    write_model(tmp_path / "m.gguf", **model)
    with pytest.raises(SystemExit) as ending:
        run(monkeypatch, capsys, tmp_path / "m.gguf", *words)
    assert ending.value.code and message in f"{ending.value.code} {capsys.readouterr().err}"
