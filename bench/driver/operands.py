"""Operands as the tables spell them, and where they lie in the memory that the programs share."""

import dataclasses
import math
import re
from dataclasses import dataclass

ELEMENT_BYTES = {
    "bool": 1, "u8": 1, "i8": 1, "i16": 2, "i32": 4, "i64": 8, "f16": 2, "bf16": 2, "f32": 4, "f64": 8,
    "u16": 2, "u32": 4, "u64": 8,
}  # fmt: skip

SYNTAX = """\
An operand is a number, or DTYPE[SHAPE] as it is stored, row-major, followed by any of:
  ^021  permute the dimensions          /2   every second element of the last dimension; /-1 reverses it
  :50   the first 50 of the last        +1   start one element after a cache line
An operand that starts with = is an output. Otherwise outputs are row-major."""


@dataclass(frozen=True)
class Operand:
    spelling: str
    dtype: str
    stored_shape: tuple[int, ...]
    views: tuple[tuple[str, str], ...]  # each one's sign and digits, in order
    address: int = 0  # of its buffer, in bytes from the start of the shared memory

    @property
    def lead_bytes(self) -> int:
        """From the start of the buffer to the first stored element."""
        return sum(int(digits) for sign, digits in self.views if sign == "+") * ELEMENT_BYTES[self.dtype]

    @property
    def stored_bytes(self) -> int:
        return math.prod(self.stored_shape) * ELEMENT_BYTES[self.dtype]

    @property
    def end(self) -> int:
        return self.address + self.lead_bytes + self.stored_bytes

    def at(self, address: int) -> "Operand":
        return dataclasses.replace(self, address=address)

    def resolve(self) -> tuple[int, list[int], list[int]]:
        """The address of the view's first element, its shape, and its strides in elements."""
        shape = list(self.stored_shape)
        strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
        first = 0
        for sign, digits in self.views:
            if sign == "^":
                shape, strides = ([each[int(digit)] for digit in digits] for each in (shape, strides))
            elif sign == "/":
                first += (shape[-1] - 1) * strides[-1] if int(digits) < 0 else 0
                shape[-1] = math.ceil(shape[-1] / abs(int(digits)))
                strides[-1] *= int(digits)
            elif sign == ":":
                shape[-1] = min(shape[-1], int(digits))
        return self.address + self.lead_bytes + first * ELEMENT_BYTES[self.dtype], shape, strides


Number = bool | int | float


def spell(dtype: str, shape: tuple[int, ...] | list[int]) -> str:
    return f"{dtype}[{','.join(map(str, shape))}]"


def job_field(operand: Operand | Number, is_output: bool = False) -> str:
    """As programs/functions.hpp describes it."""
    if not isinstance(operand, Operand):
        kind = {bool: "bool", int: "integer", float: "real"}[type(operand)]
        return f"{kind} {operand}"
    address, shape, strides = operand.resolve()
    dims = (f"{extent} {stride}" for extent, stride in zip(shape, strides, strict=True))
    return " ".join(["output" if is_output else "input", operand.dtype, str(address), *dims])


def split_operands(text: str) -> list[str]:
    """The operands of a list, in lower case and without the spaces inside them."""
    tight = re.sub(r"\s+(?=[\[\],^/:])|(?<=[\[,^/:=])\s+", "", text.lower())
    return tight.split()


def parse_operand(word: str) -> Operand | Number:
    """Also reads "SPELLING@ADDRESS", which is how the Python programs are told of an operand."""
    spelling, _, address = word.partition("@")
    if spelling in ("true", "false"):
        return spelling == "true"
    if re.fullmatch(r"[-+]?(inf|nan|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)", spelling):
        return int(spelling) if spelling.lstrip("+-").isdigit() else float(spelling)

    extent = r"[1-9]\d*"
    view = rf"\^\d+|/-?{extent}|:{extent}|\+\d+"
    match = re.fullmatch(rf"({'|'.join(ELEMENT_BYTES)})\[((?:{extent},)*{extent}|)\]((?:{view})*)", spelling)
    if match is None:
        raise ValueError(f"{spelling!r} is no operand, such as f32[128,768], u8[64,64,3]^201 or 0.5")
    shape = tuple(int(digits) for digits in match[2].split(",") if digits)
    views = tuple((each[0], each[1:]) for each in re.findall(view, match[3]))
    for sign, digits in views:
        if sign == "^" and sorted(map(int, digits)) != list(range(len(shape))):
            raise ValueError(f"{spelling}: after ^, name each of the {len(shape)} dimensions by one digit")
        if sign in "/:" and not shape:
            raise ValueError(f"{spelling}: {sign} needs a dimension")
    return Operand(spelling, match[1], shape, views, int(address or 0))
