"""What packing a linear layer's weight beforehand gains."""

from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..report import OURS, Report, compare, figure_table, thread_count
from ..session import Session, seconds_of
from ..workloads import linear_layers

PACE = Pace(seconds=0.6, rounds=6)
METHODS = ("kernel", "packed", "pack")


def run(session: Session) -> Report:
    cases = session.options.shapes or linear_layers()
    figures = []
    for threads in session.options.thread_counts(default=(1, 2)):
        for case in cases:
            entries = [
                Entry(f"{SHAPEJIT.title} {method}", worker, case.job("packed"), method)
                for worker in session.workers(SHAPEJIT, threads)
                for method in METHODS
            ]
            timings = session.race(f"packed {case.name}, {case.dtype}", entries, PACE)
            plain, packed, packing = (seconds_of(timings, f"{SHAPEJIT.title} {each}") for each in METHODS)
            seconds = {OURS: packed, "unpacked": plain, "packing": packing}
            group = f"packed weights, {case.dtype}"
            figures.append(compare(thread_count(threads), group, case.name, seconds, ["unpacked"]))
    caption = "Linear layers with the weight packed beforehand, and as it is:"
    return Report([figure_table(caption, figures)], figures=figures)
