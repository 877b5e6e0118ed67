"""The deliberate differences from PyTorch, under their titles in docs/differences.md."""

from dataclasses import dataclass

import torch


@dataclass
class Call:
    name: str
    args: list
    kwargs: dict
    expected: object  # PyTorch's result, or its exception
    actual: object

    @property
    def torch_refuses(self):
        return isinstance(self.expected, Exception)

    @property
    def we_refuse(self):
        return isinstance(self.actual, Exception)

    def pointwise_operands(self):
        def broadcasts(value):
            return isinstance(value, int | float) or (
                torch.is_tensor(value)
                and value.dim() <= self.actual.dim()
                and all(a in (1, b) for a, b in zip(value.shape[::-1], self.actual.shape[::-1], strict=False))
            )

        return [position for position, value in enumerate(self.args) if broadcasts(value)]

    def operand(self, position):
        """In f64, with the shape of the result."""
        return torch.as_tensor(self.args[position], dtype=torch.float64).expand(self.actual.shape)

    def __str__(self):
        def show(value):
            return f"{str(value.dtype)[6:]}{list(value.shape)}" if torch.is_tensor(value) else repr(value)

        shown = [*map(show, self.args), *(f"{key}={show(value)}" for key, value in self.kwargs.items())]
        return f"{self.name}({', '.join(shown)})"


KINDS_OF_OUTCOME = {}
KINDS_OF_VALUE = {}
