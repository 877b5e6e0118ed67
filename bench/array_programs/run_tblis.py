"""TBLIS, through pytblis."""

import functools
import importlib.metadata
import os

import pytblis

from .einsum_path import best_path
from .memory import array_of
from .server import Job, Method, Methods, Server


def prepare_einsum(job: Job) -> Methods:
    operands, output = job.arguments(array_of), array_of(job.outputs[0])
    path = best_path(job.text, operands)
    call = functools.partial(pytblis.einsum, job.text, *operands, optimize=path, out=output)
    return {f"{os.environ['BLIS_ARCH_TYPE']} kernels": Method(call)}


if __name__ == "__main__":
    Server(f"pytblis {importlib.metadata.version('pytblis')}", {"einsum": prepare_einsum}).serve()
