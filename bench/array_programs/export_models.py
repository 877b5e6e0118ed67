"""Writes one kind of file for a model of driver/saved_models.py. The arguments are the kind and the model."""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch  # before ONNX Runtime, which would load an older C++ library than PyTorch needs
import transformers
from driver.saved_models import MODELS, Model

from .samples import Sample

IMAGE_SHAPE = (3, 224, 224)
ONNX_OPSET = 17  # the first with LayerNormalization
# What the optimizer should leave none of: the marks of attention, GELU and norms that are not fused.
UNFUSED = {"Softmax", "Erf", "Tanh", "ReduceMean"}


class TextModel(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask, use_cache=False)[0]


class ImageModel(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values)[0]


class OnnxAttention(torch.autograd.Function):  # type: ignore[misc]
    """Is exported as ONNX Runtime's fused attention. Tracing needs only the shape of its result."""

    @staticmethod
    def forward(_: Any, query: torch.Tensor, *__: Any) -> torch.Tensor:
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, mask: Any, heads: int, causal: bool) -> Any:
        no_bias = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
        operands = (query, key, value) if mask is None else (query, key, value, no_bias, mask)
        attributes = {"num_heads_i": heads, "unidirectional_i": int(causal)}
        result = graph.op("com.microsoft::MultiHeadAttention", *operands, **attributes)
        return result.setType(query.type().with_sizes([None] * 3))


def _onnx_attention(module: Any, query: Any, key: Any, value: Any, mask: Any, **_: Any) -> tuple[Any, None]:
    heads = int(query.shape[1])
    rows = (each.transpose(1, 2).flatten(2) for each in (query, key, value))
    result = OnnxAttention.apply(*rows, mask, heads, module.is_causal)
    return result.view(*result.shape[:2], heads, -1), None


def _onnx_mask(attention_mask: Any = None, **_: Any) -> Any:
    return None if attention_mask is None else attention_mask.int()


def _module(model: Model, **settings: str) -> Any:
    pretrained = getattr(transformers, model.loader).from_pretrained(model.checkpoint, **settings)
    return (TextModel if len(model.sizes[0]) == 2 else ImageModel)(pretrained).eval()


def _inputs(module: Any, sizes: tuple[int, ...]) -> dict[str, torch.Tensor]:
    """In a batch of texts, the first fills the length, and the last only half of it."""
    torch.manual_seed(0)
    if isinstance(module, ImageModel):
        return {"pixel_values": torch.randn(*sizes, *IMAGE_SHAPE)}
    batch, length = sizes
    mask = torch.arange(length) < torch.linspace(length, length / 2, batch)[:, None]
    ids = torch.randint(module.model.config.vocab_size, sizes)
    return {"input_ids": ids * mask, "attention_mask": mask.long()}


def _example(module: Any) -> tuple[dict[str, torch.Tensor], dict[str, dict[int, str]]]:
    """Inputs to trace with, and the names of their changing dimensions."""
    sizes = {"batch": 2} if isinstance(module, ImageModel) else {"batch": 2, "length": 11}
    inputs = _inputs(module, tuple(sizes.values()))
    return inputs, {name: dict(enumerate(sizes)) for name in inputs}


def write_samples(model: Model) -> None:
    module = _module(model)
    for case in model.cases:
        inputs = _inputs(module, case.sizes)
        arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
        Sample(arrays, module(**inputs).numpy()).write(case.sample)


def write_saved(model: Model) -> None:
    import shapejit.torch

    module = _module(model)
    inputs, axes = _example(module)
    shapes = {name: dict.fromkeys(each, torch.export.Dim.DYNAMIC) for name, each in axes.items()}
    shapejit.torch.save(torch.export.export(module, (), inputs, dynamic_shapes=shapes), model.saved)


def _export_onnx(module: Any, path: Path) -> None:
    """By tracing, since the optimizer does not know the attention that torch.export gives."""
    inputs, axes = _example(module)
    torch.onnx.export(
        module,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["output"],
        dynamic_axes=axes,
        opset_version=ONNX_OPSET,
        dynamo=False,
    )


def _optimize(model: Model, config: Any, source: Path, target: Path) -> set[str]:
    """Gives the operators that it failed to fuse."""
    from onnxruntime.transformers.optimizer import optimize_model

    optimized = optimize_model(str(source), model.family, config.num_attention_heads, config.hidden_size)
    optimized.save_model_to_file(str(target))
    return UNFUSED & {node.op_type for node in optimized.nodes()}


def write_onnx(model: Model) -> None:
    """Where the optimizer misses a model's attention, a third file is exported with that already fused."""
    transformers.AttentionInterface.register("onnx", _onnx_attention)
    transformers.AttentionMaskInterface.register("onnx", _onnx_mask)
    module = _module(model, attn_implementation="eager")
    config = module.model.config
    with tempfile.TemporaryDirectory(dir=model.onnx_folder.parent) as draft:
        folder = Path(draft, "onnx")
        folder.mkdir()
        plain, optimized, fused = (folder / f"{name}.onnx" for name in ("plain", "optimized", "fused"))
        _export_onnx(module, plain)
        if model.family and _optimize(model, config, plain, optimized):
            _export_onnx(_module(model, attn_implementation="onnx"), fused)
            if left := _optimize(model, config, fused, fused):
                sys.exit(f"ONNX Runtime's optimizer left {', '.join(sorted(left))} in {model.name}")
        folder.rename(model.onnx_folder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Tracing warns of every test of a size.
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind, name = sys.argv[1:]
    MODELS[name].saved.parent.mkdir(parents=True, exist_ok=True)
    {"samples": write_samples, "saved": write_saved, "onnx": write_onnx}[kind](MODELS[name])
