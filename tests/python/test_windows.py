"""Convolutions and poolings: packed filters, networks, and what is refused."""

import copy
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shapejit as sj

RANDOM = np.random.default_rng(0)


def whole_numbers(*shape):
    return RANDOM.integers(-3, 4, shape).astype("f4")


# In panels, in panels with the last one part full, and as a plain matrix.
FILTERS = [whole_numbers(count, 4, 3, 2) for count in (192, 150, 6)]
each_weight = pytest.mark.parametrize("w", FILTERS, ids=len)


def test_packed_filters_say_what_they_are():
    packed = sj.pack_filters(FILTERS[0], groups=2)
    assert (packed.shape, packed.dtype, packed.groups) == ((192, 4, 3, 2), sj.f32, 2)
    assert (packed.sum_dim, packed.format, packed.mT.sum_dim, packed.mT.groups) == (None, None, None, 2)
    assert repr(packed) == "<shapejit.Packed f32[192, 4, 3, 2] as filters for 2 groups>"
    assert repr(sj.pack_filters(FILTERS[2]).mT) == "<shapejit.Packed f32[6, 4, 2, 3] as filters>"
    assert sj.pack(FILTERS[0]).groups is None


@each_weight
@pytest.mark.parametrize("packed_for", [1, 2, 6])
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_they_serve_any_number_of_groups(w, packed_for, groups):
    x = whole_numbers(2, 4 * groups, 7, 9)
    assert_array_equal(
        sj.conv2d(x, sj.pack_filters(w, packed_for), padding=1, groups=groups),
        sj.conv2d(x, w, padding=1, groups=groups),
    )


USES = [
    "w + 1",
    "sum(w, [1, 3])",
    "w @ w.mT",
    "conv2d(x, w.mT)",
    "conv2d(x, w[1:5])",
    "conv2d(x, w[:64])",
    "conv2d(x, w[-64:])",
    "conv2d(x, w[-80:])",
    "conv2d(x, w[::2])",
    "conv2d(x[:, 1:3], w[:, 2:, 1:])",
    "conv2d(x, w[:, :, 2:, 1:])",
    "conv1d(x[:, :, 0], w[:, :, :, 1])",
    "conv2d(x, expand(w[3:4], [40, 4, 3, 2]))",
    "conv2d(x, 2 * w)",
    "conv2d(w, x[:, :, :2, :2], padding=1)",
    "conv2d(w, w)",
    "max_pool2d(w, 2, 1)",
    "linear(reshape(x[:, :, :3, :2], [2, 24]), reshape(w, [-1, 24]))",
    "linear(x[:, :, 0].mT, w[:, :, 1, 1])",
    "w[:, :, 1, 1] @ x[0, :, 0]",
    "einsum('fchw,nchw->nf', [w, x[:, :, :3, :2]])",
]


@each_weight
@pytest.mark.parametrize("use", USES)
def test_they_stand_for_their_original_as_any_input(w, use):
    x = whole_numbers(2, 4, 7, 9)
    assert_array_equal(sj.evaluate(use, x=x, w=sj.pack_filters(w)), sj.evaluate(use, x=x, w=w))


@each_weight
def test_they_can_be_transposed(w):
    x = whole_numbers(2, 4, 7, 9)
    assert_array_equal(sj.conv2d(x, sj.pack_filters(w).mT), sj.conv2d(x, w.mT))
    assert_array_equal(sj.dequantize(sj.pack_filters(w[..., 0]).mT), w[..., 0].mT)


@each_weight
def test_they_outlast_a_change_of_instruction_set(w):
    x, before, packed = whole_numbers(2, 4, 7, 9), sj.get_option("max_isa"), []
    expected = sj.conv2d(x, w, padding=1)
    try:
        for isa in ("avx512", "avx2", "none", "avx512", "avx2"):
            sj.set_option("max_isa", isa)
            packed.append(sj.pack_filters(w))
            for each in packed:
                assert_array_equal(sj.conv2d(x, each, padding=1), expected)
    finally:
        sj.set_option("max_isa", before)


