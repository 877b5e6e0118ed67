"""The contestants, and how to start each so that it does its best."""

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass

from .installation import PEERS, PROGRAMS
from .machine import has_avx512
from .worker import Launch

Settings = dict[str, str]


@dataclass(frozen=True)
class Library:
    name: str
    title: str
    avx2_cap: Settings
    thread_settings: Callable[[int], list[Settings]]  # one for each way in which it can use so many threads

    @property
    def built(self) -> bool:
        return (PROGRAMS / f"bench_{self.name}").exists()

    def launches(self, threads: int, avx2: bool) -> list[Launch]:
        command = (*_loader(self), str(PROGRAMS / f"bench_{self.name}"))
        cap = self.avx2_cap if avx2 else {}
        return [
            Launch(command, tuple((settings | cap).items()), threads, "OMP_PROC_BIND" not in settings)
            for settings in self.thread_settings(threads)
        ]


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
LOOPS = Library("loops", "plain loops", {}, lambda _: [{}])

MATMUL_PEERS = (LIBXSMM, ONEDNN, OPENBLAS, MKL)
LIBRARIES = (SHAPEJIT, *MATMUL_PEERS, LOOPS)


def limits_launch(threads: int, avx2: bool) -> Launch:
    """The program that measures the FMA peak and the bandwidth."""
    program = PROGRAMS / ("bench_limits_avx512" if has_avx512() and not avx2 else "bench_limits_avx2")
    settings = _openmp(threads)[0] | {"OMP_WAIT_POLICY": "active"}
    return Launch((str(program),), tuple(settings.items()), threads)


def clean_environment() -> Settings:
    """The caller's environment without the settings that would hold a library back."""
    prefixes = ("OPENBLAS_", "GOTO_", "MKL_", "OMP_", "GOMP_", "KMP_", "ONEDNN_", "DNNL_", "LIBXSMM_")
    ours = ("SHAPEJIT_MAX_ISA", "SHAPEJIT_NUM_THREADS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith((*prefixes, *ours))}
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
