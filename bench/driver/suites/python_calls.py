"""What a cached call from Python costs, beside NumPy's."""

from ..installation import BUILD, ROOT
from ..race import Entry, Pace
from ..report import OURS, Report, at_most, compare, figure_table, quotient
from ..session import Session, seconds_of
from ..worker import Launch

INTERPRETER = ROOT / ".venv" / "bin" / "python"
PACKAGE = BUILD / "python"
LAUNCH = Launch(
    (str(INTERPRETER), str(ROOT / "bench" / "programs" / "python_calls.py")), (("PYTHONPATH", str(PACKAGE)),)
)
ELEMENTS = 16
PACE = Pace(seconds=1.5, rounds=10)
YARDSTICK = "np.multiply"
METHODS = {YARDSTICK: "numpy", "sj.mul": "operator", "fused a * b": "fused", "sj.evaluate": "evaluate"}
WITH_TARGET = ("sj.mul", "fused a * b")


def run(session: Session) -> Report:
    if not INTERPRETER.exists() or not any(PACKAGE.glob("shapejit/_core.*.so")):
        return Report(notes=["The Python package is not built; ./dev bench builds it."])
    worker = session.worker(LAUNCH)
    # Labelled as shapejit's, so that a wrong answer fails the run.
    labels = {call: call if call == YARDSTICK else f"shapejit: {call}" for call in METHODS}
    report = Report()
    for result, how in (("out", "with out="), ("allocated", "allocating")):
        job = ("multiply", str(ELEMENTS), result)
        entries = [Entry(labels[call], worker, job, method) for call, method in METHODS.items()]
        timings = session.race(f"Python, {result}", entries, PACE)
        for call in (call for call in METHODS if call != YARDSTICK):
            seconds = {OURS: seconds_of(timings, labels[call]), YARDSTICK: seconds_of(timings, YARDSTICK)}
            report.figures.append(compare("1 thread", "python", f"`{call}` {how}", seconds, [YARDSTICK]))
            if result == "out" and call in WITH_TARGET:
                cost = quotient(seconds[OURS], seconds[YARDSTICK])
                report.verdicts.append(at_most(f"`{call}` {how}: time over NumPy's", cost, 1))
    report.tables.append(figure_table(f"A product of {ELEMENTS} f32 elements:", report.figures))
    report.machine = {"Calls from Python": worker.describe()} if worker.alive else {}
    return report
