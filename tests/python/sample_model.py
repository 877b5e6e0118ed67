"""The model in tests/src/model/format_1.safetensors, and what it must give."""

from pathlib import Path

import gguf
import numpy as np

import shapejit as sj
from shapejit import _core

PATH = Path(__file__).parent.parent / "src/model/format_1.safetensors"
TEXT = """(ids: i64[batch, length], image: f32[batch, 2, 4, 4], table: f32[40, 32], positions: f16[12, 32],
 filters: f32[32, 2, 3, 3], variance: f32[32], up: f32[32, 32], down: f32[32, 32]) ->
assert length <= 12;
seen = conv2d(image, filters, padding=1) * reshape(rsqrt(variance + 0.5), [32, 1, 1]);
x = embedding(table, ids) + to(positions, f32)[:length] + mean(seen, [2, 3])[:, None];
x = linear(relu(linear(x, up)), down);
x @ table.mT, reshape(ids * 0.5, [batch * length])"""


def pattern(shape, step, modulus):
    """Values that no random generator's release can change."""
    return (np.arange(np.prod(shape)) * step % modulus - modulus // 2).reshape(shape)


def floats(shape, step):
    return (pattern(shape, step, 61) / 64).astype(np.float32)


TABLE, FILTERS, VARIANCE = floats((40, 32), 7), floats((32, 2, 3, 3), 11), floats((32,), 13) + 1
POSITIONS = floats((12, 32), 17).astype(np.float16)
UP_BLOCKS = gguf.quants.quantize(floats((32, 32), 19), gguf.GGMLQuantizationType.Q4_0)
DOWN_CODES, DOWN_SCALES = pattern((32, 32), 5, 15).astype(np.int8), floats((32, 2), 23) / 4
DOWN_ZEROS = pattern((32, 2), 2, 5).astype(np.int8)


def save(path):
    weights = {
        "embeddings.weight": TABLE,
        "positions": POSITIONS,
        "stem.weight": FILTERS,
        "stem.variance": VARIANCE,
        "up.weight": sj.pack_quantized(UP_BLOCKS, "q4_0"),
        "down.weight": sj.pack_quantized(DOWN_CODES, "int4", DOWN_SCALES, DOWN_ZEROS),
    }
    _core.save(path, _core.Program.parse(TEXT), [*weights.items()], [[2, 5], [2, 2, 4, 4]], sj.f32)


def inputs(batch, length):
    return pattern((batch, length), 3, 40) + 20, floats((batch, 2, 4, 4), 29)


def expected(ids, image):
    padded = np.pad(image.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    seen = np.einsum("bchwij,fcij->bf", windows, FILTERS) / 16 / np.sqrt(VARIANCE + 0.5)
    x = TABLE[ids] + POSITIONS[: ids.shape[1]] + seen[:, None]
    up = gguf.quants.dequantize(UP_BLOCKS, gguf.GGMLQuantizationType.Q4_0)
    down = (DOWN_CODES - DOWN_ZEROS.repeat(16, 1)) * DOWN_SCALES.repeat(16, 1)
    return np.maximum(x @ up.T, 0) @ down.T @ TABLE.T, ids.ravel() / 2


def check(model, batch=3, length=7):
    operands = inputs(batch, length)
    for result, wanted in zip(model(*operands), expected(*operands), strict=True):
        assert result.dtype == np.float32  # as in PyTorch, though NumPy makes f64 of ids * 0.5
        np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-4)
