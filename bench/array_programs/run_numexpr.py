"""numexpr: one program compiled beforehand for each result."""

import contextlib
from types import SimpleNamespace
from typing import Any

import numexpr
import numpy as np
from numexpr import expressions, necompiler

from .aten import Operators
from .memory import array_of
from .server import Job, Method, Methods, Server, working
from .translation import translate


def _compiled(job: Job) -> Method:
    arrays = {f"x{index}": np.asarray(each) for index, each in enumerate(job.arguments(array_of))}
    kinds = {name: necompiler.getType(array) for name, array in arrays.items()}
    variables = [expressions.VariableNode(name, necompiler.type_to_kind[kinds[name]]) for name in arrays]
    # A plain float would have it compute in f64.
    precision = np.float64 if "f64" in job.dtypes else np.float32
    own = {
        "literal": lambda value: expressions.ConstantNode(precision(value)),
        "square": lambda x: x * x,
        "pow": lambda x, y: x**y,
        "broadcast_to": lambda x, _: x,  # its iterator broadcasts to the output
    }
    operators = Operators(SimpleNamespace(**expressions.functions), own)
    results = translate(job.text, operators.__getitem__, wrap_literals=True)(*variables)

    calls: list[tuple[Any, list[Any], Any]] = []
    for result, output in zip(results, job.outputs, strict=True):
        used = necompiler.expressionToAST(result).allOf("variable")
        program = numexpr.NumExpr(
            result, [(name, kinds[name]) for name in sorted({node.value for node in used})]
        )
        calls.append((program, [arrays[name] for name in program.input_names], array_of(output)))

    def call() -> None:
        for program, inputs, out in calls:
            program(*inputs, out=out, casting="same_kind", ex_uses_vml=False)

    return Method(call)


def prepare(job: Job) -> Methods:
    if job.dtypes & {"f16", "bf16"}:
        return {}
    with contextlib.suppress(AttributeError, NotImplementedError):  # as for a reduction inside a function
        return working({"out": lambda: _compiled(job)})
    return {}


if __name__ == "__main__":
    Server(numexpr.__version__, {"function": prepare}).serve()
