"""What a length that is new costs a decoder, beside one that it has seen."""

import dataclasses
import itertools

from ..installation import PROGRAMS
from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..report import OURS, Report, at_most, compare, figure_table, quotient, thread_count
from ..session import Session, seconds_of

FORMS = {"operator": "`scaled_dot_product_attention`", "fused": "one fused function", "calls": "three calls"}
CACHES = {"reserved": "cache with room to grow", "dense": "dense cache"}
EARLIER_STEPS = 256  # later steps take longer, which would hide the cost of a new length
STEPS_IN_A_RUN = 4  # as in programs/decode.cpp
PACE = Pace(seconds=0, rounds=16, single_calls=1)
METHODS = ("new", "repeated")
TARGET = 1.1


def run(session: Session) -> Report:
    threads = session.options.thread_counts(default=(2, 1))[0]
    program = (str(PROGRAMS / "bench_decode"),)
    worker = session.worker(
        dataclasses.replace(SHAPEJIT.launches(threads, session.options.avx2)[0], command=program)
    )
    figures = []
    for form, cache in itertools.product(FORMS, CACHES):
        job = ("decode", form, cache, str(EARLIER_STEPS))
        entries = [Entry(f"shapejit: {method}", worker, job, method) for method in METHODS]
        timings = session.race(f"{form}, {cache}", entries, PACE)
        new, repeated = (quotient(seconds_of(timings, entry.label), STEPS_IN_A_RUN) for entry in entries)
        case, seconds = f"{FORMS[form]}, {CACHES[cache]}", {OURS: new, "repeated length": repeated}
        figures.append(compare(thread_count(threads), "new length", case, seconds, ["repeated length"]))
    worst = min(figures, key=lambda figure: figure.ratio or 0)
    verdict = at_most("decoding: a new length's time over a repeated one's", quotient(1, worst.ratio), TARGET)
    table = figure_table(f"Time of a step at a new length, past the first {EARLIER_STEPS}:", figures)
    return Report([table], verdicts=[verdict], figures=figures)
