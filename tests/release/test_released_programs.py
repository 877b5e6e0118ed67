"""The programs in the manual of each release still work with the present library and Python package."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from examples import ROOT, code_blocks, needs_torch

RELEASES = ["c3fa51d"]
# Each program broken on purpose, by its test's id, with the heading of its upgrade step in CHANGELOG.md.
BROKEN_ON_PURPOSE: dict[str, str] = {}

BUILD = ROOT / "build/release"
COMPILERS = {"c": ["cc", "-std=c99"], "cpp": ["c++", "-std=c++20"]}


@dataclass(frozen=True)
class Program:
    name: str
    language: str
    source: str


def git(*arguments: str) -> str:
    return subprocess.run(
        ["git", *arguments], cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True
    ).stdout


def programs_of(release: str) -> list[Program]:
    programs = []
    for path in git("ls-tree", "-r", "--name-only", release, "README.md", "docs").splitlines():
        name, text = f"{release}-{Path(path).name}", git("show", f"{release}:{path}")
        if path.startswith("docs/examples/"):
            programs.append(Program(name, Path(path).suffix[1:], text))
        elif path.endswith(".md"):
            for language in (*COMPILERS, "python"):
                for number, block in enumerate(code_blocks(text, language), 1):
                    programs.append(Program(f"{name}-{language}-{number}", language, block))
    return programs


def run(command: list[str | Path], folder: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def build_and_run(program: Program, folder: Path) -> None:
    source = folder / f"program.{'py' if program.language == 'python' else program.language}"
    source.write_text(program.source, "utf-8")
    if program.language == "python":
        run(
            [os.environ["SHAPEJIT_TORCH_PYTHON"] if needs_torch(program.source) else sys.executable, source],
            folder,
        )
        return
    library = [f"-I{ROOT / 'include'}", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lshapejit", "-lm"]
    run([*COMPILERS[program.language], source, "-o", "program", *library], folder)
    run([folder / "program"], folder)


PROGRAMS = [program for release in RELEASES for program in programs_of(release)]


def test_every_language_has_programs() -> None:
    assert {program.language for program in PROGRAMS} == {"c", "cpp", "python"}


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_program(program: Program, tmp_path: Path) -> None:
    if upgrade_step := BROKEN_ON_PURPOSE.get(program.name):
        assert upgrade_step in (ROOT / "CHANGELOG.md").read_text("utf-8")
        pytest.skip(f"broken on purpose: {upgrade_step}")
    build_and_run(program, tmp_path)
