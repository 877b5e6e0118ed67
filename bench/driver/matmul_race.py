"""One matmul case: shapejit, its peers and the machine's limits in one race."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass

from .installation import PROGRAMS
from .libraries import MATMUL_PEERS, SHAPEJIT, Library
from .limits import Limits, at_limit, limit_entries, read_limits
from .race import Entry, Pace, Timing
from .report import ABSENT, OURS, Figure, Table, compare, number, quotient
from .session import Session, Setup, seconds_of
from .workloads import Matmul

SAVED_TIMES = PROGRAMS / "peer-times.json"


@dataclass(frozen=True)
class Outcome:
    case: Matmul
    ours: float | None
    peers: dict[str, Timing]
    limits: Limits | None

    @property
    def fastest_peer(self) -> str | None:
        return min(self.peers, key=lambda title: self.peers[title].seconds, default=None)

    @property
    def ratio(self) -> float | None:
        return quotient(min((timing.seconds for timing in self.peers.values()), default=None), self.ours)

    @property
    def limit_seconds(self) -> float | None:
        """Of the limit that binds."""
        if self.limits is None:
            return None
        return max(self.limits.fma_seconds(self.case.flops, self.case.dtype), self.limits.stream_seconds)

    @property
    def at_limit(self) -> bool:
        return at_limit(quotient(self.limit_seconds, self.ours), self.ratio)

    def gflops(self, seconds: float | None) -> float | None:
        return quotient(self.case.flops / 1e9, seconds)

    def figure(self, setup: Setup, group: str, name: str) -> Figure:
        seconds = {OURS: self.ours} | {title: timing.seconds for title, timing in self.peers.items()}
        if self.limits:
            seconds["FMA peak"] = self.limits.fma_seconds(self.case.flops, self.case.dtype)
            seconds["bandwidth"] = self.limits.stream_seconds
        method = self.peers[self.fastest_peer].method if self.fastest_peer else None
        return compare(str(setup), group, name, seconds, self.peers, flops=self.case.flops, method=method)


def race_matmuls(
    session: Session, cases: Sequence[Matmul], setup: Setup, pace: Pace, time_losers: bool = False
) -> list[Outcome]:
    """A peer that clearly loses to another gets only a few rounds, unless `time_losers`."""
    saved = json.loads(SAVED_TIMES.read_text()) if SAVED_TIMES.exists() else {}
    peers = [library for library in MATMUL_PEERS if session.uses(library)]
    outcomes = []
    for index, case in enumerate(cases, 1):
        key = f"{case.spelling}; {setup}; {' '.join(library.name for library in peers)}"
        title = f"[{index}/{len(cases)}] {case.name}, {case.dtype}, {setup}"
        entries = _entries(session, SHAPEJIT, case, setup, None)
        entries += limit_entries(session, case.operand_bytes, setup.threads, setup.avx2)
        for library in peers:
            entries += _entries(session, library, case, setup, None if time_losers else "peers")
        if session.options.reuse_peers and saved.get(key):
            earlier = {label: Timing(**fields) for label, fields in saved[key].items()}
            timings = _race_last_winner(session, title, entries, pace, earlier)
        else:
            timings = session.race(title, entries, pace)
            saved[key] = {peer.title: vars(timings[peer.title]) for peer in peers if peer.title in timings}
        peer_timings = {
            library.title: timings[library.title] for library in peers if library.title in timings
        }
        ours = seconds_of(timings, SHAPEJIT.title)
        outcomes.append(Outcome(case, ours, peer_timings, read_limits(timings, setup.threads)))
    draft = SAVED_TIMES.with_suffix(".draft")
    draft.write_text(json.dumps(saved))
    draft.replace(SAVED_TIMES)
    return outcomes


def _race_last_winner(
    session: Session, title: str, entries: Sequence[Entry], pace: Pace, earlier: dict[str, Timing]
) -> dict[str, Timing]:
    """Of the peers, only the method that won earlier runs: it shows how the machine's speed has changed."""
    winner = min(earlier, key=lambda label: earlier[label].seconds)
    entries = [
        dataclasses.replace(entry, method=earlier[winner].method) if entry.label == winner else entry
        for entry in entries
        if entry.label == winner or entry.label not in {peer.title for peer in MATMUL_PEERS}
    ]
    timings = session.race(title, entries, Pace(pace.seconds / 3, max(3, pace.rounds // 2)))
    if winner not in timings:
        return timings
    change = timings[winner].seconds / earlier[winner].seconds
    return {
        label: Timing(timing.seconds * change, timing.method) for label, timing in earlier.items()
    } | timings


def _entries(
    session: Session, library: Library, case: Matmul, setup: Setup, rivals: str | None
) -> list[Entry]:
    workers = session.workers(library, setup.threads, setup.avx2)
    return [Entry(library.title, worker, case.job(), rivals=rivals) for worker in workers]


def outcome_table(caption: str, outcomes: Sequence[Outcome], by_shape: bool = False) -> Table:
    peers = [library.title for library in MATMUL_PEERS if any(library.title in o.peers for o in outcomes)]
    header = (
        "Group",
        "Case",
        "shapejit",
        *peers,
        "Fastest peer",
        "Ratio",
        "FMA peak",
        "Bandwidth",
        "Of limit",
    )
    table = Table(caption, header)
    for outcome in outcomes:
        case, limits, best = outcome.case, outcome.limits, outcome.fastest_peer
        times = [outcome.ours, *(seconds_of(outcome.peers, title) for title in peers)]
        bounds = (
            [limits.fma_seconds(case.flops, case.dtype), limits.stream_seconds] if limits else [None, None]
        )
        share = quotient(outcome.limit_seconds, outcome.ours)
        table.rows.append(
            (
                case.group,
                case.spelling if by_shape else case.name,
                *(number(outcome.gflops(seconds), 1) for seconds in times),
                f"{best} {outcome.peers[best].method}" if best else ABSENT,
                number(outcome.ratio),
                *(number(outcome.gflops(seconds), 1) for seconds in bounds),
                ABSENT if share is None else f"{share:.0%}",
            )
        )
    return table
