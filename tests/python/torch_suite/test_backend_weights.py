"""A compiled model reads its weights in place, unless they are declared constant."""

import gc
import weakref

import pytest
import torch
from against_eager import compiled, inference  # noqa: F401
from torch import nn

from shapejit.torch import _weights, refresh, reports

PACKED = {"options": {"pack": True}}
COUNTED_CHANGES = {
    "in place": lambda layer: layer.weight.neg_(),
    "state dict": lambda layer: layer.load_state_dict(nn.Linear(8, 100).state_dict()),
    "new data": lambda layer: setattr(layer.weight, "data", torch.randn(100, 8)),
    "vector": lambda layer: nn.utils.vector_to_parameters(torch.randn(900), layer.parameters()),
    "another graph": lambda layer: compiled(lambda w: w.mul_(2).sum())(layer.weight),
    "fused optimizer": lambda layer: fused_step(layer.weight),
}
HIDDEN_CHANGES = {
    "data": lambda layer: layer.weight.data.copy_(torch.randn(100, 8)),
    "numpy": lambda layer: layer.weight.detach().numpy().fill(2),
}


def fused_step(weight):
    weight.grad = torch.ones_like(weight)
    torch.optim.Adam([weight], lr=0.5, fused=True).step()


def assert_follows(changes, **arguments):
    layer, x = nn.Linear(8, 100), torch.randn(2, 8)
    run = compiled(layer, **arguments)
    run(x)
    for name, change in changes.items():
        change(layer)
        torch.testing.assert_close(run(x), layer(x), msg=name)


def test_no_weight_is_stale_by_default():
    assert_follows(HIDDEN_CHANGES | COUNTED_CHANGES)
    assert not any("packed weights" in report for report in reports()[-2:])


def test_a_packed_weight_follows_the_changes_that_pytorch_counts():
    assert_follows(COUNTED_CHANGES, **PACKED)


@pytest.mark.parametrize("packs", [False, True])
def test_a_weight_can_be_swapped(packs):
    def swap(layer):
        torch.utils.swap_tensors(layer.weight, nn.Parameter(torch.randn(100, 8)))

    layer = nn.Linear(8, 100)
    torch.compile(layer, backend="eager")(torch.randn(2, 8))
    gc.collect()
    if weakref.getweakrefs(layer.weight):
        pytest.skip("this release's Dynamo holds weak references, which forbid it under any backend")
    assert_follows({"swap": swap}, options={"pack": packs})


@pytest.mark.parametrize(
    ("options", "freezing"), [({"pack": True}, False), ({"freezing": True}, False), (None, True)]
)
def test_a_constant_weight_is_packed_until_a_refresh(options, freezing):
    layer, x = nn.Linear(8, 100), torch.randn(2, 8)
    with torch._inductor.config.patch(freezing=freezing):
        run = compiled(layer, options=options)
        first = run(x)
        assert "packed weights: 1" in reports()[-1]
        layer.weight.data.mul_(2)
        assert torch.equal(run(x), first)
        refresh()
        torch.testing.assert_close(run(x), layer(x))


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match="one option is pack"):
        compiled(nn.Linear(8, 100), options={"packs": False})(torch.randn(2, 8))


@pytest.mark.parametrize("packs", [False, True])
def test_weights_may_have_dynamic_shapes(packs):
    run = compiled(lambda w, x: (x @ w.T).relu(), options={"pack": packs})
    with torch._dynamo.config.patch(force_parameter_static_shapes=False):
        for width in (20, 30, 40):
            w, x = nn.Parameter(torch.randn(width, 8)), torch.randn(2, 8)
            torch.testing.assert_close(run(w, x), (x @ w.T).relu())
    assert "function 1, dynamic" in reports()[-1]


def test_models_that_share_a_graph_keep_their_own_weights_and_can_be_freed():
    run, x = compiled(lambda layer, x: x @ layer.weight.T, **PACKED), torch.randn(2, 8)
    layers = [nn.Linear(8, 100, bias=False) for _ in range(3)]
    torch.testing.assert_close([run(each, x) for each in layers], [each(x) for each in layers])
    assert "packed weights: 1" in reports()[-1]
    memory = weakref.ref(layers.pop(0).weight.untyped_storage())
    gc.collect()
    assert memory() is None


def test_a_cast_of_the_model_frees_its_old_weights_and_their_copies():
    refresh()
    layer = nn.Linear(8, 100)
    run, memories = compiled(layer, **PACKED), []
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        layer.to(dtype)
        run(torch.ones(2, 8, dtype=dtype))
        memories.append(weakref.ref(layer.weight.untyped_storage()))
    gc.collect()
    assert [memory() is None for memory in memories] == [True, True, False]
    assert len(_weights._copies) == 1


def test_weights_made_in_inference_mode_are_read_in_place():
    with torch.inference_mode():
        layer, x = nn.Linear(8, 100), torch.randn(2, 8)
        run = compiled(layer, **PACKED)
        run(x)
        layer.weight.mul_(2)
        torch.testing.assert_close(run(x), layer(x))
    assert "function 1: linear" in reports()[-1]
