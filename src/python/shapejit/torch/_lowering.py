"""From Dynamo's graph, through AOTAutograd's functional ATen graph, to what runs."""

import contextlib
import os
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import torch
from torch._functorch.aot_autograd import aot_module_simplified, make_boxed_func
from torch.fx import GraphModule
from torch.fx._lazy_graph_module import _LazyGraphModule

from .._core import Error
from ._assembly import assemble
from ._markers import remove_markers
from ._partition import Partition
from ._reinplacing import reinplace
from ._strides import Layout
from ._threads import on_pytorchs_threads
from ._tracing import Program
from ._values import tensors_of
from ._weights import can_be_packed

Forward = Callable[..., Any]


class Lowering:
    """Raises an exception if the whole graph has to run in PyTorch."""

    report: str

    def __init__(self, module: GraphModule, inputs: Sequence[Any], packs: bool) -> None:
        self._program = Program(module, inputs)
        self._held = self._program.arguments([])
        self._packable = [packs and can_be_packed(each) for each in (*self._held, *inputs)]
        self._has_regions = self._writes_early = False
        with _floats_as_numbers():
            self._functional = aot_module_simplified(
                self._program, inputs, self._compile, keep_inference_input_mutations=True
            )

    def forward(self) -> Forward:
        return on_pytorchs_threads(self._run) if self._has_regions else self._eager

    def _compile(self, module: GraphModule, inputs: Sequence[Any]) -> Forward:
        graph = module.graph
        remove_markers(graph)
        for copy in graph.find_nodes(op="call_function", target=torch.ops.aten.lift_fresh_copy.default):
            copy.args[0].meta.setdefault("val", copy.meta["val"])  # which PyTorch 2.6 leaves out
        self._check_results(graph.find_nodes(op="output")[0].args[0])
        placeholders = graph.find_nodes(op="placeholder")
        writes = {placeholders[position]: count for position, count in self._program.written.items()}
        self._writes_early = reinplace(graph, {node for node, count in writes.items() if count == 1})
        packable = {node for node, can in zip(placeholders, self._packable, strict=True) if can}
        partition = Partition(graph, packable.difference(writes))
        self.report, self._has_regions = partition.report(), bool(partition.regions)
        forward: Forward = make_boxed_func(assemble(module, partition))
        return forward

    def _check_results(self, results: Sequence[Any]) -> None:
        nodes = [each for each in results if isinstance(each, torch.fx.Node)]
        traced = [Layout.of(tensor).steps() for node in nodes for tensor in tensors_of(node)]
        if traced != [each.steps() for each in self._program.results]:
            raise Error("without its writes in place, a result would have other strides")

    def _eager(self, *inputs: Any) -> Any:
        _LazyGraphModule.force_recompile(self._program.module)  # A lazy one also prints each error.
        return self._program.module.forward(*inputs)

    def _run(self, *inputs: Any) -> Any:
        """The functional graph assumes that inputs do not overlap, and usually writes to them at its end."""
        written = self._program.written
        if written and _needs_eager_writes([*self._held, *inputs], written):
            return self._eager(*inputs)
        try:
            return self._functional(*inputs)
        except (RuntimeError, IndexError) as error:
            is_as_in_eager_mode = not (written or isinstance(error, Error))
            if is_as_in_eager_mode or self._writes_early:
                raise
            message = f"shapejit left a call to PyTorch after this error: {error}"
        results = self._eager(*inputs)  # which makes the writes that come before its own error, and raises it
        warnings.warn(message, stacklevel=2)
        return results


@contextlib.contextmanager
def _floats_as_numbers() -> Iterator[None]:
    """AOTAutograd would regroup the arithmetic on dynamic floats, or else compile again for each value."""
    switch = "TENSORIFY_PYTHON_SCALARS"
    before = os.environ.get(switch)
    os.environ[switch] = "0"
    try:
        yield
    finally:
        if before is None:
            del os.environ[switch]
        else:
            os.environ[switch] = before


def _needs_eager_writes(arguments: Sequence[Any], written: Collection[int]) -> bool:
    """Only PyTorch refuses a write to an inference tensor outside inference mode."""
    is_refused = not torch.is_inference_mode_enabled() and any(arguments[i].is_inference() for i in written)
    return is_refused or _shares_memory(arguments, written)


def _shares_memory(arguments: Sequence[Any], written: Collection[int]) -> bool:
    """Whether the storage of a written argument overlaps that of another."""
    storages = {
        i: each.untyped_storage() for i, each in enumerate(arguments) if isinstance(each, torch.Tensor)
    }
    end_of_any = end_of_written = 0
    for start, size, position in sorted((each.data_ptr(), each.nbytes(), i) for i, each in storages.items()):
        is_written = position in written
        if start < (end_of_any if is_written else end_of_written):
            return True
        end_of_any = max(end_of_any, start + size)
        if is_written:
            end_of_written = start + size
    return False
