"""Ordinary calls of one operator each, on random dtypes, shapes and layouts.

A parameter's name says what it holds. a, b and c have normal values, p and q positive ones, u lies between 0
and 1, k holds counts from 0 to 7, m is a mask, and s is a number. n is near 1 or -1, z is nearly all zeros,
and t has nearly none. i40 holds indices below 40, and j40 such as differ along each dimension.
"""

import math
import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .operands import spell
from .workloads import Elementwise, log_uniform

FLOATS = {"f32": 6, "f64": 3, "f16": 1, "bf16": 1}
SIGNED = {"i64": 2, "i32": 2, "i16": 1, "i8": 1}
INTEGERS = SIGNED | {"u8": 2, "u16": 1, "u32": 1, "u64": 1}
NUMBERS = FLOATS | INTEGERS
BITS = INTEGERS | {"bool": 2}
ALL = FLOATS | BITS
UNSIGNED = {"u16": 2, "u32": 1, "u64": 1}
ARRAY_FLOATS = {"f32": 6, "f64": 3, "f16": 1}  # that NumPy has
WIDE = {"f32": 6, "f64": 3, "i64": 2, "i32": 2}  # in which all libraries round a long sum or product little
ANY_ARRAY = ARRAY_FLOATS | BITS | {"u16": 1}
# The elements of the largest operand, and the share of the calls in each class.
SIZE_CLASSES = {(1, 100): 1, (100, 10_000): 2, (10_000, 300_000): 4, (300_000, 2_000_000): 1.5}
MOST_MULTIPLICATIONS = 30_000_000
SLOW_MATMUL_DIVISOR = 30  # the peers multiply integers and f16 in plain loops


