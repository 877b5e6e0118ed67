"""Turns a whole functional graph into terms over its inputs and constants, or says what prevents that."""

import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import sympy
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import GraphModule, Node, map_arg

from .._core import Error
from ._converters import (
    NO_SUCH_OPERATOR,
    convert,
    convert_results,
    dynamic_extents_squeezed,
    is_split,
    needs_its_rank,
)
from ._declarations import InexactSize, Sizes
from ._decompositions import decomposition_of
from ._quantized import quantized_weight
from ._retracing import CHECKS_DATA, is_guessed, origin_of, trace
from ._terms import Apply, Term, apply, leaves
from ._values import SYMBOLIC, Size, is_tensor, name_of, size_of, value_of

aten = torch.ops.aten
# Python's functions of floats that follow from sizes, where shapejit's have other names.
_ON_FLOATS = {"truediv": "div", "sym_max": "maximum", "sym_min": "minimum", "_sym_sqrt": "sqrt"}
_ON_FLOATS |= {name: name for name in ("add", "sub", "mul", "neg", "pow", "sqrt")}


class Constant(NamedTuple):
    name: str
    value: Any  # a tensor, or a quantized Packed


class Translation:
    def __init__(
        self, module: GraphModule, constants: dict[Node, Constant], mode: FakeTensorMode, sizes: Sizes
    ) -> None:
        self.steps: dict[Node, Term] = {}  # each after its operands
        self.constants = constants
        self.refusals: dict[Node, str] = {}  # by the call in the exported graph
        self._module, self._mode, self._sizes = module, mode, sizes
        self._fixed = set(constants)  # the nodes that neither an input nor a size affects
        self._values: dict[Node, Any] = {node: each.value for node, each in constants.items()}

    def translate(self, nodes: Iterable[Node]) -> None:
        """Takes nodes in the graph's order."""
        for node in nodes:
            try:
                self._place(node, ())
            except Error as error:
                if is_guessed(node) and str(error) != NO_SUCH_OPERATOR:
                    continue  # Its operands are stand-ins.
                part = "" if _name(node) == _name(origin_of(node)) else f"it needs {_name(node)}, and "
                self.refusals.setdefault(origin_of(node), part + str(error).partition("\n")[0])

    def _place(self, node: Node, wholes: tuple[Any, ...]) -> None:
        """`wholes` are the operators in whose decompositions it lies."""
        if node.op == "get_attr":
            self._hold(node, "constant", getattr(self._module, node.target))
        if node.op != "call_function":
            return
        if self._fixed.issuperset(node.all_input_nodes) and _is_repeatable(node) and not is_guessed(node):
            self._fixed.add(node)
        if is_split(node) or (node.target is operator.getitem and not is_split(node.args[0])):
            return  # It is placed with the call whose result it takes.
        if isinstance(value_of(node), SYMBOLIC):
            self.steps[node] = self._number(node)
            return
        if node in self._fixed and (packed := quantized_weight(node, self._evaluate)) is not None:
            self.constants[node] = Constant(self._name_of_source(node), packed)
            return
        try:
            self._convert(node)
        except InexactSize:
            raise
        except Error as error:
            if not self._compute(node) and not self._decompose(node, wholes):
                raise Error(_reason_for(node) or str(error)) from None

    def _convert(self, node: Node) -> None:
        symbols = self._sizes.names.keys()
        if isinstance(value_of(node), tuple | list):
            terms = convert_results(node, symbols)
        else:
            terms = {node: convert(node, symbols)}
        for leaf in leaves([*terms.values()]):
            if isinstance(leaf, Size):
                self._sizes.spell(leaf.expression)
        if (
            (extents := dynamic_extents_squeezed(node))
            and needs_its_rank(node)
            and not _is_only_written(node)
        ):
            for extent in extents:
                self._sizes.require(sympy.Ne(extent.expression, 1))
        for each, term in terms.items():
            self.steps[each] = self._with_constants_apart(node, term)

    def _number(self, node: Node) -> Term:
        """Floats follow the graph, since a symbolic expression may have regrouped their arithmetic."""
        size = size_of(value_of(node))
        if not isinstance(size, Size):
            return size
        if not isinstance(value_of(node), torch.SymFloat):
            self._sizes.spell(size.expression)
            return apply("ne", size, 0) if isinstance(value_of(node), torch.SymBool) else size
        if node.target is torch.sym_float:
            return apply("mul", node.args[0], 1.0)
        if (name := _ON_FLOATS.get(name_of(node.target))) is None:
            raise Error("shapejit has no such function of sizes")
        if name == "div" and _may_be_zero(node.args[1]):
            # Python would raise here, so the code has a branch for it. That of `interpolate` gives 0.
            return apply("where", apply("eq", node.args[1], 0), 0.0, apply(name, *node.args))
        return apply(name, *node.args)

    def _with_constants_apart(self, node: Node, term: Term) -> Term:
        """Loading folds work on weights alone, which leaves one multiply-add of a batch norm."""
        if not isinstance(term, Apply) or term.name != "batch_norm":
            return term
        x, weight, bias, mean, variance, _, _, eps, _ = term.args
        if not self._fixed.issuperset(filter(is_tensor, term.args[1:])):
            return term
        dtype = value_of(node).dtype
        wide = torch.promote_types(dtype, torch.float32)

        def per_channel(vector: Node) -> Term:
            shaped = apply("reshape", vector, [-1] + [1] * (value_of(x).dim() - 2))
            return shaped if value_of(vector).dtype == wide else apply("to", shaped, wide)

        deviation = apply("sqrt", apply("add", per_channel(variance), eps))
        scale = apply("div", 1 if weight is None else per_channel(weight), deviation)
        shift = apply("sub", 0 if bias is None else per_channel(bias), apply("mul", per_channel(mean), scale))
        normal = apply("addcmul", shift, x, scale)
        return normal if dtype == wide else apply("to", normal, dtype)

    def _name_of_source(self, node: Node) -> str:
        while node not in self.constants and node.all_input_nodes:
            node = node.all_input_nodes[0]
        return self.constants[node].name if node in self.constants else "constant"

    def _compute(self, node: Node) -> bool:
        """Has PyTorch make a call on constants, and keeps its results as weights."""
        if node not in self._fixed:
            return False
        name, value = f"{self._name_of_source(node)}.{_name(origin_of(node))}", self._evaluate(node)
        if isinstance(value, tuple | list):
            for user in node.users:
                self._hold(user, name, value[user.args[1]])
        elif value is not None:
            self._hold(node, name, value)
        return True

    def _evaluate(self, node: Node) -> Any:
        values = dict(self._values)
        for each in needed_for([node], known=values):
            with torch.no_grad():
                target = aten.reshape.default if each.target is aten.view.default else each.target
                values[each] = target(*map_arg(each.args, values.get), **map_arg(each.kwargs, values.get))
        return values[node]

    def _hold(self, node: Node, name: str, value: torch.Tensor) -> None:
        node.meta.setdefault("val", self._mode.from_tensor(value, static_shapes=True))
        self.constants[node], self._values[node] = Constant(name, value), value
        self._fixed.add(node)

    def _decompose(self, node: Node, wholes: tuple[Any, ...]) -> bool:
        if node.target in wholes or (module := self._traced_parts(node)) is None:
            return False
        for part in self._inline(module, node):
            try:
                self._place(part, (*wholes, node.target))
            except InexactSize:
                raise
            except Error:
                return False
        return True

    def _traced_parts(self, node: Node) -> GraphModule | None:
        if (decomposition := decomposition_of(node.target)) is None:
            return None
        operands = node.all_input_nodes

        def call(*values: Any) -> Any:
            look_up = dict(zip(operands, values, strict=True)).get
            result = decomposition(*map_arg(node.args, look_up), **map_arg(node.kwargs, look_up))
            if result is NotImplemented or result is None:
                raise NotImplementedError
            return result

        try:
            return trace(self._mode, call, [*map(value_of, operands)])[0]
        except Exception:
            return None

    def _inline(self, module: GraphModule, whole: Node) -> list[Node]:
        """Puts the module's nodes in the place of the call, and gives those that are needed."""
        graph = self._module.graph
        copies = dict(zip(module.graph.find_nodes(op="placeholder"), whole.all_input_nodes, strict=True))
        operands = set(copies.values())
        with graph.inserting_before(whole):
            results = graph.graph_copy(module.graph, copies)
        for original, copy in copies.items():
            if copy not in operands:
                copy.meta["origin"] = origin_of(whole)
            if original.op == "get_attr":
                self._hold(copy, "constant", getattr(module, original.target))
        if isinstance(results, Node):
            taken = {whole: results}
        else:
            taken = {user: results[user.args[1]] for user in whole.users if user.users}
        for node, result in taken.items():
            node.replace_all_uses_with(result)
        return needed_for(taken.values(), known={*operands, *self.constants})


