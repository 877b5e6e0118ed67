"""Indexing against NumPy, alone and among other operators."""

import os

import numpy as np
import pytest
from indexing_programs import Program, along, laid_out, written

import shapejit as sj

SCALE = int(os.environ.get("SHAPEJIT_TEST_SCALE", "1"))
DTYPES = ["bool", "u1", "i1", "i2", "u2", "i4", "i8", "u8", "f2", "f4", "f8"]
INDEX_DTYPES = ["i8", "i8", "i4", "i2", "u2", "u4", "u8"]


def values(rng, shape, dtype):
    """Small integers, whose sums are exact in any order."""
    return laid_out(rng, np.asarray(rng.integers(0, 2 if dtype == "bool" else 4, shape)).astype(dtype))


def indices(rng, shape, extent, negative=False):
    dtype = rng.choice(["i8", "i4"] if negative else INDEX_DTYPES)
    return laid_out(rng, np.asarray(rng.integers(-extent if negative else 0, extent, shape)).astype(dtype))


def random_shape(rng, rank):
    shape = [int(rng.choice([1, 2, 3, 5, 8, 17])) for _ in range(rank)]
    if rank:
        shape[rng.integers(rank)] = int(rng.choice([1, 4, 16, 33, 70, 300, 2500]))
    return shape


def random_places(rng, shape):
    """The arguments of a reading operator after its first, their names, and NumPy's subscript for them."""
    dim = int(rng.integers(len(shape)))
    kind = rng.integers(3)
    if kind == 0:
        index = indices(rng, random_shape(rng, 1), shape[dim])
        return ("index_select", "index_copy", "index_add"), (dim, index), (slice(None),) * dim + (index,)
    if kind == 1:
        own = [int(rng.integers(1, extent + 1)) for extent in shape]
        own[dim] = random_shape(rng, 1)[0]
        index = indices(rng, own, shape[dim])
        return ("gather", "scatter", "scatter_add"), (dim, index), along(index, dim)
    common = [min(extent, 40) for extent in random_shape(rng, rng.integers(3))]
    items = [
        indices(rng, [rng.choice([1, n, n]) for n in common[rng.integers(2) :]], extent, negative=True)
        if each == dim or rng.random() < 0.4
        else None
        for each, extent in enumerate(shape)
    ]
    return ("index", "index_put", None), (items,), tuple(slice(None) if i is None else i for i in items)


def random_case(seed):
    rng = np.random.default_rng(seed)
    while True:
        shape = random_shape(rng, rng.integers(1, 4))
        names, arguments, subscript = random_places(rng, shape)
        if np.prod(shape) * max(np.size(each) for each in subscript) < 2e7:
            return rng, values(rng, shape, rng.choice(DTYPES)), names, arguments, subscript


@pytest.mark.parametrize("seed", range(60 * SCALE))
def test_reads_what_numpy_does(seed):
    _, x, names, arguments, subscript = random_case(seed)
    np.testing.assert_array_equal(getattr(sj, names[0])(x, *arguments), x[subscript], strict=True)


@pytest.mark.parametrize("seed", range(60 * SCALE))
def test_writes_what_numpy_does(seed):
    rng, x, names, arguments, subscript = random_case(seed)
    source = values(rng, np.shape(x[subscript]), x.dtype.name)
    adds = rng.random() < 0.5
    expected = written(x, subscript, source, adds)
    options = {"accumulate": bool(adds)} if names[2] is None else {}
    write = getattr(sj, names[2] if adds and not options else names[1])
    out = [None, x, laid_out(rng, x * False)][rng.integers(3)]
    result = write(x, *arguments, source, **options, out=out)
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("seed", range(150 * SCALE))
def test_fuses_with_other_operators_and_updates_in_place(seed):
    program = Program(seed)
    outputs = program.outputs()
    sj.parse(program.text)(*program.inputs.values(), out=outputs if len(outputs) > 1 else outputs[0])
    for name, output in zip(program.results, outputs, strict=True):
        np.testing.assert_array_equal(output, program.values[name], err_msg=f"{name} of {program.text}")


@pytest.mark.parametrize(
    ("kind", "columns"),
    [("q8_0", 96), ("q4_0", 576), ("int8", 256), ("int8", 77), ("int8", 5), ("plain", 37)],
)
def test_embedding_unpacks_only_its_rows(kind, columns):
    rng = np.random.default_rng(0)
    floats = rng.standard_normal((1001, columns), dtype=np.float32)
    table = sj.pack(floats, -1) if kind == "plain" else sj.quantize(floats, kind)
    rows = floats if kind == "plain" else sj.dequantize(table)
    bag = sj.parse("(w, ids) -> amax(embedding(w, ids) * 2, 0)")
    for shape in [(1,), (3, 7), (40,)]:
        ids = laid_out(rng, rng.integers(0, 1001, shape))
        np.testing.assert_array_equal(sj.embedding(table, ids), rows[ids], strict=True)
        np.testing.assert_array_equal(bag(table, ids), (rows[ids] * 2).max(0), strict=True)
        assert "unpack" not in bag.explain(table, ids).replace("it unpacks what it gathers", "")
