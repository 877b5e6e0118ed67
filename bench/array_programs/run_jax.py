"""JAX's jit, on its own copies of the inputs as they are stored. Views are part of the compiled function."""

import functools
import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from driver.operands import Operand

from .aten import Operators
from .memory import NUMPY_DTYPES, apply_views, array_of, stored_array
from .server import Job, Method, Methods, Server, working
from .translation import translate

DTYPES = NUMPY_DTYPES | {"bf16": jnp.bfloat16}


def _attention(q: Any, k: Any, v: Any, bias: Any = None, *, enable_gqa: bool = False, **options: Any) -> Any:
    del enable_gqa  # JAX groups the heads unasked
    q, k, v = (each.swapaxes(-2, -3) for each in (q, k, v))
    return jax.nn.dot_product_attention(q, k, v, bias, **options).swapaxes(-2, -3)


OWN = {
    "erf": jax.lax.erf,
    "erfc": jax.lax.erfc,
    "rsqrt": jax.lax.rsqrt,
    "sigmoid": jax.nn.sigmoid,
    "silu": jax.nn.silu,
    "gelu": lambda x, approximate="none": jax.nn.gelu(x, approximate=approximate == "tanh"),
    "softmax": lambda x, dim: jax.nn.softmax(x, dim),
    "scaled_dot_product_attention": _attention,
}
OPERATORS = Operators(jnp, DTYPES | OWN)


def jitted(function: Any, vector_bits: int) -> Any:
    return jax.jit(function, compiler_options={"xla_cpu_prefer_vector_width": vector_bits})


def vector_widths() -> tuple[int, ...]:
    return (256,) if "max_isa" in os.environ.get("XLA_FLAGS", "") else (256, 512)


def _method(job: Job, arguments: list[Any], vector_bits: int) -> Method:
    function = translate(job.text, OPERATORS.__getitem__)

    def on_stored(*stored: Any) -> list[Any]:
        pairs = zip(stored, job.inputs, strict=True)
        results = function(*(apply_views(x, each) if isinstance(each, Operand) else x for x, each in pairs))
        return [y.astype(DTYPES[output.dtype]) for y, output in zip(results, job.outputs, strict=True)]

    def deliver(results: list[Any]) -> None:
        for output, result in zip(job.outputs, results, strict=True):
            array_of(output)[...] = np.asarray(result).view(NUMPY_DTYPES[output.dtype])

    compiled = jitted(on_stored, vector_bits)
    return Method(lambda: [result.block_until_ready() for result in compiled(*arguments)], deliver)


def prepare(job: Job) -> Methods:
    if not job.may_allocate:
        return {}
    arguments = job.arguments(lambda each: jnp.array(stored_array(each).view(DTYPES[each.dtype])))
    return working(
        {f"{bits}-bit": functools.partial(_method, job, arguments, bits) for bits in vector_widths()}
    )


def configure() -> None:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


if __name__ == "__main__":
    configure()
    Server(jax.__version__, {"function": prepare}).serve()
