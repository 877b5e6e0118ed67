"""What a fused bias and activation add to a linear layer."""

from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..report import OURS, Report, at_most, compare, figure_table, quotient, thread_count
from ..session import Session, seconds_of
from ..workloads import matmul_table

PACE = Pace(seconds=3, rounds=20)  # long, since it has to resolve one percent
# For each of the program's methods: its function, and the most that its time may be over the plain product's.
EPILOGUES = {"relu": ("relu(x @ w + b)", 1.03), "gelu": ("gelu(x @ w + b)", 1.12)}


def run(session: Session) -> Report:
    report = Report()
    cases = session.options.shapes or [case for case in matmul_table() if case.name == "bert-linear"]
    for threads in session.options.thread_counts(default=(1,)):
        for case in cases:
            entries = [
                Entry(f"{SHAPEJIT.title} {method}", worker, case.job("epilogue"), method)
                for worker in session.workers(SHAPEJIT, threads)
                for method in ("kernel", *EPILOGUES)
            ]
            title = f"{case.name}, {thread_count(threads)}"
            timings = session.race(f"epilogues on {title}", entries, PACE)
            plain = seconds_of(timings, f"{SHAPEJIT.title} kernel")
            for method, (function, target) in EPILOGUES.items():
                seconds = seconds_of(timings, f"{SHAPEJIT.title} {method}")
                cost = quotient(seconds, plain)
                times = {OURS: seconds, "x @ w": plain}
                report.figures.append(
                    compare(thread_count(threads), "epilogue", f"`{function}`", times, ["x @ w"])
                )
                report.verdicts.append(
                    at_most(f"{title}: time with bias and {method} over plain", cost, target)
                )
    report.tables.append(figure_table("Time of a call, with an epilogue and without:", report.figures))
    return report
