"""The contestants, and how to start each so that it does its best."""

import dataclasses
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .installation import (
    ARRAYS_HOME,
    BUILD,
    COMPILED_BY_PEERS,
    EXPORTER_HOME,
    EXTENDED_TORCH_HOME,
    LLAMA_HOME,
    NUMBA_HOME,
    ONNXRUNTIME_HOME,
    PEERS,
    PROGRAMS,
    ROOT,
    TBLIS_HOME,
    TORCH_HOME,
)
from .machine import has_avx512
from .worker import Launch

Settings = dict[str, str]


@dataclass(frozen=True)
class Library:
    name: str
    title: str
    avx2_cap: Settings
    thread_settings: Callable[[int], list[Settings]]  # one for each way in which it can use so many threads
    program: str = dataclasses.field(default="", kw_only=True)  # if it is not named after the library

    @property
    def path(self) -> Path:
        return PROGRAMS / f"bench_{self.program or self.name}"

    @property
    def built(self) -> bool:
        return self.path.exists()

    def launches(self, threads: int, avx2: bool) -> list[Launch]:
        command = (*_loader(self), str(self.path))
        cap = self.avx2_cap if avx2 else {}
        return [
            Launch(command, tuple((settings | cap).items()), threads, "OMP_PROC_BIND" not in settings)
            for settings in self.thread_settings(threads)
        ]


