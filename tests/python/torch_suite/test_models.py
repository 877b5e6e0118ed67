"""The benchmark's models, in a tiny size, through the backend's entry point."""

import pytest
import torch
import transformers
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


@pytest.mark.skipif(
    torch.__version__ < "2.7", reason="Dynamo cannot trace the outputs of transformers' ResNet"
)
@torch.no_grad()
def test_resnet_is_one_function():
    torch.compiler.reset()
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        num_labels=1000, embedding_size=16, hidden_sizes=[32, 80], depths=[2, 1]
    )
    model = transformers.ResNetForImageClassification(config).eval()
    for norm in (each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)):
        for scale, shift in ((norm.weight, norm.bias), (norm.running_var, norm.running_mean)):
            torch.nn.init.uniform_(scale, 0.5, 1.5)
            torch.nn.init.normal_(shift, std=0.1)
    compiled = torch.compile(model, backend="shapejit", fullgraph=True, options={"pack": True})
    image = torch.randn(1, 3, 32, 32)
    models.assert_same([compiled(image).logits], [model(image).logits])
    assert "packed weights" in reports()[-1]
    assert reports()[-1].startswith("Functions: 1. Calls left to PyTorch: 0.")
