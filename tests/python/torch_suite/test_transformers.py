"""BERT, GPT-2, Llama and ViT leave no operator to PyTorch."""

import pytest
import torch
import transformers
from against_eager import compiled, inference  # noqa: F401

from shapejit.torch import _backend, reports

SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4}
TOKENS = torch.tensor([[5, 9, 2, 7, 1, 8, 3], [0, 0, 4, 6, 9, 2, 5]])
PADDING = {"attention_mask": (TOKENS > 0).long()}
# The attention, whether the batch is padded, and whether shapes are dynamic. Every pair of those occurs.
STATIC_SHAPES = [("eager", False, False), ("sdpa", True, False)]
DYNAMIC_SHAPES = [("eager", True, True), ("sdpa", False, True)]


def make(name, attention):
    sizes = {**SIZES, "attn_implementation": attention}
    if name == "ViT":
        config = transformers.ViTConfig(intermediate_size=40, image_size=16, patch_size=4, **sizes)
        return transformers.ViTForImageClassification(config).eval()
    sizes |= {"vocab_size": 50, "bos_token_id": 0, "eos_token_id": 0}
    if name == "BERT":
        config = transformers.BertConfig(intermediate_size=40, **sizes)
        return transformers.BertForSequenceClassification(config).eval()
    if name == "Llama":
        config = transformers.LlamaConfig(intermediate_size=40, num_key_value_heads=2, **sizes)
        return transformers.LlamaForCausalLM(config).eval()
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    model.loss_type = "ForCausalLM"  # Without one it logs a warning, which Dynamo cannot trace.
    return model.eval()


def check(model, use, is_dynamic):
    _backend._reports.clear()
    torch.testing.assert_close(use(compiled(model, dynamic=is_dynamic or None)), use(model))
    assert reports()
    for report in reports():
        assert "Calls left to PyTorch: 0." in report, report


@pytest.mark.parametrize(("attention", "is_padded", "is_dynamic"), STATIC_SHAPES + DYNAMIC_SHAPES)
@pytest.mark.parametrize("name", ["BERT", "GPT-2", "Llama", "ViT"])
def test_one_pass(name, attention, is_padded, is_dynamic):
    labels = TOKENS if name in ("GPT-2", "Llama") else torch.tensor([0, 1])
    inputs = {"pixel_values": torch.randn(2, 3, 16, 16)} if name == "ViT" else {"input_ids": TOKENS}
    if name in ("GPT-2", "Llama"):
        inputs["use_cache"] = False
    if is_padded and name != "ViT":
        inputs |= PADDING
    check(make(name, attention), lambda run: run(**inputs, labels=labels).to_tuple(), is_dynamic)


@pytest.mark.parametrize(
    ("name", "kind", "attention", "is_padded", "is_dynamic"),
    [
        (*model, *way)
        for model in [("GPT-2", "DynamicCache"), ("Llama", "StaticCache")]
        for way in STATIC_SHAPES
    ]
    + [
        (*model, *way)
        for model in [("GPT-2", "StaticCache"), ("Llama", "DynamicCache")]
        for way in DYNAMIC_SHAPES
    ],
)
def test_decoding(name, kind, attention, is_padded, is_dynamic):
    model = make(name, attention)

    def decode(run):
        room = {"max_cache_len": 12} if kind == "StaticCache" else {}
        cache = getattr(transformers, kind)(config=model.config, **room)
        tokens, masks, logits = TOKENS, PADDING if is_padded else {}, []
        for _ in range(3):
            logits.append(run(tokens, cache=cache, use_cache=True, **masks).logits)
            tokens = TOKENS[:, -1:]
            masks = {key: torch.nn.functional.pad(mask, (0, 1), value=1) for key, mask in masks.items()}
        return logits, [(layer.keys, layer.values) for layer in cache.layers]

    check(model, decode, is_dynamic)