@dataclass(frozen=True)
class ArrayLibrary(Library):
    """One that runs in Python, from a module of array_programs."""

    module: str
    home: Path
    pin_threads: bool = False

    @property
    def built(self) -> bool:
        return (self.home / "complete").exists()

    def launches(self, threads: int, avx2: bool) -> list[Launch]:
        command = (str(self.home / "bin" / "python"), "-m", f"array_programs.{self.module}")
        # With one malloc arena, a pool's threads too reuse freed memory without page faults.
        settings = {"PYTHONPATH": str(ROOT / "bench"), "MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
        cap = self.avx2_cap if avx2 else {}
        return [
            Launch(command, tuple((settings | way | cap).items()), threads, self.pin_threads)
            for way in self.thread_settings(threads)
        ]


@dataclass(frozen=True)
class PythonPackage(ArrayLibrary):
    """Ours, from the build folder."""

    @property
    def built(self) -> bool:
        return (BUILD / "python").exists()

    def launches(self, threads: int, avx2: bool) -> list[Launch]:
        (launch,) = super().launches(threads, avx2)
        settings = dict(launch.settings)
        settings["PYTHONPATH"] += f":{BUILD / 'python'}"
        return [dataclasses.replace(launch, settings=tuple(settings.items()))]


def _openmp(threads: int) -> list[Settings]:
    return [{"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true"}]


def _openblas(threads: int) -> list[Settings]:
    """Its own pool and an OpenMP loop around it would spin against each other, so each gets a process."""
    own_pool = {"OPENBLAS_NUM_THREADS": str(threads)}
    return [own_pool] if threads == 1 else [own_pool, _openmp(threads)[0] | {"OPENBLAS_NUM_THREADS": "1"}]


SHAPEJIT = Library(
    "shapejit", "shapejit", {"SHAPEJIT_MAX_ISA": "avx2"}, lambda n: [{"SHAPEJIT_NUM_THREADS": str(n)}]
)
LIBXSMM = Library("libxsmm", "LIBXSMM", {"LIBXSMM_TARGET": "hsw"}, _openmp)
ONEDNN = Library("onednn", "oneDNN", {"ONEDNN_MAX_CPU_ISA": "AVX2"}, _openmp)
OPENBLAS = Library("openblas", "OpenBLAS", {"OPENBLAS_CORETYPE": "Haswell"}, _openblas)
MKL = Library("mkl", "MKL", {"MKL_ENABLE_INSTRUCTIONS": "AVX2"}, _openmp)
GGML = Library("ggml", "ggml", {}, _openmp)
LOOPS = Library("loops", "plain loops", {}, lambda _: [{}])


def _torch(threads: int) -> list[Settings]:
    settings = _openmp(threads)[0] | {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "TORCHINDUCTOR_CACHE_DIR": str(COMPILED_BY_PEERS / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "TORCHINDUCTOR_VEC_ISA_OK": "1",  # spares each run some trial compilations
    }
    sleef = TORCH_HOME / "lib" / "libsleef.so.3"  # conda-forge's Inductor cannot load vector code without it
    return [settings | ({"LD_PRELOAD": str(sleef)} if sleef.exists() else {})]


def _jax(_: int) -> list[Settings]:
    """It starts a thread for each core that it may use."""
    return [{"JAX_PLATFORMS": "cpu", "JAX_COMPILATION_CACHE_DIR": str(COMPILED_BY_PEERS / "jax")}]


def _numba(threads: int) -> list[Settings]:
    settings = {"NUMBA_NUM_THREADS": str(threads), "NUMBA_THREADING_LAYER": "omp"}
    return [_openmp(threads)[0] | settings | {"NUMBA_CACHE_DIR": str(COMPILED_BY_PEERS / "numba")}]


def _tblis(threads: int) -> list[Settings]:
    """Left to choose, its BLIS runs generic code on a processor that it does not know, such as Zen 5."""
    kernels = ("haswell", "skx") if has_avx512() else ("haswell",)  # each is the faster on some shapes
    return [_openmp(threads)[0] | {"BLIS_ARCH_TYPE": name} for name in kernels]


_TORCH_CAP = (
    {"ATEN_CPU_CAPABILITY": "avx2", "TORCHINDUCTOR_CPP_MARCH": "haswell"} | ONEDNN.avx2_cap | MKL.avx2_cap
)
_NUMPY_CAP = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"} | OPENBLAS.avx2_cap
TORCH = ArrayLibrary("torch", "PyTorch", _TORCH_CAP, _torch, "run_torch", TORCH_HOME)
TORCH_COMPILE = ArrayLibrary("inductor", "torch.compile", _TORCH_CAP, _torch, "run_torch", TORCH_HOME)
JAX = ArrayLibrary("jax", "JAX", {"XLA_FLAGS": "--xla_cpu_max_isa=AVX2"}, _jax, "run_jax", ARRAYS_HOME)
NUMPY = ArrayLibrary("numpy", "NumPy", _NUMPY_CAP, lambda n: _openblas(n)[:1], "run_numpy", ARRAYS_HOME)
NUMEXPR = ArrayLibrary(
    "numexpr", "numexpr", {}, lambda n: [{"NUMEXPR_NUM_THREADS": str(n)}], "run_numexpr", ARRAYS_HOME
)
ONNXRUNTIME = ArrayLibrary(
    "onnxruntime",
    "ONNX Runtime",
    {},
    lambda _: [{"ORT_DISABLE_TELEMETRY": "1"}],
    "run_onnxruntime",
    ONNXRUNTIME_HOME,
    pin_threads=True,
)
LLAMA_CPP = ArrayLibrary("llama.cpp", "llama.cpp", {}, _openmp, "run_generate", LLAMA_HOME)
EXTENDED_TORCH = dataclasses.replace(TORCH, home=EXTENDED_TORCH_HOME)
EXPORTER = dataclasses.replace(ONNXRUNTIME, title="the ONNX exporter", home=EXPORTER_HOME)
TBLIS = ArrayLibrary("tblis", "TBLIS", {"BLIS_ARCH_TYPE": "haswell"}, _tblis, "run_tblis", TBLIS_HOME)
_NUMBA_CAP = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
NUMBA = ArrayLibrary("numba", "Numba", _NUMBA_CAP, _numba, "fused.in_numba", NUMBA_HOME)
SHAPEJIT_IN_PYTHON = PythonPackage(
    SHAPEJIT.name,
    SHAPEJIT.title,
    SHAPEJIT.avx2_cap,
    SHAPEJIT.thread_settings,
    "run_shapejit",
    ROOT / ".venv",
    pin_threads=True,
)

ARRAY_PEERS = (TORCH, TORCH_COMPILE, JAX, NUMPY, NUMEXPR)
COMPILING_PEERS = (TORCH_COMPILE, JAX)
MATMUL_PEERS = (LIBXSMM, ONEDNN, OPENBLAS, MKL)
QUANTIZED_PEERS = (GGML, LLAMA_CPP, ONNXRUNTIME)
LIBRARIES = (SHAPEJIT, *MATMUL_PEERS, LOOPS)


def limits_launch(threads: int, avx2: bool) -> Launch:
    """The program that measures the FMA peak and the bandwidth."""
    program = PROGRAMS / ("bench_limits_avx512" if has_avx512() and not avx2 else "bench_limits_avx2")
    settings = _openmp(threads)[0] | {"OMP_WAIT_POLICY": "active"}
    return Launch((str(program),), tuple(settings.items()), threads)


def calls_launch(library: Library, threads: int, avx2: bool) -> Launch:
    """The program that has the Python package, NumPy and PyTorch. Only `library` gets the threads in it.

    So on one thread they all take turns in one process.
    """
    ours, theirs = (threads, 1) if library is SHAPEJIT else (1, threads)
    (launch,) = dataclasses.replace(TORCH, module="run_calls").launches(theirs, avx2)
    settings = dict(launch.settings) | SHAPEJIT.thread_settings(ours)[0]
    settings["PYTHONPATH"] += f":{BUILD / 'python'}"
    if ours > 1:  # OpenMP would keep the main thread, and so our pool, to one core.
        del settings["OMP_PROC_BIND"]
    caps = SHAPEJIT.avx2_cap | NUMPY.avx2_cap if avx2 else {}
    return Launch(launch.command, tuple((settings | caps).items()), threads, pin_threads=ours > 1)


def clean_environment() -> Settings:
    """The caller's environment without the settings that would hold a library back."""
    prefixes = (
        "OPENBLAS_", "GOTO_", "MKL_", "OMP_", "GOMP_", "KMP_", "ONEDNN_", "DNNL_", "LIBXSMM_", "ATEN_",
        "TORCHINDUCTOR_", "XLA_", "JAX_", "NPY_", "NUMEXPR_", "NUMBA_", "GGML_", "ORT_", "BLIS_", "TBLIS_",
        "SHAPEJIT_MAX_ISA", "SHAPEJIT_NUM_THREADS",
    )  # fmt: skip
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    # A library that allocates on each call should not pay for page faults each time.
    return kept | {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


def _loader(library: Library) -> tuple[str, ...]:
    """conda-forge's LIBXSMM needs glibc 2.38. On an older system it runs on the one installed beside it."""
    sysroot = PEERS / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
    glibc = tuple(int(part) for part in platform.libc_ver()[1].split(".")[:2] if part)
    if library is not LIBXSMM or glibc >= (2, 38) or not sysroot.exists():
        return ()
    search_path = f"{sysroot}:{PEERS / 'lib'}:/usr/lib/x86_64-linux-gnu"
    return (str(sysroot / "ld-linux-x86-64.so.2"), "--library-path", search_path)
