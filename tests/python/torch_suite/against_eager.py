"""Runs a function compiled and eagerly, and compares all that a caller can see."""

import copy
import warnings

import pytest
import torch
from torch.utils._pytree import tree_leaves

from shapejit.torch import reports


@pytest.fixture(autouse=True)
def inference():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.filterwarnings("error", "shapejit left a call")
        yield


def compiled(function, **arguments):
    return torch.compile(function, backend="shapejit", **{"fullgraph": True} | arguments)


def outcome(function, inputs):
    """The results, or the first line of the error, and then the inputs as they were left."""
    torch.manual_seed(0)
    try:
        return None, tree_leaves((function(*inputs), inputs))
    except (RuntimeError, IndexError) as error:
        return (type(error), str(error).partition("\n")[0]), tree_leaves(inputs)


def facts(leaves):
    """Of each tensor: its strides where they matter, its autograd state, and whose memory it shares."""
    tensors = [*filter(torch.is_tensor, leaves)]
    storages = [each.untyped_storage()._cdata for each in tensors]
    return [
        (
            [stride for stride, extent in zip(each.stride(), each.shape, strict=True) if extent > 1],
            (each.requires_grad, each.grad_fn is None),
            (first := storages.index(storage), each.storage_offset() - tensors[first].storage_offset()),
        )
        for each, storage in zip(tensors, storages, strict=True)
    ]


def assert_same(ours, theirs, **tolerances):
    assert ours[0] == theirs[0]
    torch.testing.assert_close(ours[1], theirs[1], equal_nan=True, **tolerances)
    assert facts(ours[1]) == facts(theirs[1])


def check(function, *inputs, run=None, raises=False, **tolerances):
    """Gives the newest report."""
    ours = outcome(compiled(function) if run is None else run, copy.deepcopy(inputs))
    theirs = outcome(function, copy.deepcopy(inputs))
    assert (theirs[0] is not None) == raises, theirs[0]
    assert_same(ours, theirs, **tolerances)
    return reports()[-1]
