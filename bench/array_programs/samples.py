"""What a saved model is called on, and what it must give."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

TOLERANCE = 1e-4  # of the largest output


@dataclass(frozen=True)
class Sample:
    inputs: dict[str, Any]
    expected: Any

    @staticmethod
    def read(path: Path) -> "Sample":
        arrays = dict(np.load(path))
        expected = arrays.pop("expected")
        return Sample(arrays, expected)

    def write(self, path: Path) -> None:
        np.savez(path, **self.inputs, expected=self.expected)

    def check(self, output: Any) -> None:
        bound = TOLERANCE * np.abs(self.expected).max()
        if output.shape != self.expected.shape or not np.abs(output - self.expected).max() <= bound:
            raise ValueError("the output differs from eager mode's")
