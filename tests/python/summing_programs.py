"""Random functions in which sums of every kind share their operands, on inputs in any layout."""

import math
import random

import numpy as np

import shapejit as sj

EXTENTS = [1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 33, 64, 70, 130, 300]
LONG_EXTENTS = [1000, 2000, 5000, 40_000, 300_000, 700_000]
MOST_ELEMENTS = 1_500_000


class Program:
    """Each step takes a value and its shape, and adds lines unless they would be too much work."""

    def __init__(self, seed):
        self.choose = choose = random.Random(seed)
        self.dtype = choose.choice(["f32", "f32", "f32", "f64", "f16", "bf16"])
        self.inputs, self.lines, self.values = {}, [], []
        limit = choose.choice([3000, 3000, 60_000, MOST_ELEMENTS])
        shape = [MOST_ELEMENTS, 2]
        while math.prod(shape) > limit:
            shape = choose.choices(EXTENTS + LONG_EXTENTS, k=choose.choice([1, 2, 2, 2, 3, 3, 4]))
        self.add(self.input(shape), shape)
        steps = (
            [self.pointwise, self.reductions, self.product] * 2
            + [self.view] * 3
            + [self.norm, self.attention]
        )
        for step in choose.choices(steps, k=choose.randint(2, 7)):
            value, shape = choose.choice(self.values[-3:])
            step(*((value, shape) if shape else self.values[0]))
        self.results = [name for name, _ in self.values]

    def text(self, results):
        shown = [f"to({name}, f32)" if self.dtype == "bf16" else name for name in results]
        return f"({', '.join(self.inputs)}) -> {'; '.join(self.lines)}; {', '.join(shown)}"

    def run(self, results):
        arrays = sj.parse(self.text(results))(*self.inputs.values())
        return dict(zip(results, arrays if len(results) > 1 else [arrays], strict=True))

    def add(self, text, shape):
        name = f"v{len(self.values)}"
        self.lines.append(f"{name} = {text}")
        self.values.append((name, shape))
        return name

    def input(self, shape):
        """Perhaps permuted, padded, strided or reversed."""
        choose = self.choose
        order = choose.sample(range(len(shape)), len(shape)) if choose.random() < 0.3 else range(len(shape))
        steps = choose.choices([1, 2, -1], [12, 1, 1], k=len(shape))
        stored = [(shape[dim] + choose.choice([0] * 6 + [3])) * abs(steps[dim]) for dim in order]
        values = np.random.default_rng(choose.getrandbits(32)).standard_normal(stored, "f4")
        values = values.astype({"f16": "f2", "f64": "f8"}.get(self.dtype, "f4")).transpose(np.argsort(order))
        name = f"x{len(self.inputs)}"
        self.inputs[name] = values[tuple(np.s_[::step] for step in steps)][tuple(map(slice, shape))]
        return f"to({name}, bf16)" if self.dtype == "bf16" else name

    def partner(self, shape):
        """A value or a new input that broadcasts to the shape."""
        if self.choose.random() < 0.5:
            return self.input([self.choose.choice([extent, extent, 1]) for extent in shape])
        alike = [(name, its) for name, its in self.values if len(its) == len(shape)]
        return self.choose.choice(
            [name for name, its in alike if all(a in (b, 1) for a, b in zip(its, shape, strict=True))]
        )

    def pointwise(self, x, shape):
        forms = [
            "{0} * {1}",
            "{0} - {1}",
            "tanh({0}) + sin({1})",
            "gelu({0})",
            "to(to({0}, f64) * 1.01, {2})",
        ]
        self.add(self.choose.choice(forms).format(x, self.partner(shape), self.dtype), shape)

    def reductions(self, x, shape):
        choose = self.choose
        dims = sorted(choose.sample(range(len(shape)), choose.randint(1, len(shape))))
        keepdim = choose.random() < 0.6
        folded = [
            1 if dim in dims else extent for dim, extent in enumerate(shape) if keepdim or dim not in dims
        ]
        for name in choose.sample(["sum", "sum", "mean", "var", "amax", "logsumexp"], choose.randint(1, 2)):
            term = x if choose.random() < 0.6 else f"{x} * {self.partner(shape)}"
            total = self.add(f"{name}({term}, {dims}, keepdim={keepdim})", folded)
        if keepdim and choose.random() < 0.6:
            self.add(f"({x} - {total}) * {self.partner(shape)}", shape)

    def norm(self, x, shape):
        dim = self.choose.randrange(len(shape))
        forms = [
            "softmax({0}, {1})",
            "log_softmax({0}, {1})",
            "cumsum({0}, {1})",
            "cumprod(1 + sin({0}) / 64, {1})",
            "layer_norm({0}, {2})",
            "rms_norm({0}, {2}, {3})",
        ]
        self.add(self.choose.choice(forms).format(x, dim, shape[dim:], self.input(shape[dim:])), shape)

    def product(self, x, shape):
        choose = self.choose
        k, n = shape[-1], choose.choice([*EXTENTS, 600])
        batch = shape[:-2] if choose.random() < 0.4 else []
        largest = max(math.prod(shape[:-1]), math.prod(batch) * k) * n
        if largest > MOST_ELEMENTS or math.prod(shape) * n > 50 * MOST_ELEMENTS:
            return
        weight = self.input([*batch, k, n]) if choose.random() < 0.5 else self.input([*batch, n, k]) + ".mT"
        if len(batch) == 1 and choose.random() < 0.4:
            self.add(f"addbmm({self.input([shape[1], n])}, {x}, {weight})", [shape[1], n])
        else:
            self.add(f"{x} @ {weight}", [*shape[:-1], n])
        if weight in self.inputs and choose.random() < 0.4:
            self.inputs[weight] = sj.pack(self.inputs[weight])
            self.add(f"{weight} * 2", [*batch, k, n])

    def view(self, x, shape):
        dim = self.choose.randrange(len(shape))
        before, extent, after = shape[:dim], shape[dim], shape[dim + 1 :]
        order = self.choose.sample(range(len(shape)), len(shape))
        views = [(f"permute({x}, {order})", [shape[each] for each in order])] * 2
        if after:
            merged = [*before, extent * after[0], *after[1:]]
            views.append((f"reshape({x}, {merged})", merged))
        if extent % 2 == 0:
            split = [*before, 2, extent // 2, *after]
            views.append((f"reshape({x}, {split})", split))
        if extent == 1 and 9 * math.prod(shape) <= MOST_ELEMENTS:
            views += [(f"expand({x}, {[*before, 9, *after]})", [*before, 9, *after])] * 3
        if extent > 1:
            views.append((f"slice({x}, {dim}, 1)", [*before, extent - 1, *after]))
        if 2 * math.prod(shape) <= MOST_ELEMENTS:
            views.append((f"cat([{x}, {x} * 0.7], {dim})", [*before, 2 * extent, *after]))
        self.add(*self.choose.choice(views))

    def attention(self, x, shape):
        choose = self.choose
        keys = [
            *(choose.choice([extent, 1]) for extent in shape[:-2]),
            choose.choice([3, 70, 300, 1100]),
            shape[-1],
        ]
        if len(shape) < 2 or math.prod(shape) > 30_000 or math.prod(keys) > MOST_ELEMENTS:
            return
        forms = [
            "scaled_dot_product_attention({0}, {1}, {2})",
            "scaled_dot_product_attention({0}, {1}, {2}, is_causal=True)",
            "softmax({0} @ {1}.mT * 0.1, -1) @ {2}",
        ]
        if len(shape) > 2 and shape[-3] % 2 == 0 and choose.random() < 0.5:
            keys[-3] = shape[-3] // 2
            forms = ["scaled_dot_product_attention({0}, {1}, {2}, enable_gqa=True)"]
        self.add(choose.choice(forms).format(x, self.input(keys), self.input(keys)), shape)