@pytest.mark.parametrize("w", [*FILTERS, whole_numbers(6, 0, 3), whole_numbers(96, 1, 1, 1, 1)], ids=len)
def test_a_copy_has_the_same_values_and_groups(w):
    packed = sj.pack_filters(w, 3).mT
    for twin in (copy.copy(packed), copy.deepcopy(packed), pickle.loads(pickle.dumps(packed))):
        assert twin.groups == 3
        assert_array_equal(sj.dequantize(twin), w.mT, strict=True)


def network(x, dense, depthwise, narrowing):
    y = sj.max_pool2d(sj.relu(sj.conv2d(x, dense, padding=1)), 3, 2, 1)
    y = sj.conv2d(y, depthwise, padding="same", groups=96) + y
    y = sj.avg_pool2d(sj.cat([y, -y], 1), 2, 1, 1, count_include_pad=False)
    return sj.conv2d(y[:, :, 1:], narrowing, stride=2)


@pytest.mark.parametrize("packs", [False, True])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)], ids=["NCHW", "NHWC"])
def test_a_fused_network_has_the_bits_of_its_layers(order, packs):
    x = RANDOM.standard_normal((2, 17, 17, 17), "f4").transpose(order)
    weights = [
        RANDOM.standard_normal(shape, "f4") for shape in ((96, 17, 3, 3), (96, 1, 3, 3), (5, 192, 2, 2))
    ]
    given = [*map(sj.pack_filters, weights, (1, 96, 1))] if packs else weights
    assert_array_equal(sj.fuse(network)(x, *given), network(x, *weights))


def test_f16_is_read_rounded_and_summed_in_f32():
    x, w = np.full((1, 1, 3000), 2048, "f2"), np.ones((1, 1, 3000), "f2")
    assert sj.evaluate("conv1d(x + 1, w[:, :, :2]) - 4096", x=x, w=w).max() == 0
    assert sj.conv1d(w, w).item() == 3000


X, W = whole_numbers(2, 4, 7, 9), FILTERS[2]
REFUSALS = {
    "conv2d(x[0, 0], w)": "input is f32[7, 9]; it must have rank 4",
    "conv2d(x, w[0])": "weight is f32[4, 3, 2]; it must have rank 4",
    "conv2d(x[:, :3], w)": "input has 3 channels, but each group of filters takes 4",
    "conv2d(x, w, groups=4)": "groups is 4; its 6 filters must divide evenly",
    "conv2d(x, w, groups=0)": "groups is 0; it must be positive",
    "conv2d(x, w, x[0, 0, 0])": "bias is f32[9] and weight is",
    "conv2d(x, to(w, f64))": "they must have one dtype",
    "conv2d(x, w, stride=[1, 0])": "stride is [1, 0]; it must be positive",
    "conv2d(x, w, stride=[1, 1, 1])": "stride is [1, 1, 1]; it must be one integer, or a list of 2",
    "conv2d(x, w, padding=-1)": "padding is -1; it must not be negative",
    "conv2d(x, w, padding=4294967296)": "padding is 4294967296; it must be below 2^31",
    "conv2d(x, w, padding='full')": 'padding is "full"; it must be "same", "valid" or integers',
    "conv2d(x, w, stride=2, padding='same')": 'stride is 2 and padding is "same"',
    "conv2d(x, w, dilation=0)": "dilation is 0; it must be positive",
    "conv2d(x, w, dilation=4)": "along dimension 2 the filter spans 9, but the padded input has only 7",
    "conv2d(x, w[:, :, :0])": "weight is f32[6, 4, 0, 2]; a filter must have from 1",
    "conv2d(x[:, :, :0], w, padding=2)": "only its batch or its channels may be empty",
    "max_pool2d(x, 0)": "kernel_size is 0; it must be positive",
    "max_pool2d(x, [])": "kernel_size is []; it must be one integer, or a list of 2",
    "max_pool2d(x, 2, 0)": "stride is 0; it must be positive",
    "max_pool2d(x, 3, 1, 2)": "padding is 2; padding must be at most half of kernel_size",
    "max_pool2d(x, 3, dilation=4)": "dilation is 4; along dimension 2 the window spans 9",
    "max_pool1d(x, 2)": "self is f32[2, 4, 7, 9]; it must have rank 3",
    "avg_pool2d(x, [2, 10])": "along dimension 3 the window spans 10, but the padded input has only 9",
    "avg_pool2d(x, 2, divisor_override=0)": "divisor_override is 0; it must not be zero",
    "avg_pool2d(x[:, :0], 2)": "only its batch may be empty",
    "avg_pool3d(x, 5, 1, 1)": "along dimension 1 the window must fit into the input without its padding",
    "avg_pool2d(to(x, i32), 2)": "it is defined for floats and i64",
}


