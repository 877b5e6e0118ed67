"""The benchmark's models, in a tiny size, through the backend's entry point."""

import pytest
import torch
from array_programs import models

from shapejit.torch import reports

HEAVY = ("linear", "addmm", "bmm", "layer_norm", "scaled_dot_product_attention", "mean", "cat")


@pytest.mark.parametrize("name", models.WORKLOADS)
@torch.no_grad()
def test_model_matches_eager(name):
    torch.compiler.reset()
    workload = models.load(name, tiny=True)
    compiled = torch.compile(workload.model, backend="shapejit", fullgraph=True, options={"pack": True})
    for phase in workload.phases.values():
        expected = phase(workload.model)
        models.assert_same(phase(compiled), expected)
        left = [
            line.partition(":")[0] for line in reports()[-1].splitlines() if line.startswith("PyTorch runs")
        ]
        assert "packed weights" in reports()[-1]
        assert not set(" ".join(left).replace(",", "").split()).intersection(HEAVY), reports()[-1]
        if name == "ResNet-50":
            assert reports()[-1].startswith("Functions: 1. Calls left to PyTorch: 0.")
