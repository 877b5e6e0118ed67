"""Models from transformers, saved with dynamic sizes, agree with eager mode at other sizes."""

import pytest
import torch
import transformers
from exporting import assert_agrees, loaded
from torch.export import Dim

LAYERS = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 40}
TEXT = LAYERS | {"vocab_size": 50, "pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
PATCHES = LAYERS | {"image_size": 16, "patch_size": 4}
WAVES = {"conv_dim": [8], "conv_stride": [5], "conv_kernel": [10], "num_conv_pos_embeddings": 16}


def padded_text(batch, length):
    mask = torch.arange(length) < length - 2 * torch.arange(batch)[:, None]
    return {"input_ids": torch.randint(3, 50, (batch, length)).where(mask, 1), "attention_mask": mask.long()}


def images(batch, _):
    return {"pixel_values": torch.randn(batch, 3, 16, 16)}


def images_of_any_size(batch, size):
    return {"pixel_values": torch.randn(batch, 3, 20 + 4 * size, 24 + 8 * size)}


def padded_sound(batch, length):
    mask = torch.arange(80 + 13 * length) < 150 - 30 * torch.arange(batch)[:, None]
    return {"input_values": torch.randn(mask.shape), "attention_mask": mask.long()}


FAMILIES = {
    "BertForMaskedLM": (TEXT, padded_text),
    "MPNetModel": (TEXT, padded_text),
    "GPT2LMHeadModel": (TEXT | {"use_cache": False, "attn_implementation": "eager"}, padded_text),
    "LlamaModel": (TEXT | {"use_cache": False, "num_key_value_heads": 2}, padded_text),
    "Wav2Vec2Model": (LAYERS | WAVES, padded_sound),
    "ViTForImageClassification": (PATCHES, images),
    "Dinov2Model": (PATCHES | {"image_size": 24}, images),
    "SwinModel": (
        {
            "image_size": 16,
            "patch_size": 2,
            "embed_dim": 8,
            "depths": [2],
            "num_heads": [2],
            "window_size": 4,
        },
        images,
    ),
    "ResNetModel": ({"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}, images_of_any_size),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_saved_family(name, tmp_path):
    torch.manual_seed(0)
    kind, (sizes, make_inputs) = getattr(transformers, name), FAMILIES[name]
    module = kind(kind.config_class(**sizes)).eval()
    for tensor in filter(torch.is_floating_point, module.state_dict().values()):
        tensor.add_(torch.randn_like(tensor) * 0.1)  # Many start as zeros or ones, which would hide faults.
    example, other = make_inputs(2, 7), make_inputs(3, 10)
    dims = {
        key: {dim: Dim.AUTO for dim in range(x.dim()) if x.shape[dim] != other[key].shape[dim]}
        for key, x in example.items()
    }
    program = torch.export.export(module, (), example, dynamic_shapes=dims, strict=False)
    model = loaded(program, tmp_path / "model.safetensors")
    for inputs in (example, other, make_inputs(1, 1)):
        assert_agrees(model, module, **inputs)
