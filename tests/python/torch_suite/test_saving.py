"""What `shapejit.torch.save` makes of an exported program, and what it refuses."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from exporting import Holding, assert_agrees, exported, loaded
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

import shapejit as sj
import shapejit.torch

AUTO = Dim.AUTO


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.safetensors"


def perceptron(width=32):
    return nn.Sequential(nn.Linear(width, 64), nn.GELU(), nn.Dropout(), nn.Linear(64, 8)).eval()


def refusal(program, path, **options):
    with pytest.raises(sj.Error) as caught:
        shapejit.torch.save(program, path, **options)
    assert not os.listdir(path.parent)
    return str(caught.value)


def as_loaded(program, path):
    torch.export.save(program, path.with_suffix(".pt2"))
    return torch.export.load(path.with_suffix(".pt2"))


@pytest.mark.parametrize("form", ["plain", "strict", "no_grad", "decomposed", "loaded"])
def test_every_form_of_a_program_serves_all_sizes(form, path):
    def forward(self, x):
        y = self.norm(self.layers(x) + self.positions[: x.shape[1]])
        return F.scaled_dot_product_attention(y[:, None], y[:, None], y[:, None], is_causal=True).softmax(-1)

    module = Holding(forward, layers=perceptron(), norm=nn.LayerNorm(8), positions=torch.randn(10, 8))
    dims = ({0: Dim("batch", max=99), 1: Dim("length", max=9)},)
    with torch.set_grad_enabled(form != "no_grad"):
        program = exported(module, torch.randn(2, 5, 32), dims=dims, strict=form == "strict")
    program = program.run_decompositions() if form == "decomposed" else program
    model = loaded(as_loaded(program, path) if form == "loaded" else program, path)
    for batch, length in [(2, 5), (1, 1), (40, 9)]:
        assert_agrees(model, module, torch.randn(batch, length, 32))
    with pytest.raises(sj.Error, match="<= 9"):
        model(torch.randn(2, 10, 32))


def test_it_runs_without_pytorch(path):
    module, x = perceptron(), torch.randn(5, 32)
    shapejit.torch.save(exported(module, torch.randn(2, 32), dims=({0: AUTO},)), path)
    np.save(path.parent / "x.npy", x.numpy())
    script = """
