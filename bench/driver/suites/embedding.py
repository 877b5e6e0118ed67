"""What a C++ program gets: the manual's examples against plain code, and kernels for a range of sizes."""

import dataclasses
import random
from statistics import geometric_mean

from ..installation import PROGRAMS
from ..libraries import SHAPEJIT
from ..race import Entry, Pace
from ..report import OURS, Figure, Report, at_least, compare, figure_table
from ..session import Session, seconds_of
from ..worker import Job

EXAMPLES: dict[str, tuple[str, dict[str, Job]]] = {
    "image pipeline": (
        "plain loop",
        {
            f"{width}x{height}": ("image", str(height), str(width))
            for width, height in ((448, 448), (1280, 720), (1920, 1080), (3840, 2160))
        },
    ),
    "Kalman filter": (
        "Eigen",
        {f"{count:,} tracks": ("kalman", str(count)) for count in (100, 1_000, 10_000, 1_000_000)},
    ),
}
EXAMPLE_TARGET = 1.5


@dataclasses.dataclass(frozen=True)
class Ranged:
    name: str
    text: str
    inputs: str  # in which B and L are sizes from 1 on
    last_batch: int = 256
    last_length: int = 1


MLP = "(x, u, a, v, b, w) -> linear(relu(linear(relu(linear(x, u, a)), v, b)), w)"
RANGED = (
    Ranged("wide MLP", MLP, "f32[B,784] f32[256,784] f32[256] f32[128,256] f32[128] f32[10,128]"),
    Ranged("narrow MLP", MLP, "f32[B,16] f32[32,16] f32[32] f32[32,32] f32[32] f32[4,32]"),
    Ranged("classifier", "(x, w, b) -> softmax(x @ w + b, -1)", "f32[B,128] f32[128,100] f32[100]"),
    Ranged("bias and gelu", "(x, b) -> gelu(x + b)", "f32[B,96] f32[96]"),
    Ranged("scaling", "(x, y) -> x * 2 + y", "f32[B,24] f32[B,24]"),
    Ranged("layer norm", "(x, w, b) -> layer_norm(x, [384], w, b)", "f32[B,384] f32[384] f32[384]"),
    Ranged("4x4 products", "(a, b) -> a @ b", "f32[B,4,4] f32[B,4,4]"),
    Ranged("weight gradient", "(x, g) -> g.mT @ x", "f32[B,64] f32[B,48]"),
    Ranged("feed-forward", "(x, u, v) -> x + gelu(x @ u) @ v", "f32[B,L,64] f32[64,256] f32[256,64]", 8, 64),
    Ranged("attention", "(q, k, v) -> softmax(q @ k.mT * 0.125, -1) @ v", "f32[B,4,L,64] " * 3, 8, 64),
    Ranged("mean over tokens", "(x) -> mean(x, 1)", "f32[B,L,128]", 8, 64),
)
SIZES_TIMED = 8
RANGE_TARGET = 0.9
PACE = Pace(seconds=0.15, rounds=8)


def _race(session: Session, program: str, job: Job, group: str, case: str, methods: dict[str, str]) -> Figure:
    """`methods` gives the label of each, ours first."""
    launch = SHAPEJIT.launches(1, session.options.avx2)[0]
    worker = session.worker(dataclasses.replace(launch, command=(str(PROGRAMS / program),)))
    timings = session.race(
        case, [Entry(label, worker, job, method) for method, label in methods.items()], PACE
    )
    seconds = {label: seconds_of(timings, label) for label in methods.values()}
    return compare("1 thread", group, case, seconds, list(methods.values())[1:])


def run_examples(session: Session) -> Report:
    figures = [
        _race(session, "bench_examples", job, group, f"{group}, {size}", {"shapejit": OURS, "plain": peer})
        for group, (peer, jobs) in EXAMPLES.items()
        for size, job in jobs.items()
    ]
    verdicts = [
        at_least(
            f"{group}: the worst size, against {peer}",
            min(f.ratio or 0 for f in figures if f.group == group),
            EXAMPLE_TARGET,
        )
        for group, (peer, _) in EXAMPLES.items()
    ]
    return Report([figure_table("The manual's examples:", figures)], verdicts=verdicts, figures=figures)


def run_ranges(session: Session) -> Report:
    choose = random.Random(session.options.seed)
    figures = []
    for each in RANGED:
        lasts = (each.last_batch, each.last_length)
        points: set[tuple[int, ...]] = set()
        while len(points) < SIZES_TIMED:  # as many small sizes as large ones
            points.add(tuple(round(last ** choose.random()) for last in lasts))
        for point in sorted(points):
            job = ("range", each.text, *map(str, lasts + point), *each.inputs.split())
            case = f"{each.name}, {'x'.join(map(str, point[: 1 + (each.last_length > 1)]))}"
            figures.append(
                _race(
                    session,
                    "bench_ranges",
                    job,
                    "range of sizes",
                    case,
                    {"range": OURS, "exact": "exact kernel"},
                )
            )
    ratios = [figure.ratio or 0 for figure in figures]
    verdicts = [
        at_least(
            "a range of sizes, against exact kernels",
            geometric_mean(ratios) if all(ratios) else None,
            RANGE_TARGET,
        ),
        at_least("a range of sizes: the worst case", min(ratios), RANGE_TARGET),
    ]
    return Report(
        [figure_table("Kernels for a range of sizes:", figures)], verdicts=verdicts, figures=figures
    )
