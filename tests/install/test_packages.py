"""Each way to get shapejit, used from outside the checkout. `./dev test-packages` runs these.

The tests named from_source compile the last commit anew, which takes minutes. The others take the objects of
build/release.
"""

import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))


def run(*command):
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{shlex.join(words)}\n{result.stdout}{result.stderr}"
    return result.stdout.strip()


@pytest.fixture
def release():
    """build/release, which a test may configure otherwise. No package changes how the library is compiled."""
    folder = ROOT / "build" / "release"
    settings = (folder / "CMakeCache.txt").read_bytes()
    yield folder
    (folder / "CMakeCache.txt").write_bytes(settings)
    run("cmake", folder)


def libraries_of_a_new_environment_with(requirement):
    run(sys.executable, "-m", "venv", "environment")
    run("environment/bin/pip", "install", "--no-compile", requirement, "numpy")
    return [Path(line) for line in run("environment/bin/python", HERE / "main.py").splitlines()]


def test_the_static_library_by_find_package_and_pkg_config(release):
    """The test `install` does the same for the shared one."""
    run("cmake", release, "-DBUILD_SHARED_LIBS=OFF")
    run("cmake", "--build", release, "--target", "shapejit_command")
    output = run("ctest", "--test-dir", release, "--verbose", "--no-tests=error", "-R", "^install$")
    assert "libshapejit.a" in output and "libshapejit.so" not in output


def test_a_downloaded_onetbb_installs_its_library_alone(release):
    """The test `install` refuses other projects' files."""
    source = f"-DFETCHCONTENT_SOURCE_DIR_ONETBB={HERE / 'onetbb_mock'}"
    run("cmake", release, "-DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON", source)
    run("cmake", "--build", release, "--target", "shapejit_command")
    output = run("ctest", "--test-dir", release, "--verbose", "--no-tests=error", "-R", "^install$")
    assert "/shapejit/libtbb_mock.so" in output and "/licenses/onetbb.txt" in output


def assert_licenses_cover(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = [Path(name) for name in archive.namelist() if not name.endswith("/")]
    licensed = {file.stem for file in files if file.parent.name == "licenses"}
    assert licensed >= {
        "LICENSE",
        "dlpack",
        "fmt",
        "nanobind",
        "nlohmann_json",
        "numpy",
        "robin_map",
        "xbyak",
    }
    projects = {"libtbb": "onetbb", "libZydis": "zydis", "libZycore": "zycore"}
    bundled = [file.name.split("-")[0] for file in files if file.parent.name == "shapejit.libs"]
    assert bundled and all(projects.get(library) in licensed for library in bundled)


def test_the_wheel_carries_its_libraries_and_their_licenses(release, tmp_path):
    pythons = f"cmake.define.SHAPEJIT_PYTHONS={sys.executable}"
    run(
        ROOT / "dev",
        "wheel",
        tmp_path,
        f"--config-settings=build-dir={release}",
        f"--config-settings={pythons}",
    )
    (wheel,) = tmp_path.glob("shapejit-*-manylinux*.whl")
    assert_licenses_cover(wheel)
    libraries = libraries_of_a_new_environment_with(wheel)
    assert any(library.name.startswith("libtbb-") for library in libraries)
    assert all(library.is_relative_to(tmp_path) for library in libraries)


def test_pip_from_source():
    assert libraries_of_a_new_environment_with(f"git+{ROOT.as_uri()}")


def test_fetch_content_from_source():
    source = [f"-DREPOSITORY={ROOT.as_uri()}", f"-DCOMMIT={run('git', '-C', ROOT, 'rev-parse', 'HEAD')}"]
    for choice, is_shared in [([], False), (["-DBUILD_SHARED_LIBS=ON"], True)]:
        run("cmake", "-S", HERE / "embedding", "-B", "build", "-G", "Ninja", *source, *choice)
        run("cmake", "--build", "build")
        for program in ["build/c_consumer", "build/cpp_consumer"]:
            run(program)
            assert ("libshapejit.so" in run("ldd", program)) == is_shared
