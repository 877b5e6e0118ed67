"""Which entries of PyTorch's op_db test each operator, and how their samples become our calls."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.testing._internal.common_methods_invocations import op_db

import shapejit as sj

DTYPES = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES += [torch.float16, torch.bfloat16, torch.float32, torch.float64]

# Variants that are another operator, or that only repeat the samples of the plain entry.
OTHER_VARIANTS = {"complex", "decomposed", "triton_optimized"}
OTHER_VARIANTS |= {"without_cudnn"}

# An operator that op_db lacks takes the samples of one with the same operands, and these further arguments.
BORROWED = {
    "_int_mm": ("mm", [{}]),
    "clip": ("clamp", [{}]),
    "gelu_backward": ("mul", [{}, {"approximate": "tanh"}]),
    "index": ("__getitem__", [{}]),
    "logit_backward": ("mul", [{}, {"eps": 0.125}]),
    "sigmoid_backward": ("mul", [{}]),
    "silu_backward": ("mul", [{}]),
    "tanh_backward": ("mul", [{}]),
    "threshold_backward": ("mul", [{"threshold": 1}]),
}

# These take no tensor, so they are called inside a function that does.
SOURCES = {"arange", "full", "ones", "scalar_tensor", "zeros"}
PLACEMENTS = {"device", "layout", "requires_grad"}


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    info: object
    reference: Callable
    extra: tuple = ()

    def __str__(self):
        return "-".join(filter(None, [self.name, self.info.variant_test_name, *dict(self.extra)]))

    def calls(self, dtype):
        """The arguments of each of the entry's reference inputs, in the order of ATen's schema."""
        torch.manual_seed(zlib.crc32(f"{self} {dtype}".encode()))
        # As OpInfo.reference_inputs, without its walk of the stack for each sample.
        source = self.info.reference_inputs_func or self.info.sample_inputs_func
        try:
            samples = list(source(self.info, "cpu", dtype, False))
        except (RuntimeError, ValueError, TypeError, AssertionError):
            if self.info.supports_dtype(dtype, "cpu"):
                raise
            # Some entries make inputs only in the dtypes that their operator takes.
            usual = torch.float32 if self.info.supports_dtype(torch.float32, "cpu") else torch.int32
            samples = [
                sample.transform(
                    lambda value: value.to(dtype) if getattr(value, "dtype", None) == usual else value
                )
                for sample in source(self.info, "cpu", usual, False)
            ]
        return self._calls_of(samples)

    def refused_calls(self):
        return self._calls_of(error.sample_input for error in self.info.error_inputs_func(self.info, "cpu"))

    def _calls_of(self, samples):
        return [call for call in map(self._call_of, samples) if call is not None]

    def _call_of(self, sample):
        args, kwargs = [sample.input, *sample.args], {**sample.kwargs, **dict(self.extra)}
        kwargs.pop("memory_format", None)  # it changes no value, and here out= chooses a layout
        if self.name in SOURCES or self.name.endswith("_like"):
            kwargs = {key: value for key, value in kwargs.items() if key not in PLACEMENTS}
        if self.name in ("zeros", "ones", "full") and isinstance(args[0], int):
            args[0] = [args[0]]
        if self.name == "where":
            args[:2] = args[1], args[0]
        if self.name == "to":
            dtypes = [getattr(value, "dtype", value) for value in args[1:]]
            args[1:] = [dtype for dtype in dtypes if dtype in DTYPES] or [args[0].dtype]
        if self.name == "embedding":
            if (
                kwargs.get("max_norm") is not None
            ):  # with which torch.nn.functional first writes to the weight
                return None
            kwargs = {key: value for key, value in kwargs.items() if "norm" not in key and value is not None}
        if self.name == "index":
            return _index_call(*args)
        if self.name == "einsum":
            args.reverse()
        if self.name == "batch_norm":
            args[1:] = *args[3:], *args[1:3], kwargs.pop("training", False)
            args += [kwargs.pop("momentum", 0.1), kwargs.pop("eps", 1e-5), False]
        if self.name.startswith("adaptive_avg_pool") and args[1:] and isinstance(args[1], tuple):
            extents = args[0].shape[-len(args[1]) :]  # which torch.nn.functional takes for None
            args[1] = [own if size is None else size for size, own in zip(args[1], extents, strict=True)]
        if self.name.startswith("max_pool"):
            kwargs.pop("return_indices", None)  # with which torch.nn.functional calls another operator
            kwargs = {key: [] if value is None else value for key, value in kwargs.items()}  # for its stride
        if self.name in BORROWED and self.name != "clip" and not all(map(torch.is_tensor, args)):
            return None
        return args, kwargs


def _index_call(x, index):
    """From a sample of __getitem__, if that has tensors or lists, and otherwise only whole dimensions."""
    is_older_tuple = isinstance(index, list) and not all(isinstance(item, int) for item in index)
    items = index if isinstance(index, tuple) or is_older_tuple else (index,)
    if not all(isinstance(item, list | torch.Tensor) or item == slice(None) for item in items):
        return None
    indices = [None if isinstance(item, slice) else torch.as_tensor(item) for item in items]
    return ([x, indices], {}) if any(map(torch.is_tensor, indices)) else None


def all_cases():
    for name in sj._core.operator_names():
        entry, extras = BORROWED.get(name, (name.replace("log_sigmoid", "logsigmoid"), [{}]))
        entry = entry.replace("linalg_", "linalg.")
        infos = [
            info
            for info in op_db
            if info.name in (entry, f"nn.functional.{entry}") and info.variant_test_name not in OTHER_VARIANTS
        ]
        for info in infos:
            for extra in extras:
                yield Case(name, info, reference_of(name, info), tuple(extra.items()))


def reference_of(name, info):
    if name in BORROWED:
        return getattr(torch.ops.aten, name)
    return getattr(torch, name) if name in ("batch_norm", "einsum", "embedding", "where") else info.op


CASES = list(all_cases())
