"""Exports a module or a function, saves it, and compares what loads with eager mode."""

import torch
from torch.utils._pytree import tree_leaves

import shapejit as sj
import shapejit.torch


class Holding(torch.nn.Module):
    """Its forward pass is `function(self, *inputs)`. Plain tensors become buffers."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            if type(member) is torch.Tensor:
                self.register_buffer(name, member)
            else:
                setattr(self, name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def exported(module, *inputs, dims=None, strict=False):
    """`dims` has the dynamic dimensions of each input."""
    if not isinstance(module, torch.nn.Module):
        module = Holding(lambda _, *inputs, function=module: function(*inputs))
    if dims and isinstance(module, Holding):
        dims = (dims,)
    return torch.export.export(module, inputs, dynamic_shapes=dims, strict=strict)


def loaded(program, path, **options):
    shapejit.torch.save(program, path, **options)
    return sj.load(path)


def assert_agrees(model, module, *inputs, tolerance=1e-5, **named):
    with torch.no_grad():
        expected = [each for each in tree_leaves(module(*inputs, **named)) if each is not None]
    results = model(*inputs, **named)
    assert isinstance(results, tuple) == (len(expected) > 1)
    for result, wanted in zip(tree_leaves(results), expected, strict=True):
        scale = float(wanted.abs().max()) if wanted.is_floating_point() and wanted.numel() else 0
        torch.testing.assert_close(result, wanted, rtol=0, atol=tolerance * scale)
