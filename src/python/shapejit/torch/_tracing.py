"""Runs Dynamo's graph for AOTAutograd, so that the functional graph behaves as eager mode does."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import torch
from torch._C import DispatchKey
from torch._ops import OpOverload
from torch.fx import GraphModule
from torch.fx.experimental.symbolic_shapes import PropagateUnbackedSymInts
from torch.overrides import enable_reentrant_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from .. import _core
from .._core import Error
from . import _markers
from ._composites import COMPOSITES
from ._strides import Layout, with_eager_strides
from ._values import name_of, storage_of, tensors_in

# The default eps of rms_norm differs between releases, and its parts fuse just as well.
# PyTorch's contiguous is a copy or its operand, as the strides have it.
_KEPT_WHOLE = _core.operator_names().keys() - {"rms_norm", "contiguous"}
# PyTorch's own kernels for these are far faster than the parts that tracing would give.
_KEPT_FOR_PYTORCH = ("upsample_",)
# Changes of shape in place that a functional graph can follow, in a tensor that is no input.
_RESHAPES_IN_PLACE = ("squeeze_", "unsqueeze_", "t_", "transpose_")
_REFLECTIONS = {lt: gt, le: ge, gt: lt, ge: le, eq: eq, ne: ne}
_HALVES = (torch.float16, torch.bfloat16)


class Program(torch.nn.Module):  # type: ignore[misc]
    """Tracing it raises an Error that says why, if no functional graph can stand for it."""

    def __init__(self, module: GraphModule, inputs: Sequence[Any]) -> None:
        super().__init__()
        self.module = module
        self._is_parameter = [isinstance(each, torch.nn.Parameter) for each in self.arguments(inputs)]
        self.written: dict[int, int] = {}  # how often, by the position among `arguments`
        self.results: list[Layout] = []

    def arguments(self, inputs: Sequence[Any]) -> list[Any]:
        """Those of the ATen graph, which takes the module's own tensors first."""
        held = (*self.named_parameters(remove_duplicate=False), *self.named_buffers(remove_duplicate=False))
        return [*(tensor for _, tensor in held), *inputs]

    def forward(self, *inputs: Any) -> Any:
        arguments = self.arguments(inputs)
        parameters = {id(each) for each in itertools.compress(arguments, self._is_parameter)}
        # Above autograd, composite operators would be taken apart before the mode saw them.
        with torch._C._AutoDispatchBelowAutograd(), _WithEagerStrides(tensors_in(arguments)) as mode:
            results = _Interpreter(self.module, parameters).run(*inputs)
        counts = [mode.count_writes(each) if torch.is_tensor(each) else 0 for each in arguments]
        self.written = {position: count for position, count in enumerate(counts) if count}
        self.results = [Layout.of(each) for each in tensors_in(results)]
        mode.check_aliases([arguments[i] for i in self.written], tensors_in([arguments, results]))
        return results


