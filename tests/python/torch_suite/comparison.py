"""Judges one call against PyTorch: its refusal, or its shape, dtype and values."""

import math
import warnings

import torch
from cases import SOURCES
from differences import (
    KINDS_OF_OUTCOME,
    KINDS_OF_VALUE,
    MATMULS,
    OUTCOMES_OF_RELEASE,
    REDUCTIONS,
    ROUNDED_ONCE,
    VALUES_OF_RELEASE,
    Call,
)

import shapejit as sj


def attempt(function, args, kwargs, refusals):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*args, **kwargs)
    except refusals as error:
        return error


def with_constants(operator):
    """The same operator inside a fused function, where its numbers are built into the code."""

    def call(*args, **kwargs):
        if operator in (sj.cat, sj.stack) and args and isinstance(args[0], list | tuple):
            return sj.fuse(lambda *traced: operator(traced, *args[1:], **kwargs))(*args[0])
        if operator is sj.einsum:
            return sj.fuse(lambda *traced: operator(args[0], traced))(*args[1])
        if operator in (sj.index, sj.index_put):
            return index_by_traced(operator, *args, **kwargs)
        slots = {**dict(enumerate(args)), **kwargs}
        tensors = [slot for slot, value in slots.items() if torch.is_tensor(value)]

        def body(*traced):
            values = slots | dict(zip(tensors, traced, strict=True))
            positional = [values.pop(position) for position in range(len(args))]
            return operator(*positional, **values)

        return sj.fuse(body)(*(slots[slot] for slot in tensors))

    return call


def index_by_traced(operator, x, indices, *values, **options):
    def body(x, *traced):
        return operator(x, traced[: len(indices)], *traced[len(indices) :], **options)

    return sj.fuse(body)(x, *indices, *values)


def compare(name, reference, args, kwargs, tally):
    """Gives a description of each fault that no documented difference explains."""
    operator = getattr(sj, name)
    expected = attempt(
        reference, args, kwargs, (RuntimeError, TypeError, ValueError, IndexError, AttributeError)
    )
    if isinstance(expected, tuple):
        return [
            fault
            for i, each in enumerate(expected)
            for fault in compare_one(
                name, result_of(operator, i), result_of(reference, i), each, args, kwargs, tally
            )
        ]
    return compare_one(name, operator, reference, expected, args, kwargs, tally)


def result_of(function, index):
    return lambda *args, **kwargs: function(*args, **kwargs)[index]


def compare_one(name, operator, reference, expected, args, kwargs, tally):
    ways = {"eager": operator}
    if sj._core.operator_names()[name] or not all(map(torch.is_tensor, (*args, *kwargs.values()))):
        ways["fused"] = with_constants(operator)
    if name in SOURCES:
        ways = {"fused": lambda *args, **kwargs: sj.fuse(lambda _: operator(*args, **kwargs))(torch.empty(1))}
    refusals = (sj.Error, TypeError) if isinstance(expected, TypeError) else sj.Error
    verdicts, faults = set(), []
    for way, function in ways.items():
        call = Call(name, args, kwargs, expected, attempt(function, args, kwargs, refusals))
        explanations, fault = judge(call, reference)
        verdicts |= explanations
        if fault:
            faults.append(f"{way} {call}: {fault}")
    tally["calls"] += 1
    if faults:
        tally["FAULTS"] += 1
    elif not verdicts:
        tally["refused by both" if isinstance(expected, Exception) else "agree"] += 1
    else:
        tally[f"differ as documented: {min(verdicts)}"] += 1
    return faults


def judge(call, reference):
    """The documented differences that the call shows, and what is left unexplained."""
    expected, actual = call.expected, call.actual
    if call.torch_refuses and call.we_refuse:
        return set(), None
    if (
        call.torch_refuses
        or call.we_refuse
        or not torch.is_tensor(actual)
        or (actual.shape, actual.dtype) != (expected.shape, expected.dtype)
    ):
        kinds = KINDS_OF_OUTCOME | OUTCOMES_OF_RELEASE
        explanations = {title for title, applies in kinds.items() if applies(call)}
        return (
            explanations,
            None if explanations else f"PyTorch gives {brief(expected)}; we give {brief(actual)}",
        )
    if torch.equal(bits_of(actual), bits_of(expected)):
        return set(), None

    wrong = ~agrees(call, expected)
    explanations = set()
    if wrong.any() and actual.is_floating_point():
        better = wrong & agrees(call, in_double(call, reference))
        if better.any():
            explanations.add(ROUNDED_ONCE)
            wrong &= ~better
    for title, explains in (KINDS_OF_VALUE | VALUES_OF_RELEASE).items():
        if wrong.any() and (explained := wrong & explains(call)).any():
            explanations.add(title)
            wrong &= ~explained
    if not wrong.any():
        return explanations, None
    index = tuple(wrong.nonzero()[0].tolist())
    operands = [call.operand(i)[index].item() for i in call.pointwise_operands()]
    return (
        explanations,
        f"on {operands} PyTorch gives {expected[index].item()}; we give {actual[index].item()}",
    )


def agrees(call, expected):
    """Element by element: within a few units in the last place of the result or, for a sum, of its terms."""
    actual = call.actual
    if isinstance(expected, Exception):
        return torch.zeros_like(actual, dtype=torch.bool)
    if not actual.is_floating_point():
        return actual == expected
    limits = torch.finfo(actual.dtype)
    units = 1 if actual.element_size() == 2 else 8
    floor = limits.tiny * limits.eps
    if call.name in MATMULS:
        floor = 1000 * torch.finfo(torch.promote_types(actual.dtype, torch.float32)).eps * units
    if call.name in REDUCTIONS:
        floor = 8 * torch.finfo(torch.promote_types(actual.dtype, torch.float32)).eps * size_of_terms(call)
    wide = torch.promote_types(actual.dtype, torch.float32)
    expected = expected.to(actual.dtype).to(wide)
    close = torch.isclose(actual.to(wide), expected, rtol=units * limits.eps, atol=floor, equal_nan=True)
    return close & ~((actual == 0) & (expected == 0) & (actual.signbit() != expected.signbit()))


def size_of_terms(call):
    """A bound on what may cancel in one element of a reduction's result."""
    sizes = [
        tensor.double().abs().nan_to_num(0, 0).amax().item() for tensor in call.tensors if tensor.numel()
    ]
    if call.name == "batch_norm":
        sizes.append(call.args[4].double().abs().amin().item() ** -0.5)
    terms = call.args[0].numel() // max(call.actual.numel(), 1) if call.name.endswith("sum") else 1
    return 0 if call.name in ("softmax", "var", "std") else terms * math.prod(max(size, 1) for size in sizes)


def bits_of(tensor):
    return tensor.view({1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.element_size()])


def in_double(call, reference):
    def widen(value):
        if isinstance(value, list):
            return [*map(widen, value)]
        is_number = torch.is_tensor(value) and value.dtype != torch.bool
        return value.double() if is_number else value

    kwargs = {key: widen(value) for key, value in call.kwargs.items()}
    return attempt(reference, [widen(value) for value in call.args], kwargs, RuntimeError)


def brief(outcome):
    if isinstance(outcome, Exception):
        return repr(str(outcome).partition("\n")[0][:150])
    return f"{outcome.dtype}{list(outcome.shape)}" if torch.is_tensor(outcome) else repr(outcome)
