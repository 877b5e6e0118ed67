import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def examples(with_torch):
    """The manual's Python programs that need PyTorch, or those that do not."""
    return [
        pytest.param(program, id=f"{page.name}-{number}")
        for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
        for number, program in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S), 1)
        if ("import torch" in program) == with_torch
    ]
