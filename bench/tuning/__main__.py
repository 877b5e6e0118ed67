"""Fits the planner's costs to this processor, and reports its regret on other shapes. See docs/tuning.md."""

import argparse
import sys
from collections.abc import Sequence

from driver.installation import build_tilings
from driver.machine import has_avx512, has_flag
from driver.session import show_progress

from .fit import Fit
from .program import Contest, Program
from .regret import regret, regret_report
from .shapes import Shape, random_shapes
from .table import TABLE, write_row

FITTING_SEED = 0
# The worst of hundreds of brief contests are partly bad luck, so those over this are measured again.
SUSPECT_REGRET = 1.08
SUSPECT_REPEATS = 5


def measure(program: Program, shapes: Sequence[Shape], repeats: int = 1) -> list[Contest]:
    contests = []
    for index, shape in enumerate(shapes, 1):
        show_progress(f"[{index}/{len(shapes)}] {shape}, {program.processor.isa}")
        contests.append(program.measure(shape, repeats))
    show_progress("")
    return contests


def fit(isas: Sequence[str], count: int) -> None:
    costs = {}
    for isa in isas:
        with Program(isa) as program:
            contests = measure(program, random_shapes(count, FITTING_SEED))
            costs[isa] = Fit(contests, program.predict, program.costs(program.processor.core)).run()
    write_row(program.processor, costs)
    print(f"Wrote the costs of {program.processor.name} to {TABLE}", end="\n\n")


def check(isa: str, count: int, seed: int) -> None:
    with Program(isa) as program:
        core = program.processor.core
        contests = measure(program, random_shapes(count, seed))
        suspects = [contest.shape for contest in contests if regret(contest, core) > SUSPECT_REGRET]
        contests = [contest for contest in contests if contest.shape not in suspects]
        contests += measure(program, suspects, SUSPECT_REPEATS)
        cores = {f"Planned as {core}": core, "As an unknown processor": program.cores[0]}
    print(regret_report(contests, cores, f"{count} shapes (seed {seed}), {isa}").render(), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev tune", description=__doc__)
    add = parser.add_argument
    add("--check", action="store_true", help="only report the regret, and write nothing")
    add("--count", type=int, default=1500, help="shapes to fit to; a third as many are checked (%(default)s)")
    add("--seed", type=int, default=1, help="of the shapes that are checked (%(default)s)")
    options = parser.parse_args()
    if options.count < 30 or options.seed == FITTING_SEED:
        parser.error(f"--count must be at least 30, and the seed {FITTING_SEED} is the one that is fitted to")
    if not has_flag("avx2"):
        sys.exit("tune: only generated code has costs, and that needs a processor with AVX2")
    isas = ["avx2", "avx512"] if has_avx512() else ["avx2"]
    build_tilings()
    if not options.check:
        fit(isas, options.count)
        build_tilings()
    for isa in isas:
        check(isa, options.count // 3, options.seed)


if __name__ == "__main__":
    main()
