"""Reading and writing PyTorch tensors, and refusing those that cannot be used."""

import numpy as np
import pytest
import torch
from examples import examples
from subprocesses import run_python
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close

import shapejit as sj


def values(*shape, dtype=torch.float32):
    return torch.arange(torch.Size(shape).numel()).reshape(shape).remainder(11).to(dtype)


def negated(tensor):
    """The same values, stored with the opposite sign and every second element apart."""
    view = torch.complex(torch.zeros_like(tensor), -tensor).conj().imag
    assert view.is_neg()
    return view


LAYOUTS = {
    "row-major": torch.clone,
    "transposed": lambda tensor: tensor.T.contiguous().T,
    "offset": lambda tensor: tensor.repeat(2, 2)[len(tensor) :, tensor.shape[1] :],
    "negated": negated,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_is_an_input_and_an_output(layout):
    x, out = values(5, 37), layout(torch.ones(5, 37))
    assert_close(sj.add(layout(x), 1), x + 1, rtol=0, atol=0)
    assert sj.add(x, 1, out=out) is out
    assert torch.equal(out, x + 1)


def test_a_result_is_an_ordinary_tensor_in_its_inputs_order():
    x = values(2, 3, 4, 5, dtype=torch.bfloat16).contiguous(memory_format=torch.channels_last)
    with torch.device("meta"):
        result = sj.mul(x, x)
    assert_close(result, x * x, rtol=0, atol=0, check_stride=True)
    assert result.resize_(1000).numel() == 1000


def test_tensors_and_numpy_arrays_mix():
    x = values(4)
    assert_close(sj.mul(x.numpy(), x), x * x)
    assert_close(sj.mul(x, np.float32(2)), x * 2)
    assert sj.neg(x, out=np.empty(4)).tolist() == [0, -1, -2, -3]


def test_a_view_shares_memory():
    x = values(4, 6)[1:, ::2]
    view = sj.mT(x)
    assert (view.data_ptr(), view.shape, view.stride()) == (x.data_ptr(), x.mT.shape, x.mT.stride())
    assert torch.equal(sj.mT(negated(x)), x.mT)


def test_writing_to_a_saved_tensor_stops_the_backward_pass():
    weight, x = values(3).requires_grad_(), values(3)
    loss = (weight * x).sum()
    version = x._version
    with pytest.raises(sj.Error):
        sj.neg(values(4), out=x)
    assert x._version == version
    sj.neg(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_serve_where_no_gradient_is_recorded(mode):
    weight = torch.nn.Parameter(values(3))
    with mode():
        result = sj.neg(weight)
        sj.add(result, 1, out=result)
        sj.mul(result, 2, out=weight)
    assert weight.tolist() == [2, 0, -2]


def fake():
    with FakeTensorMode():
        return torch.ones(2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.ones(2, requires_grad=True), "requires gradients"),
        (lambda: torch.ones(2, device="meta"), "is on the device 'meta'"),
        (lambda: torch.ones(2, dtype=torch.complex64).conj(), "has dtype torch.complex64; complex numbers"),
        (lambda: torch.ones(2, dtype=torch.uint16), "has dtype torch.uint16; the supported dtypes"),
        (lambda: torch.ones(2, dtype=torch.float8_e4m3fn), "has dtype torch.float8_e4m3fn"),
        (lambda: torch.quantize_per_tensor(torch.ones(2), 1, 0, torch.qint8), "has dtype torch.qint8"),
        (lambda: torch.ones(2).to_sparse(), "is not a dense"),
        (lambda: torch._efficientzerotensor(2), "is .* memory of its own"),
        (fake, "is .* memory of its own"),
    ],
)
def test_an_unusable_tensor_is_named(make, message):
    with pytest.raises(sj.Error, match=f"input 'other' {message}"):
        sj.mul(torch.ones(2), make())
    with pytest.raises(sj.Error, match=f"output 0 {message}"):
        sj.neg(torch.ones(2), out=make())


def test_a_pytorch_without_numpy_or_the_exchange_table_works():
    run_python("""
        import sys, warnings
        warnings.simplefilter("ignore")
        sys.modules["numpy"] = None
        import shapejit as sj
        import torch
        torch.Tensor.__dlpack_c_exchange_api__ = None
        x = torch.arange(6.0).reshape(2, 3)[:, 1:]
        assert torch.equal(sj.fuse(lambda a, k: sj.to(a.mT, torch.bfloat16) * k)(x, 2), x.T.bfloat16() * 2)
    """)


@pytest.mark.parametrize("imports", ["shapejit as sj, torch", "torch, shapejit as sj"])
def test_both_libraries_generate_code_and_run_their_pools_in_one_process(imports):
    run_python(f"""
        import {imports}
        from concurrent.futures import ThreadPoolExecutor

        def alternate(side):
            x = torch.ones(1, 8, side, side)
            for _ in range(3):
                x = torch.mkldnn_convolution(x, torch.ones(8, 8, 1, 1), None, [0, 0], [1, 1], [1, 1], 1)
                x = sj.matmul(x, torch.ones(side, side)) / side
            return bool((x == 512).all())

        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(alternate, range(200, 204)))
        assert sj.statistics().parallel_jobs > 0 or torch.get_num_threads() == 1
    """)


@pytest.mark.parametrize("program", examples(with_torch=True))
def test_example(program):
    exec(program, {})
