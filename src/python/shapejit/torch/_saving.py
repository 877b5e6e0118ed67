"""Saves an exported program as one function and its weights."""

import collections
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from .. import _core
from .._core import Error
from .._dtypes import as_dtype
from .._expr import Trace
from ._declarations import Sizes, is_dynamic
from ._retracing import Replay, trace
from ._storing import Stored, store
from ._strides import Layout
from ._terms import Term, apply, nodes_in, record
from ._translation import Constant, Translation, needed_for
from ._values import SYMBOLIC, Size, hint_of, is_tensor, name_of, tensors_in, value_of

# Leaves room for a number within the 128 bytes of a name in the text form.
_LONGEST_NAME = 100
_RESERVED_NAMES = ("inf", "nan", "True", "False", "None", "assert", "out", *_core.DType.__members__)


def save(
    program: ExportedProgram,
    path: str | os.PathLike[str],
    *,
    quantize: str | None = None,
    activations: str = "f32",
) -> None:
    """Writes the result of `torch.export.export` as one safetensors file, which `shapejit.load` runs.

    `quantize` rounds the weights of linear layers to "q4_0", "q8_0" or "int8". `activations` is as for
    `shapejit.quantize`. If shapejit cannot run some calls, the Error names them all, and nothing is written.
    """
    if not isinstance(program, ExportedProgram):
        raise TypeError(f"save: expected the result of torch.export.export, not {type(program).__name__}")
    if any(map(is_traceable_wrapper_subclass, program.state_dict.values())):
        program = program.run_decompositions({})  # which leaves the plain tensors that they hold
    try:
        model = _Model(program)
        steps, weights = store(model.steps, model.constants, quantize, activations)
        function = model.function(steps, weights)
    except Error as error:
        raise Error(f"save: {error}") from None
    _warn_of_merged_inputs(program, model.inputs)
    example = [[*map(hint_of, value_of(each).shape)] for each in model.inputs.values()]
    names = _Names(reserved=["__metadata__"])
    stored = [(names.unique(each.name), each.value) for each in weights.values()]
    _core.save(os.fspath(path), function, stored, example, as_dtype(torch.get_default_dtype()))


class _Model:
    """An exported program as terms. Making one raises an Error that lists what prevents that."""

    def __init__(self, program: ExportedProgram) -> None:
        self._program = program
        self._names = _Names(_RESERVED_NAMES)
        self._placeholders = program.graph.find_nodes(op="placeholder")
        constants = _constants_of(program)
        inputs = [each for each in self._placeholders if each not in constants and _is_input(each)]
        self.inputs = {self._names.identifier(each.name): each for each in inputs}
        self._sizes = Sizes(self._dynamic_extents())
        self._mode = FakeTensorMode(shape_env=self._sizes.environment, allow_non_fake_inputs=True)
        self._fakes = {each: self._fake(value_of(each)) for each in self._placeholders if is_tensor(each)}
        self._inherit_conditions()

        self._refusals: dict[Node, str] = {}
        module, written = trace(self._mode, self._replay, [*self._fakes.values()])
        self._traced = dict(zip(self._fakes, module.graph.find_nodes(op="placeholder"), strict=True))
        (output,) = module.graph.find_nodes(op="output")
        # The operands of a refused call have lost their reader, so only a sound graph has unneeded nodes.
        if not self._refusals:
            module.graph.eliminate_dead_code(lambda node: node.op != "call_function" or _is_check(node))
        wanted = [*output.all_input_nodes, *filter(_is_check, module.graph.nodes)]
        nodes = [*module.graph.nodes] if self._refusals else needed_for(wanted)
        held = {self._traced[node]: each for node, each in constants.items()}
        translation = Translation(module, held, self._mode, self._sizes)
        translation.translate(nodes)
        names = [constants[node].name if node in constants else node.name for node in self._fakes]
        _refuse(self._refusals | translation.refusals, [*(names[i] for i in written), *_mutated_by(program)])

        self._results = [_as_tensor(each) for each in output.args[0] if isinstance(each, Node | int | float)]
        if not self._results:
            raise Error("the program returns no tensor")
        self.steps = _live(translation.steps, self._results)
        read = {*nodes_in([*self.steps.values(), *self._results])}
        self.constants = {node: each for node, each in translation.constants.items() if node in read}

    def function(self, steps: Mapping[Any, Term], weights: Mapping[Any, Constant]) -> _core.Program:
        trace, values = Trace(), {}
        for name, node in self.inputs.items():
            shape = [*map(self._sizes.declared, value_of(node).shape)]
            values[self._traced[node]] = trace.declare(name, as_dtype(value_of(node).dtype), shape)
        for key, (name, weight) in weights.items():
            values[key] = trace.declare(self._names.identifier(name), as_dtype(weight.dtype), [*weight.shape])
        for condition in self._sizes.conditions():
            trace.require(condition)

        def look_up(leaf: Term) -> Any:
            if isinstance(leaf, Size):
                return trace.size(self._sizes.spell(leaf.expression))
            return values[leaf] if isinstance(leaf, Node | Stored) else leaf

        for key, term in steps.items():
            values[key] = record(trace, term, look_up)
        return trace.finish(record(trace, self._results, look_up))

    def _replay(self, *tensors: torch.Tensor) -> list[Any]:
        given = dict(zip(self._fakes, tensors, strict=True))
        arguments = [given.get(each, value_of(each)) for each in self._placeholders]
        return [*Replay(self._program.graph_module, self._refusals).run(*arguments)]

    def _dynamic_extents(self) -> dict[str, torch.SymInt]:
        """Each by the name of its Dim, or else of its input and dimension."""
        extents = {}
        for name, node in self.inputs.items():
            for dim, extent in enumerate(value_of(node).shape):
                if is_dynamic(extent):
                    extents[self._names.identifier(_dim_name(extent) or f"{name}_{dim}")] = extent
        return extents

    def _fake(self, like: torch.Tensor) -> torch.Tensor:
        """It is dense, in the example's order: whether `contiguous` and `reshape` copy depends on that."""
        shape, strides = [*map(self._sizes.extent, like.shape)], Layout.of(like).strides
        order = sorted(range(like.dim()), key=lambda dim: -strides[dim])
        with self._mode:
            return torch.empty_permuted(shape, order, dtype=like.dtype, device="cpu")

    def _inherit_conditions(self) -> None:
        extents = [each for node in self.inputs.values() for each in value_of(node).shape if is_dynamic(each)]
        if not extents:
            return
        program, environment = self._program, extents[0].node.shape_env
        self._sizes.inherit(program.range_constraints, environment)
        # A program that was loaded has its guards only as code. Run on symbols, that states them again.
        is_loaded = not environment.guards and getattr(program, "_guards_code", None)
        if is_loaded and (check := getattr(program.module(), "_guards_fn", None)):
            specs = zip(self._placeholders, program.graph_signature.input_specs, strict=True)
            inputs = [node for node, spec in specs if spec.kind is InputKind.USER_INPUT]
            check(*(self._fakes.get(each, value_of(each)) for each in inputs))


