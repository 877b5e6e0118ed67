"""Finds the ATen call behind a node, however the model spelled it."""

import functools
import inspect
import operator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from ._values import is_tensor, tensors_of

_PYTHON_OPERATORS = {
    **{name: name for name in ("add", "sub", "mul", "pow", "matmul", "neg", "abs", "getitem")},
    **{name: name for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pos": "positive",
    "invert": "bitwise_not",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"subtract": "sub", "multiply": "mul", "divide": "div", "negative": "neg", "absolute": "abs"},
    **{"greater": "gt", "greater_equal": "ge", "less": "lt", "less_equal": "le", "not_equal": "ne"},
    **{"fix": "trunc", "expit": "sigmoid"},
}
_NAMESPACES = (torch, torch.nn.functional, torch._C._nn, torch._C._special, torch._C)
_signature = functools.cache(inspect.signature)


@dataclass(frozen=True)
class AtenCall:
    name: str  # of the functional operator
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    in_place: bool = False  # it writes its result to its first argument


def aten_call(node: Node) -> AtenCall | None:
    """None if the node is no operator of PyTorch's own."""
    target, args, kwargs = node.target, node.args, dict(node.kwargs)
    name = target if isinstance(target, str) else getattr(target, "__name__", "")
    if node.op == "call_method" and is_tensor(args[0]):
        if name.startswith("__"):
            return _python_operator(name, args)
        if name == "where" and len(args) > 1:  # the one method whose tensor is not the first argument
            args = (args[1], args[0], *args[2:])
    elif node.op != "call_function":
        return None
    elif target is getattr:
        return AtenCall(args[1], args[:1], {}) if is_tensor(args[0]) else None
    elif target is getattr(operator, name, None):
        return _python_operator(name, args)
    elif isinstance(target, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        if not str(target).startswith("aten."):
            return None
        name = name.partition(".")[0]
    elif not any(target is vars(namespace).get(name) for namespace in _NAMESPACES):
        return None
    elif inspect.isfunction(target):
        args, kwargs = _bind(target, args, kwargs)
    in_place = bool(kwargs.pop("inplace", False)) or name.endswith("_")
    name = name.rstrip("_").removeprefix("special_")
    return AtenCall(_ALIASES.get(name, name), args, kwargs, in_place)


def _python_operator(name: str, args: tuple[Any, ...]) -> AtenCall | None:
    name = name.strip("_")
    if name in _PYTHON_OPERATORS:
        return AtenCall(_PYTHON_OPERATORS[name], args, {})
    if name.startswith("i") and name[1:] in _PYTHON_OPERATORS:
        return AtenCall(_PYTHON_OPERATORS[name[1:]], args, {}, in_place=is_tensor(args[0]))
    return None


def _bind(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A wrapper in Python has the schema's names, but not always its order or its defaults."""
    bound = _signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in bound.signature.parameters.values()):
        return args, kwargs
    named = [(name, value) for name, value in bound.arguments.items() if name != "_stacklevel"]
    return tuple(value for _, value in named[:1]), dict(named[1:])


def is_pure(node: Node, call: AtenCall | None) -> bool:
    """Whether it is known to write to no tensor and to switch no mode, so that other work may pass it."""
    if call is None or call.in_place or call.kwargs.get("out") is not None:
        return False
    if call.name in ("_log_api_usage_once", "item"):
        return True
    keeps_statistics = any(word in call.name for word in ("batch_norm", "instance_norm", "fake_quant"))
    renormalizes = call.kwargs.get("max_norm") is not None
    is_mutable = isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable
    return bool(tensors_of(node)) and not (
        call.name.startswith("_") or keeps_statistics or renormalizes or is_mutable
    )


def changes_layout(call: AtenCall | None) -> bool:
    """Whether it gives a tensor another shape or other strides in place, as `t_` does."""
    packet = getattr(torch.ops.aten, f"{call.name}_", None) if call and call.in_place else None
    return packet is not None and any(
        torch.Tag.inplace_view in getattr(packet, overload).tags for overload in packet.overloads()
    )
