"""How much longer the planner's choices take than the best of their candidates."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from driver.report import Report, Table, number

from .program import Contest

LISTED = 8


def regret(contest: Contest, core: str) -> float:
    return contest.cycles[contest.choices[core]] / min(contest.cycles[: contest.candidates])


def regret_report(contests: Sequence[Contest], cores: Mapping[str, str], what: str) -> Report:
    """`cores` gives the core for each column's title. The worst choices are those of the first."""
    means = Table(f"Regret on {what}: mean (worst)", ("Kind", "Shapes", *cores))
    for group in (*dict.fromkeys(contest.shape.group for contest in contests), "all"):
        members = [contest for contest in contests if group in (contest.shape.group, "all")]
        columns = ([regret(contest, core) for contest in members] for core in cores.values())
        means.rows.append((group, str(len(members)), *(f"{fmean(r):.3f} ({max(r):.2f})" for r in columns)))

    core = next(iter(cores.values()))
    worst = Table("The worst choices:", ("Shape", "Regret", "Chosen", "Best"))
    for contest in sorted(contests, key=lambda contest: -regret(contest, core))[:LISTED]:
        best = min(range(contest.candidates), key=contest.cycles.__getitem__)
        names = contest.names[contest.choices[core]], contest.names[best]
        worst.rows.append((str(contest.shape), number(regret(contest, core)), *names))
    return Report([worst, means])
