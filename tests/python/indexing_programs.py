"""Random programs in which indexing meets other operators, as text beside NumPy's values.

Every value is a small integer, so all sums are exact.
"""

import numpy as np


def laid_out(rng, array):
    """The same values, with the dimensions permuted, spread or reversed in memory."""
    if array.ndim == 0 or rng.random() < 0.5:
        return np.array(array)
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, 1, 1, 2, -1], array.ndim)
    memory = np.zeros([array.shape[dim] * abs(steps[i]) for i, dim in enumerate(order)], array.dtype)
    view = memory[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = array
    return view


def along(index, dim):
    """NumPy's subscript for what gather picks."""
    places = list(np.indices(index.shape, sparse=True))
    places[dim] = index
    return tuple(places)


def written(base, subscript, source, adds):
    """A copy of base, in which the last of several values for one element wins, unless they are added."""
    result = base.astype("f4" if base.dtype == "f2" else base.dtype, order="C")
    if adds:
        np.add.at(result, subscript, source)
    else:
        places = np.arange(base.size).reshape(base.shape)[subscript]
        last = places.size - 1 - np.unique(places.ravel()[::-1], return_index=True)[1]
        result.flat[places.ravel()[last]] = np.broadcast_to(source, places.shape).ravel()[last]
    return result.astype(base.dtype)


class Program:
    MOST_ELEMENTS = 400_000

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.dtype = rng.choice(["f4", "f4", "f4", "f8", "i4"])
        self.extents = [int(n) for n in rng.choice([1, 2, 3, 7, 16, 21, 64, 100, 600], 3)]
        self.inputs, self.lines, self.values = {}, [], {}
        self.base_of = {}  # the input in whose memory an update could be
        self.add_input(self.fresh([self.extent() for _ in range(rng.integers(1, 4))]))
        steps = [self.read, self.read, self.write, self.write, self.write_view, self.pointwise]
        steps += [self.pointwise, self.view, self.reduce, self.multiply, self.join]
        for _ in range(rng.integers(2, 9)):
            x = self.recent()
            if self.values[x].ndim > 0 and self.values[x].size <= self.MOST_ELEMENTS / 20:
                rng.choice(steps)(x, self.values[x], int(rng.integers(self.values[x].ndim)))
        made = [name for name in self.values if name not in self.inputs] or list(self.inputs)
        self.results = [name for name in made[:-1] if rng.random() < 0.25] + made[-1:]
        self.text = f"({', '.join(self.inputs)}) -> {''.join(self.lines)}{', '.join(self.results)}"

    def outputs(self):
        """Some are the inputs that they update."""
        unused = dict(self.inputs)
        fresh = [laid_out(self.rng, np.zeros_like(self.values[name])) for name in self.results]
        return tuple(
            unused.pop(self.base_of.get(name), array) if self.rng.random() < 0.7 else array
            for name, array in zip(self.results, fresh, strict=True)
        )

    def extent(self):
        return int(self.rng.choice(self.extents))

    def fresh(self, shape):
        while np.prod(shape) > self.MOST_ELEMENTS / 20:
            shape = shape[1:]
        return np.asarray(self.rng.integers(0, 4, shape)).astype(self.dtype)

    def recent(self):
        names = list(self.values)
        return names[-1] if self.rng.random() < 0.6 else names[self.rng.integers(len(names))]

    def add_input(self, array, is_value=True):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = laid_out(self.rng, array)
        self.base_of[name] = name
        if is_value:
            self.values[name] = array
        return name

    def define(self, text, value, base=None):
        name = f"v{len(self.lines)}"
        if np.size(value) > self.MOST_ELEMENTS or np.abs(value).max(initial=0) > 2000:
            return
        self.lines.append(f"{name} = {text}; ")
        self.values[name] = np.asarray(value, self.dtype)
        self.base_of[name] = self.base_of.get(base)

    def operand(self, shape):
        """An earlier value of that shape, a part of a larger one, or else a new input."""
        for name in self.rng.permutation(list(self.values)):
            value = self.values[name]
            if value.ndim == len(shape) > 0 and all(np.less_equal(shape, value.shape)):
                part = value[tuple(slice(-n, None) for n in shape)]
                text = f"{name}[{', '.join(f'-{n}:' for n in shape)}]"
                return (text, part) if self.rng.random() < 0.5 else (f"({text} + 1)", part + 1)
        array = np.asarray(self.rng.integers(0, 4, shape)).astype(self.dtype)
        return self.add_input(array, is_value=False), array

    def index(self, shape, extent):
        """An input, or computed with a range that is known or is not."""
        style = self.rng.integers(4)
        if style < 2:
            index = np.asarray(self.rng.integers(0, extent, shape))
            dtype = self.rng.choice(["i8", "i8", "i4", "u2"])
            name = self.add_input((index + style).astype(dtype), is_value=False)
            return f"({name} - 1)" if style else name, index
        text, value = self.operand(shape)
        if style == 2:
            return f"clamp(to({text}, i64), 0, {extent - 1})", np.clip(value, 0, extent - 1).astype("i8")
        return f"(to({text}, i32) % {extent})", value.astype("i8") % extent

    def places(self, value, dim):
        """The operators that read, write and add there, their arguments, and NumPy's subscript."""
        extent = min(self.extent(), max(1, self.MOST_ELEMENTS // value.size))
        style = self.rng.integers(3)
        if style == 0:
            text, index = self.index([extent], value.shape[dim])
            subscript = (slice(None),) * dim + (index,)
            return ("index_select", "index_copy", "index_add"), f"{dim}, {text}", subscript
        if style == 1:
            shape = [*value.shape[:dim], extent, *value.shape[dim + 1 :]]
            text, index = self.index(shape, value.shape[dim])
            return ("gather", "scatter", "scatter_add"), f"{dim}, {text}", along(index, dim)
        shape = [extent, 2][: self.rng.integers(3)]
        items = [
            self.index(shape, n) if each == dim or self.rng.random() < 0.3 else ("None", slice(None))
            for each, n in enumerate(value.shape)
        ]
        texts, subscript = zip(*items, strict=True)
        return ("index", "index_put", "index_put"), f"[{', '.join(texts)}]", subscript

    def read(self, x, value, dim):
        names, arguments, subscript = self.places(value, dim)
        self.define(f"{names[0]}({x}, {arguments})", value[subscript])

    def write(self, x, value, dim):
        names, arguments, subscript = self.places(value, dim)
        text, source = self.operand(np.shape(value[subscript]))
        adds = self.rng.random() < 0.5
        text += ", True" if adds and names[0] == "index" else ""
        self.define(
            f"{names[1 + adds]}({x}, {arguments}, {text})", written(value, subscript, source, adds), x
        )

    def write_view(self, x, value, dim):
        start, step = int(self.rng.integers(value.shape[dim])), int(self.rng.integers(1, 4))
        is_slice = self.rng.random() < 0.6
        subscript = (slice(None),) * dim + (slice(start, None, step) if is_slice else start,)
        text, source = self.operand(np.shape(value[subscript]))
        call = f"slice_scatter({x}, {text}, {dim}, {start}, None, {step})"
        call = call if is_slice else f"select_scatter({x}, {text}, {dim}, {start})"
        self.define(call, written(value, subscript, source, False), x)

    def pointwise(self, x, value, dim):
        text, other = self.operand(value.shape[dim:])
        self.define(f"{x} * 2 - {text}", value * 2 - other)

    def view(self, x, value, dim):
        style = self.rng.integers(3)
        if style == 0:
            self.define(f"transpose({x}, {dim}, -1)", value.swapaxes(dim, -1))
        elif style == 1:
            self.define(f"slice({x}, {dim}, -5)", value[(slice(None),) * dim + (slice(-5, None),)])
        else:
            self.define(f"reshape({x}, [-1, {value.shape[-1]}])", value.reshape(-1, value.shape[-1]))

    def reduce(self, x, value, dim):
        dims = tuple(range(dim, value.ndim)) if self.rng.random() < 0.3 else (dim,)
        dtype = {"f4": "f32", "f8": "f64", "i4": "i32"}[self.dtype]
        if self.rng.random() < 0.5:
            self.define(f"sum({x}, {list(dims)}, dtype={dtype})", value.sum(dims))
        else:
            self.define(f"{x} - amax({x}, {list(dims)}, True)", value - value.max(dims, keepdims=True))

    def multiply(self, x, value, _):
        text, other = self.operand([value.shape[-1], min(self.extent(), 64)])
        if (np.abs(value).astype("f8") @ np.abs(other)).max() < 2**24:
            self.define(f"{x} @ {text}", value @ other)

    def join(self, x, value, dim):
        text, other = self.operand(value.shape)
        self.define(f"cat([{x}, {text}], {dim})", np.concatenate([value, other], dim))
