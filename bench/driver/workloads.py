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

from .operands import ELEMENT_BYTES, spell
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


@dataclass(frozen=True)
class Contraction:
    """An einsum whose operands and result are row-major."""

    group: str
    name: str
    dtype: str
    equation: str
    sizes: tuple[tuple[str, int], ...]  # each index and its extent

    @property
    def spelling(self) -> str:
        return f"`{self.dtype} {self.equation} {' '.join(f'{i}={extent}' for i, extent in self.sizes)}`"

    @property
    def operation(self) -> tuple[str, str]:
        """The kind and the text of its job."""
        return "einsum", self.equation

    @property
    def reference(self) -> Elementwise:
        """The same in f64, for the judge."""
        extents = dict(self.sizes)
        terms = self.equation.replace("->", ",").split(",")
        *inputs, output = (spell(self.dtype, [extents[index] for index in term]) for term in terms)
        names = [f"x{number}" for number in range(len(inputs))]
        arguments = ", ".join(f"{name}.to(f64)" for name in names)
        function = f"({', '.join(names)}) -> einsum({self.equation!r}, {arguments})"
        return Elementwise(self.group, self.name, function, " ".join([*inputs, f"={output}"]))


@dataclass(frozen=True)
class Convolution:
    """In f32, with a bias. The kernel and the stride are the same along each dimension of the image."""

    group: str
    row: str  # its name without the layout
    batch: int
    in_channels: int
    out_channels: int
    image: tuple[int, ...]
    kernel: int
    stride: int
    groups: int
    channels_last: bool = False  # of both the input and the output

    @property
    def layout(self) -> str:
        return "channels-last" if self.channels_last else "nchw"

    @property
    def name(self) -> str:
        return f"{self.row}-{self.layout}"

    @property
    def spelling(self) -> str:
        shape = "x".join(map(str, (self.batch, self.in_channels, *self.image)))
        groups = f", {self.groups} groups" if self.groups > 1 else ""
        window = f"kernel {self.kernel}, stride {self.stride}"
        return f"`{shape} to {self.out_channels}, {window}{groups}, {self.layout}`"

    @property
    def padding(self) -> int:
        return 0 if self.stride == self.kernel else self.kernel // 2

    @property
    def out_image(self) -> tuple[int, ...]:
        return tuple((side + 2 * self.padding - self.kernel) // self.stride + 1 for side in self.image)

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return (self.out_channels, self.in_channels // self.groups, *[self.kernel] * len(self.image))

    @property
    def flops(self) -> int:
        return 2 * self.batch * math.prod(self.out_image) * math.prod(self.weight_shape)

    @property
    def operation(self) -> tuple[str, str]:
        """The kind and the text of its job."""
        return "convolution", f"conv{len(self.image)}d"

    @property
    def reference(self) -> Elementwise:
        """The same in f64, for the judge. Its operands are in the order of conv2d's arguments."""
        numbers = "stride, padding, dilation, groups"
        call = f"{self.operation[1]}(x.to(f64), w.to(f64), b.to(f64), {numbers})"
        operands = (
            self._activations(self.in_channels, self.image),
            spell("f32", self.weight_shape),
            spell("f32", [self.out_channels]),
            *map(str, (self.stride, self.padding, 1, self.groups)),
            "=" + self._activations(self.out_channels, self.out_image),
        )
        return Elementwise(self.group, self.name, f"(x, w, b, {numbers}) -> {call}", " ".join(operands))

    def _activations(self, channels: int, image: tuple[int, ...]) -> str:
        if not self.channels_last:
            return spell("f32", (self.batch, channels, *image))
        order = (0, len(image) + 1, *range(1, len(image) + 1))
        return f"{spell('f32', (self.batch, *image, channels))}^{''.join(map(str, order))}"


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


def contraction_table() -> list[Contraction]:
    def sizes(text: str) -> tuple[tuple[str, int], ...]:
        return tuple((index, int(extent)) for index, extent in re.findall(r"(\w)=(\d+)", text))

    return [
        Contraction(r["group"], r["name"], r["dtype"], r["equation"], sizes(r["sizes"]))
        for r in _read_table("contractions.tsv")
    ]


def convolution_table() -> list[Convolution]:
    """Each row in both layouts."""
    return [
        Convolution(
            r["group"],
            r["name"],
            int(r["batch"]),
            int(r["in"]),
            int(r["out"]),
            (int(r["height"]), int(r["width"])),
            int(r["kernel"]),
            int(r["stride"]),
            int(r["groups"]),
            channels_last,
        )
        for r in _read_table("convolutions.tsv")
        for channels_last in (False, True)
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


def log_uniform(rng: random.Random, low: float, high: float) -> int:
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
        k = step * log_uniform(rng, 512 / step, 14336 / step)
        n = log_uniform(rng, 512, min(32768, most_weights / k))
        n -= 0 if rng.random() < 0.1 else n % 64  # a vocabulary may have any size
        case = Layer(group, "", log_uniform(rng, *rows[group]), n, k, weight_format)
        cases.append(dataclasses.replace(case, name=case.spelling))
    return cases


def random_matmuls(count: int, seed: int) -> list[Matmul]:
    """Shapes of the table's kinds, in every layout. A longer list starts with the shorter one."""
    rng = random.Random(seed)
    spread = functools.partial(log_uniform, rng)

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
