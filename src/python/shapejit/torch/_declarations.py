"""The sizes of an exported program and the conditions on them, as the text form spells them."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils._sympy.functions import FloorDiv

from .._core import Error

# PyTorch traces as if no extent were 0 or 1, and yet lets an exported program take those.
_LEAST_TRACED_EXTENT = 2
# A size times a float is exact in f64 if the float's denominator is a power of two up to this.
_LARGEST_EXACT_DENOMINATOR = 2**16
# A condition that adds a number beyond this checks for an overflow, which no size of an array comes near.
_LARGEST_SIZE = 2**62
_INFIX = {"Mul": "*", "FloorDiv": "//", "CleanDiv": "//", "Mod": "%", "PythonMod": "%"}
_INFIX |= {"And": "&", "Or": "|"}
# The parts of PyTorch that find the shapes and strides of results.
_SHAPE_RULES = {"_export", "_library", "_meta_registrations.py", "_ops.py", "_prims", "_prims_common"}
_SHAPE_RULES |= {"_refs", "_subclasses", "fx", "utils"}


class InexactSize(Error):
    pass


class Sizes:
    """A symbol for each dynamic extent of the inputs.

    They belong to a ShapeEnv of their own, since tracing changes one, and the caller keeps the program's.
    """

    def __init__(self, extents: Mapping[str, torch.SymInt]) -> None:
        """`extents` are the program's, by the name that each is to have."""
        self.environment = ShapeEnv(duck_shape=False)
        self.names: dict[str, str] = {}  # of each symbol
        self._extents: dict[Any, torch.SymInt] = {}  # by the program's expression
        for name, extent in extents.items():
            if extent.node.expr not in self._extents:
                self._extents[extent.node.expr] = self._new_extent(name, extent.node.hint)
        self._symbols = {old: new.node.expr for old, new in self._extents.items()}
        self._roots = {old: new for old, new in self._symbols.items() if old.is_Symbol}
        self._conditions = [self._relate(old, new) for old, new in self._symbols.items() if not old.is_Symbol]

    def extent(self, old: Any) -> Any:
        """What stands for an input's extent while the program is traced again."""
        return self._extents[old.node.expr] if is_dynamic(old) else int(old)

    def declared(self, old: Any) -> int | str:
        return self.names[self._symbols[old.node.expr].name] if is_dynamic(old) else int(old)

    def spell(self, expression: Any) -> str:
        try:
            return _spelled(expression, self.names)
        except (KeyError, NotImplementedError):
            readable = expression.xreplace({each: self._named(each) for each in expression.free_symbols})
            raise InexactSize(f"a size needs more than exact arithmetic on integers: {readable}") from None

    def inherit(self, ranges: Mapping[Any, Any], environment: ShapeEnv) -> None:
        """Takes on the conditions under which the program was exported."""
        conditions = [*_bounds(ranges), *_guards(environment)]
        for condition in map(environment.replace, conditions):
            if condition.free_symbols <= self._roots.keys():  # The others concern strides, or data.
                self._conditions.append(condition.xreplace(self._roots))

    def require(self, condition: Any) -> None:
        self._conditions.append(condition)

    def conditions(self) -> list[str]:
        """The program's, and those on which tracing has relied since."""
        conditions = [*self._conditions, *_guards(self.environment)]
        return [*dict.fromkeys(self._spell_condition(each) for each in conditions if _can_fail(each))]

    def _spell_condition(self, condition: Any) -> str:
        """Where PyTorch has built in a float that it computed from sizes, those keep the example's values."""
        try:
            return self.spell(condition)
        except InexactSize:
            if not isinstance(condition, sympy.Eq):
                raise
        examples = {each.node._expr: each.node.hint for each in self._extents.values()}
        return self.spell(sympy.And(*(sympy.Eq(each, examples[each]) for each in condition.free_symbols)))

    def _named(self, symbol: Any) -> Any:
        return sympy.Symbol(self.names.get(symbol.name, symbol.name), **symbol.assumptions0)

    def _new_extent(self, name: str, example: int) -> torch.SymInt:
        hint, source = max(example, _LEAST_TRACED_EXTENT), ConstantSource(name)
        symbol = self.environment.create_symbol(hint, source, DimDynamic.DYNAMIC)
        self.names[symbol.name] = name
        return self.environment.create_symintnode(symbol, hint=hint, source=source)

    def _relate(self, derived: Any, symbol: Any) -> Any:
        """The condition on an extent such as `2 * n + 1`, which also gives `n` if no input shows that."""
        for root in derived.free_symbols - self._roots.keys():
            offset = derived.xreplace({root: sympy.Integer(0)})
            factor = sympy.expand((derived - offset) / root)
            if not factor.is_Integer or not offset.free_symbols <= self._roots.keys():
                raise Error(f"the sizes in the extent {derived} do not follow from the inputs' shapes")
            self._roots[root] = FloorDiv(symbol - offset.xreplace(self._roots), factor)
        return sympy.Eq(symbol, derived.xreplace(self._roots))


def is_dynamic(extent: Any) -> bool:
    return isinstance(extent, torch.SymInt) and bool(extent.node.expr.free_symbols)


def _can_fail(condition: Any) -> bool:
    if not condition.is_Relational:
        return condition is not sympy.true
    return all(abs(side.as_coeff_Add()[0]) <= _LARGEST_SIZE for side in condition.args)


