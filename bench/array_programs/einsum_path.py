"""The order of contraction that NumPy and TBLIS are given beforehand."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


def best_path(equation: str, operands: Sequence[Any]) -> Any:
    """By default NumPy allows no intermediate larger than the operands, which can cost it the best order."""
    return np.einsum_path(equation, *operands, optimize=("optimal", sys.maxsize))[0]