import sys
sys.modules["torch"] = None
import numpy, shapejit
numpy.save("y.npy", shapejit.load("model.safetensors")(numpy.load("x.npy")))
"""
    packages = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | {"PYTHONPATH": packages}
    subprocess.run([sys.executable, "-c", script], cwd=path.parent, env=environment, check=True)
    torch.testing.assert_close(torch.from_numpy(np.load(path.parent / "y.npy")), module(x).detach())


def test_inputs_and_results_are_flattened(path):
    class Nested(nn.Module):
        def forward(self, pair, scale, absent, *, mask):
            total = (pair[0] + pair[1]["b"]) * scale
            return {"total": total, "none": absent, "more": [total[mask.argmax()[None]], len(mask), pair[0]]}

    a, b, mask = torch.randn(3), torch.randn(3), torch.tensor([0, 1, 0])
    model = loaded(torch.export.export(Nested(), ((a, {"b": b}), 2.5, None), {"mask": mask}), path)
    total = (a + b) * 2.5
    torch.testing.assert_close(model(a, b, mask=mask), (total, total[1:2], torch.tensor(3), a))
    with pytest.raises(sj.Error, match="mask"):
        model(a, b, mask.float())


def test_the_official_reader_finds_each_weight_once(path):
    def forward(self, ids):
        x = self.table(ids) @ self.transposed + self.odd + self.unsaved + self.plain
        return self.head(x), x @ self.mirror

    table, head = nn.Embedding(9, 4), nn.Linear(4, 9, bias=False)
    head.weight = table.weight
    members = {"transposed": nn.Parameter(torch.randn(4, 4).mT), "odd": torch.randn(9)[1::2]}
    module = Holding(forward, table=table, head=head, mirror=table.weight.detach().mT, **members)
    module.register_buffer("unsaved", torch.randn(4), persistent=False)
    module.plain, module.unused = torch.randn(4), nn.Parameter(torch.randn(5))
    ids = torch.tensor([3, 8, 0])
    assert_agrees(loaded(exported(module, ids), path), module, ids)
    stored = safetensors.torch.load_file(path)
    assert len(stored) == 5
    for name, tensor in stored.items():
        assert torch.equal(
            tensor, (module.state_dict() | {"unsaved": module.unsaved, "plain": module.plain})[name]
        )


def test_saving_over_a_loaded_file(path):
    first, second, x = perceptron(), perceptron(), torch.randn(2, 32)
    old = loaded(exported(first, x), path)
    new = loaded(exported(second, x), path)
    assert_agrees(old, first, x)
    assert_agrees(new, second, x)


def test_more_weights_than_a_function_has_inputs(path):
    terms = nn.ParameterList(torch.randn(3) for _ in range(1030))
    module, x = Holding(lambda self, x: torch.stack([*self.terms]) * x, terms=terms), torch.randn(3)
    assert_agrees(loaded(exported(module, x), path), module, x)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float16, 4e-3), (torch.bfloat16, 3e-2), (torch.float64, 1e-13)]
)
def test_dtypes(dtype, tolerance, path):
    module = nn.Sequential(nn.Conv1d(3, 4, 3), nn.BatchNorm1d(4), perceptron(6)).to(dtype).eval()
    module[1].running_mean.normal_()
    module[1].running_var.uniform_(0.5, 2)
    x = torch.randn(2, 3, 8).to(dtype)
    assert_agrees(loaded(exported(module, x), path), module, x, tolerance=tolerance)


def test_loading_leaves_a_multiply_add_of_a_batch_norm(path):
    module, x = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)).eval(), torch.randn(2, 3, 8, 8)
    assert "sqrt" not in loaded(exported(module, x), path).explain(x)


def test_names_that_the_text_form_uses(path):
    class Awkward(nn.Module):
        def forward(self, t0, inf, out, relu):
            return (t0.relu() + inf).sin() * out + relu

    inputs, dims = [torch.randn(4) for _ in range(4)], [{0: Dim("max", max=8)}] * 4
    program = torch.export.export(Awkward(), tuple(inputs), dynamic_shapes=dims, strict=True)
    assert_agrees(loaded(program, path), Awkward(), *inputs)


def test_inference_mode_and_another_default_dtype(path):
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            module, x = Holding(lambda self, x: self.layers(x / 3), layers=perceptron()), torch.arange(32)
            model, expected = loaded(exported(module, x), path), module(x)
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close(model(x), expected)


def test_regions_without_gradients_and_with_autocast(path):
    def forward(self, x):
        with torch.no_grad():
            x = x.cos()
        with torch.autocast("cpu", torch.bfloat16):
            y = self.layers(x)
        return y, x.float()

    module, x = Holding(forward, layers=perceptron()), torch.randn(4, 32)
    assert_agrees(loaded(exported(module, x), path), module, x, tolerance=3e-2)


def written_in_parts(x):
    y = torch.zeros(x.shape[0], 4, 6)
    y[:, 1:3, ::2] = x[:, 0, :2, :3]
    y[:, 0].add_(1).mul_(x[:, 1, 0, :1])
    y[y < 0] = 7
    return y


def squeezed_into_a_column(x):
    y = x[:, :, 0, 0].clone()
    y[:, 0] = x.amax((1, 2, 3), keepdim=True).squeeze()
    return y


def with_negative_sizes(x):
    gap = 12 - x.shape[2] - 2 * (x.shape[3] // 3)
    return x * math.trunc(gap / 4) + gap % 3 - gap // 2 + math.ceil(gap * 0.25)


CALLS = {
    "sizes as numbers": lambda x: x * x.shape[2] ** -0.5 + x.shape[0] / x.shape[3] + x.shape[2] // 2,
    "sizes from floats": lambda x: x[:, :, : math.floor(x.shape[2] * 0.75), : math.ceil(x.shape[3] / 3)],
    "division of integers": lambda x: (
        torch.arange(x.shape[2] * 3) % x.shape[3] + x.long().sum() // x.shape[0]
    ),
    "float ranges": lambda x: torch.arange(0.5, x.shape[2]),
    "negative sizes": with_negative_sizes,
    "one_hot": lambda x: F.one_hot(x.argmax(1), 5),
    "writes": written_in_parts,
    "squeeze": lambda x: x.mean((2, 3), keepdim=True).squeeze().exp(),
    "squeeze, then write": squeezed_into_a_column,
    "chunk": lambda x: x.chunk(2, 1)[1].repeat_interleave(2, 2),
    "unfold": lambda x: (x.unfold(2, 3, 2), F.unfold(x, 2, padding=1)),
    "diagonal": lambda x: x.diagonal(1, 1, 2),
    "pixel_shuffle": lambda x: F.pixel_shuffle(x, 2),
    "padding": lambda x: (F.pad(x, (1, 2, 2, 0), "reflect"), F.pad(x, (1, 2, 2, 0), "replicate")),
    "circular": lambda x: F.pad(x, (1, 2, 2, 0), "circular"),
    "sizes in tensors": lambda x: x[:, :, : (torch.tensor(x.shape[2]) * 2 - x.shape[2] - 3).item()],
    "adaptive maxima": lambda x: (
        F.adaptive_max_pool1d(x.flatten(2), 1),
        F.adaptive_max_pool2d(x, 1),
        F.adaptive_max_pool2d(x[:, :, :6, :6], (2, 3)),
    ),
    "nearest": lambda x: F.interpolate(x, scale_factor=1.5),
    "bilinear": lambda x: F.interpolate(x, (7, 9), mode="bilinear"),
    "bicubic": lambda x: F.interpolate(x, scale_factor=2, mode="bicubic", align_corners=True),
    "normalize": lambda x: (
        F.normalize(x),
        F.glu(x, 1),
        F.instance_norm(x),
        F.rms_norm(x.mT.mT[..., :4], [4]),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_with_dynamic_sizes(name, path):
    program = exported(CALLS[name], torch.randn(2, 4, 8, 10), dims=({0: AUTO, 2: AUTO, 3: AUTO},))
    model = loaded(program, path)
    for shape in [(2, 4, 8, 10), (1, 4, 13, 9), (3, 4, 9, 17)]:
        assert_agrees(model, CALLS[name], torch.randn(shape))


@pytest.mark.parametrize(
    "layer",
    [
        nn.ConvTranspose1d(4, 6, 5, stride=3, padding=1, output_padding=2, groups=2),
        nn.ConvTranspose2d(4, 3, (2, 3), stride=2, padding=(0, 1), bias=False),
        nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 2, 3)),
        nn.TransformerEncoderLayer(6, 2, 8, batch_first=True),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_layers(layer, path):
    shape = [4, 5, 6] if isinstance(layer, nn.ConvTranspose2d) else [4, 6]
    model = loaded(exported(layer.eval(), torch.randn(2, *shape), dims=({0: AUTO},)), path)
    assert_agrees(model, layer, torch.randn(3, *shape))


@pytest.mark.parametrize("mode", ["linear", "bilinear", "bicubic"])
def test_interpolating_with_aligned_corners_to_an_extent_of_one(mode, path):
    def resize(x):
        x = x[..., 0] if mode == "linear" else x
        return F.interpolate(x[:, :, ::2], x.shape[2:], mode=mode, align_corners=True).flatten(1)

    model = loaded(exported(resize, torch.randn(2, 3, 8, 6), dims=({2: AUTO, 3: AUTO},)), path)
    for image in [(1, 1), (1, 5), (7, 1), (9, 4)]:
        assert_agrees(model, resize, torch.randn(2, 3, *image))


@pytest.mark.parametrize("channels_last", ["input", "weight"])
def test_what_copies_a_channels_last_tensor_still_does(channels_last, path):
    def forward(self, x):
        y = self.convolution(x)
        y.flatten(1).zero_()  # a copy
        y.permute(0, 2, 3, 1).reshape(-1, 4).relu_()  # a view
        return y

    def image(*shape):
        return torch.randn(shape).to(memory_format=formats["input"])

    formats = dict.fromkeys(["input", "weight"], torch.contiguous_format) | {
        channels_last: torch.channels_last
    }
    module = Holding(forward, convolution=nn.Conv2d(3, 4, 3).to(memory_format=formats["weight"]))
    model = loaded(exported(module, image(2, 3, 8, 6), dims=({0: AUTO, 2: AUTO},)), path)
    assert_agrees(model, module, image(3, 3, 5, 6))


def test_one_example_for_two_inputs_is_warned_of(path):
    x = torch.randn(3)
    with pytest.warns(
        UserWarning, match="ignores inputs_[01]. Where the example gives one tensor for several"
    ):
        shapejit.torch.save(exported(torch.sub, x, x), path)


def test_pytorch_makes_the_calls_that_read_only_constants(path):
    module = Holding(
        lambda self, x: x[self.order.argsort()] @ self.square.inverse(),
        order=torch.randn(5),
        square=torch.randn(3, 3),
    )
    x = torch.randn(5, 3)
    assert_agrees(loaded(exported(module, x), path), module, x)


def test_a_size_of_one_is_refused_where_squeezing_it_would_change_later_work(path):
    def forward(x):
        return x.squeeze(1).sum(1)

    model = loaded(exported(forward, torch.randn(2, 3, 8), dims=({0: AUTO, 1: AUTO},)), path)
    assert_agrees(model, forward, torch.randn(1, 5, 8))
    with pytest.raises(sj.Error, match="_1 != 1"):
        model(torch.randn(2, 1, 8))


def test_derived_dimensions(path):
    def function(x, y):
        return x.reshape(-1, 2).sum(1) + y[1:]

    n = Dim("n", max=50)
    model = loaded(exported(function, torch.randn(8), torch.randn(5), dims=({0: 2 * n}, {0: n + 1})), path)
    assert_agrees(model, function, torch.randn(14), torch.randn(8))
    for sizes in [(14, 2), (15, 8), (102, 52)]:
        with pytest.raises(sj.Error, match="needs"):
            model(*map(torch.randn, sizes))


@pytest.mark.parametrize("form", ["plain", "strict", "loaded"])
def test_a_size_that_takes_another_branch_is_refused(form, path):
    def function(x):
        return x + 1 if x.shape[0] * x.shape[1] != 12 else x - 1

    program = exported(function, torch.randn(3, 5), dims=({0: AUTO, 1: AUTO},), strict=form == "strict")
    model = loaded(as_loaded(program, path) if form == "loaded" else program, path)
    assert_agrees(model, function, torch.randn(4, 4))
    with pytest.raises(sj.Error, match="12"):
        model(torch.randn(3, 4))


def test_a_size_under_a_float_that_export_built_in_cannot_change(path):
    def function(x):
        return x * float(x.shape[1] ** -0.5)

    model = loaded(exported(function, torch.randn(3, 5), dims=({0: AUTO, 1: AUTO},)), path)
    assert_agrees(model, function, torch.randn(4, 5))
    with pytest.raises(sj.Error, match="5"):
        model(torch.randn(3, 4))


def test_saving_leaves_the_program_as_it_was(path):
    program = exported(lambda x: F.interpolate(x, scale_factor=2.0), torch.randn(2, 3, 4), dims=({2: AUTO},))
    before = str(program)
    shapejit.torch.save(program, path)
    assert str(program) == before


def test_one_error_names_all_that_is_lacking(path):
    def function(x):
        y = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x.lgamma().lgamma(),))
        return y.argsort(), F.dropout(x), x.nonzero().float().erfinv(), torch.fft.rfft(x).real

    message = refusal(exported(function, torch.randn(4)), path)
    for line in [
        "lgamma x2: shapejit has no such operator",
        "argsort: it needs sort",
        "cond: it is control flow",
        "eval()",
        "nonzero: a size or a number depends on data",
        "erfinv",
        "fft_rfft",
    ]:
        assert line in message


@pytest.mark.parametrize("is_functional", [False, True])
def test_state_is_refused(is_functional, path):
    for module, name in [(nn.BatchNorm1d(3), "running_mean"), (nn.ReLU(inplace=True), "input")]:
        program = exported(module, torch.randn(4, 3))
        message = refusal(program.run_decompositions({}) if is_functional else program, path)
        assert "it writes to" in message
        assert name in message


def test_a_size_in_a_tensor_is_not_followed_past_a_write(path):
    def scale(x):
        count = torch.scalar_tensor(x.shape[0], dtype=torch.int64)
        count.view(1).view(torch.int32)[0].add_(1)
        return x * count.item()

    assert "depends on data" in refusal(exported(scale, torch.randn(3), dims=({0: AUTO},)), path)


def test_other_refusals(path):
    def checked(x):
        torch._assert_async((x > 0).all())
        return x + 1

    x = torch.rand(10)
    assert "asserts something of data" in refusal(exported(checked, x), path)
    inexact = exported(lambda x: x[: math.floor(x.shape[0] * 0.3)], x, dims=({0: AUTO},))
    assert "exact arithmetic" in refusal(inexact, path)
    assert "q4_0, q8_0, int8" in refusal(exported(perceptron(10), x), path, quantize="q3")
    assert "no linear layer" in refusal(exported(nn.Linear(10, 4), x), path, quantize="q4_0")
    assert "give quantize too" in refusal(exported(perceptron(10), x), path, activations="i8")
    with pytest.raises(TypeError, match=r"torch\.export\.export"):
        shapejit.torch.save(perceptron(), path)


@pytest.mark.parametrize(("form", "activations"), [("q4_0", "f32"), ("q8_0", "i8"), ("int8", "f32")])
def test_quantize_rounds_the_weights_of_linear_layers(form, activations, path):
    def forward(self, ids):
        x = torch.addmm(self.bias, self.first(self.table(ids)), self.columns)
        return F.linear(x + self.positions[: len(ids)], self.table.weight)

    layers = {"table": nn.Embedding(40, 32), "first": nn.Linear(32, 64), "columns": torch.randn(64, 32)}
    module, ids = (
        Holding(forward, bias=torch.randn(32), positions=torch.randn(32, 32), **layers),
        torch.arange(5),
    )
    model = loaded(exported(module, ids), path, quantize=form, activations=activations)
    for weight in (module.table.weight, module.first.weight, module.columns.mT):
        weight.detach().copy_(torch.as_tensor(sj.dequantize(sj.quantize(weight.detach(), form))))
    assert_agrees(model, module, ids, tolerance=1e-5 if activations == "f32" else 2e-2)
    assert ("i8" if activations == "i8" else form) in model.explain(ids)


def test_int8_weights_stay_quantized(path):
    def forward(self, x):
        return torch.ops.aten._weight_int8pack_mm(x, self.codes, self.scales) + x @ self.codes.t().float()

    module = Holding(
        forward, codes=torch.randint(-128, 128, (16, 64), dtype=torch.int8), scales=torch.rand(16)
    )
    x = torch.randn(3, 64)
    model = loaded(exported(module, x), path)
    assert_agrees(model, module, x)
    assert "int8" in model.explain(x)


@pytest.mark.parametrize("bits", [4, 8])
def test_torchaos_weights_stay_quantized(bits, path):
    ao = pytest.importorskip("torchao.quantization")
    module, x = perceptron(), torch.randn(3, 32)
    in_groups = ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32), ao.MappingType.ASYMMETRIC)
    ao.quantize_(module, in_groups if bits == 4 else ao.Int8WeightOnlyConfig())
    model = loaded(exported(module, x, dims=({0: AUTO},)), path)
    assert_agrees(model, module, x[:1])
    assert f"int{bits}" in model.explain(x)
