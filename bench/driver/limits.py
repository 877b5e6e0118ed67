"""The time in which the machine could do a case's arithmetic, and move its operands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .libraries import limits_launch
from .race import Entry, Timing
from .session import Session

FMA_FLOPS = 20_000_000  # a few hundred microseconds: the rate scales to any case
# A case that runs at this share of its limit has nothing left to gain.
AT_LIMIT = 0.95


@dataclass(frozen=True)
class Limits:
    f32_flops_per_second: float
    stream_seconds: float

    def fma_seconds(self, flops: int, dtype: str) -> float:
        return flops * (2 if dtype == "f64" else 1) / self.f32_flops_per_second


def at_limit(share: float | None, ratio: float | None) -> bool:
    """If a peer is faster than the measured limit, the peer's time is taken as the limit."""
    return share is not None and min(share, ratio or share) >= AT_LIMIT


def limit_entries(session: Session, operand_bytes: Sequence[int], threads: int, avx2: bool) -> list[Entry]:
    """Entries that measure the limits in the same rounds as the case, on its two inputs and its output."""
    worker = session.worker(limits_launch(threads, avx2))
    job = ("limits", str(FMA_FLOPS * threads), *map(str, operand_bytes))
    return [Entry(f"{method} {threads}", worker, job, method) for method in ("fma", "stream")]


def read_limits(timings: Mapping[str, Timing], threads: int) -> Limits | None:
    fma, stream = timings.get(f"fma {threads}"), timings.get(f"stream {threads}")
    return Limits(FMA_FLOPS * threads / fma.seconds, stream.seconds) if fma and stream else None
