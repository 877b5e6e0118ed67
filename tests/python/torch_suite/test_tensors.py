"""Reading and writing PyTorch tensors, and refusing those that cannot be used."""

import numpy as np
import pytest
import random_subscripts
import torch
from entries import ENTRIES
from examples import examples
from subprocesses import run_python
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode
from writing_programs import ARGUMENTS, compare_with_plain, random_program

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
        (lambda: torch.ones(2, dtype=torch.cfloat), "has dtype torch.complex64; complex numbers"),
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


def with_storage_of(size):
    tensor = torch.ones(4, 2)[2:]
    tensor.untyped_storage().resize_(size)
    return tensor


def fake_slice():
    with FakeTensorMode():
        return torch.ones(4, 2)[2:]


class Metres(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return super().__torch_function__(function, types, args, kwargs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (fake_slice, "memory of its own"),
        (lambda: with_storage_of(0), "memory of its own"),
        (lambda: with_storage_of(31), "needs 32 bytes of its storage, which has only 31"),
        (lambda: torch._to_functional_tensor(torch.ones(4, 2)[2:]), "memory of its own"),
        (lambda: torch.ones(2, 2).as_subclass(Metres), "a meaning of its own"),
        (lambda: torch.masked.masked_tensor(torch.ones(2, 2), torch.eye(2).bool()), "a meaning of its own"),
        (lambda: torch.ones(2, 2, dtype=torch.int8).view(torch.int4), "has dtype torch.int4"),
        (lambda: torch.ones(2, 2, dtype=torch.uint8).view(torch.uint1), "has dtype torch.uint1"),
    ],
)
def test_what_cannot_be_honoured_is_refused_everywhere(make, message, entry):
    with pytest.raises(sj.Error, match=message):
        entry(make(), torch.ones(2, 2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ENTRIES)
def test_a_tangent_follows_a_view_and_is_refused_elsewhere(name):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.ones(2, 2), values(2, 2))
        if name == "view":
            assert torch.equal(forward_ad.unpack_dual(sj.mT(dual)).tangent, values(2, 2).mT)
        else:
            with pytest.raises(sj.Error, match="has a tangent"):
                ENTRIES[name](dual, torch.ones(2, 2))
        ENTRIES[name](torch.ones(2, 2), torch.ones(2, 2))


def under_fake_mode(function, x):
    with FakeTensorMode(allow_non_fake_inputs=True):
        function(x)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
@pytest.mark.parametrize(
    "trace",
    [
        *([torch.jit.trace] if hasattr(torch.jit, "trace") else []),  # which 2.16 has dropped
        under_fake_mode,
        lambda function, x: make_fx(function)(x),
        lambda function, x: make_fx(function, pre_dispatch=True)(x),
        lambda function, x: torch.vmap(function)(x[None]),
        lambda function, x: torch.func.jvp(function, (x,), (x,)),
    ],
)
def test_a_tracer_is_refused_everywhere(trace, entry):
    plain = torch.ones(2, 2)
    entry(plain.clone(), plain)
    with pytest.raises(sj.Error):
        trace(lambda x: entry(x, plain), torch.ones(2, 2))


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_parameters_and_modes_that_only_watch_serve_everywhere(entry):
    subclass = type("Tagged", (torch.nn.Parameter,), {})
    expected = entry(values(2, 2), torch.ones(2, 2))
    with torch.no_grad(), FlopCounterMode(display=False):
        for make in (torch.nn.Parameter, subclass):
            assert torch.equal(entry(make(values(2, 2)), torch.ones(2, 2)), expected)


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_that_write_do_what_they_do_in_pytorch(seed):
    compare_with_plain(random_program(seed), sj.fuse, ARGUMENTS, lambda: torch.arange(64.0).reshape(8, 8))


@pytest.mark.parametrize("seed", range(60))
def test_random_subscripts_read_and_write_as_in_pytorch(seed):
    random_subscripts.compare_with_plain(seed, sj.fuse, torch.tensor)


def test_a_method_of_a_module_follows_its_attributes_and_writes_to_its_buffer():
    class Average(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.rate = 0.5
            self.register_buffer("mean", torch.zeros(3))

        @sj.fuse
        def update(self, mean, x):
            if self.training:
                mean += self.rate * (x - mean)

    module = Average()
    for module.rate, module.training in [(0.5, True), (0.25, True), (0.25, False)]:
        module.update(module.mean, torch.full([3], 8.0))
    assert module.mean.tolist() == [5, 5, 5]
    assert module.mean._version == 2


@pytest.mark.filterwarnings("ignore")
def test_calls_inside_a_compiled_function_are_left_to_shapejit():
    @sj.fuse
    def update(x, k):
        x[1:] += k
        return sj.relu(x * k)

    class Scaler:
        factor = 2.0
        scale = sj.fuse(lambda self, x: x * self.factor)

    def model(x, k):
        y = Scaler().scale(update(x + 1, k))
        return sj.evaluate("y + 1", y=sj.cat([sj.mT(y), sj.neg(y)])).sin()

    compiled = torch.compile(model, backend="eager")
    for k in (1.0, 2.0, 3.0):
        assert torch.equal(compiled(values(2, 2), k), model(values(2, 2), k))


def test_a_test_for_a_tensor_is_refused():
    with pytest.raises(TypeError, match=r"tests for torch\.Tensor"):
        sj.fuse(lambda x: -x if torch.is_tensor(x) else x)(torch.ones(2))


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


def test_a_backward_slice_of_a_tensor_is_a_copy():
    def body(x):
        backward = sj.slice(x, 0, step=-1)
        backward += 10
        return backward

    for function in (body, sj.fuse(body)):
        x = torch.arange(3)
        assert (function(x).tolist(), x.tolist()) == ([12, 11, 10], [0, 1, 2])
