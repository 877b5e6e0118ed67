"""What packing a linear layer's weight beforehand gains."""

from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..report import Report, Table, duration, number, quotient
from ..session import Session, seconds_of
from ..workloads import linear_layers

PACE = Pace(seconds=0.6, rounds=6)
METHODS = ("kernel", "packed", "pack")


def run(session: Session) -> Report:
    cases = session.options.shapes or linear_layers()
    table = Table(
        "Linear layers with the weight as it is, and packed beforehand:",
        ("Case", "Dtype", "Threads", "As it is", "Packed", "Gain", "Packing it"),
    )
    for threads in session.options.thread_counts(default=(1, 2)):
        for case in cases:
            entries = [
                Entry(f"{SHAPEJIT.title} {method}", worker, case.job("packed"), method)
                for worker in session.workers(SHAPEJIT, threads)
                for method in METHODS
            ]
            timings = session.race(f"packed {case.name}, {case.dtype}", entries, PACE)
            plain, packed, packing = (seconds_of(timings, f"{SHAPEJIT.title} {each}") for each in METHODS)
            times = (duration(plain), duration(packed), number(quotient(plain, packed)), duration(packing))
            table.rows.append((case.name, case.dtype, str(threads), *times))
    return Report([table])
