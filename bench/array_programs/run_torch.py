"""PyTorch, eager and compiled, on one pool of threads. The judge lives here too."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from .judge import Judge
from .server import Job, Method, Methods, Server, working
from .tensors import look_up, tensor_of
from .translation import Unsupported, translate


def _with_out(job: Job) -> Method:
    function = translate(job.text, look_up, with_out=True)
    return Method(functools.partial(function, *job.arguments(tensor_of), *map(tensor_of, job.outputs)))


def _allocating(job: Job, wrap: Callable[[Any], Any]) -> Method:
    if not job.may_allocate:
        raise Unsupported("the outputs are views")
    function = translate(job.text, look_up)

    def row_major(*arguments: Any) -> list[Any]:
        return [result.contiguous() for result in function(*arguments)]

    def deliver(results: list[Any]) -> None:
        for output, result in zip(job.outputs, results, strict=True):
            tensor_of(output).copy_(result)

    return Method(functools.partial(wrap(row_major), *job.arguments(tensor_of)), deliver)


def compiled(function: Any) -> Any:
    from torch._inductor import config, cpu_vec_isa  # seconds, which the judge alone need not spend

    config.cpp.threads = torch.get_num_threads()  # makes the count a part of the cache's key
    if not cpu_vec_isa.pick_vec_isa():
        raise RuntimeError("Inductor would emit scalar code")
    torch.compiler.reset()  # or each job would count as a recompilation of the last
    return torch.compile(function, dynamic=False, fullgraph=True)


def prepare(job: Job, compiles: bool) -> Methods:
    candidates = {"out": lambda: _with_out(job), "allocating": lambda: _allocating(job, lambda f: f)}
    return working(candidates | ({"compiled": lambda: _allocating(job, compiled)} if compiles else {}))


def prepare_einsum(job: Job) -> Methods:
    if not torch.backends.opt_einsum.is_available():
        raise RuntimeError("without opt_einsum, PyTorch would contract from left to right")
    einsum = functools.partial(torch.einsum, job.text, *job.arguments(tensor_of))
    # It has no `out=`, and its result may be a permuted view.
    return {"allocating": Method(lambda: einsum().contiguous(), tensor_of(job.outputs[0]).copy_)}


def prepare_convolution(job: Job) -> Methods:
    """The weight is given the input's layout beforehand, as `model.to(memory_format=...)` would do."""
    x, weight, *others = job.arguments(tensor_of)
    convolve, output = getattr(torch, job.text), tensor_of(job.outputs[0])
    channel_dim = 1 if x.is_contiguous() else -1

    def in_layout(tensor: Any) -> Any:
        return tensor.movedim(1, channel_dim).contiguous().movedim(channel_dim, 1)

    call = functools.partial(convolve, x, in_layout(weight), *others)
    keeps_layout = call().movedim(1, channel_dim).is_contiguous()
    return {"allocating": Method(call if keeps_layout else lambda: in_layout(call()), output.copy_)}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    server = Server(
        f"{torch.__version__} ({torch.backends.cpu.get_cpu_capability()})",
        {
            "function": lambda job: prepare(job, False),
            "compiled-function": lambda job: prepare(job, True),
            "einsum": prepare_einsum,
            "convolution": prepare_convolution,
        },
    )
    judge = Judge()
    server.commands |= {"expect": judge.expect, "spoil": judge.spoil, "judge": judge.judge}
    server.serve()
