"""From the text form to a Python function, as a user of an array library would have written it."""

import ast
import math
import re
from collections.abc import Callable
from typing import Any

from driver.operands import ELEMENT_BYTES

# The operators behind the symbols, for a last step that takes `out=`.
SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow", ast.MatMult: "matmul",
    ast.FloorDiv: "floor_divide", ast.Mod: "remainder", ast.USub: "neg", ast.Invert: "bitwise_not",
    ast.BitAnd: "bitwise_and", ast.BitOr: "bitwise_or", ast.BitXor: "bitwise_xor",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip
PREFIX = "operator_"  # a variable may have an operator's name


class Unsupported(Exception):
    """The library lacks an operator or a dtype, so it sits this case out."""


class _Calls(ast.NodeTransformer):
    """Makes `x.f(y)` and `x.mT` plain calls, and passes each float literal through `literal`."""

    def __init__(self, wrap_literals: bool) -> None:
        self._wrap_literals = wrap_literals

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute):
            name, arguments = node.func.attr, [node.func.value, *node.args]
        else:
            name, arguments = ast.unparse(node.func), node.args
        return _call(name, [self.visit(each) for each in arguments], [self.visit(k) for k in node.keywords])

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return _call(node.attr, [self.visit(node.value)], [])

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return _call("literal", [node], []) if self._wrap_literals and isinstance(node.value, float) else node


def _call(name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
    return ast.Call(ast.Name(PREFIX + name), arguments, keywords)


def _into(node: ast.expr, index: int) -> ast.expr:
    out = ast.keyword("out", ast.Name(f"out_{index}"))
    match node:
        case ast.Call():
            return ast.Call(node.func, node.args, [*node.keywords, out])
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in SYMBOLS:
            return _call(SYMBOLS[type(op)], [left, right], [out])
        case ast.UnaryOp(op, operand) if type(op) in SYMBOLS:
            return _call(SYMBOLS[type(op)], [operand], [out])
    return _call("copy", [node], [out])


def translate(
    text: str, look_up: Callable[[str], Any], with_out: bool = False, wrap_literals: bool = False
) -> Callable[..., tuple[Any, ...]]:
    """`look_up` gives the library's operator or dtype of a name. `with_out` adds the outputs as arguments."""
    head, _, body = " ".join(re.sub(r"#.*", "", text).split()).partition("->")
    parameters = re.findall(r"[(,]\s*(\w+)", head)
    *assignments, last = _Calls(wrap_literals).visit(ast.parse(body.strip())).body
    results = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]

    if with_out:
        parameters += [f"out_{index}" for index in range(len(results))]
        last_assignments = {ast.unparse(each.targets[0]): each for each in assignments}
        for index, result in enumerate(results):
            if assignment := last_assignments.pop(ast.unparse(result), None):
                assignment.value = _into(assignment.value, index)
            else:
                results[index] = _into(result, index)

    lines = [*map(ast.unparse, assignments), f"return {ast.unparse(ast.Tuple(results))}"]
    source = f"def function({', '.join(parameters)}): {'; '.join(lines)}"
    names: dict[str, Any] = {"inf": math.inf, "nan": math.nan, "__name__": __name__}
    for word in set(re.findall(r"\w+", source)):
        if word.startswith(PREFIX) or word in ELEMENT_BYTES:
            names[word] = look_up(word.removeprefix(PREFIX))
    exec(source, names)
    function: Callable[..., tuple[Any, ...]] = names["function"]
    return function
