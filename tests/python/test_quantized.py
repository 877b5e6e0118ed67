"""What the bytes of each quantized format mean, by the gguf package and by the formulas of the others."""

import pickle

import gguf
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapejit as sj

RANDOM = np.random.default_rng(0)
# The bytes of a block at which its scales of f16 start.
GGUF_SCALES = {
    "q4_0": [0],
    "q4_1": [0, 2],
    "q5_0": [0],
    "q5_1": [0, 2],
    "q8_0": [0],
    "iq4_nl": [0],
    "mxfp4": [],
}
GGUF_SCALES |= {"q4_K": [0, 2], "q5_K": [0, 2], "q6_K": [208]}


@pytest.fixture(params=["avx512", "avx2", "none"])
def isa(request):
    sj.set_option("max_isa", request.param)
    yield
    sj.set_option("max_isa", None)


def gguf_type(name):
    return gguf.GGMLQuantizationType[name.upper()]


def any_blocks(name, n, k):
    values, size = gguf.GGML_QUANT_SIZES[gguf_type(name)]
    return RANDOM.integers(0, 256, (n, k // values, size), dtype="u1")


def moderate_blocks(name, n, k):
    blocks = any_blocks(name, n, k)
    for at in GGUF_SCALES[name]:
        blocks[..., at : at + 2] = RANDOM.normal(size=(*blocks.shape[:2], 1)).astype("f2").view("u1")
    if name == "mxfp4":
        blocks[..., 0] = RANDOM.integers(125, 130, blocks.shape[:2])
    return blocks.reshape(n, -1)


def assert_multiplies(weight, values, rows=(1, 5, 40)):
    """Each 8-bit activation is off by at most half of its group's step."""
    assert_allclose(sj.dequantize(weight), values, rtol=2e-7)
    for m in rows:
        x = RANDOM.normal(size=(m, values.shape[1])).astype("f4")
        exact = x.astype("f8") @ values.astype("f8").T
        slack = 1e-6 * np.abs(x)
        if weight.activations == "i8":
            slack += np.abs(x).max(1, keepdims=True) / 254
        error = sj.linear(x, weight) - exact
        assert (np.abs(error) <= slack @ np.abs(values).T).all()
        assert np.linalg.norm(error) < (0.02 if weight.activations == "i8" else 1e-6) * np.linalg.norm(exact)


@pytest.mark.parametrize("activations", ["f32", "i8"])
@pytest.mark.parametrize("name", GGUF_SCALES)
def test_gguf_products(name, activations, isa):
    blocks = moderate_blocks(name, 37, 512)
    weight = sj.pack_quantized(blocks, name, activations=activations)
    assert (weight.shape, weight.dtype, weight.format, weight.activations) == (
        (37, 512),
        sj.f32,
        name,
        activations,
    )
    assert_multiplies(weight, gguf.quants.dequantize(blocks, gguf_type(name)))


@pytest.mark.parametrize("name", GGUF_SCALES)
def test_any_bytes_mean_what_they_do_to_gguf(name, isa):
    blocks = any_blocks(name, 300, 1024).reshape(300, -1)
    with np.errstate(all="ignore"):
        values = gguf.quants.dequantize(blocks, gguf_type(name))
    for activations in ("f32", "i8"):
        weight = sj.pack_quantized(blocks, name, activations=activations)
        assert_array_equal(sj.dequantize(weight), values)
        assert_array_equal(sj.unpack_quantized(weight)[0], blocks, strict=True)
        y = sj.linear(np.ones(1024, "f4"), weight)
        assert np.isfinite(y[(np.abs(values) < 1e30).all(1)]).all()
        assert not np.isfinite(y[np.isnan(values).any(1)]).any()


@pytest.mark.parametrize("activations", ["f32", "i8"])
@pytest.mark.parametrize(("k", "groups"), [(101, 1), (96, 6), (192, 2), (1024, 2)])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_int8(k, groups, dtype, activations):
    codes = RANDOM.integers(-128, 128, (21, k), dtype="i1")
    scales = RANDOM.normal(size=(21, groups)).astype(dtype)
    weight = sj.pack_quantized(codes, "int8", scales.squeeze(), activations=activations)
    assert_multiplies(weight, codes * scales.astype("f4").repeat(k // groups, 1))


def two_to_a_byte(nibbles):
    padded = np.pad(nibbles, [(0, 0), (0, nibbles.shape[1] % 2)], constant_values=8).astype("u1")
    return padded[:, ::2] | padded[:, 1::2] << 4


@pytest.mark.parametrize("activations", ["f32", "i8"])
@pytest.mark.parametrize(("size", "groups"), [(16, 5), (32, 4), (128, 3), (512, 1)])
def test_int4(size, groups, activations):
    codes = RANDOM.integers(0, 16, (21, size * groups))
    scales = RANDOM.normal(size=(21, groups)).astype("f4")
    zeros = RANDOM.integers(0, 16, (21, groups))
    fractions = RANDOM.uniform(0, 15, (21, groups)).astype("f2").astype("f4")
    blobs = two_to_a_byte(codes).reshape(21, groups, size // 2)
    signed = (codes - 8).astype("i1")
    for given_codes, given_scales, given_zeros, meant in [
        (blobs, scales, None, np.full_like(zeros, 8)),
        (blobs, scales.ravel(), two_to_a_byte(zeros).ravel(), zeros),
        (blobs.reshape(21, -1), scales, zeros.astype("u1"), zeros),
        (blobs, scales, fractions, fractions),
        (signed, scales, None, np.full_like(zeros, 8)),
        (signed, scales, (zeros - 8).astype("i1"), zeros),
        (signed, scales, fractions - 8, fractions),
    ]:
        weight = sj.pack_quantized(given_codes, "int4", given_scales, given_zeros, activations=activations)
        assert_multiplies(weight, (codes - meant.repeat(size, 1)) * scales.repeat(size, 1).astype("f8"), [3])


@pytest.mark.parametrize("name", ["q8_0", "q4_0"])
def test_the_quantizers_give_ggufs_bytes(name):
    floats = RANDOM.normal(size=(50, 256)).astype("f4")
    floats[0] = 0
    floats[1] = RANDOM.choice([-2, 2], 256)
    floats[2] = RANDOM.integers(-254, 255, 256) / 2
    floats[2, ::32] = 127
    assert_array_equal(
        sj.unpack_quantized(sj.quantize(floats, name))[0], gguf.quants.quantize(floats, gguf_type(name))
    )


@pytest.mark.parametrize("group_size", [None, 32])
def test_int8_is_within_half_a_step(group_size):
    floats = RANDOM.normal(size=(9, 96)) * np.logspace(-20, 20, 9)[:, None]
    groups = floats.reshape(9, -1, group_size or 96)
    error = sj.dequantize(sj.quantize(floats, "int8", group_size=group_size)).reshape(groups.shape) - groups
    assert (np.abs(error) <= np.abs(groups).max(2, keepdims=True) / 253.9).all()


def test_it_stands_wherever_a_packed_weight_can():
    weight = sj.pack_quantized(moderate_blocks("q5_K", 24, 256), "q5_K")
    values = sj.dequantize(weight)
    x = RANDOM.normal(size=(2, 3, 256)).astype("f4")
    for body in [
        lambda x, w: sj.gelu(x @ w.mT + 1),
        lambda x, w: w @ sj.exp(x).mT,
        lambda x, w: x[..., :24] @ w,
        lambda x, w: sj.linear(x, w[3:9]) + w[0, :6],
        lambda x, w: w @ w.mT,
    ]:
        expected = sj.fuse(body)(x, values)
        assert_allclose(sj.fuse(body)(x, weight), expected, atol=1e-5 * np.abs(expected).max())


def test_pickles_keep_the_codes():
    scales = RANDOM.normal(size=(20, 2)).astype("f2")
    x = RANDOM.normal(size=256).astype("f4")
    for weight in [
        sj.pack_quantized(moderate_blocks("q6_K", 20, 256), "q6_K", activations="i8"),
        sj.pack_quantized(RANDOM.integers(0, 256, (20, 128), "u1"), "int4", scales, scales + 8),
        sj.quantize(RANDOM.normal(size=(20, 256)), "int8", activations="i8"),
    ]:
        stored = pickle.dumps(weight.mT)
        assert len(stored) < 20 * 256 + 1000
        copy = pickle.loads(stored)
        assert (copy.format, copy.activations, copy.sum_dim) == (weight.format, weight.activations, -2)
        assert_array_equal(sj.matmul(x, copy), sj.linear(x, weight))


@pytest.mark.parametrize("text", ["Q4_K", "q4_k", " q4_K\r\n", "\ufeffQ4-K\u00a0"])
def test_names_as_people_type_them(text):
    weight = sj.pack_quantized(np.zeros((1, 144), "u1"), text, activations=" I8")
    assert (weight.format, weight.activations) == ("q4_K", "i8")


def test_other_names_for_the_same():
    weight = sj.pack_quantized(np.zeros((1, 144), "u1"), gguf_type("q4_K"), activations=sj.i8)
    assert repr(weight) == "<shapejit.Packed f32[1, 256] as q4_K, with i8 activations>"
    weight = sj.pack_quantized(
        np.ones((2, 3), "i1"), "int8", np.ones(2, "f4"), np.zeros(2, "i1"), activations="float32"
    )
    assert_array_equal([np.ones(3, "f4") @ weight.mT, weight @ np.ones(3, "f4")], np.full((2, 2), 3))


def test_no_rows_or_no_values():
    assert sj.linear(np.ones((2, 32), "f4"), sj.pack_quantized(np.zeros((0, 18), "u1"), "q4_0")).shape == (
        2,
        0,
    )
    assert_array_equal(
        sj.linear(np.ones((2, 0), "f4"), sj.quantize(np.zeros((3, 0)), "int8")), np.zeros((2, 3))
    )


BYTES = np.zeros((4, 48), "u1")
SCALES = np.ones((4, 3), "f4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((BYTES, "q3_K"), "must be q4_0, q4_1, .*, int8 or int4, not 'q3_K'"),
        (
            (BYTES, "q4_0"),
            r"u8\[4, 48\]; a row of q4_0 must be whole blocks of 18 bytes, such as 54 bytes for 96",
        ),
        ((BYTES[0], "q5_1"), r"takes u8\[N, bytes of a row\], with 24 bytes for each 32 values"),
        ((BYTES, "q5_1", SCALES), "hold their own scales"),
        ((BYTES, "int4"), "scales has not been given"),
        ((BYTES, "int8", SCALES), r"int8 takes i8\[N, K\]"),
        ((BYTES.view("i1"), "int8", SCALES, SCALES), "int8 takes no zero points"),
        ((BYTES, "int4", SCALES.T), r"it must be \[4\], with a scale for each row, or \[4, groups\]"),
        ((BYTES, "int4", SCALES.astype("f8")), "must be f32, f16 or bf16"),
        (
            (BYTES[:, :36], "int4", SCALES),
            "a row of 72 values must divide into its 3 groups, each with a multiple of 16",
        ),
        ((BYTES.reshape(4, 6, 8), "int4", SCALES), r"it must be \[4, 6\]"),
        ((BYTES.view("i1") + 8, "int4", SCALES), "from -8 to 7, but one is 8"),
        ((BYTES, "int4", SCALES, np.full((4, 3), 16)), "from 0 to 15, but one is 16"),
        ((BYTES, "int4", SCALES, BYTES), r"\[4, 3\] as the scales are, or u8\[4, 2\]"),
    ],
)
def test_refused_weights(arguments, message):
    with pytest.raises(sj.Error, match=message):
        sj.pack_quantized(*arguments)


def test_other_refusals():
    for call, message in [
        (
            lambda: sj.pack_quantized(BYTES, "q5_1", activations="u8"),
            "activations must be f32, float32, i8 or int8, not 'u8'",
        ),
        (lambda: sj.quantize(np.ones((2, 40)), "q4_0"), "must have a multiple of 32 values"),
        (lambda: sj.quantize(np.ones((2, 32)), "q4_K"), "must be q8_0, q4_0 or int8"),
        (lambda: sj.quantize(np.ones((2, 48)), "int8", group_size=24), "group_size is 24"),
        (lambda: sj.quantize(np.full((2, 32), np.nan), "int8"), "infinite or NaN"),
        (lambda: sj.quantize(np.full((2, 32), 1e8), "q8_0"), "which f16 cannot hold"),
        (lambda: sj.unpack_quantized(sj.pack(SCALES)), "not quantized"),
        (
            lambda: sj.linear(SCALES, sj.pack_quantized(BYTES, "q5_1")),
            r"\(3\) must equal weight's last \(64\)",
        ),
        (lambda: sj.addmm(SCALES[:, :1], BYTES, BYTES.T, out_dtype=sj.i32), "must have the out_dtype, i32"),
        (lambda: sj._int_mm(SCALES, SCALES.T), "each must be i8 or u8"),
    ]:
        with pytest.raises(sj.Error, match=message):
            call()


def test_explain_counts_the_bytes_of_codes():
    weight = sj.quantize(np.ones((1000, 1024), np.float32), "q4_0")
    assert " 584 kB " in sj.parse("(x, w) -> linear(x, w)").explain(np.ones(1024, np.float32), weight)
