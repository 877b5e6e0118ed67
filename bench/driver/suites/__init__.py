"""The suites. A new one is a function from a Session to a Report, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass

from ..installation import (
    install_contraction_peers,
    install_ggml,
    install_llama_cpp,
    install_numba,
    install_onnxruntime,
    install_saved_model_peers,
)
from ..report import Report
from ..session import Session
from . import (
    calls,
    contractions,
    convolutions,
    decode,
    elementwise,
    embedding,
    epilogue,
    fixed_costs,
    functions,
    fusion,
    generate,
    layouts,
    matmul,
    models,
    packed,
    programs,
    python_calls,
    quantized,
    saved,
    sizes,
    sweep,
    threads,
)


@dataclass(frozen=True)
class Suite:
    summary: str
    run: Callable[[Session], Report]
    has_targets: bool = True  # those without run only when they are named, or for --publish
    uses_arrays: bool = False  # whether it needs the array libraries
    install: Callable[[], None] = lambda: None  # a peer that few suites need


SUITES = {
    "matmul": Suite("matmul.tsv against every peer, on one thread and on two", matmul.run),
    "avx2": Suite("the same on one thread, with every library capped to AVX2", matmul.run_avx2),
    "bf16": Suite("the model group in bf16, against oneDNN", matmul.run_bf16),
    "epilogue": Suite("what a bias and an activation add to bert-linear", epilogue.run),
    "threads": Suite("two threads against one, for lone calls and for calls back to back", threads.run),
    "elementwise": Suite("the seed group of elementwise.tsv against compiled loops", elementwise.run),
    "functions": Suite("elementwise.tsv against the array libraries", functions.run, uses_arrays=True),
    "tenfold": Suite(
        "its seed and layout groups at ten times the size", layouts.run_tenfold, uses_arrays=True
    ),
    "layouts": Suite(
        "random layouts and dtypes, the slowest first", layouts.run_sweep, False, uses_arrays=True
    ),
    "calls": Suite(
        "ordinary calls from Python against NumPy and PyTorch, the worst first", calls.run, uses_arrays=True
    ),
    "indexing": Suite(
        "indexing, scans, arg-reductions, shapes and unsigned integers, each call alone on two threads",
        calls.run_indexing,
        uses_arrays=True,
    ),
    "programs": Suite(
        "k-means, an embedding bag and the like against torch.compile, JAX and Numba",
        programs.run,
        uses_arrays=True,
        install=install_numba,
    ),
    "fusion": Suite("whole jobs against their operators one by one, and against other spellings", fusion.run),
    "attention": Suite(
        "attention.tsv against the array libraries", functions.run_attention, False, uses_arrays=True
    ),
    "decode": Suite("a decoder's step at a new length, against one at a repeated length", decode.run),
    "examples": Suite("the manual's examples against a plain loop and Eigen", embedding.run_examples),
    "ranges": Suite("kernels for a range of sizes against exact ones", embedding.run_ranges),
    "fixed": Suite("the cost of a cached call, of a new shape and of a new function", fixed_costs.run),
    "python": Suite("the cost of a cached call from Python, against NumPy's", python_calls.run),
    "models": Suite(
        "whole models under torch.compile, against eager and Inductor", models.run, uses_arrays=True
    ),
    "saved": Suite(
        "saved models against ONNX Runtime", saved.run, uses_arrays=True, install=install_saved_model_peers
    ),
    "packed": Suite("linear layers with packed weights, against unpacked", packed.run, has_targets=False),
    "quantized": Suite(
        "quantized.tsv against ggml, and against f16 weights", quantized.run, install=install_ggml
    ),
    "quantized-sweep": Suite(
        "the same on random shapes and formats, the worst first", quantized.run_sweep, install=install_ggml
    ),
    "generate": Suite("the GGUF example against llama.cpp", generate.run, install=install_llama_cpp),
    "integer": Suite("integer.tsv against ONNX Runtime", quantized.run_integer, install=install_onnxruntime),
    "contractions": Suite(
        "contractions.tsv against NumPy, PyTorch and TBLIS",
        contractions.run,
        uses_arrays=True,
        install=install_contraction_peers,
    ),
    "contractions-sweep": Suite(
        "the same on random equations and sizes, the worst first",
        contractions.run_sweep,
        uses_arrays=True,
        install=install_contraction_peers,
    ),
    "convolutions": Suite(
        "convolutions.tsv in both layouts against oneDNN and PyTorch", convolutions.run, uses_arrays=True
    ),
    "convolutions-sweep": Suite(
        "the same on random layers, the worst first", convolutions.run_sweep, uses_arrays=True
    ),
    "sweep": Suite("random matmul shapes and layouts, the worst first", sweep.run),
    "sizes": Suite("the plot of GFLOP/s against size", sizes.run, has_targets=False),
}
