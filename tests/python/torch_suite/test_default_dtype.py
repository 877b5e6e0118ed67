"""Tensors promote under PyTorch's default dtype, and their numbers are refused as PyTorch refuses them."""

import pytest
import torch

import shapejit as sj


@pytest.fixture(params=[torch.float64, torch.float16, torch.bfloat16, torch.float32])
def default_dtype(request):
    torch.set_default_dtype(request.param)
    yield
    torch.set_default_dtype(torch.float32)


HALVED = sj.fuse(lambda x: x * 0.5)


@pytest.mark.usefixtures("default_dtype")
def test_integers_become_the_default_float():
    x = torch.tensor([[1, 2, 40]])
    for call in [
        lambda library: library.mul(x, 0.5),
        lambda library: library.div(x, x),
        lambda library: library.div(x, 3, rounding_mode=None),
        lambda library: library.sqrt(x),
        lambda library: library.where(x > 1, 1.5, 2),
        lambda library: library.logsumexp(x, 1),
        lambda library: library.add(x.float(), 0.5),
        lambda library: library.gt(torch.tensor([16777217]), 16777216.5),
    ]:
        torch.testing.assert_close(call(sj), call(torch))
    torch.testing.assert_close(HALVED(x), x * 0.5)


def test_an_array_beside_a_tensor_follows_pytorch():
    x = torch.tensor([1, 2])
    assert sj.div(x.numpy(), x).dtype == torch.float32


@pytest.mark.parametrize(
    ("text", "k"),
    [
        ("masked_fill(x, x > 0, k)", 300),
        ("clamp(x, max=k * 2)", 150),
        ("add(x, x, alpha=k)", 256),
        ("pow(x, -k)", 2),
        ("maximum(x, k)", -1),
        ("hardtanh(x * 1.0, k, -k)", 1),
    ],
)
def test_a_run_time_scalar_is_refused_as_a_constant_is(text, k):
    x = torch.tensor([1, 200], dtype=torch.uint8)
    with pytest.raises(sj.Error) as constant:
        sj.evaluate(f"k = {k}; {text}", x=x)
    with pytest.raises(sj.Error) as run_time:
        sj.evaluate(text, x=x, k=k)
    # Further lines name the inputs behind each operand, which differ.
    assert str(run_time.value).splitlines()[0] == str(constant.value).splitlines()[0]
    assert sj.evaluate(text, x=x, k=0).shape == x.shape


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
def test_a_divisor_is_rounded_to_a_half_where_pytorch_rounds_it(name, dtype):
    x = torch.tensor([1, 2, 5, 20], dtype=dtype)
    assert getattr(sj, name)(x, 0.1).equal(getattr(torch, name)(x, 0.1))
