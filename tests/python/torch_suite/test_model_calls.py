"""Every distinct ATen call of some real models, replayed with the shapes, strides and offsets that it had."""

import json
from pathlib import Path

import pytest
import torch

import shapejit as sj

CALLS = [json.loads(line) for line in Path(__file__).with_name("model_calls.jsonl").read_text().splitlines()]


def native_layer_norm(x, shape, weight, bias, eps, out):
    dims = list(range(-len(shape), 0))

    def with_statistics(x, weight, bias):
        variance = sj.var(x, dims, correction=0, keepdim=True)
        return sj.layer_norm(x, shape, weight, bias, eps), sj.mean(x, dims, True), sj.rsqrt(variance + eps)

    return sj.fuse(with_statistics)(x, weight, bias, out=out)


INTERNAL = {
    "_softmax": lambda x, dim, half_to_float, out: sj.softmax(x, dim, out=out),
    "_to_copy": lambda x, out, **options: sj.to(x, options.get("dtype", x.dtype), out=out),
    "clone": lambda x, out, **options: sj.clone(x, out=out),
    "native_layer_norm": native_layer_norm,
}


def make(spec, generator):
    """An argument from its record. Tensors hold a short pattern, which is far quicker than noise."""
    if isinstance(spec, list):
        return [make(item, generator) for item in spec]
    if isinstance(spec, str) and spec.startswith("torch."):
        return getattr(torch, spec.removeprefix("torch."))
    if not isinstance(spec, dict):
        return spec
    shape, strides = spec["shape"], spec["stride"]
    span = (
        spec["offset"]
        + 1
        + sum(max(extent - 1, 0) * stride for extent, stride in zip(shape, strides, strict=True))
    )
    dtype = getattr(torch, spec["dtype"])
    pattern = torch.rand(min(span, 65521), generator=generator) * 2 + 0.125
    pattern = (
        pattern > 1 if dtype == torch.bool else (pattern - 1 if pattern.numel() > 1 else pattern).to(dtype)
    )
    return pattern.repeat(-(-span // pattern.numel())).as_strided(shape, strides, spec["offset"])


@pytest.mark.parametrize("record", CALLS, ids=lambda record: f"{record['model']}-{record['op']}")
def test_model_call(record, tally):
    _, name, overload = record["op"].split(".")
    generator = torch.Generator().manual_seed(0)
    args = make(record["args"], generator)
    kwargs = {key: make(value, generator) for key, value in record["kwargs"].items()}
    functional = name.removesuffix("_")
    expected = getattr(getattr(torch.ops.aten, functional), overload)(*args, **kwargs)

    out = args[0] if name != functional else make(record["out"], generator)
    out = tuple(out) if isinstance(out, list) else out
    (INTERNAL.get(name) or getattr(sj, functional))(*args, **kwargs, out=out)

    for actual, wanted in zip(
        *((out, expected) if isinstance(out, tuple) else ([out], [expected])), strict=True
    ):
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        if not torch.equal(actual, wanted):
            tolerance = 2e-3 if "mm" in name else 2e-6
            last_place = max(1e-5, torch.finfo(wanted.dtype).eps)
            assert torch.allclose(actual, wanted, rtol=last_place, atol=tolerance, equal_nan=True)
    tally["calls agree"] += 1
