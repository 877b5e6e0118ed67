"""Convolutions and poolings in compiled graphs."""

import copy

import pytest
import torch
from against_eager import check, compiled, inference  # noqa: F401
from torch import nn
from torch.nn import functional as F

from shapejit.torch import _weights, reports

aten = torch.ops.aten
ALL_FUSED = "Functions: 1. Calls left to PyTorch: 0."
PACKED = {"options": {"pack": True}}
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def image(dims, channels=6, channels_last=False):
    x = torch.randn(2, channels, *[9, 8, 7][:dims])
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x


def network(dims):
    conv, norm, largest, mean = (
        getattr(nn, f"{name}{dims}d") for name in ("Conv", "BatchNorm", "MaxPool", "AvgPool")
    )
    return nn.Sequential(
        *(conv(6, 96, 3, padding=2, dilation=2, bias=False), norm(96), nn.ReLU(inplace=True)),
        *(largest(3, 2, 1, ceil_mode=True), conv(96, 96, 3, padding="same", groups=96)),
        *(mean(2, 1, 1, count_include_pad=False), conv(96, 8, 2, stride=2, padding="valid", groups=2)),
    ).eval()


@pytest.mark.parametrize("packs", [False, True])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dims", [1, 2, 3])
def test_a_network_is_one_function(dims, channels_last, packs):
    model = network(dims)
    run = compiled(model, options={"pack": packs})
    report = check(model, image(dims, channels_last=channels_last), run=run, **CLOSE)
    assert report.startswith(ALL_FUSED)
    assert ("packed weights: 3" in report) == packs


@pytest.mark.parametrize("packs", [False, True])
@pytest.mark.parametrize("kernel_size", [1, 3])
def test_filters_with_their_channels_last_give_such_a_result(kernel_size, packs):
    layer = nn.Conv2d(6, 80, kernel_size).to(memory_format=torch.channels_last)
    assert check(layer, image(2), run=compiled(layer, options={"pack": packs}), **CLOSE).startswith(ALL_FUSED)


def test_an_image_needs_no_batch():
    layers = nn.Sequential(nn.Conv2d(6, 4, 3, padding=1), nn.MaxPool2d(2), nn.AvgPool2d(2))
    for x in (image(2)[0], image(2, channels_last=True)[0]):
        assert check(layers, x, **CLOSE).startswith(ALL_FUSED)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_forms_of_exported_graphs_are_fused(dims):
    def function(x, w, b):
        y = aten.convolution(x, w, b, [2] * dims, [1], [1] * dims, False, [0] * dims, 2)
        return getattr(aten, f"max_pool{dims}d_with_indices")(y, [2] * dims)[0]

    report = check(function, image(dims), torch.randn(4, 3, *[3] * dims), torch.randn(4), **CLOSE)
    assert report.startswith(ALL_FUSED)


def test_indices_and_transposed_convolutions_are_left_to_pytorch():
    def function(x, w):
        return F.max_pool2d(x + 1, 2, return_indices=True), F.conv_transpose2d(x, w)

    report = check(function, image(2), torch.randn(6, 6, 3, 3))
    assert "PyTorch runs max_pool2d_with_indices" in report
    assert "PyTorch runs convolution: it is transposed" in report


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: F.conv1d(x[0], x[1], dilation=2, padding=9), torch.int32),
        (lambda x: F.max_pool1d(x[0], 2), torch.int32),
        (lambda x: F.avg_pool3d(x, 2), torch.float16),
    ],
)
def test_what_pytorch_has_no_kernel_for_is_refused(function, dtype):
    check(function, image(2).to(dtype), raises=True)


@pytest.mark.parametrize("dims", [1, 2])
def test_one_graph_serves_images_of_any_size(dims):
    model = network(dims)
    run = compiled(model, dynamic=True, **PACKED)
    for batch, side in ((2, 11), (3, 14), (5, 23)):
        report = check(model, torch.randn(batch, 6, *[side] * dims), run=run, **CLOSE)
        assert report.startswith(ALL_FUSED)


def test_autocast_casts_the_image_and_the_filters():
    layer = nn.Conv2d(6, 4, 3)
    with torch.autocast("cpu", torch.bfloat16):
        assert check(layer, image(2), rtol=0.02, atol=0.02).startswith(ALL_FUSED)


def test_filters_are_packed_once_and_again_after_a_write():
    layer, x = nn.Conv2d(6, 80, 3), image(2)
    run = compiled(layer, **PACKED)

    def packed_copy():
        torch.testing.assert_close(run(x), layer(x), **CLOSE)
        ((_, packed),) = _weights._copies[layer.weight.untyped_storage()].values()
        return packed

    first = packed_copy()
    assert first.groups == 1
    assert packed_copy() is first
    layer.weight.neg_()
    assert packed_copy() is not first


@pytest.mark.filterwarnings("ignore:shapejit leaves this model")
def test_training_gives_eager_gradients():
    model, x = network(2).train(), image(2)
    twin = copy.deepcopy(model)
    with torch.enable_grad():
        compiled(model, **PACKED)(x).square().sum().backward()
        twin(x).square().sum().backward()
    assert "it needs gradients" in reports()[-1]
    torch.testing.assert_close(*([each.grad for each in it.parameters()] for it in (model, twin)))
