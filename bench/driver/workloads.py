"""The cases: from the tables in workloads/, from the command line, and at random."""

import csv
import dataclasses
import functools
import itertools
import math
import random
import re
from dataclasses import dataclass
from pathlib import Path

from .operands import ELEMENT_BYTES
from .worker import Job

TABLES = Path(__file__).resolve().parents[1] / "workloads"
# Of a value in each GGUF format, with its share of the scales.
WEIGHT_BITS = {
    "q8_0": 8.5, "q4_0": 4.5, "q4_1": 5, "q5_0": 5.5, "q5_1": 6, "iq4_nl": 4.5, "mxfp4": 4.25,
    "q4_K": 4.5, "q5_K": 5.5, "q6_K": 6.5625,
}  # fmt: skip


@dataclass(frozen=True)
class Matmul:
    """C[batch, m, n] = A[batch, m, k] @ B[batch, k, n]. `trans` says whether A and B are transposed."""

    group: str
    name: str
    dtype: str
    batch: int
    m: int
    n: int
    k: int
    trans: str = "nn"
    padding: int = 0  # unused elements after each stored row

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def operand_bytes(self) -> tuple[int, ...]:
        a = (self.k, self.m) if self.trans[0] == "t" else (self.m, self.k)
        b = (self.n, self.k) if self.trans[1] == "t" else (self.k, self.n)
        stored = (rows * (columns + self.padding) for rows, columns in (a, b, (self.m, self.n)))
        return tuple(self.batch * count * ELEMENT_BYTES[self.dtype] for count in stored)

    @property
    def spelling(self) -> str:
        """As --shape takes it."""
        return ",".join(self.job()[1 : None if self.padding else -1])

    def job(self, kind: str = "matmul") -> Job:
        return (kind, self.dtype, *map(str, (self.batch, self.m, self.n, self.k, self.trans, self.padding)))


@dataclass(frozen=True)
class Elementwise:
    group: str
    name: str
    function: str
    operands: str

    @property
    def spelling(self) -> str:
        return f"`{self.function}` on `{self.operands}`"

    @property
    def one_line(self) -> str:
        """The function without comments, tabs or line breaks, which a job cannot hold."""
        return " ".join(line.partition("#")[0].strip() for line in self.function.expandtabs().splitlines())


@dataclass(frozen=True)
class Layer:
    """m rows of k values, times a weight that makes n of each. The weight is in a GGUF format, or is i8."""

    group: str
    name: str
    m: int
    n: int
    k: int
    format: str

    @property
    def spelling(self) -> str:
        return f"{self.format}-{self.m}x{self.n}x{self.k}"


def _read_table(name: str) -> list[dict[str, str]]:
    lines = (line for line in (TABLES / name).read_text().splitlines() if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def matmul_table() -> list[Matmul]:
    return [
        Matmul(
            r["group"],
            r["name"],
            r["dtype"],
            int(r["batch"]),
            int(r["m"]),
            int(r["n"]),
            int(r["k"]),
            r["trans"],
        )
        for r in _read_table("matmul.tsv")
    ]


def linear_layers() -> list[Matmul]:
    layers = [case for case in matmul_table() if case.group == "model" and case.name.endswith("linear")]
    return [dataclasses.replace(case, dtype=dtype) for dtype in ("f32", "bf16") for case in layers]


def elementwise_table(name: str = "elementwise.tsv") -> list[Elementwise]:
    return [Elementwise(r["group"], r["name"], r["function"], r["operands"]) for r in _read_table(name)]


def layer_table(name: str) -> list[Layer]:
    return [
        Layer(r["group"], r["name"], int(r["m"]), int(r["n"]), int(r["k"]), r.get("format", "i8"))
        for r in _read_table(name)
    ]


def parse_shape(text: str) -> Matmul:
    size = r",([1-9]\d*)"
    match = re.fullmatch(
        rf"(f32|f64|bf16){size * 4}(?:,([nt][nt])(?:,(\d+))?)?", "".join(text.lower().split())
    )
    if match is None:
        raise ValueError(f"{text!r} is not DTYPE,BATCH,M,N,K[,TRANS[,PADDING]], as in f32,12,197,64,197,nt")
    batch, m, n, k = map(int, match.group(2, 3, 4, 5))
    return Matmul("given", match[0], match[1], batch, m, n, k, match[6] or "nn", int(match[7] or 0))


def _spread(rng: random.Random, low: float, high: float) -> int:
    """Each doubling between the bounds is as likely as the next."""
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def random_layers(count: int, seed: int) -> list[Layer]:
    """Layers of quantized.tsv's kinds, named by their shapes. Every 30 have each kind in each format."""
    rng = random.Random(seed)
    rows = {"decode": (1, 1), "few": (2, 16), "prompt": (32, 512)}
    most_weights = 48 << 20  # as in the largest layers of a model of 7 billion
    cases = []
    for _, group, weight_format in zip(range(count), itertools.cycle(rows), itertools.cycle(WEIGHT_BITS)):
        step = 256 if weight_format.endswith("_K") else 64
        k = step * _spread(rng, 512 / step, 14336 / step)
        n = _spread(rng, 512, min(32768, most_weights / k))
        n -= 0 if rng.random() < 0.1 else n % 64  # a vocabulary may have any size
        case = Layer(group, "", _spread(rng, *rows[group]), n, k, weight_format)
        cases.append(dataclasses.replace(case, name=case.spelling))
    return cases


def random_matmuls(count: int, seed: int) -> list[Matmul]:
    """Shapes of the table's kinds, in every layout. A longer list starts with the shorter one."""
    rng = random.Random(seed)
    spread = functools.partial(_spread, rng)

    def batched(low: int, high: int) -> tuple[int, int, int, int]:
        m, n, k = (spread(low, high) for _ in range(3))
        if rng.random() < 0.3:
            n = k = m
        return max(2, spread(20_000, 200_000) // (m * k + k * n + m * n)), m, n, k

    def model() -> tuple[int, int, int, int]:
        heads, width, tokens = rng.choice((4, 8, 12, 16)), rng.choice((32, 64, 80, 128)), spread(24, 256)
        return rng.choice(
            (
                (heads, tokens, tokens, width),  # attention scores
                (heads, tokens, width, tokens),  # attention context
                (heads, 1, 4 * tokens, width),  # the same two while decoding
                (heads, 1, width, 4 * tokens),
                (1, 1, 64 * spread(4, 48), 64 * spread(4, 24)),  # linear layers
                (1, spread(2, 32), 64 * spread(4, 48), 64 * spread(4, 24)),
                (1, spread(32, 256), 64 * spread(4, 24), 64 * spread(4, 16)),
            )
        )

    cases = []
    for index in range(count):
        group = rng.choices(("tiny", "small", "model", "large"), weights=(25, 35, 32, 8))[0]
        if group == "model":
            batch, m, n, k = model()
        elif group == "large":
            batch, m, n, k = 1, spread(450, 1800), spread(450, 1800), spread(450, 1800)
        else:
            batch, m, n, k = batched(2, 8) if group == "tiny" else batched(8, 64)
            n = 1 if group == "tiny" and rng.random() < 0.1 else n
        dtype = "f64" if group != "model" and rng.random() < 0.4 else "f32"
        trans = rng.choices(("nn", "nt", "tn", "tt"), weights=(45, 35, 13, 7))[0]
        padding = rng.choice((1, 3, 8, 16)) if rng.random() < 0.1 else 0
        cases.append(Matmul(group, f"random-{index}", dtype, batch, m, n, k, trans, padding))
    return cases
