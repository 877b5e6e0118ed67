"""Our contractions, convolutions and saved models, called from Python on NumPy's arrays."""

import functools
import sys

import numpy as np
from driver.saved_models import CASES

import shapejit as sj

from .memory import array_of
from .samples import Sample
from .server import Job, Method, Methods, Server


def prepare_einsum(job: Job) -> Methods:
    call = functools.partial(sj.einsum, job.text, *job.arguments(array_of), out=array_of(job.outputs[0]))
    return {"out": Method(call)}


def prepare_convolution(job: Job) -> Methods:
    x, weight, bias, stride, padding, dilation, groups = job.arguments(array_of)
    arguments = x, sj.pack_filters(weight, groups=groups), bias, stride, padding, dilation, groups
    return {"out": Method(functools.partial(getattr(sj, job.text), *arguments, out=array_of(job.outputs[0])))}


@functools.cache
def _model() -> sj.Function:
    """The program's first argument is its file."""
    return sj.load(sys.argv[1])


def prepare_saved(job: Job) -> Methods:
    sample = Sample.read(CASES[job.text].sample)
    return {"call": Method(functools.partial(_model(), *sample.inputs.values()), sample.check)}


def start_pool() -> None:
    """Before the driver pins this thread to one core, after which a new pool would see only that core."""
    square = np.ones((512, 512), np.float32)
    sj.matmul(square, square)


if __name__ == "__main__":
    start_pool()
    jobs = {"einsum": prepare_einsum, "convolution": prepare_convolution, "saved": prepare_saved}
    Server(sj.__version__, jobs).serve()