def _bounds(ranges: Mapping[Any, Any]) -> Iterator[Any]:
    for expression, bounds in ranges.items():
        if bounds.lower.is_Integer and bounds.lower > _LEAST_TRACED_EXTENT and expression.is_Symbol:
            yield expression >= bounds.lower
        if bounds.upper.is_Integer:
            yield expression <= bounds.upper


def _guards(environment: ShapeEnv) -> Iterable[Any]:
    deferred = [each.expr for asserts in environment.deferred_runtime_asserts.values() for each in asserts]
    return [*(each.expr for each in environment.guards if not _only_skips_a_shortcut(each)), *deferred]


def _only_skips_a_shortcut(guard: Any) -> bool:
    """Shape rules ask whether an extent is 1, or equals a stride. Their general answer holds there too."""
    condition, place = guard.expr, guard.sloc.framework_loc
    file, package = Path(getattr(place, "filename", "")), Path(torch.__file__).parent
    if not file.is_relative_to(package) or file.relative_to(package).parts[0] not in _SHAPE_RULES:
        return False
    operator = getattr(condition, "rel_op", None)
    return operator == "!=" or (operator is not None and (operator, condition.rhs) in ((">=", 2), (">", 1)))


def _spelled(expression: Any, names: Mapping[str, str], is_operand: bool = False) -> str:
    def joined(symbol: str, operands: Iterable[Any]) -> str:
        text = f" {symbol} ".join(_spelled(each, names, is_operand=True) for each in operands)
        return f"({text})" if is_operand else text

    kind, operands = type(expression).__name__, expression.args
    if expression.is_Symbol:
        return names[expression.name]
    if expression.is_Integer or kind in ("BooleanTrue", "BooleanFalse"):
        return str(int(expression if expression.is_Integer else bool(expression)))
    if expression.is_Relational:
        left, right = (_fraction(each) for each in operands)
        return joined(expression.rel_op, [left[0] * right[1], right[0] * left[1]])
    if kind == "Add":
        text = _spelled_sum(operands, names)
        return f"({text})" if is_operand else text
    if kind in _INFIX:
        return joined(_INFIX[kind], operands)
    if kind == "Not":
        return joined("==", [operands[0], sympy.Integer(0)])
    if kind in ("Max", "Min"):
        texts = [_spelled(each, names) for each in operands]
        return functools.reduce(lambda left, right: f"{kind.lower()}({left}, {right})", texts)
    if kind in ("Pow", "PowByNatural") and operands[1].is_Integer and operands[1] > 0:
        return joined("*", [operands[0]] * int(operands[1]))
    return _spelled(_in_plain_terms(kind, *operands), names, is_operand)


def _spelled_sum(terms: Iterable[Any], names: Mapping[str, str]) -> str:
    """As people write one: what is subtracted comes last, and so do constants."""
    text = ""
    for term in sorted(terms, key=lambda each: (bool(each.as_coeff_Mul()[0] < 0), each.is_Integer)):
        factor, rest = term.as_coeff_Mul()
        magnitude = abs(factor) * rest
        is_product = type(magnitude).__name__ in ("Mul", "FloorDiv")
        text += f" {'-' if factor < 0 else '+'} {_spelled(magnitude, names, is_operand=not is_product)}"
    return text.removeprefix(" + ") if text.startswith(" + ") else f"0{text}"


def _in_plain_terms(kind: str, *operands: Any) -> Any:
    if kind == "Identity":
        return operands[0]
    if kind == "Abs":
        return sympy.Max(operands[0], -operands[0], evaluate=False)
    if kind not in ("FloorToInt", "floor", "CeilToInt", "ceiling", "TruncToInt"):
        raise NotImplementedError
    numerator, denominator = _quotient(operands[0])
    if kind in ("FloorToInt", "floor"):
        return FloorDiv(numerator, denominator)
    if kind != "TruncToInt":
        return -FloorDiv(-numerator, denominator)
    if numerator.is_nonnegative and denominator.is_nonnegative:
        return FloorDiv(numerator, denominator)
    above, below = (sympy.Max(each, 0, evaluate=False) for each in (numerator, -numerator))
    if not denominator.is_nonnegative:
        raise NotImplementedError
    return FloorDiv(above, denominator) - FloorDiv(below, denominator)


def _quotient(number: Any) -> tuple[Any, Any]:
    """As `_fraction`, but it may end in a division, whose rounding cannot reach the next integer."""
    if type(number).__name__ not in ("IntTrueDiv", "FloatTrueDiv"):
        return _fraction(number)
    (a, b), (c, d) = map(_fraction, number.args)
    return a * d, b * c


def _fraction(number: Any) -> tuple[Any, Any]:
    """The numerator and the positive, constant denominator of a number that is computed with no rounding."""
    kind = type(number).__name__
    if number.is_Float or number.is_Rational:
        value = Fraction(float(number)) if number.is_Float else Fraction(number.p, number.q)
        if value.denominator > _LARGEST_EXACT_DENOMINATOR:
            raise NotImplementedError
        return sympy.Integer(value.numerator), sympy.Integer(value.denominator)
    if kind == "ToFloat":
        return _fraction(number.args[0])
    if kind in ("IntTrueDiv", "FloatTrueDiv") and number.args[1].is_number:
        return _fraction(sympy.Mul(number.args[0], 1 / float(number.args[1]), evaluate=False))
    if kind not in ("Add", "Mul"):
        return number, sympy.Integer(1)
    a, b = _fraction(number.args[0])
    for c, d in map(_fraction, number.args[1:]):
        a, b = (a * c if kind == "Mul" else a * d + c * b), b * d
    return a, b
