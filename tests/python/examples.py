import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def code_blocks(page: str, language: str) -> list[str]:
    """The whole programs in one language on a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", page, re.S)


def needs_torch(program: str) -> bool:
    return "import torch" in program


def examples(with_torch):
    """The manual's Python programs that need PyTorch, or those that do not."""
    return [
        pytest.param(program, id=f"{page.name}-{number}")
        for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
        for number, program in enumerate(code_blocks(page.read_text("utf-8"), "python"), 1)
        if needs_torch(program) == with_torch
    ]
