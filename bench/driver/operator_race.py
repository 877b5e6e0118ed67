"""One operator, called from Python, against its peers: over a table's rows, or over random cases."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .function_race import Problem
from .libraries import SHAPEJIT_IN_PYTHON, ArrayLibrary, Library
from .race import Entry, Pace
from .ratios import Compared, group_table, judge_each_group, worst_first
from .report import ABSENT, OURS, Report, Table, compare, duration, number
from .session import JUDGED, Session, Setup, seconds_of
from .worker import Job, WorkerError
from .workloads import Contraction, Convolution

Case = Contraction | Convolution
Outcome = Compared[Case]

TABLE_PACE = Pace(seconds=1.5, rounds=6)
SWEEP_PACE = Pace(seconds=0.4, rounds=4)
SWEEP_COUNT = 60
LISTED = 10  # The worst of many brief races are partly bad luck, so these run again at the table's pace.


@dataclass(frozen=True)
class Contest:
    subject: str
    judge: ArrayLibrary  # a PyTorch, which computes each case's reference
    peers: tuple[Library, ...]
    targets: Mapping[str, tuple[float, float]]  # of each group: the least geometric mean, and the least ratio

    def run_table(self, session: Session, cases: Sequence[Case]) -> Report:
        report = Report()
        for setup in self._setups(session):
            outcomes = self._race_all(session, cases, setup, TABLE_PACE, report.machine)
            what = f"{self.subject}, {setup}"
            report.tables.append(self._table(f"Times, {what}:", outcomes))
            report.tables.append(group_table(f"Ratios by group, {what}:", outcomes))
            report.figures += [outcome.figure for outcome in outcomes]
            self._judge(report, what, setup, outcomes)
        return report

    def run_sweep(self, session: Session, cases: Sequence[Case]) -> Report:
        report = Report()
        for setup in self._setups(session):
            outcomes = sorted(
                self._race_all(session, cases, setup, SWEEP_PACE, report.machine), key=worst_first
            )
            again = [outcome for outcome in outcomes if outcome.ratio][:LISTED]
            outcomes = [outcome for outcome in outcomes if outcome not in again]
            outcomes += self._race_all(
                session, [each.case for each in again], setup, TABLE_PACE, report.machine
            )
            outcomes.sort(key=worst_first)
            what = f"{len(cases)} random {self.subject} (seed {session.options.seed}), {setup}"
            report.tables.append(self._table(f"Times, the worst first, {what}:", outcomes, spelled=True))
            report.summaries.append(group_table(f"Ratios by kind, {what}:", outcomes, by_shape=True))
            report.figures += [dataclasses.replace(o.figure, case=o.case.spelling) for o in outcomes[:LISTED]]
            self._judge(report, f"random {self.subject}, {setup}", setup, outcomes)
        return report

    @staticmethod
    def _setups(session: Session) -> list[Setup]:
        """None for --warm, since no peer here keeps a cache."""
        options = session.options
        return (
            []
            if options.warm
            else [Setup(threads, options.avx2) for threads in options.judged_thread_counts()]
        )

    def _race_all(
        self, session: Session, cases: Sequence[Case], setup: Setup, pace: Pace, versions: dict[str, str]
    ) -> list[Outcome]:
        """Adds the peers' versions to `versions`."""
        outcomes = [
            self._race(session, f"[{index}/{len(cases)}] {case.name}, {setup}", case, setup, pace)
            for index, case in enumerate(cases, 1)
        ]
        for peer in (peer for peer in self.peers if cases and peer.name in session.options.libraries):
            running = (worker for worker in session.workers(peer, setup.threads, setup.avx2) if worker.alive)
            versions[peer.title] = next((worker.describe() for worker in running), "missing")
        return outcomes

    def _race(self, session: Session, title: str, case: Case, setup: Setup, pace: Pace) -> Outcome:
        libraries = (SHAPEJIT_IN_PYTHON, *self.peers)
        workers = {
            worker: library
            for library in libraries
            for worker in session.workers(library, setup.threads, setup.avx2)
        }
        try:
            if not self.judge.built:
                raise WorkerError("its PyTorch is not installed; leave out --no-build")
            for worker, library in workers.items():
                if not isinstance(library, ArrayLibrary):  # Its pool's warm-up would overwrite the inputs.
                    worker.start()
            problem = Problem(
                case.reference, session.worker(self.judge.launches(setup.threads, setup.avx2)[0])
            )
        except WorkerError as error:
            session.record_failure(f"{title}: the reference", str(error), ours=True)
            return Compared(case, compare(str(setup), case.group, case.name, {}, []))
        entries = [
            Entry(
                library.title,
                worker,
                _job(case, problem, library),
                rivals="peers" if library in self.peers else None,
                verify=problem.verify,
            )
            for worker, library in workers.items()
        ]
        timings = session.race(title, entries, pace)
        seconds = {library.title: seconds_of(timings, library.title) for library in libraries}
        figure = compare(str(setup), case.group, case.name, seconds, [peer.title for peer in self.peers])
        facts = {"method": timings[figure.baseline].method} if figure.baseline in timings else {}
        return Compared(case, dataclasses.replace(figure, facts=facts))

    def _table(self, caption: str, outcomes: Sequence[Outcome], spelled: bool = False) -> Table:
        names = [OURS, *(peer.title for peer in self.peers)]
        table = Table(caption, ("Group", "Case", *names, "Fastest peer", "Ratio"))
        for outcome in outcomes:
            case, figure = outcome.case, outcome.figure
            name = f"{case.name} {case.spelling}" if spelled else case.name
            times = (duration(figure.seconds.get(each)) for each in names)
            fastest = f"{figure.baseline}: {figure.facts['method']}" if figure.facts else ABSENT
            table.rows.append((case.group, name, *times, fastest, number(figure.ratio)))
        return table

    def _judge(self, report: Report, subject: str, setup: Setup, outcomes: Sequence[Outcome]) -> None:
        if setup == JUDGED:
            report.verdicts += judge_each_group(subject, outcomes, self.targets)


def _job(case: Case, problem: Problem, library: Library) -> Job:
    """The reference's operands, as a program in Python or in C++ reads them."""
    _, _, *operands = problem.python_job if isinstance(library, ArrayLibrary) else problem.shapejit_job
    return (*case.operation, *operands)