@pytest.mark.parametrize("call", REFUSALS)
def test_a_refusal_points_to_the_argument(call):
    with pytest.raises(sj.Error, match=f"{call[: call.index('(')]}: .*{re.escape(REFUSALS[call])}"):
        sj.evaluate(call, x=X, w=W)


def test_what_cannot_be_packed_as_filters():
    with pytest.raises(sj.Error, match="it must have rank 3, 4 or 5"):
        sj.pack_filters(W[0, 0])
    with pytest.raises(sj.Error, match="groups is 4, but its filters must divide evenly"):
        sj.pack_filters(W, 4)
    with pytest.raises(TypeError, match="groups must be an integer, not float"):
        sj.pack_filters(W, 2.0)


@pytest.mark.parametrize("shape", [(-1, 32), (4, 256), (32, 32)])
def test_packed_filters_may_be_reshaped_across_their_rows(shape):
    w = np.arange(128 * 8, dtype=np.float32).reshape(128, 8, 1, 1)
    matrix = w.transpose(1, 2, 3, 0).reshape(shape)
    x = np.ones((5, matrix.shape[0]), np.float32)
    product = sj.parse(f"(x, w) -> x @ reshape(permute(w, [1, 2, 3, 0]), {list(shape)})")
    np.testing.assert_array_equal(product(x, sj.pack_filters(w)), x @ matrix)


@pytest.mark.parametrize("last", ["adaptive_avg_pool2d(y, 1)", "sum(y, 1)", "softmax(y, 1)", "conv2d(y, v)"])
def test_a_sum_after_a_convolution_keeps_its_order_when_fused(last):
    rng = np.random.default_rng(3)
    x, w, v = (rng.random(shape, np.float32) for shape in [(2, 16, 14, 14), (128, 16, 3, 3), (24, 128, 1, 1)])
    alone = sj.parse(f"(y, v) -> {last}")(sj.relu(sj.conv2d(x, w, padding=1)), v)
    fused = sj.parse(f"(x, w, v) -> y = relu(conv2d(x, w, padding=1)); {last}")
    np.testing.assert_array_equal(fused(x, sj.pack_filters(w), v), alone)


def test_an_average_over_a_vast_window_counts_its_padding_at_once():
    size = 2**30 + 1
    x = np.full((1, 1, 5, 5), 2.0**60)
    np.testing.assert_allclose(sj.avg_pool2d(x, size, 3, size // 2, True), 25 * 2.0**60 / size**2, rtol=1e-8)


def test_every_size_of_a_window_may_keep_changing():
    for n in range(6, 22):
        x = np.arange(3 * n**3, dtype=np.float32).reshape(1, 3, n, n, n)
        np.testing.assert_array_equal(sj.max_pool3d(x, 2), x[..., 1::2, 1::2, 1::2])
    for channels, n in [(38, 60), (26, 30), (25, 45), (13, 34), (35, 47), (21, 19)]:
        x = np.arange(n * n * channels, dtype=np.float32).reshape(1, n, n, channels).transpose(0, 3, 1, 2)
        np.testing.assert_array_equal(sj.max_pool2d(x, 3, 2), x[..., 2::2, 2::2])
