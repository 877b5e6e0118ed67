"""What a length that is new costs a decoder, beside one that it has seen."""

import dataclasses
import itertools

from ..installation import PROGRAMS
from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..report import Report, Table, at_most, duration, number, quotient, thread_count
from ..session import Session, seconds_of

FORMS = {"operator": "`scaled_dot_product_attention`", "fused": "one fused function", "calls": "three calls"}
CACHES = {"reserved": "with room to grow", "dense": "dense at each length"}
EARLIER_STEPS = 256  # later steps take longer, and hide a new length's cost the better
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
    table = Table(
        f"Time of a step past the first {EARLIER_STEPS}, {thread_count(threads)}:",
        ("Form", "Cache", "New length", "Repeated", "New over repeated"),
    )
    ratios = []
    for form, cache in itertools.product(FORMS, CACHES):
        job = ("decode", form, cache, str(EARLIER_STEPS))
        entries = [Entry(f"shapejit: {method}", worker, job, method) for method in METHODS]
        timings = session.race(f"{form}, {cache}", entries, PACE)
        new, repeated = (quotient(seconds_of(timings, entry.label), STEPS_IN_A_RUN) for entry in entries)
        ratios.append(quotient(new, repeated))
        table.rows.append((FORMS[form], CACHES[cache], duration(new), duration(repeated), number(ratios[-1])))
    worst = max(ratio for ratio in ratios if ratio) if all(ratios) else None
    return Report(
        [table], verdicts=[at_most("decoding: a new length's time over a repeated one's", worst, TARGET)]
    )