class _Names:
    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)

    def unique(self, name: str) -> str:
        candidates = itertools.chain([name], (f"{name}_{i}" for i in itertools.count(1)))
        self._taken.add(free := next(each for each in candidates if each not in self._taken))
        return free

    def identifier(self, name: str) -> str:
        return self.unique(re.sub(r"^(?=\d)|\W", "_", name[-_LONGEST_NAME:], flags=re.ASCII))


def _constants_of(program: ExportedProgram) -> dict[Node, Constant]:
    held = {**program.constants, **program.state_dict}
    constants = {}
    specs = program.graph_signature.input_specs
    for node, spec in zip(program.graph.find_nodes(op="placeholder"), specs, strict=True):
        if spec.kind is InputKind.USER_INPUT:
            continue
        if not isinstance(value := held.get(spec.target), torch.Tensor):
            raise Error(f"the program holds {node.name}, which is no tensor")
        if value.is_meta or isinstance(value, torch._subclasses.FakeTensor):
            raise Error(f"{spec.target} has no values; load the model's weights before exporting it")
        constants[node] = Constant(spec.target, value.detach().cpu().resolve_neg())
    return constants


def _is_input(node: Node) -> bool:
    """Export has built in the inputs that are no tensors."""
    if isinstance(value_of(node), SYMBOLIC):
        raise Error(
            f"the input {node.name} is a number that may change; pass it as a tensor, or as an extent"
        )
    return is_tensor(node)


def _warn_of_merged_inputs(program: ExportedProgram, inputs: Mapping[str, Node]) -> None:
    tensors = tensors_in(program.example_inputs or ())
    ignored = [name for name, node in inputs.items() if not node.users]
    if ignored and len({*map(id, tensors)}) < len(tensors):
        warnings.warn(
            f"save: the program ignores {', '.join(ignored)}. Where the example gives one tensor for several "
            "inputs, export reads only one of them; give each a tensor of its own",
            stacklevel=3,
        )


def _dim_name(extent: torch.SymInt) -> str | None:
    environment = extent.node.shape_env
    sources = environment.var_to_sources.get(extent.node.expr, [])
    spellings = (each.name() if callable(each.name) else each.name for each in sources)
    names = map(environment.source_name_to_debug_name.get, spellings)
    return next((each for each in names if each and each.isidentifier()), None)


def _is_check(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and not node.target._schema.returns


def _mutated_by(program: ExportedProgram) -> list[str]:
    """A program that was made functional returns the new values."""
    specs = program.graph_signature.output_specs
    return [each.target or each.arg.name for each in specs if each.kind is not OutputKind.USER_OUTPUT]


def _as_tensor(result: Any) -> Term:
    if is_tensor(result):
        return result
    value = value_of(result) if isinstance(result, Node) else result
    kind = value.node.pytype if isinstance(value, SYMBOLIC) else type(value)
    return apply("scalar_tensor", result, dtype=as_dtype(kind))


def _live(steps: dict[Any, Term], results: Sequence[Any]) -> dict[Any, Term]:
    read = {*nodes_in(results)}
    for node, term in reversed(steps.items()):
        if node in read:
            read.update(nodes_in(term))
    return {node: term for node, term in steps.items() if node in read}


def _refuse(refusals: Mapping[Node, str], written: Sequence[str]) -> None:
    counts = collections.Counter((_operator_of(node), reason) for node, reason in refusals.items())
    lines = [f"{name}{f' x{n}' if n > 1 else ''}: {reason}" for (name, reason), n in counts.items()]
    if written:
        others = f" and {len(written) - 3} more" if len(written) > 3 else ""
        lines.append(
            f"it writes to {', '.join(written[:3])}{others}, but a saved model keeps no state and changes no "
            "input; return the new values, or export it in eval() mode"
        )
    if lines:
        raise Error("\n  ".join(["shapejit cannot run this program, so nothing was written:", *lines]))


def _operator_of(node: Node) -> str:
    namespace = getattr(node.target, "namespace", "aten")
    return name_of(node.target) if namespace == "aten" else f"{namespace}::{name_of(node.target)}"
