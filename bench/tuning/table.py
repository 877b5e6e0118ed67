"""Writes a processor's row in the table of fitted cores."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from driver.installation import ROOT

from .program import Processor, cost_names

TABLE = ROOT / "src/plan/fitted_cores.inc"
WIDTH = 110


def row_name(processor: Processor) -> str:
    vendor = {"kAmd": "AMD"}.get(processor.vendor, processor.vendor.removeprefix("k"))
    return f"{vendor} family {processor.family}, model {processor.model}"


def write_row(processor: Processor, costs: Mapping[str, Sequence[float]]) -> None:
    """`costs` are by instruction set. The row replaces any that the processor had."""
    start = f'fitted("{row_name(processor)}", {{{processor.vendor}, {processor.family}, {processor.model}}},'
    tables = ",\n".join(_initializer(costs[isa]) for isa in sorted(costs))
    heading, *rows = re.split(r"^(?=fitted\()", TABLE.read_text(), flags=re.MULTILINE)
    kept = [row for row in rows if not row.startswith(start)]
    draft = TABLE.with_suffix(".draft")
    draft.write_text("".join([heading, *kept, f"{start}\n{tables}),\n"]))
    draft.replace(TABLE)


def _initializer(costs: Sequence[float]) -> str:
    fields = " ".join(f".{name}={cost:g}," for name, cost in zip(cost_names(), costs, strict=True))
    lines = textwrap.wrap(f"{fields[:-1]}}}", WIDTH, initial_indent="   ", subsequent_indent="   ")
    return "\n".join(["  TileCosts{", *lines])
