"""A backend for `torch.compile`, for inference on the CPU: `torch.compile(model, backend="shapejit")`.

`save` writes an exported program to a file that `shapejit.load` runs without PyTorch.
"""

import torch

if torch.__version__ < "2.6.0.dev0":  # a string that compares as a version
    raise ImportError(f"shapejit's backend needs PyTorch 2.6 or later, but this is {torch.__version__}")

from ._backend import backend, reports
from ._saving import save
from ._weights import refresh

__all__ = ["backend", "refresh", "reports", "save"]
