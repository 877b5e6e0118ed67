"""Whole models, eager or compiled by one backend. The job is "model", its name and the contender."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._inductor.config
import transformers
from torch._dynamo import lookup_backend
from torch.overrides import TorchFunctionMode

from . import models
from .server import Method, Server

Product = tuple[Callable[..., Any], Sequence[Any]]  # a function and its arguments
PRODUCTS = (torch.nn.functional.linear, torch.addmm, torch.bmm)


class ProductRecorder(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        self.products: list[Product] = []

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in PRODUCTS:
            self.products.append((function, args))
        return function(*args, **(kwargs or {}))


def replay(products: Sequence[Product]) -> None:
    for function, args in products:
        function(*args)


def in_shapejit(products: Sequence[Product]) -> Callable[[], None]:
    """The same products as the backend runs them by default, but with nothing fused."""
    import shapejit as sj
    from shapejit.torch._threads import on_pytorchs_threads

    translated = [(getattr(sj, function.__name__), args) for function, args in products]
    return functools.partial(on_pytorchs_threads(replay), translated)


class TimedBackend:
    """Adds up, over a model's graphs, the time from each graph to its first result."""

    def __init__(self, name: str) -> None:
        self.seconds = 0.0
        self._name = name

    def __call__(self, graph: Any, inputs: Any) -> Callable[..., Any]:
        compiled = self._timed(lambda: lookup_backend(self._name)(graph, inputs))

        def first(*args: Any) -> Any:
            runs[0] = compiled
            return self._timed(lambda: compiled(*args))

        runs = [first]
        return lambda *args: runs[0](*args)

    def _timed(self, work: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = work()
        self.seconds += time.perf_counter() - start
        return result


class ModelServer(Server):
    def __init__(self) -> None:
        super().__init__(f"PyTorch {torch.__version__} and transformers {transformers.__version__}", {})
        self.commands["backend-seconds"] = lambda: [self._backend.seconds]
        self._backend = TimedBackend("eager")

    def _prepare(self, kind: str, *fields: str) -> list[str]:
        """Compiles, and checks each phase against eager mode."""
        self._methods = {}
        if kind != "model":
            return []
        name, contender = fields
        backend, _, variant = contender.partition("-")
        if variant == "on-tbb":
            from shapejit.torch import _lowering

            vars(_lowering)["on_pytorchs_threads"] = lambda forward: forward
        torch._inductor.config.freezing = variant == "frozen"
        workload = models.load(name)
        self._backend = TimedBackend(backend)
        compiled = torch.compile(workload.model, backend=self._backend, fullgraph=True)
        forward = workload.model if backend == "eager" else compiled
        for title, phase in workload.phases.items():
            with ProductRecorder() as recorder:
                expected = phase(workload.model)
            models.assert_same(phase(forward), expected)
            self._methods[title] = Method(functools.partial(phase, forward))
            products = recorder.products
            self._methods[f"{title} matmuls"] = Method(
                in_shapejit(products) if contender == "shapejit" else functools.partial(replay, products)
            )
        return list(self._methods)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    ModelServer().serve()