class _Interpreter(PropagateUnbackedSymInts):  # type: ignore[misc]
    def __init__(self, module: GraphModule, parameters: set[int]) -> None:
        super().__init__(module)
        self._parameters = parameters  # by id

    def call_function(self, target: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Python runs `x > w` as `w < x` where `w` is of a subclass, and so the result has w's strides."""
        if target in _REFLECTIONS and [id(each) in self._parameters for each in args] == [False, True]:
            target, args = _REFLECTIONS[target], args[::-1]
        return super().call_function(target, args, kwargs)


class EagerSemantics(TorchDispatchMode):  # type: ignore[misc]
    """Sees each ATen call before it is made functional."""

    def __init__(self, inputs: list[torch.Tensor]) -> None:
        super().__init__()
        self._inputs = set(map(storage_of, inputs))
        # Each holds on to its tensors, so that their keys stay unique.
        self._written: dict[int, list[torch.Tensor]] = {}  # the target of each write, by storage
        self._irregular_views: dict[int, torch.Tensor] = {}  # by id
        self._addresses_storage = False

    def count_writes(self, tensor: torch.Tensor) -> int:
        return len(self._written.get(storage_of(tensor), []))

    def check_aliases(self, written_inputs: list[torch.Tensor], visible: list[torch.Tensor]) -> None:
        """AOTAutograd would make such views from strides and offsets that no guard covers."""
        if self._addresses_storage and self._written:
            raise Error("it both writes to a tensor and calls as_strided")
        inputs = {storage_of(each): each for each in written_inputs}
        if any(inputs.get(storage_of(each), each) is not each for each in visible):
            raise Error("it writes to an input of which another input or a result is a view")

    def __torch_dispatch__(self, operator: OpOverload, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.namespace == "prim":  # a question about a tensor, such as its device
            return operator(*args, **kwargs)
        if (result := self._take_apart(operator, args, kwargs)) is not NotImplemented:
            return result
        if torch.Tag.inplace_view in operator.tags:
            return self._change_layout(operator, args, kwargs)
        if operator._schema.is_mutable:
            result = self._write(operator, args, kwargs)
        elif operator.is_view:
            return self._view(operator, args, kwargs)
        elif not operator._schema.returns:
            return _markers.for_its_effect(operator)(*args, **kwargs)
        else:
            traced = _markers.whole(operator) if _stays_whole(operator, args) else operator
            result = self._laid_out(traced(*args, **kwargs), operator, args, kwargs)
        if _may_have_effects(operator, tensors_in((args, kwargs))) and (tensors := tensors_in(result)):
            _markers.keep(tensors[0])  # AOTAutograd drops a call whose results nothing reads.
        return result

    def _laid_out(self, result: Any, operator: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        return result

    def _take_apart(self, operator: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        """The result of a composite call whose parts have passed through this mode, or NotImplemented."""
        if _stays_whole(operator, args) or not (operator in COMPOSITES or _is_composite(operator)):
            return NotImplemented
        with self, _autocast_for_parts_of(operator):
            result = COMPOSITES[operator](*args, **kwargs) if operator in COMPOSITES else NotImplemented
            if result is NotImplemented and _is_composite(operator):
                result = operator.decompose(*args, **kwargs)
        if name_of(operator) in ("to", "type_as") and result is args[0] and result.dtype in _HALVES:
            _markers.round_to_dtype(result)
        return result

    def _view(self, operator: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        self._addresses_storage |= name_of(operator) == "as_strided"
        if self._is_irregular(args[0]) or name_of(operator) in ("expand", "unfold"):
            self._irregular_views.update((id(each), each) for each in tensors_in(result))
        return result

    def _change_layout(self, operator: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        if name_of(operator) not in _RESHAPES_IN_PLACE or storage_of(args[0]) in self._inputs:
            raise Error(f"{name_of(operator)} changes a tensor's shape or strides in place")
        return operator(*args, **kwargs)

    def _is_irregular(self, tensor: torch.Tensor) -> bool:
        """Whether it, or a view on the way to it, may show one element in several places."""
        return id(tensor) in self._irregular_views or Layout.of(tensor).may_overlap_itself()

    def _write(self, operator: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        targets, sources = _targets_and_sources(operator, args, kwargs)
        for target in targets:
            if self._is_irregular(target) or any(_may_collide(operator, target, each) for each in sources):
                raise Error(f"{name_of(operator)} writes to memory that its operands may share")
            self._written.setdefault(storage_of(target), []).append(target)
        if operator is torch.ops.aten.copy_.default:
            return operator(*args, **kwargs)
        # The functional form of a write chooses its own strides, but that of copy_ keeps its target's.
        is_out = any(each.is_out for each in operator._schema.arguments)
        copies = {id(each): each.clone() for each in targets if is_out or not Layout.of(each).is_row_major()}
        args, kwargs = tree_map_only(torch.Tensor, lambda each: copies.get(id(each), each), (args, kwargs))
        result = operator(*args, **kwargs)
        originals = {}
        for target in targets:
            if (copy := copies.get(id(target))) is not None:
                if Layout.of(copy).shape != Layout.of(target).shape:
                    raise Error(f"{name_of(operator)} resizes its output")
                originals[id(copy)] = target.copy_(copy)
        return tree_map_only(torch.Tensor, lambda each: originals.get(id(each), each), result)


class _WithEagerStrides(EagerSemantics):
    def _laid_out(self, result: Any, operator: OpOverload, args: Any, kwargs: dict[str, Any]) -> Any:
        return with_eager_strides(result, operator, args, kwargs)


@contextlib.contextmanager
def _autocast_for_parts_of(operator: OpOverload) -> Iterator[None]:
    """A mode runs with autocast off. Eager mode casts the parts of a call, unless it has cast the whole."""
    done = torch._C.DispatchKeySet(DispatchKey.ADInplaceOrView)
    if operator.is_view and not operator.has_kernel_for_dispatch_key(DispatchKey.ADInplaceOrView):
        done = done.remove(DispatchKey.ADInplaceOrView)  # Only its parts tell autograd whose view it is.
    if operator.has_kernel_for_dispatch_key(DispatchKey.AutocastCPU):
        done = done.add(DispatchKey.AutocastCPU)
    with enable_reentrant_dispatch(), torch._C._ExcludeDispatchKeyGuard(done):
        yield


def _is_composite(operator: OpOverload) -> bool:
    key = DispatchKey.CompositeImplicitAutograd
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key))


def _stays_whole(operator: OpOverload, args: Any) -> bool:
    name = name_of(operator)
    is_functional = not (operator.is_view or operator._schema.is_mutable)
    is_wanted = operator.namespace == "aten" and (name in _KEPT_WHOLE or name.startswith(_KEPT_FOR_PYTORCH))
    return is_wanted and is_functional and _is_composite(operator) and not _does_more_than_it_says(name, args)


def _does_more_than_it_says(name: str, args: Any) -> bool:
    """Whether a call with a functional schema writes, gives a view, or has parts that autocast changes."""
    if name == "batch_norm":
        return bool(args[5])  # in training, it updates the running statistics
    if name == "einsum" and len(args[1]) == 1 and not _sums_a_letter(args[0]):
        return True
    if name not in ("einsum", "tensordot"):
        return False
    with enable_reentrant_dispatch():
        return bool(torch.is_autocast_enabled("cpu"))


def _sums_a_letter(equation: str) -> bool:
    operands, arrow, result = equation.partition("->")
    letters = [*filter(str.isalpha, operands)]
    return any(letter not in result for letter in letters) if arrow else len(set(letters)) < len(letters)


def _may_have_effects(operator: OpOverload, operands: list[torch.Tensor]) -> bool:
    """Whether it may draw random numbers, or raise an error for an index or a divisor."""
    if operator.namespace != "aten" or torch.Tag.nondeterministic_seeded in operator.tags:
        return True
    return not all(each.is_floating_point() for each in operands)


def _targets_and_sources(
    operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
    targets: list[torch.Tensor] = []
    sources: list[torch.Tensor] = []
    for position, parameter in enumerate(operator._schema.arguments):
        tensors = tensors_in(args[position] if position < len(args) else kwargs.get(parameter.name))
        is_target = parameter.alias_info is not None and parameter.alias_info.is_write
        (targets if is_target else sources).extend(tensors)
    return targets, sources


def _may_collide(operator: OpOverload, target: torch.Tensor, source: torch.Tensor) -> bool:
    """Where a write overlaps what it reads, eager mode raises an error or reads some of the new values."""
    if storage_of(target) != storage_of(source):
        return False
    is_elementwise = torch.Tag.pointwise in operator.tags or operator is torch.ops.aten.copy_.default
    places = [
        (str((each.shape, each.stride(), each.storage_offset())), each.dtype) for each in (target, source)
    ]
    return not (is_elementwise and places[0] == places[1])
