"""What a cached call from Python costs, beside NumPy's."""

from ..installation import BUILD, ROOT
from ..race import Entry, Pace
from ..report import Report, Table, at_most, duration, number, quotient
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
    given, allocated = (
        session.race(
            f"Python, {result}",
            [
                Entry(labels[call], worker, ("multiply", str(ELEMENTS), result), METHODS[call])
                for call in METHODS
            ],
            PACE,
        )
        for result in ("out", "allocated")
    )
    versions = f", with {worker.describe()}" if worker.alive else ""
    table = Table(
        f"A product of {ELEMENTS} f32 elements{versions}:",
        ("Call", "With out=", "Over NumPy's", "Allocating", "Over NumPy's"),
    )
    report = Report([table])
    for call, label in labels.items():
        times = [seconds_of(timings, label) for timings in (given, allocated)]
        ratios = [
            quotient(seconds_of(each, label), seconds_of(each, YARDSTICK)) for each in (given, allocated)
        ]
        table.rows.append(
            (f"`{call}`", duration(times[0]), number(ratios[0]), duration(times[1]), number(ratios[1]))
        )
        if call in WITH_TARGET:
            report.verdicts.append(at_most(f"`{call}` with out=: time over NumPy's", ratios[0], 1))
    return report