def needed_for(results: Iterable[Node], known: Iterable[Node] = ()) -> list[Node]:
    """The nodes that give these, in the graph's order. An integer follows from the inputs' shapes alone."""
    needed, known, unvisited = set(), set(known), list(results)
    while unvisited:
        if (node := unvisited.pop()) not in needed and node not in known:
            needed.add(node)
            if not isinstance(value_of(node), torch.SymInt | torch.SymBool):
                unvisited += node.all_input_nodes
    return sorted(needed)


def _is_only_written(node: Node) -> bool:
    """Into a tensor, to whose shape it then broadcasts with or without its extents of 1."""
    return all(user.target is aten.copy.default and user.args[0] is not node for user in node.users)


def _may_be_zero(number: Any) -> bool:
    """As `n - 1` is at an extent of 1, which tracing takes none to be."""
    size = size_of(value_of(number)) if isinstance(number, Node) else number
    return isinstance(size, Size) and bool(size.expression.has(sympy.Add))


def _is_repeatable(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()) or (
        name_of(node.target) == "scaled_dot_product_attention" and not any(node.args[4:5])
    )


def _reason_for(node: Node) -> str | None:
    if not _is_repeatable(node):
        return "it draws random numbers; if it is dropout, export the model in eval() mode"
    return CHECKS_DATA if "assert" in name_of(node.target) else None


def _name(node: Node) -> str:
    return name_of(node.target)
