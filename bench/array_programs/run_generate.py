"""A model from a GGUF file, in docs/examples/generate.py or in llama.cpp, as the first argument says.

A job is "prompt" or "decoding", the file, and the numbers of tokens in the prompt and after it. Decoding
looks for the likeliest token, but goes on with that of a fixed text, so that all do the same work.
"""

import functools
import os
import sys
from collections.abc import Mapping
from typing import Any, Protocol

import gguf
import llama_cpp
import numpy as np

from .server import Job, Method, Methods, Server

THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))
CONTEXT = 256
TEXT = (
    b"The lighthouse stood on a rock at the mouth of the bay, and for ninety years a keeper had climbed its"
    b" stairs each evening to light the lamp. When the lamp was made automatic, the last keeper stayed on in"
    b" the cottage below, because he could not sleep anywhere else. He grew potatoes behind a wall, mended"
    b" nets for the fishermen, and wrote down the weather twice a day in a book that nobody had asked for."
    b" Years later, a student who was studying the storms of that coast found the books in a library. They"
    b" were the only record that had no gaps, and she spent a whole winter copying the numbers into tables."
    b" In the spring she took the ferry to the island, to see the place for herself."
)
# Of the logits' spread. Both round activations to 8 bits, but not alike, and thirty layers magnify that.
TOLERANCE = 0.15


class Model(Protocol):
    def step(self, ids: list[int], start: int) -> Any: ...


class LlamaCpp:
    def __init__(self, path: str, threads: int, flash_attention: bool) -> None:
        model = llama_cpp.llama_model_load_from_file(path.encode(), llama_cpp.llama_model_default_params())
        if not model:
            raise ValueError(f"llama.cpp cannot load {path}")
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx, settings.n_threads, settings.n_threads_batch = CONTEXT, threads, threads
        settings.flash_attn_type, settings.no_perf = int(flash_attention), True
        self._context = llama_cpp.llama_init_from_model(model, settings)
        self._vocabulary = llama_cpp.llama_model_get_vocab(model)
        self._shape = (llama_cpp.llama_vocab_n_tokens(self._vocabulary),)
        self._length = 0

    def tokenize(self, text: bytes) -> list[int]:
        ids = (llama_cpp.llama_token * CONTEXT)()
        count = llama_cpp.llama_tokenize(self._vocabulary, text, len(text), ids, CONTEXT, False, False)
        return list(ids[:count])

    def step(self, ids: list[int], start: int) -> Any:
        if start != self._length:
            llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self._context), 0, start, -1)
        self._length = start + len(ids)
        tokens = (llama_cpp.llama_token * len(ids))(*ids)
        # Such a batch asks for the logits of its last token alone.
        if llama_cpp.llama_decode(self._context, llama_cpp.llama_batch_get_one(tokens, len(ids))) != 0:
            raise ValueError("llama_decode failed")
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(self._context, -1), self._shape)


@functools.cache
def _contestants(path: str) -> Mapping[str, Model]:
    if sys.argv[1] == "llama.cpp":
        return {"plain": LlamaCpp(path, THREADS, False), "flash attention": LlamaCpp(path, THREADS, True)}
    import generate

    return {"example": generate.Model(gguf.GGUFReader(path))}


@functools.cache
def _judge(path: str) -> LlamaCpp:
    """On one thread, so that it starts no pool beside the contestant's."""
    return LlamaCpp(path, 1, False)


def _decode(model: Model, ids: list[int], start: int) -> Any:
    for position in range(start, len(ids)):
        logits = model.step([ids[position]], position)
        logits.argmax()
    return logits


def _prepare(job: Job, decodes: bool) -> Methods:
    prompt, steps = job.inputs
    assert isinstance(prompt, int) and isinstance(steps, int)
    length = prompt + steps * decodes
    ids = _judge(job.text).tokenize(TEXT)[:length]
    assert len(ids) == length
    expected = _judge(job.text).step(ids, 0).copy()

    def verify(logits: Any) -> None:
        if not (error := np.std(logits - expected) / np.std(expected)) <= TOLERANCE:
            raise ValueError(f"the logits differ from llama.cpp's by {error:.2f} of their spread")

    methods = {}
    for name, model in _contestants(job.text).items():
        read = functools.partial(model.step, ids[:prompt], 0)
        read()
        methods[name] = Method(functools.partial(_decode, model, ids, prompt) if decodes else read, verify)
    return methods


if __name__ == "__main__":
    llama_cpp._logger.set_verbose(False)
    jobs = {
        phase: functools.partial(_prepare, decodes=phase == "decoding") for phase in ("prompt", "decoding")
    }
    Server(f"that of llama-cpp-python {llama_cpp.__version__}", jobs).serve()
