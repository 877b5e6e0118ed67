"""Where the peers and the benchmark programs are, and how they get there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
PROGRAMS = BUILD / "bench"
PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shapejit" / "peers"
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
