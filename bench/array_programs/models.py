"""The models that are timed, each with its inputs. The tests run them in a tiny size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import nn

Forward = Callable[..., Any]
Phase = Callable[[Forward], list[torch.Tensor]]  # takes the model, or a compiled one

PROMPT_TOKENS = 128
NEW_TOKENS = 32
TEXT = (
    "A compiler that knows the exact shape of every tensor can choose its loops, its tiles and its threads "
    "before the first element is read. The river had risen in the night, and by morning the ferry was gone. "
    "She wrote three letters that week and posted none of them. Most of the cost of a small call lies in "
    "finding out what to do. In the market they sold figs, lamp oil, rope and maps of countries that no "
    "longer existed. Nobody had told the committee that the bridge would be closed until the spring. The "
    "second experiment failed for a reason that seemed obvious only afterwards, when the notes were read "
    "aloud. He kept the ticket for years in the back of a dictionary, next to a photograph of the harbour."
)


@dataclass(frozen=True)
class Workload:
    model: nn.Module
    phases: dict[str, Phase]  # one request runs them in this order


def generation(model: nn.Module, prompt: torch.Tensor, new_tokens: int) -> Workload:
    """Each phase gives its logits and its greedy tokens."""
    after_prompt: list[Any] = []

    def read_prompt(forward: Forward) -> list[torch.Tensor]:
        result = forward(prompt, use_cache=True, logits_to_keep=1)
        after_prompt[:] = result.logits.argmax(-1), result.cache
        return [result.logits, after_prompt[0]]

    def decode(forward: Forward) -> list[torch.Tensor]:
        token, cache = after_prompt
        kept = [(layer.keys, layer.values) for layer in cache.layers]
        tokens = []
        for _ in range(new_tokens):
            logits = forward(token, cache=cache, use_cache=True).logits
            tokens.append(token := logits.argmax(-1))
        for layer, (keys, values) in zip(cache.layers, kept, strict=True):
            layer.keys, layer.values = keys, values
        return [logits, torch.cat(tokens)]

    return Workload(model.eval(), {"prompt": read_prompt, "decoding": decode})


def gpt2(tiny: bool) -> Workload:
    if tiny:
        config = transformers.GPT2Config(
            n_layer=2, n_embd=96, n_head=3, vocab_size=300, eos_token_id=0, bos_token_id=0
        )
        return generation(transformers.GPT2LMHeadModel(config), torch.randint(300, (1, 9)), 4)
    name = "distilbert/distilgpt2"
    prompt = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    return generation(model, prompt[:, :PROMPT_TOKENS], NEW_TOKENS)


def llama(tiny: bool) -> Workload:
    width, layers, vocabulary = (128, 1, 300) if tiny else (512, 8, 32000)
    config = transformers.LlamaConfig(
        hidden_size=width,
        intermediate_size=width * 11 // 4,
        num_hidden_layers=layers,
        num_attention_heads=8,
        num_key_value_heads=2,
        vocab_size=vocabulary,
    )
    prompt = torch.randint(vocabulary, (1, 9 if tiny else PROMPT_TOKENS))
    return generation(transformers.LlamaForCausalLM(config), prompt, 4 if tiny else NEW_TOKENS)


def minilm(tiny: bool) -> Workload:
    """Embeds a batch of sentences, padded to the longest."""
    if tiny:
        config = transformers.BertConfig(
            num_hidden_layers=2, hidden_size=96, num_attention_heads=3, intermediate_size=200, vocab_size=300
        )
        model = transformers.BertModel(config)
        mask = torch.arange(11) < torch.tensor([[11], [7]])
        inputs = {"input_ids": torch.randint(300, (2, 11)), "attention_mask": mask.long()}
    else:
        name = "sentence-transformers/all-MiniLM-L6-v2"
        model = transformers.AutoModel.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        inputs = dict(tokenizer(TEXT.split(". "), padding=True, return_tensors="pt"))
    return Workload(model.eval(), {"batch": lambda forward: list(forward(**inputs).to_tuple())})


class Dlrm(nn.Module):  # type: ignore[misc]
    """A recommender: dense features and pooled embeddings meet in pairwise dot products."""

    def __init__(self, tables: int, rows: int, bottom: list[int], top: list[int]) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(rows, bottom[-1], mode="mean") for _ in range(tables))
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))
        self.bottom = self._perceptron(bottom)
        self.top = self._perceptron([bottom[-1] + self.pairs.shape[1], *top])[:-1]

    @staticmethod
    def _perceptron(widths: list[int]) -> nn.Sequential:
        linears = map(nn.Linear, widths, widths[1:])
        return nn.Sequential(*(layer for linear in linears for layer in (linear, nn.ReLU(inplace=True))))

    def forward(self, dense: torch.Tensor, sparse: torch.Tensor) -> torch.Tensor:
        x = self.bottom(dense)
        features = torch.stack([x, *(table(sparse[i]) for i, table in enumerate(self.tables))], dim=1)
        products = torch.bmm(features, features.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        return torch.sigmoid(self.top(torch.cat([x, products], dim=1)))


def dlrm(tiny: bool) -> Workload:
    tables, rows, batch = (3, 50, 5) if tiny else (26, 10_000, 256)
    bottom, top = ([13, 80, 16], [80, 1]) if tiny else ([13, 512, 256, 128], [1024, 1024, 512, 256, 1])
    dense, sparse = torch.randn(batch, 13), torch.randint(rows, (tables, batch, 2))
    return Workload(
        Dlrm(tables, rows, bottom, top).eval(), {"batch": lambda forward: [forward(dense, sparse)]}
    )


WORKLOADS = {"distilgpt2": gpt2, "MiniLM": minilm, "Llama": llama, "DLRM": dlrm}


def load(name: str, tiny: bool = False) -> Workload:
    torch.manual_seed(0)
    return WORKLOADS[name](tiny)


def assert_same(results: list[torch.Tensor], expected: list[torch.Tensor]) -> None:
    """Tokens are equal, and floats agree to a hundred-thousandth of the largest."""
    for result, right in zip(results, expected, strict=True):
        bound = 1e-5 * right.abs().max().item() if right.is_floating_point() else 0
        torch.testing.assert_close(result, right, rtol=0, atol=bound)