class _Maker:
    """Each public method gives the operands for a call, and the values of the call's fields."""

    def __init__(self, rng: random.Random, dtypes: Mapping[str, int]) -> None:
        self._rng = rng
        self._dtypes = dtypes
        self._dtype = self._weighted(dtypes)
        self._elements = self._spread(*rng.choices(list(SIZE_CLASSES), list(SIZE_CLASSES.values()))[0])
        self.fields: dict[str, object] = {}

    def _weighted(self, weights: Mapping[str, int]) -> str:
        return self._rng.choices(list(weights), list(weights.values()))[0]

    def _spread(self, low: float, high: float) -> int:
        return log_uniform(self._rng, low, high)

    def _extent(self, low: int, high: int) -> int:
        extent = self._spread(low, max(low, high))
        return 1 << round(math.log2(extent)) if self._rng.random() < 0.4 else extent

    def _shape(self) -> list[int]:
        """A vector, a matrix, a batch of them, or one of those with a few channels first or last."""
        rank = self._rng.choice((1, 2, 2, 2, 3, 3, 4))
        shape = [self._rng.choice((2, 3, 3, 3, 4, 4, 8))] if rank > 1 and self._rng.random() < 0.35 else []
        while (left := rank - len(shape)) > 0:
            even = max(1, self._elements / math.prod(shape)) ** (1 / left)
            shape.append(round(even) if left == 1 else self._extent(math.ceil(even / 6), round(even**1.3)))
        return shape[:: self._rng.choice((1, -1, -1))]

    def _layout(self) -> str:
        weights = {"plain": 11, "transposed": 3, "channels-last": 2, "sliced": 2, "stepped": 2, "reversed": 1}
        return self._weighted(weights)

    def _stored(self, shape: Sequence[int], layout: str, dtype: str | None = None) -> str:
        dtype = dtype or self._dtype
        dims = list(range(len(shape)))

        def permuted(order: list[int]) -> str:
            back = "".join(str(order.index(dim)) for dim in dims)
            return f"{spell(dtype, [shape[dim] for dim in order])}^{back}"

        if layout == "transposed" and len(shape) > 1:
            return permuted([*dims[:-2], dims[-1], dims[-2]])
        if layout == "channels-last" and len(shape) > 2:
            return permuted([*dims[:-3], *dims[-2:], dims[-3]])
        if layout == "sliced" and shape:
            wider = shape[-1] + self._spread(1, shape[-1])
            return f"{spell(dtype, [*shape[:-1], wider])}:{shape[-1]}+{self._rng.randrange(2)}"
        if layout == "stepped" and shape:
            step = self._rng.choice((2, 2, 2, 3, 4))
            return f"{spell(dtype, [*shape[:-1], shape[-1] * step])}/{step}"
        if layout == "reversed" and shape and self._dtype != "bf16":  # only NumPy has negative strides
            return f"{spell(dtype, list(shape))}/-1"
        return spell(dtype, list(shape))

    def _broadcast(self, shape: list[int]) -> list[int]:
        kept = self._rng.sample(range(len(shape)), self._rng.randrange(len(shape)))
        return [n if dim in kept else 1 for dim, n in enumerate(shape)][min(kept, default=len(shape)) :]

    def _number(self) -> str:
        return str(self._rng.choice((0.5, 1.5, 2.5, 3.0) if self._dtype in FLOATS else (2, 3, 7, 10)))

    def pointwise(self, names: Sequence[str]) -> list[str]:
        shape, layout = self._shape(), self._layout()
        is_outer = len(shape) > 1 and len(set(names) - {"s"}) == 2 and self._rng.random() < 0.08
        operands: list[str] = []
        for name in names:
            own_shape, own_layout, dtype = shape, layout, self._dtype
            if is_outer:
                own_shape, own_layout = shape[-1:] if operands else [*shape[:-1], 1], "plain"
            elif operands and self._rng.random() < 0.35:
                own_shape, own_layout = self._broadcast(shape), "plain"
            elif operands and self._rng.random() < 0.4:
                own_layout = self._layout()
            if name == "m":
                dtype = "bool"
            operands.append(self._number() if name == "s" else self._stored(own_shape, own_layout, dtype))
        return operands

    def mixed(self, names: Sequence[str]) -> list[str]:
        """The second operand has another dtype."""
        first, second = self.pointwise(names)
        other = self._weighted({name: weight for name, weight in self._dtypes.items() if name != "bf16"})
        return [first, second.replace(self._dtype, other)]

    def cast(self, names: Sequence[str]) -> list[str]:
        others = {name: weight for name, weight in ALL.items() if name != self._dtype}
        self.fields["dtype"] = self._weighted(others)
        layout = self._layout()
        return [self._stored(self._shape(), "plain" if layout == "reversed" else layout) for _ in names]

    def rows(self, names: Sequence[str]) -> list[str]:
        """Further operands are as long as the last dimension."""
        shape = self._shape()
        rank = len(shape)
        some = sorted(self._rng.sample(range(rank), self._rng.choice((1, 1, 1, min(2, rank), rank))))
        dim = self._rng.choice((-1, self._rng.randrange(rank)))
        self.fields |= {"dims": some, "dim": dim, "last": shape[-1:]}
        return [self._stored(shape, self._layout()), *(self._stored(shape[-1:], "plain") for _ in names[1:])]

    def pieces(self, names: Sequence[str]) -> list[str]:
        shape, layout = self._shape(), self._layout()
        dim = self.fields["dim"] = self._rng.choice((0, len(shape) - 1, self._rng.randrange(len(shape))))
        lengths = (max(1, round(shape[dim] * self._rng.choice((0.25, 0.33, 0.5)))) for _ in names)
        return [self._stored([*shape[:dim], length, *shape[dim + 1 :]], layout) for length in lengths]

    def alike(self, names: Sequence[str]) -> list[str]:
        """Operands of one shape, and some arguments with which to rearrange them."""
        shape, layout = self._shape(), self._layout()
        rank = len(shape)
        dims = sorted(self._rng.sample(range(rank), self._rng.choice((1, 1, min(2, rank)))))
        shifts = [self._rng.choice((1, -1, self._rng.randrange(shape[dim] + 1))) for dim in dims]
        repeats = [self._rng.choice((2, 2, 3, 4)) if dim in dims else 1 for dim in range(rank)]
        self.fields |= {"dims": dims, "shifts": shifts, "repeats": repeats, "dim": self._rng.randint(0, rank)}
        return [self._number() if name == "s" else self._stored(shape, layout) for name in names]

    def length(self, _: Sequence[str]) -> list[str]:
        self.fields |= {"length": self._elements, "dtype": self._dtype}
        return []

    def squares(self, _: Sequence[str]) -> list[str]:
        side = self._extent(2, math.isqrt(self._elements))
        batch = self._elements // side**2
        self.fields["diagonal"] = self._rng.choice((0, 0, 1, -1, side // 3))
        return [self._stored([batch, side, side][batch < 2 :], self._layout())]

    def images(self, names: Sequence[str]) -> list[str]:
        groups = self.fields["groups"] = self._rng.choice((1, 4, 8, 32))
        batch, channels = self._extent(1, 8), groups * self._extent(2, 16)
        side = max(2, math.isqrt(self._elements // (batch * channels)))
        layout = self._rng.choice(("plain", "channels-last"))
        others = (self._stored([channels], "plain") for _ in names[1:])
        return [self._stored([batch, channels, side, side], layout), *others]

    def _indexed(self) -> tuple[list[int], int]:
        """A shape, and the dimension that the indices count along."""
        shape = self._shape()
        dim = self._rng.choice((0, len(shape) - 1, self._rng.randrange(len(shape))))
        self.fields |= {"dim": dim, "bound": shape[dim], "skipped": "None, " * dim}
        return shape, dim

    def _count(self, names: Sequence[str], bound: int) -> int:
        return self._spread(max(1, bound // 8), bound if "j" in names else 2 * bound)

    def by_vector(self, names: Sequence[str]) -> list[str]:
        """An operand, a vector of indices, and perhaps a slice to write at each."""
        shape, dim = self._indexed()
        count = self._count(names, shape[dim])
        source = self._stored([*shape[:dim], count, *shape[dim + 1 :]], "plain")
        return [self._stored(shape, self._layout()), spell("i64", [count]), source][: len(names)]

    def by_element(self, names: Sequence[str]) -> list[str]:
        """The same with an index for each element."""
        shape, dim = self._indexed()
        moved = [*shape[:dim], self._count(names, shape[dim]), *shape[dim + 1 :]]
        operands = [self._stored(shape, self._layout()), spell("i64", moved), self._stored(moved, "plain")]
        return operands[: len(names)]

    def by_slice(self, _: Sequence[str]) -> list[str]:
        shape, dim = self._indexed()
        length = self._spread(1, shape[dim])
        start = self._rng.randint(0, shape[dim] - length)
        self.fields |= {"start": start, "end": start + length}
        source = self._stored([*shape[:dim], length, *shape[dim + 1 :]], "plain")
        return [self._stored(shape, self._layout()), source]

    def table(self, _: Sequence[str]) -> list[str]:
        width = self._extent(4, 1024)
        rows = self.fields["bound"] = self._extent(16, 2_000_000 // width)
        ids = [self._extent(1, 16), max(1, self._elements // (4 * width))]
        return [self._stored([rows, width], "plain"), spell(self._rng.choice(("i64", "i32")), ids)]

    def _budget(self) -> int:
        return MOST_MULTIPLICATIONS // (1 if self._dtype in ("f32", "f64", "bf16") else SLOW_MATMUL_DIVISOR)

    def _factor(self, *shape: int) -> str:
        return self._stored(shape, self._weighted({"plain": 12, "transposed": 5, "sliced": 2, "stepped": 1}))

    def matrices(self, names: Sequence[str]) -> list[str]:
        """A third operand is added to each row."""
        m, n = self._extent(2, 600), self._extent(2, 600)
        k = self._extent(2, min(1000, self._budget() // (m * n)))
        return [self._factor(m, k), self._factor(k, n), self._stored([n], "plain")][: len(names)]

    def batches(self, _: Sequence[str]) -> list[str]:
        m, n, k = (self._extent(8, 128) for _ in range(3))
        batch = self._extent(2, min(64, self._budget() // (m * n * k)))
        shared = self._rng.random() < 0.3
        return [self._factor(batch, m, k), self._factor(k, n) if shared else self._factor(batch, k, n)]

    def tiny_batches(self, _: Sequence[str]) -> list[str]:
        """One factor may be the same for the whole batch."""
        k = self._rng.choice((2, 3, 3, 4, 4, 5, 6, 8))
        m, n = self._rng.choice(((k, k), (k, k), (k, 1), (1, k), (k, self._rng.randint(2, 8))))
        batch = [self._extent(10, 30_000)]
        left, right = self._rng.choice(((batch, batch), (batch, []), ([], batch)))
        return [self._factor(*left, m, k), self._factor(*right, k, n)]

    def channels(self, _: Sequence[str]) -> list[str]:
        """Pixels or points, times a small matrix."""
        k, n = self._rng.choice(((3, 3), (3, 3), (4, 4), (4, 3), (3, 1), (3, 16)))
        pixels = [self._extent(16, 500) for _ in range(2)]
        return [self._factor(*self._rng.choice((pixels, [math.prod(pixels)])), k), self._factor(k, n)]

    def weights(self, names: Sequence[str]) -> list[str]:
        """A few rows, and a layer's weight as PyTorch or NumPy's users store it."""
        rows, k = self._extent(2, 32), self._extent(128, 2048)
        n = self._extent(128, min(3072, self._budget() // (rows * k)))
        weight = self._stored([n, k], self._rng.choice(("plain", "transposed")))
        return [self._stored([rows, k], "plain"), weight, self._stored([n], "plain")][: len(names)]

    def vectors(self, _: Sequence[str]) -> list[str]:
        k = self._extent(3, 4096)
        n = self._extent(3, min(20_000, self._budget() // (10 * k)))
        shapes = self._rng.choice((([n, k], [k]), ([k], [k, n]), ([1, k], [k, n]), ([k * 8], [k * 8])))
        return [self._factor(*shape) for shape in shapes]


@dataclass(frozen=True)
class _Family:
    group: str
    weight: float
    dtypes: Mapping[str, int]
    operands: Callable[[_Maker, Sequence[str]], list[str]]
    arguments: str  # fields in braces are the maker's
    operators: str


_POINTWISE = _Maker.pointwise
# fmt: off
INDEXING_FAMILIES = (
    _Family("extreme", 2, ARRAY_FLOATS | INTEGERS, _Maker.rows, "a, {dim}", "argmax argmin"),
    _Family("extreme", 0.5, ARRAY_FLOATS | INTEGERS, _Maker.rows, "a", "argmax argmin"),
    _Family("extreme", 1, ARRAY_FLOATS | INTEGERS, _Maker.rows, "a, {dim}", "max min"),
    _Family("fold", 0.7, WIDE, _Maker.rows, "n, {dim}", "prod"),
    _Family("fold", 0.5, {"bool": 9} | WIDE, _Maker.rows, "z, {dim}", "any"),
    _Family("fold", 0.5, {"bool": 9} | WIDE, _Maker.rows, "t, {dim}", "all"),
    _Family("fold", 0.7, ARRAY_FLOATS, _Maker.rows, "p, {dims}", "nansum"),
    _Family("norm", 1.2, ARRAY_FLOATS, _Maker.rows, "p, {dims}", "std var_mean"),
    _Family("norm", 0.8, ARRAY_FLOATS, _Maker.rows, "a, 2, {dim}", "linalg_vector_norm"),
    _Family("norm", 0.3, ARRAY_FLOATS, _Maker.rows, "a, 1, {dim}", "linalg_vector_norm"),
    _Family("norm", 0.3, ARRAY_FLOATS, _Maker.rows, "a, inf, {dim}", "linalg_vector_norm"),
    _Family("norm", 0.7, ARRAY_FLOATS, _Maker.images, "a, {groups}, b, c", "group_norm"),
    _Family("scan", 2, ARRAY_FLOATS | BITS, _Maker.rows, "a, {dim}", "cumsum"),
    _Family("scan", 1, WIDE, _Maker.rows, "n, {dim}", "cumprod"),
    _Family("gather", 1, ANY_ARRAY, _Maker.by_vector, "a, {dim}, i", "index_select"),
    _Family("gather", 1, ANY_ARRAY, _Maker.by_vector, "a, [{skipped}i]", "index"),
    _Family("gather", 1, ANY_ARRAY, _Maker.by_element, "a, {dim}, i", "gather"),
    _Family("gather", 1, ARRAY_FLOATS, _Maker.table, "a, i", "embedding"),
    _Family("scatter", 1, WIDE, _Maker.by_vector, "a, {dim}, i, b", "index_add"),
    _Family("scatter", 1, WIDE, _Maker.by_element, "a, {dim}, i, b", "scatter_add"),
    _Family("scatter", 0.5, ANY_ARRAY, _Maker.by_element, "a, {dim}, j, b", "scatter"),
    _Family("scatter", 1, ANY_ARRAY, _Maker.by_vector, "a, {dim}, j, b", "index_copy index_copy_"),
    _Family("scatter", 0.7, ANY_ARRAY, _Maker.by_slice, "a, b, {dim}, {start}, {end}",
            "slice_scatter slice_scatter_"),
    _Family("shape", 0.8, ANY_ARRAY, _Maker.alike, "[a, b, c], {dim}", "stack"),
    _Family("shape", 0.8, ANY_ARRAY, _Maker.alike, "a, {dims}", "flip"),
    _Family("shape", 0.8, ANY_ARRAY, _Maker.alike, "a, {shifts}, {dims}", "roll"),
    _Family("shape", 0.8, ANY_ARRAY, _Maker.alike, "a, {repeats}", "repeat"),
    _Family("shape", 0.8, ANY_ARRAY, _Maker.squares, "a, {diagonal}", "tril triu"),
    _Family("source", 0.5, ARRAY_FLOATS | INTEGERS, _Maker.alike, "a, s", "full_like"),
    _Family("source", 0.5, WIDE, _Maker.length, "{length}, dtype={dtype}", "arange"),
    _Family("unsigned", 1.5, UNSIGNED, _POINTWISE, "a, b", "add sub mul maximum lt eq bitwise_xor"),
    _Family("unsigned", 1, UNSIGNED, _POINTWISE, "a, s", "mul floor_divide remainder bitwise_right_shift"),
    _Family("unsigned", 0.7, UNSIGNED, _Maker.cast, "p, {dtype}", "to"),
    _Family("unsigned", 0.8, UNSIGNED, _Maker.rows, "a, {dims}", "sum amax"),
)
FAMILIES = (
    _Family("arithmetic", 7, NUMBERS, _POINTWISE, "a, b", "add sub mul"),
    _Family("arithmetic", 3, NUMBERS, _POINTWISE, "a, s", "add sub mul div"),
    _Family("arithmetic", 2, NUMBERS, _POINTWISE, "a, q", "div"),
    _Family("arithmetic", 2, ALL, _Maker.mixed, "a, b", "add mul"),
    _Family("arithmetic", 2, NUMBERS, _POINTWISE, "a", "neg abs sign square"),
    _Family("arithmetic", 2, FLOATS, _POINTWISE, "p", "sqrt reciprocal floor ceil round trunc"),
    _Family("arithmetic", 1, FLOATS, _POINTWISE, "a, q", "remainder fmod floor_divide copysign"),
    _Family("arithmetic", 1, FLOATS, _POINTWISE, "a, b, q", "addcmul addcdiv lerp"),
    _Family("math", 4, FLOATS, _POINTWISE, "a", "exp exp2 expm1 sin cos tan atan sinh cosh tanh asinh"),
    _Family("math", 1, FLOATS, _POINTWISE, "a", "erf erfc sinc"),
    _Family("math", 2, FLOATS, _POINTWISE, "p", "log log2 log10 log1p rsqrt"),
    _Family("math", 1, FLOATS, _POINTWISE, "u", "asin acos atanh logit"),
    _Family("math", 2, FLOATS, _POINTWISE, "p, q", "pow pow atan2 hypot logaddexp xlogy"),
    _Family("math", 1.5, FLOATS, _POINTWISE, "p, s", "pow"),
    _Family("activation", 5, FLOATS, _POINTWISE, "a",
            "relu sigmoid gelu silu leaky_relu elu softplus mish hardswish hardtanh log_sigmoid"),
    _Family("logic", 3, ALL, _POINTWISE, "a, b", "eq ne lt le gt ge"),
    _Family("logic", 2, NUMBERS, _POINTWISE, "a, s", "eq ne lt gt ge"),
    _Family("logic", 1.5, {"bool": 6} | NUMBERS, _POINTWISE, "a, b", "logical_and logical_or logical_xor"),
    _Family("logic", 1.5, {"bool": 3} | FLOATS, _POINTWISE, "a", "isnan isinf isfinite signbit logical_not"),
    _Family("cast", 8, ALL, _Maker.cast, "p, {dtype}", "to"),
    _Family("selection", 2, ALL, _POINTWISE, "m, a, b", "where"),
    _Family("selection", 1, NUMBERS, _POINTWISE, "a, m, s", "masked_fill"),
    _Family("selection", 2, NUMBERS, _POINTWISE, "a, 0, s", "clamp"),
    _Family("selection", 2, NUMBERS, _POINTWISE, "a, b", "maximum minimum maximum minimum fmax"),
    _Family("selection", 0.5, FLOATS, _POINTWISE, "a", "nan_to_num"),
    _Family("integer", 2, INTEGERS, _POINTWISE, "a, s",
            "floor_divide floor_divide remainder pow bitwise_and bitwise_left_shift bitwise_right_shift"),
    _Family("integer", 1.5, INTEGERS, _POINTWISE, "a, q", "floor_divide remainder fmod"),
    _Family("integer", 1.5, INTEGERS, _POINTWISE, "a, k", "pow bitwise_left_shift bitwise_right_shift"),
    _Family("integer", 1.5, BITS, _POINTWISE, "a, b", "bitwise_and bitwise_or bitwise_xor"),
    _Family("integer", 0.5, BITS, _POINTWISE, "a", "bitwise_not"),
    _Family("reduction", 5, ALL, _Maker.rows, "p, {dims}", "sum"),
    _Family("reduction", 5, ALL, _Maker.rows, "a, {dims}", "amax amin"),
    _Family("statistics", 4, FLOATS, _Maker.rows, "p, {dims}", "mean mean var logsumexp"),
    _Family("statistics", 1, FLOATS, _Maker.rows, "a, {last}, b, c", "layer_norm"),
    _Family("statistics", 1, FLOATS, _Maker.rows, "a, {last}, b", "rms_norm"),
    _Family("softmax", 3, FLOATS, _Maker.rows, "a, {dim}", "softmax softmax log_softmax"),
    _Family("copy", 2, ALL, _Maker.pieces, "[a, b], {dim}", "cat"),
    _Family("copy", 1, ALL, _Maker.pieces, "[a, b, c], {dim}", "cat"),
    _Family("copy", 2, ALL, _POINTWISE, "a", "clone"),
    _Family("matmul", 2, FLOATS | {"i32": 1, "i64": 1}, _Maker.matrices, "a, b", "matmul"),
    _Family("matmul", 1, FLOATS, _Maker.batches, "a, b", "matmul"),
    _Family("matmul", 2.5, FLOATS, _Maker.tiny_batches, "p, q", "matmul"),
    _Family("matmul", 1.5, FLOATS, _Maker.channels, "a, b", "matmul"),
    _Family("matmul", 1.5, FLOATS, _Maker.weights, "a, b", "linear"),
    _Family("matmul", 1, FLOATS, _Maker.weights, "a, b, c", "linear"),
    _Family("matmul", 1.5, FLOATS, _Maker.vectors, "p, q", "matmul"),
    *INDEXING_FAMILIES,
)
# fmt: on
GROUPS = tuple(dict.fromkeys(family.group for family in FAMILIES))


def random_calls(count: int, seed: int, families: Sequence[_Family] = FAMILIES) -> list[Elementwise]:
    """A longer list starts with the shorter one."""
    rng = random.Random(seed)
    cases = []
    for index in range(count):
        family = rng.choices(families, [family.weight for family in families])[0]
        operator = rng.choice(family.operators.split())
        names = re.findall(r"\b[a-z]\b", family.arguments)
        maker = _Maker(rng, family.dtypes)
        operands = " ".join(family.operands(maker, names))
        function = f"({', '.join(names)}) -> {operator}({family.arguments.format(**maker.fields)})"
        function = re.sub(r"\b[ij]\b", rf"\g<0>{maker.fields.get('bound')}", function)
        cases.append(Elementwise(family.group, f"{operator}-{index}", function, operands))
    return cases
