"""Where the peers and the benchmark programs are, and how they get there."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
PROGRAMS = BUILD / "bench"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shapejit"
PEERS = CACHE / "peers"
TORCH_HOME = CACHE / "torch"  # ./dev installs it, for its tests too
ARRAYS_HOME = CACHE / "arrays"
COMPILED_BY_PEERS = CACHE / "compiled"
ARRAY_WHEELS = ("numpy>=2", "scipy", "numexpr", "jax")
PEER_PACKAGES = ("libxsmm=2.0", "onednn=3.*=omp*", "openblas", "mkl-devel", "sysroot_linux-64=2.39")


def install_peers() -> None:
    """Creates the peers' environment if it is missing and micromamba is there to do it."""
    if PEERS.exists():
        return
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(PEERS)]
    command += ["--override-channels", "--channel", "conda-forge", *PEER_PACKAGES]
    if shutil.which("micromamba") is None:
        print(f"bench: micromamba would install the peers in {PEERS}; using the system's", file=sys.stderr)
        return
    print(f"bench: installing the peers from conda-forge in {PEERS} (about 1.5 GB)", file=sys.stderr)
    installed = False
    try:
        installed = subprocess.run(command, check=False).returncode == 0
    finally:
        if not installed:
            shutil.rmtree(PEERS, ignore_errors=True)
            print("bench: the peers were not installed", file=sys.stderr)


def install_array_peers() -> None:
    if subprocess.run(
        ["bash", "-c", "source ./dev && need_torch && configure_python", "bench"], cwd=ROOT, check=False
    ).returncode:
        sys.exit("bench: PyTorch, which judges the answers, was not installed")
    if (ARRAYS_HOME / "complete").exists():
        return
    print(f"bench: installing NumPy, numexpr and JAX in {ARRAYS_HOME}", file=sys.stderr)
    venv.create(ARRAYS_HOME, clear=True, with_pip=True)
    pip = [str(ARRAYS_HOME / "bin" / "pip"), "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, *ARRAY_WHEELS], check=False).returncode == 0:
        (ARRAYS_HOME / "complete").touch()
    else:
        print("bench: NumPy, numexpr and JAX were not installed", file=sys.stderr)


def build() -> None:
    settings = {
        "SHAPEJIT_BUILD_BENCH:BOOL": "ON",
        "SHAPEJIT_BENCH_PEERS:PATH": PEERS if PEERS.exists() else "",
    }
    assignments = [f"{name}={value}" for name, value in settings.items()]
    cache = BUILD / "CMakeCache.txt"
    if not (BUILD / "build.ninja").exists() or not set(assignments) <= set(cache.read_text().splitlines()):
        _cmake("--preset", "release", "--log-level=WARNING", *(f"-D{text}" for text in assignments))
    _cmake(
        "--build", str(BUILD), "--parallel", str(len(os.sched_getaffinity(0))), "--target", "bench_programs"
    )


def _cmake(*arguments: str) -> None:
    if subprocess.run(["cmake", *arguments], cwd=ROOT, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("bench: the build failed")
