"""The torch.compile backend gives what eager mode gives."""

import functools
import math
import re
import warnings

import pytest
import torch
from against_eager import check, compiled, inference, outcome  # noqa: F401
from torch import nn
from torch.nn import functional as F

from shapejit.torch import reports

SPELLINGS = {
    "operators": lambda x, y: (2 - x / y**2, -x % 3, (x > y) & ~(y <= 0), abs(x) // 0.25, x @ y.mT),
    "methods": lambda x, y: (x.add(y, alpha=2).clamp(min=0), (x > 0).where(y > 0, y < -1), x.square()),
    "functional": lambda x, y: (F.elu(x, 0.5), F.gelu(y, approximate="tanh"), F.dropout(x, 0.5, False) + 1),
    "aliases": lambda x, y: (torch.special.expit(x).multiply(y), torch.arctan(y).greater(x)),
    "keywords": lambda x, y: (torch.mul(input=x, other=y), F.linear(input=x, weight=y[0])),
    "aten": lambda x, y: torch.ops.aten.add.Tensor(torch.ops.aten.relu(x), y),
    "casts": lambda x, y: ((x * 9).long().type_as(y), x.to(torch.float64).exp(), y.to("cpu").bool()),
    "reductions": lambda x, y: (x.sum(1), x.mean(axis=(0, 2), keepdims=True), x.var(1), F.softmax(y, dim=-1)),
    "extremes": lambda x, y: (x.max() - y.min(), x.max(-1).values, y.mT.min(dim=1, keepdim=True)[0]),
    "norms": lambda x, y: (F.layer_norm(x, (6,), y[0, 0]), F.rms_norm(x, (4, 6))),
    "indexing": lambda x, y: x[1, ..., None, 1:-1:2] * y.narrow(2, -3, 2)[-1, :, None],
    "splits": lambda x, y: x.chunk(2, -1)[1] * y.split([1, 3, 2], dim=2)[1] + x.unbind(1)[2][:, None, :3],
    "reshapes": lambda x, y: x.permute(2, 0, 1).flatten(1).T + y.view(8, 6).squeeze().expand(3, -1, -1),
    "joins": lambda x, y: torch.stack([x, y], -1).sum(-2) + torch.cat([x, y.exp()], 2)[..., 5:7],
    "copies": lambda x, y: (x.clone(), x.mT.contiguous(), y.permute(2, 1, 0).reshape(-1), x.mT.sin()),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_is_converted(name):
    report = check(SPELLINGS[name], *torch.randn(2, 2, 4, 6).clone().unbind())
    assert report.startswith("Functions: 1.")
    assert "PyTorch runs" not in report


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bqhd,bkhd->bhqk", [(2, 3, 4, 5), (2, 6, 4, 5)]),
        ("ijk, kjl -> li", [(2, 3, 4), (4, 3, 5)]),
        ("i,i->", [(3,), (3,)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("ij,jk->k", [(2, 3), (3, 4)]),
        ("...j,jk", [(2, 3), (3, 4)]),
    ],
)
def test_einsum_is_one_operator(equation, shapes):
    report = check(lambda x, y: torch.einsum(equation, x, y), *map(torch.randn, shapes))
    assert "Calls left to PyTorch: 0" in report
    assert "function 1: einsum" in report


def test_an_einsum_that_sums_nothing_is_a_view():
    def function(x):
        y = x + 1
        torch.einsum("ij->ji", y)[0].mul_(3)
        return y, torch.einsum("ii", y), torch.tensordot(x, y, ([0], [1]))

    assert "einsum, tensordot" in check(function, torch.randn(4, 4))


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_padding_batch_norm_and_adaptive_pooling_are_fused(memory_format):
    norm = nn.BatchNorm2d(3)
    for statistic in (norm.running_mean, norm.running_var):
        statistic.uniform_(1, 2)
    network = nn.Sequential(
        nn.ConstantPad2d((1, 2, -1, 3), 0.5), norm, nn.AdaptiveAvgPool2d((4, None))
    ).eval()
    report = check(network, torch.randn(2, 3, 8, 8).contiguous(memory_format=memory_format))
    assert "function 1: constant_pad_nd, batch_norm, adaptive_avg_pool2d" in report


def test_the_forms_of_an_exported_graph_are_fused():
    def function(x, mean, variance):
        normal = torch.ops.aten._native_batch_norm_legit_no_training(x, None, mean, mean, variance, 0.1, 1e-5)
        return torch.ops.aten._adaptive_avg_pool2d(normal[0], [2, 3])

    report = check(function, torch.randn(2, 3, 5, 6), torch.randn(3), torch.rand(3) + 1)
    assert "Calls left to PyTorch: 0" in report


def test_batch_norm_in_training_updates_its_statistics():
    def function(x, mean, variance):
        return F.batch_norm(x, mean, variance, training=True).relu(), mean + 1

    assert "PyTorch runs" in check(function, torch.randn(4, 3), torch.zeros(3), torch.ones(3))


PADDING = torch.arange(5) >= torch.tensor([[5], [3]])
CAUSAL = nn.Transformer.generate_square_subsequent_mask(5)
LAYERS = {
    "encoder": (nn.TransformerEncoderLayer, {}, lambda f, x: f(x, src_key_padding_mask=PADDING)),
    "norm first": (
        nn.TransformerEncoderLayer,
        {"norm_first": True, "activation": "gelu"},
        lambda f, x: f(x, CAUSAL),
    ),
    "decoder": (nn.TransformerDecoderLayer, {}, lambda f, x: f(x, x * 2, CAUSAL, tgt_is_causal=True)),
    "self": (nn.MultiheadAttention, {}, lambda f, x: f(x, x, x, PADDING)),
    "no weights": (nn.MultiheadAttention, {}, lambda f, x: f(x, x, x, need_weights=False)),
    "cross": (nn.MultiheadAttention, {"kdim": 3}, lambda f, x: f(x[:, 1:], x[..., :3], x, PADDING)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_pytorchs_transformer_layers_are_taken_apart(name):
    kind, options, call = LAYERS[name]
    layer = kind(8, 2, batch_first=True, **options).eval()
    for parameter in layer.parameters():
        parameter.normal_(std=0.3)
    function = functools.partial(call, layer)
    run = compiled(function, dynamic=name in ("encoder", "cross"), options={"pack": True})
    report = check(function, torch.randn(2, 5, 8), run=run, rtol=1e-4, atol=1e-4)
    assert "packed weights" in report
    assert not re.search("PyTorch runs .*(attention|layer|linear)", report)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_any_view_of_a_parameter_requires_gradients(mode):
    def function(w):
        return w.mT, w.flatten(), w.chunk(2)[1], w.T.reshape(-1), w + 1

    w = nn.Parameter(torch.randn(4, 5))
    with mode():
        assert [each.requires_grad for each in compiled(function)(w)] == [True, True, True, False, False]


def test_a_comparison_with_a_parameter_has_its_strides():
    check(lambda x, w: (x > w, x != w, w <= x), torch.randn(4, 5), nn.Parameter(torch.randn(5, 4).T))


@pytest.mark.parametrize(
    "operator",
    [
        torch.floor_divide,
        torch.copysign,
        torch.xlogy,
        lambda a, b: 2**a,
        lambda a, b: a.masked_fill(b > 1, 0),
    ],
)
def test_strides_are_eagers_where_a_fake_tensors_are_not(operator):
    def function(a, b):
        c = operator(a, b)
        c.contiguous().add_(1)  # which reaches c or not, as its strides have it
        return c, c.reshape(-1), c * 2

    assert "function 1" in check(function, torch.rand(6, 5).T + 1, torch.rand(5, 6) + 1)


def divide_after_a_write(a, b):
    a.add_(1)
    return a // b


def ignore_a_quotient(a, b):
    a % b
    return a + 1


REFUSED = {
    "floor": lambda a, b: a // b + 1,
    "remainder": lambda a, b: a % b + 1,
    "fmod": lambda a, b: a.fmod(b) + 1,
    "trunc": lambda a, b: a.div(b, rounding_mode="trunc") + 1,
    "constant": lambda a, b: a // 0 + 1,
    "wrapped": lambda a, b: a.to(torch.uint8) // 256,
    "in place": lambda a, b: (a + 1).floor_divide_(b),
    "after a write": divide_after_a_write,
    "unused": ignore_a_quotient,
    "fill": lambda a, b: a.byte().masked_fill(b > 0, a[0] * 100),
    "check": lambda a, b: (torch._assert_async(b.all()), a + 1)[1],
    "singular": lambda a, b: torch.linalg.inv(b.diag() * 1.0) + 1,
    "overlap": lambda a, b: (c := torch.cat([a, b]))[1:].add_(c[:-1]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_eager_refuses_is_refused(name):
    report = check(REFUSED[name], torch.tensor([7, 8]), torch.tensor([2, 0]), raises=True)
    assert ("whole graph" in report) == (name == "overlap")


@pytest.mark.parametrize(
    ("function", "refused"),
    [
        (lambda x, k: x.masked_fill(x > 1, k) + 1, 300),
        (lambda x, k: x.pow(k) + 1, -1),
        (lambda x, k: x.add(x, alpha=k) + 1, 300),
        (lambda x, k: x // k + 1, 256),
    ],
)
def test_a_dynamic_number_is_refused_as_in_eager_mode(function, refused, capsys):
    run, x = compiled(function, dynamic=True), torch.arange(4, dtype=torch.uint8)
    check(function, x, 3, run=run)
    check(function, x, refused, run=run, raises=True)
    assert "Traceback" not in capsys.readouterr().err


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "function",
    [lambda x, k: x.clamp(max=k) + 1, lambda x, k: x.clamp_min(k) + 1, lambda x, k: x.clip_(k, 255)],
)
def test_a_negative_bound_of_uint8_acts_as_in_eager_mode(function, dynamic):
    """Older releases wrap it. Newer ones ignore a lower bound and refuse an upper one."""
    x = torch.tensor([0, 100, 255], dtype=torch.uint8)
    error, _ = outcome(function, (x.clone(), -2))
    run = compiled(function, dynamic=dynamic)
    if error is None:
        check(function, x, -2, run=run)
    else:  # Dynamo may meet the error first, and wraps it
        with pytest.raises(RuntimeError, match="outside the representable range"):
            run(x, -2)


def test_the_angle_of_negative_zero_is_that_of_eager_mode():
    check(lambda x: x.angle() + 1, torch.tensor([-0.0, 0.0, -1.0]))


@pytest.mark.parametrize(
    "function",
    [lambda x: x[: math.ceil(len(x) * 0.1 * 3)] * 2, lambda x: torch.arange(len(x) * 0.1 * 3) + x[0]],
)
def test_a_size_from_floats_is_pythons(function):
    run = compiled(function)
    for length in (20, 40, 50):
        check(function, torch.randn(length), run=run)


def test_dynamic_floats_share_one_graph_and_pythons_arithmetic():
    def function(x, scale):
        return x * (scale * 3 * 0.1), x * (len(x) * 0.1 * 3), x > scale

    run, seen = compiled(function, dynamic=True), set()
    run(torch.ones(9).double(), 0.1)  # Dynamo 2.6 takes a float's first value for a constant.
    for length, scale in [(20, 0.3), (40, 0.7), (50, 0.9)]:
        seen.add(id(check(function, torch.randn(length).double(), scale, run=run, rtol=0, atol=0)))
    assert len(seen) == 1
    assert "function 1" in reports()[-1]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_reader_of_a_fused_half_sees_the_same_bits(dtype):
    def is_greatest(x):
        return x / 3 == (x / 3).max(-1).values, x / 3 == (x / 3).amax(-1)

    def cast_to_its_own_dtype(x):
        return (x / 3).to(dtype) * 5, (x / 7).type_as(x) * 3

    check(is_greatest, torch.tensor([1, 0], dtype=dtype))
    check(cast_to_its_own_dtype, torch.randn(100).to(dtype), rtol=0, atol=0)


def test_another_librarys_operators_keep_their_effects():
    calls = []

    @torch.library.custom_op("test_backend::add", mutates_args=["x"])
    def add(x: torch.Tensor) -> None:
        x.add_(1)

    @torch.library.custom_op("test_backend::log", mutates_args=[])
    def log(x: torch.Tensor) -> None:
        calls.append(x)

    def function(x):
        y = x * 2
        z = y + 1
        add(y)
        return y * z

    log.register_fake(lambda x: None)
    assert "function 1" in check(function, torch.randn(9))
    compiled(lambda x: (log(x), x * 2))(torch.randn(9))
    assert len(calls) == 1
    assert "function 1" in reports()[-1]


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_a_convolutional_network_is_fused_between_pytorchs_kernels(memory_format):
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Upsample(scale_factor=2)]
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)).eval()
    report = check(network, torch.randn(2, 3, 8, 8).contiguous(memory_format=memory_format))
    assert "conv2d, batch_norm, relu\nfunction 2: adaptive_avg_pool2d, linear" in report
    assert "upsample_nearest2d" in report


def test_a_dropout_that_drops_nothing_gives_its_input():
    def function(z, y):
        z = z + 1
        h = F.dropout(z, 0.5, False)
        h += y
        return h + z

    assert "function 1: add x3" in check(function, torch.randn(9), torch.randn(9))


def test_random_numbers_are_eagers():
    def function(x):
        torch.rand(3)
        return F.dropout(x * 2, 0.5) + torch.rand_like(x)

    check(function, torch.randn(9))


def test_rms_norm_has_the_default_eps_of_this_release():
    check(nn.RMSNorm(8, dtype=torch.bfloat16), torch.randn(3, 8).bfloat16() / 100)


def test_an_update_of_an_intermediate_result_is_fused():
    def function(x, y):
        z = x * y
        z += x
        F.relu(z, inplace=True)
        return z.square()

    assert "function 1: mul, add, relu, square" in check(function, torch.randn(9), torch.randn(9))


def test_the_report_says_what_fell_back_and_why():
    def function(x, z):
        return (x.sin() + x.lgamma()).logcumsumexp(0).exp(), z * 2

    report = check(function, torch.randn(9), torch.randn(3, dtype=torch.complex64))
    assert "function 1: sin, add\nfunction 2: exp" in report
    assert "PyTorch runs lgamma, logcumsumexp: shapejit has no such operator" in report
    assert "PyTorch runs mul: torch.complex64 is not a supported dtype" in report


def test_a_call_in_pytorch_cuts_only_the_work_that_it_needs():
    report = check(lambda x, y: (x.sin() * y.exp().lgamma()).relu(), torch.randn(9), torch.randn(9))
    assert "function 1: exp\nfunction 2: sin, mul, relu" in report


def test_static_matmuls_are_kept_apart_from_a_growing_cache():
    def function(x, w, cache):
        cache = torch.cat([cache, x @ w])
        return (cache.sum(0) * (w[0] + 1)) @ w, cache

    run, x, w = compiled(function), torch.randn(1, 4), torch.randn(4, 4)
    for length in (5, 6, 7):
        report = check(function, x, w, torch.randn(length, 4), run=run)
    assert "function 1: matmul\nfunction 2, dynamic: cat, sum, add, mul\nfunction 3: matmul" in report


def test_static_work_beside_a_growing_mask_is_not_planned_with_it():
    def function(x, w, mask):
        return x.exp() + 1, mask > 0, x.sin() @ w

    run, x, w = compiled(function), torch.randn(1, 4), torch.randn(4, 4)
    for length in (5, 6):
        report = check(function, x, w, torch.randn(length), run=run)
    assert "function 1, dynamic: gt\nfunction 2: exp, add, sin, matmul" in report


def test_dynamic_shapes_and_numbers_share_one_graph():
    def function(x, scale):
        batch, length, _ = x.shape
        heads = (x * scale + length).view(batch, length, 2, 3).transpose(1, 2)
        return heads[:, :, length // 2 :].reshape(batch * 2, -1) * 2, heads.exp(), heads.numel() + 1

    run = compiled(function, dynamic=True)
    seen = set()
    for batch, length, scale in [(2, 5, 3), (3, 8, 4), (7, 4, 5)]:
        check(function, torch.randn(batch, length, 6), scale, run=run)
        seen.add(id(reports()[-1]))
    assert len(seen) == 1
    assert "PyTorch runs" not in reports()[-1]


def test_sizes_that_depend_on_data_stay_in_pytorch():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True):
        report = check(lambda x: (x[x > 0] * 2, x * x.argmax().item()), torch.randn(9))
    assert "a size depends on data" in report


def test_autocast_keeps_its_dtypes():
    def function(x):
        parts_are_cast = torch.einsum("ij,jk", x, x), torch.tensordot(x, x, 1), torch.linalg.multi_dot([x, x])
        return F.linear(x, x).float().exp(), *parts_are_cast, torch.linalg.matrix_power(x, 2)

    with torch.autocast("cpu"):
        report = check(function, torch.randn(4, 4).round())
    assert "autocast" in report


@pytest.mark.parametrize("norm_first", [False, True])
def test_an_encoder_layer_has_autocasts_dtype(norm_first):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first).eval()
    with torch.autocast("cpu"):
        check(layer, torch.randn(2, 3, 8), rtol=0.05, atol=0.05)


def test_a_graph_may_change_the_default_dtype():
    def function(x):
        y = x > 16777216.5
        torch.set_default_dtype(torch.float64)
        z = x > 16777216.5
        torch.set_default_dtype(torch.float32)
        return y, z

    check(function, torch.tensor([16777217]), run=compiled(function, fullgraph=False))


@pytest.mark.filterwarnings("ignore:shapejit leaves")
def test_gradients_come_from_pytorch():
    layer, x = nn.Sequential(nn.Linear(4, 3), nn.Tanh()), torch.randn(2, 4)
    with torch.enable_grad():
        ours, theirs = (torch.autograd.grad(f(x).sum(), layer[0].weight) for f in (compiled(layer), layer))
        assert "needs gradients" in reports()[-1]
        assert "function 1: gt" in check(lambda w: w > 0, layer[0].weight)
    torch.testing.assert_close(ours, theirs)


def test_a_model_that_needs_gradients_gives_one_warning():
    run = compiled(nn.Linear(4, 3))
    with torch.enable_grad(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for rows in (2, 2, 3):
            run(torch.randn(rows, 4))
    assert sum("torch.no_grad()" in str(each.message) for each in caught) == 1


def test_an_inner_no_grad_is_fused_and_leaves_no_history():
    def function(w, x):
        with torch.no_grad():
            return (x @ w).relu(), w.detach()

    def transposed(w):
        with torch.no_grad():
            return w.t(), w * 2

    w = nn.Parameter(torch.randn(4, 4))
    assert "function 1" in check(transposed, w)
    with torch.enable_grad():
        assert "matmul, relu" in check(function, w, torch.randn(4, 4))
        check(transposed, w)


def test_an_update_may_name_its_tensor_and_inductors_mode_is_ignored():
    def function(x):
        return torch.relu_(input=x - 1) * 2

    assert "relu" in check(function, torch.randn(8), run=compiled(function, mode="max-autotune"))
