"""The torch.compile backend gives what eager mode gives."""

import copy
import functools
import gc
import os
import random
import re
import weakref

import pytest
import torch
from subprocesses import run_python
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves

from shapejit.torch import refresh, reports


@pytest.fixture(autouse=True)
def inference():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def compiled(function, **arguments):
    return torch.compile(function, backend="shapejit", fullgraph=True, **arguments)


def sharing(tensors):
    return [
        [a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr() for a in tensors] for b in tensors
    ]


def check(function, *inputs, run=None, **tolerances):
    """Compares values, strides, writes to the inputs, and which tensors share memory. Gives the report."""
    ours, theirs = copy.deepcopy(inputs), copy.deepcopy(inputs)
    results = tree_leaves(((run or compiled(function))(*ours), ours))
    expected = tree_leaves((function(*theirs), theirs))
    torch.testing.assert_close(results, expected, check_stride=True, **tolerances)
    assert sharing([*filter(torch.is_tensor, results)]) == sharing([*filter(torch.is_tensor, expected)])
    return reports()[-1]


SPELLINGS = {
    "operators": lambda x, y: (2 - x / y**2, -x % 3, (x > y) & ~(y <= 0), abs(x) // 0.25, x @ y.mT),
    "methods": lambda x, y: (x.add(y, alpha=2).clamp(min=0), (x > 0).where(y > 0, y < -1), x.square()),
    "functional": lambda x, y: (F.elu(x, 0.5), F.gelu(y, approximate="tanh"), F.dropout(x, 0.5, False) + 1),
    "aliases": lambda x, y: (torch.special.expit(x).multiply(y), torch.arctan(y).greater(x)),
    "keywords": lambda x, y: (torch.mul(input=x, other=y), F.linear(input=x, weight=y[0])),
    "aten": lambda x, y: torch.ops.aten.add.Tensor(torch.ops.aten.relu(x), y),
    "casts": lambda x, y: ((x * 9).long().type_as(y), x.to(torch.float64).exp(), y.to("cpu").bool()),
    "reductions": lambda x, y: (x.sum(1), x.mean(axis=(0, 2), keepdims=True), x.var(1), F.softmax(y, dim=-1)),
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
    ("equation", "shapes", "is_taken"),
    [
        ("bqhd,bkhd->bhqk", [(2, 3, 4, 5), (2, 6, 4, 5)], True),
        ("ijk, kjl -> li", [(2, 3, 4), (4, 3, 5)], True),
        ("i,i->", [(3,), (3,)], True),
        ("ij,jk->ik", [(2, 1), (3, 4)], False),
        ("ii,ij->j", [(3, 3), (3, 4)], False),
        ("ij,jk->k", [(2, 3), (3, 4)], False),
        ("...j,jk", [(2, 3), (3, 4)], False),
    ],
)
def test_einsum(equation, shapes, is_taken):
    report = check(lambda x, y: torch.einsum(equation, x, y), *map(torch.randn, shapes))
    assert ("PyTorch runs einsum" not in report) == is_taken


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
    run = compiled(function, dynamic=name in ("encoder", "cross"))
    report = check(function, torch.randn(2, 5, 8), run=run, rtol=1e-4, atol=1e-4)
    assert "packed weights" in report
    assert not re.search("PyTorch runs .*(attention|layer|linear)", report)


def write_between_reads(x, y):
    before = x * 2
    x.add_(y)
    return before + x


def write_through_a_view(x, y):
    z = x + y
    row = z[0]
    row.mul_(3)
    z[1] = 7
    return z * 2, row, z.mT, x[1:]


def write_under_a_view(x, y):
    z = x + y
    view = z.mT
    z += 1
    return view * 2


def write_to_out(x, y):
    z = x.exp()
    torch.add(y, 1, out=x)
    return z + x


def write_after_dropout(x, y):
    z = x + y
    F.dropout(z, 0.5, training=False).add_(1)
    return z * 2


def change_a_shape(x, y):
    z = x + y
    first = z * 2
    return first, z.t_() * 3


@pytest.mark.parametrize(
    "function",
    [
        write_between_reads,
        write_through_a_view,
        write_under_a_view,
        write_to_out,
        write_after_dropout,
        change_a_shape,
    ],
)
def test_writes_are_seen_as_in_eager_mode(function):
    check(function, torch.randn(3, 5), torch.randn(3, 5))


# Each takes matrices of one square shape, and gives another. All are exact on small integers.
STATEMENTS = [
    *("{new} = {a} + {b}", "{new} = torch.maximum({a}, -{b})", "{new} = ({a} @ {b}) % 5"),
    *("{new} = {a}.mT", "{new} = {a}[None].transpose(0, 1)[:, 0]", "{new} = {a}.reshape(-1).view_as({b})"),
    *("{new} = {a}.contiguous()", "{new} = {a}.clone()", "{new} = {a}.float()", "{new} = {a}.flip(0)"),
    *("{new} = {a}.unfold(0, 1, 1)[..., 0]", "{new} = torch.cat([{a}[2:], {b}[:2]])"),
    *("{new} = {a} - {b}.amax(0)", "{new} = {a}.split(2, 1)[1][:, :1] + {b}"),
    *("{new} = {a}.neg_()", "{new} = F.relu({a}, inplace=True)", "{new} = {a}.add_({b} * 1)"),
    *("{new} = {a}; {a}[1] = 2", "{new} = {a}; {new}[:, 1:].sub_(1)", "{new} = {a}; {new} -= 1"),
]


@pytest.mark.parametrize("seed", range(15 * int(os.environ.get("SHAPEJIT_TEST_SCALE", "1"))))
def test_random_views_and_writes(seed):
    choose = random.Random(seed).choice
    names, lines = ["x", "y"], ["def function(x, y):"]
    for step in range(12):
        lines.append(
            "    " + choose(STATEMENTS).format(new=f"t{step}", a=choose(names[-3:]), b=choose(names))
        )
        names.append(f"t{step}")
    source = "\n".join([*lines, f"    return {names[-1]}, {choose(names)}, {choose(names)}"])
    print(source)
    exec(source, scope := {"torch": torch, "F": F})
    inputs = [torch.randint(-3, 4, (5, 5)).float() for _ in range(2)]
    check(scope["function"], *inputs, run=compiled(scope["function"], dynamic=seed % 3 == 0))


def test_inputs_may_be_the_same_memory():
    x = torch.randn(3, 5)
    check(write_between_reads, x, x[:])


def test_an_update_of_an_intermediate_result_is_fused():
    def function(x, y):
        z = x * y
        z += x
        F.relu(z, inplace=True)
        return z.square()

    assert "function 1: mul, add, relu, square" in check(function, torch.randn(9), torch.randn(9))


def test_the_report_says_what_fell_back_and_why():
    def function(x, z):
        return (x.sin() + x.flip(0)).cumsum(0).exp(), z * 2

    report = check(function, torch.randn(9), torch.randn(3, dtype=torch.complex64))
    assert "function 1: sin, add\nfunction 2: exp" in report
    assert "PyTorch runs flip, cumsum: shapejit has no such operator" in report
    assert "PyTorch runs mul: torch.complex64 is not a supported dtype" in report


def test_a_call_in_pytorch_cuts_only_the_work_that_it_needs():
    report = check(lambda x, y: (x.sin() * y.exp().flip(0)).relu(), torch.randn(9), torch.randn(9))
    assert "function 1: exp\nfunction 2: sin, mul, relu" in report


def test_static_matmuls_are_kept_apart_from_a_growing_cache():
    def function(x, w, cache):
        cache = torch.cat([cache, x @ w])
        return (cache.sum(0) * (w[0] + 1)) @ w, cache

    run, x, w = compiled(function), torch.randn(1, 4), torch.randn(4, 4)
    for length in (5, 6, 7):
        report = check(function, x, w, torch.randn(length, 4), run=run)
    assert "function 1: matmul\nfunction 2, dynamic: cat, sum, add, mul\nfunction 3: matmul" in report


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
    with torch.autocast("cpu"):
        check(lambda x: F.linear(x, x).float().exp(), torch.randn(4, 4).round())


def test_gradients_come_from_pytorch():
    layer, x = nn.Sequential(nn.Linear(4, 3), nn.Tanh()), torch.randn(2, 4)
    with torch.enable_grad():
        ours, theirs = (torch.autograd.grad(f(x).sum(), layer[0].weight) for f in (compiled(layer), layer))
        assert "needs gradients" in reports()[-1]
        assert "function 1: gt" in check(lambda w: w > 0, layer[0].weight)
    torch.testing.assert_close(ours, theirs)


def test_weights_are_packed_again_when_they_change():
    layer, x = nn.Linear(8, 100), torch.randn(2, 8)
    run = compiled(layer)
    first = run(x)
    layer.weight.data.mul_(2)
    assert torch.equal(run(x), first)  # PyTorch records no such write
    for change in (refresh, layer.weight.neg_, lambda: setattr(layer.weight, "data", torch.randn(100, 8))):
        change()
        torch.testing.assert_close(run(x), layer(x))


def test_models_that_share_a_graph_keep_their_own_weights_and_can_be_freed():
    run, x = compiled(lambda layer, x: x @ layer.weight.T), torch.randn(2, 8)
    layers = [nn.Linear(8, 100, bias=False) for _ in range(3)]
    torch.testing.assert_close([run(each, x) for each in layers], [each(x) for each in layers])
    assert "packed weights: 1" in reports()[-1]
    memory = weakref.ref(layers.pop().weight.untyped_storage())
    gc.collect()
    assert memory() is None


def test_a_weight_that_the_graph_writes_to_is_read_in_place():
    def function(layer, x):
        layer.weight.data.mul_(2)
        return layer(x)

    run, layer, x = compiled(function), nn.Linear(8, 100), torch.randn(2, 8)
    for _ in range(2):
        torch.testing.assert_close(run(layer, x), layer(x))


def test_a_write_in_one_graph_reaches_the_copy_that_another_uses():
    layer, x = nn.Linear(8, 100), torch.randn(2, 8)
    run = compiled(layer)
    run(x)
    compiled(lambda layer: layer.weight.data.mul_(2))(layer)
    torch.testing.assert_close(run(x), layer(x))


def test_a_fused_optimizers_step_has_weights_packed_again():
    layer, x = nn.Linear(8, 100), torch.randn(2, 8)
    run = compiled(layer)
    run(x)
    layer.weight.grad = torch.ones_like(layer.weight)
    torch.optim.Adam([layer.weight], lr=0.5, fused=True).step()
    torch.testing.assert_close(run(x), layer(x))


def test_an_assignment_to_data_is_seen_by_later_calls():
    def function(x, y):
        view = x[0]
        x.data = y * 2
        return view + x

    check(function, torch.randn(2, 8), torch.randn(2, 8))


def test_an_update_may_name_its_tensor_and_inductors_mode_is_ignored():
    def function(x):
        return torch.relu_(input=x - 1) * 2

    assert "relu" in check(function, torch.randn(8), run=compiled(function, mode="max-autotune"))


def test_packing_can_be_switched_off():
    layer, x = nn.Linear(8, 100), torch.randn(2, 8)
    run = compiled(layer, options={"pack": False})
    run(x)
    layer.weight.data.mul_(2)
    torch.testing.assert_close(run(x), layer(x))
    with pytest.raises(Exception, match="one option is pack"):
        compiled(layer, options={"packs": False})(x)


def test_weights_made_in_inference_mode_are_read_in_place():
    with torch.inference_mode():
        layer, x = nn.Linear(8, 100), torch.randn(2, 8)
        run = compiled(layer)
        run(x)
        layer.weight.mul_(2)
        torch.testing.assert_close(run(x), layer(x))


def test_it_needs_no_compiler_and_starts_no_second_pool():
    run_python("""
        import os
        os.environ.update(PATH="", CXX="/nonexistent")
        import torch
        import shapejit as sj

        torch.set_num_threads(2)
        x = torch.ones(512, 512)
        torch.compile(lambda x: x + 1, backend="shapejit")(torch.ones(1))
        expected = (x + 1) @ x
        threads = len(os.listdir("/proc/self/task"))
        torch.testing.assert_close(torch.compile(lambda x: (x + 1) @ x, backend="shapejit")(x), expected)
        assert sj.statistics().parallel_jobs > 0
        assert len(os.listdir("/proc/self/task")) == threads
    """)
