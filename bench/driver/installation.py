"""Where the peers and the benchmark programs are, and how they get there."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
PROGRAMS = BUILD / "bench"
COMMITS = ROOT / "build" / "commits"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shapejit"
PEERS = CACHE / "peers"
TORCH_HOME = CACHE / "torch"  # ./dev installs it, for its tests too
EXTENDED_TORCH_HOME = CACHE / "torch-extended"  # the same PyTorch, with packages that its tests go without
ARRAYS_HOME = CACHE / "arrays"
TBLIS_HOME = CACHE / "tblis"
NUMBA_HOME = CACHE / "numba"
GGML_HOME = CACHE / "ggml"
LLAMA_HOME = CACHE / "llama"  # the same build, with what its Python package and our example need
ONNXRUNTIME_HOME = CACHE / "onnxruntime"
EXPORTER_HOME = CACHE / "exporter"  # the same PyTorch again, which ONNX Runtime's optimizer imports
SAVED_MODELS = CACHE / "models"
COMPILED_BY_PEERS = CACHE / "compiled"
SITE_PACKAGES = "lib/python*/site-packages"
ARRAY_WHEELS = ("numpy>=2", "scipy", "numexpr", "jax")
TORCH_EXTRA_WHEELS = ("opt_einsum",)  # for einsum's order of contraction
TBLIS_WHEELS = ("numpy>=2", "pytblis")
NUMBA_WHEELS = ("numpy>=2", "numba")
GGML_WHEELS = ("--no-deps", "llama-cpp-python")  # for the headers and libraries that it installs
LLAMA_WHEELS = ("numpy>=2", "gguf", "huggingface_hub", "diskcache", "jinja2")
GGML_HEADER = f"{SITE_PACKAGES}/include/ggml.h"
ONNXRUNTIME_WHEELS = ("onnxruntime", "onnx")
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
    _install_wheels("NumPy, numexpr and JAX", ARRAYS_HOME, ARRAY_WHEELS)


def install_ggml() -> None:
    """From source, since the ready-made builds leave out this processor's instructions."""
    _install_wheels("ggml", GGML_HOME, GGML_WHEELS, CMAKE_ARGS="-DGGML_NATIVE=ON")


def install_llama_cpp() -> None:
    install_ggml()
    if (GGML_HOME / "complete").exists():
        _install_wheels("llama.cpp's Python package", LLAMA_HOME, LLAMA_WHEELS, GGML_HOME)


def install_numba() -> None:
    _install_wheels("Numba", NUMBA_HOME, NUMBA_WHEELS)


def install_onnxruntime() -> None:
    _install_wheels("ONNX Runtime", ONNXRUNTIME_HOME, ONNXRUNTIME_WHEELS)


def install_contraction_peers() -> None:
    _install_wheels("opt_einsum", EXTENDED_TORCH_HOME, TORCH_EXTRA_WHEELS, TORCH_HOME)
    _install_wheels("TBLIS", TBLIS_HOME, TBLIS_WHEELS)


def install_saved_model_peers() -> None:
    _install_wheels("the ONNX exporter", EXPORTER_HOME, ONNXRUNTIME_WHEELS, TORCH_HOME)
    install_onnxruntime()


def _install_wheels(
    what: str, home: Path, wheels: tuple[str, ...], base: Path | None = None, **settings: str
) -> None:
    """Creates a virtual environment, unless it is complete. It also sees the packages of `base`."""
    if (home / "complete").exists():
        return
    print(f"bench: installing {what} in {home}", file=sys.stderr)
    python = base / "bin" / "python" if base else sys.executable
    subprocess.run([python, "-m", "venv", "--clear", home], check=True)
    for packages in base.glob(SITE_PACKAGES) if base else ():
        next(home.glob(SITE_PACKAGES)).joinpath("base.pth").write_text(f"{packages.resolve()}\n")
    pip = [str(home / "bin" / "pip"), "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, *wheels], env=os.environ | settings, check=False).returncode == 0:
        (home / "complete").touch()
    else:
        print(f"bench: installing {what} failed", file=sys.stderr)


def build() -> None:
    prefixes: dict[str, object] = {
        "SHAPEJIT_BENCH_PEERS:PATH": PEERS if PEERS.exists() else "",
        "SHAPEJIT_BENCH_GGML:PATH": next((path.parents[1] for path in GGML_HOME.glob(GGML_HEADER)), ""),
    }
    _build(["bench_programs"], prefixes)


def build_tilings() -> None:
    _build(["bench_tilings"], {})


def commit_prefix(revision: str) -> Path:
    """Where that commit's library is installed, with the present benchmark program built against it."""
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if found.returncode != 0:
        sys.exit(f"bench: git knows no commit {revision!r}")
    return COMMITS / found.stdout.strip()


def build_against(prefix: Path) -> None:
    if not prefix.exists():
        _install_commit(prefix)
    _build(["bench_shapejit", "bench_other"], {"SHAPEJIT_BENCH_OTHER:PATH": prefix})


def _install_commit(prefix: Path) -> None:
    print(f"bench: building the other commit in {prefix}", file=sys.stderr)
    COMMITS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=COMMITS) as work:
        _run("git", "archive", "--prefix=source/", f"--output={work}/source.tar", prefix.name)
        _run("tar", "-xf", f"{work}/source.tar", "-C", work)
        settings = ("-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_INSTALL_LIBDIR=lib", "-DSHAPEJIT_BUILD_TESTS=OFF")
        _run(
            "cmake",
            "-S",
            f"{work}/source",
            "-B",
            f"{work}/build",
            "-GNinja",
            "--log-level=WARNING",
            *settings,
        )
        _compile(f"{work}/build", ["shapejit_command"])  # with the library, all that is installed
        _run("cmake", "--install", f"{work}/build", "--prefix", f"{work}/installed")
        Path(work, "installed").rename(prefix)


def _build(targets: list[str], settings: dict[str, object]) -> None:
    assignments = ["SHAPEJIT_BUILD_BENCH:BOOL=ON", *(f"{name}={value}" for name, value in settings.items())]
    cache = BUILD / "CMakeCache.txt"
    if not (BUILD / "build.ninja").exists() or not set(assignments) <= set(cache.read_text().splitlines()):
        _run("cmake", "--preset", "release", "--log-level=WARNING", *(f"-D{text}" for text in assignments))
    _compile(str(BUILD), targets)


def _compile(folder: str, targets: list[str]) -> None:
    _run("cmake", "--build", folder, "--parallel", str(len(os.sched_getaffinity(0))), "--target", *targets)


def _run(*command: str) -> None:
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("bench: the build failed")
