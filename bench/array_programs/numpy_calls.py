"""NumPy's quickest spelling of each operator that is called alone: a ufunc if there is one."""

from typing import Any

import numpy as np

from .aten import Operators, assign_slice, subscript
from .memory import NUMPY_DTYPES


def _at(dim: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * dim + (index,)


def _index_copy_in_place(x: Any, dim: int, index: Any, source: Any) -> Any:
    x[_at(dim, index)] = source
    return x


def _index_add(x: Any, dim: int, index: Any, source: Any) -> Any:
    result = np.array(x)
    np.add.at(result, _at(dim, index), source)
    return result


def _scatter(x: Any, dim: int, index: Any, source: Any) -> Any:
    result = np.array(x)
    np.put_along_axis(result, index, source, dim)
    return result


def _scatter_add(x: Any, dim: int, index: Any, source: Any) -> Any:
    result, places = np.array(x), [*np.indices(index.shape, sparse=True)]
    places[dim] = index
    np.add.at(result, tuple(places), source)
    return result


def _var_mean(x: Any, dims: list[int]) -> tuple[Any, Any]:
    mean = x.mean(tuple(dims), keepdims=True)
    return x.var(tuple(dims), ddof=1, mean=mean), mean.squeeze(tuple(dims))


NUMPY_OPERATORS = Operators(
    np,
    {
        **NUMPY_DTYPES,
        "add": np.add,
        "sub": np.subtract,
        "to": np.ndarray.astype,
        "clone": np.array,
        "clamp": np.ndarray.clip,
        "masked_fill": lambda x, mask, value: np.where(mask, value, x),
        **{
            name: getattr(np.ndarray, name)
            for name in ("argmax", "argmin", "prod", "any", "all", "cumsum", "cumprod")
        },
        "max": lambda x, dim: (x.max(dim), x.argmax(dim)),
        "min": lambda x, dim: (x.min(dim), x.argmin(dim)),
        "nansum": lambda x, dims: np.nansum(x, tuple(dims)),
        "std": lambda x, dims: x.std(tuple(dims), ddof=1),
        "var_mean": _var_mean,
        "linalg_vector_norm": np.linalg.norm,
        "index_select": lambda x, dim, index: x.take(index, dim),
        "index": lambda x, indices: x[subscript(indices)],
        "gather": lambda x, dim, index: np.take_along_axis(x, index, dim),
        "embedding": lambda table, ids: table.take(ids, 0),
        "index_add": _index_add,
        "scatter": _scatter,
        "scatter_add": _scatter_add,
        "index_copy_": _index_copy_in_place,
        "index_copy": lambda x, *others: _index_copy_in_place(np.array(x), *others),
        "slice_scatter_": assign_slice,
        "slice_scatter": lambda x, *others: assign_slice(np.array(x), *others),
        "flip": lambda x, dims: np.array(np.flip(x, dims)),
        "repeat": np.tile,
    },
)
