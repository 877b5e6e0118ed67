"""Light functions on random layouts and dtypes, so that moving the bytes is all the work."""

import math
import random
from collections.abc import Callable

from .operands import ELEMENT_BYTES, spell
from .workloads import Elementwise, log_uniform

DTYPE_WEIGHTS = {"f32": 8, "f64": 3, "bf16": 2, "f16": 2, "u8": 3, "i8": 1, "i16": 1, "i32": 1, "i64": 1}
OPERAND_BYTES = (100_000, 4_000_000)  # from the second-level cache to the third
UNARY = ("(a) -> a + a", "(a) -> clone(a)", "(a) -> a * 0.5", "(a) -> a > 0")
BINARY = ("(a, b) -> a + b", "(a, b) -> a * b", "(a, b) -> maximum(a, b)")


class _Maker:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._dtype = rng.choices(list(DTYPE_WEIGHTS), list(DTYPE_WEIGHTS.values()))[0]
        self._elements = self._spread(*OPERAND_BYTES) // ELEMENT_BYTES[self._dtype]

    def _spread(self, low: float, high: float) -> int:
        return log_uniform(self._rng, low, high)

    def _shape(self, *inner: int) -> list[int]:
        return [max(2, self._elements // math.prod(inner)), *inner]

    def _extent(self, low: int, high: int) -> int:
        extent = self._spread(low, high)
        return 1 << round(math.log2(extent)) if self._rng.random() < 0.35 else extent

    def _plain(self, shape: list[int]) -> str:
        return spell(self._dtype, shape)

    def _beside(self, operand: str, shape: list[int]) -> list[str]:
        """The operand alone, or with a row-major one."""
        return [operand] if self._rng.random() < 0.5 else [operand, self._plain(shape)]

    def _permuted(self, shape: list[int], order: list[int]) -> str:
        stored = [shape[order.index(dim)] for dim in range(len(shape))]
        return f"{self._plain(stored)}^{''.join(map(str, order))}"

    def broadcast(self) -> list[str]:
        shape = self._shape(*(self._extent(2, 200) for _ in range(self._rng.choice((1, 1, 2)))))
        kept = self._rng.sample(range(len(shape)), self._rng.randrange(1, len(shape)))
        return [self._plain(shape), self._plain([n if dim in kept else 1 for dim, n in enumerate(shape)])]

    def transposed(self) -> list[str]:
        shape = self._shape(self._extent(32, 2048))
        return self._beside(self._permuted(shape, [1, 0]), shape)

    def permuted(self) -> list[str]:
        shape = self._shape(*(self._extent(3, 64) for _ in range(self._rng.choice((2, 2, 3)))))
        self._rng.shuffle(shape)
        order = list(range(len(shape)))
        while order == sorted(order):
            self._rng.shuffle(order)
        return self._beside(self._permuted(shape, order), shape)

    def channels(self) -> list[str]:
        shape = self._shape(self._rng.choice((2, 3, 3, 4, 4, 5, 6, 8)))[:: self._rng.choice((1, -1))]
        return self._beside(self._permuted(shape, [1, 0]), shape)

    def stepped(self) -> list[str]:
        rows, columns = self._shape(self._extent(8, 2048))
        step = self._rng.choice((2, 2, 3, 4))
        spaced = f"{self._plain([rows, columns * step])}/{step}"
        if self._rng.random() < 0.25:
            return [self._plain([rows, columns]), self._plain([rows, columns]), f"={spaced}"]
        return self._beside(spaced, [rows, columns])

    def reversed(self) -> list[str]:
        shape = self._shape(self._extent(3, 2048))
        return self._beside(self._plain(shape) + self._rng.choice(("/-1", "/-1", "^10/-1^10")), shape)

    def padded(self) -> list[str]:
        rows, columns = self._shape(self._extent(3, 300))
        padded = f"{self._plain([rows, columns + self._spread(1, columns)])}:{columns}"
        return self._beside(padded, [rows, columns])

    def misaligned(self) -> list[str]:
        shape = self._plain([self._elements])
        return [f"{role}{shape}+{self._rng.randrange(8)}" for role in ("", "", "=")]


KINDS: tuple[Callable[[_Maker], list[str]], ...] = (
    _Maker.broadcast, _Maker.broadcast, _Maker.transposed, _Maker.transposed, _Maker.permuted,
    _Maker.permuted, _Maker.channels, _Maker.stepped, _Maker.reversed, _Maker.padded, _Maker.misaligned,
)  # fmt: skip


def random_layouts(count: int, seed: int) -> list[Elementwise]:
    """A longer list starts with the shorter one."""
    rng = random.Random(seed)
    cases = []
    for index in range(count):
        kind = rng.choice(KINDS)
        operands = kind(_Maker(rng))
        function = rng.choice(UNARY if len(operands) == 1 else BINARY)
        cases.append(Elementwise(kind.__name__, f"{kind.__name__}-{index}", function, " ".join(operands)))
    return cases
