"""Random contractions of the kinds in contractions.tsv."""

import functools
import itertools
import math
import random
import string
from collections.abc import Iterable, Sequence

from .workloads import Contraction, log_uniform

Sizes = dict[str, int]
Drawn = tuple[list[str], Sizes]  # the indices of each operand and then of the result, and their extents

MOST_ELEMENTS = 16 << 20  # of one tensor, as in the table's largest result
TCCG_FLOPS = (0.05e9, 2e9)
NETWORK_FLOPS = (0.02e9, 1e9)  # in the best order
BATCH_ELEMENTS = (0.3e6, 4e6)  # of all the batched tensors of a small contraction
# n is the batch.
SMALL_EQUATIONS = (
    *("nii->n", "nijk->nik", "nijj->ni"),
    *("nij,nj->ni", "nij,njk->nik", "nij,nij->n", "ni,nj->nij", "ijkl,nkl->nij", "nijk,njk->ni"),
    *("im,nkjm->nkji", "nqij,qj->nqi"),
    *("nij,njk,nlk->nil", "ni,ij,nj->n", "ni,nij,nj->n", "ijk,nj,nk->ni", "ai,bj,nij->nab", "qi,nq,qj->nij"),
    *("ai,bj,ck,nijk->nabc", "nij,njk,nkl,nl->ni", "nqa,nab,nqb,q->n"),
)


def _elements(indices: Iterable[str], sizes: Sizes) -> int:
    return math.prod(sizes[index] for index in indices)


def _shuffled(rng: random.Random, indices: Sequence[str]) -> str:
    return "".join(rng.sample(indices, len(indices)))


def _tccg(rng: random.Random) -> Drawn:
    """A matmul whose m, n and k are each several indices. One operand has 3 to 6, and the other 2 to 6."""
    flops = log_uniform(rng, *TCCG_FLOPS)
    while True:
        counts = [rng.randint(1, most) for most in (5, 3, 3)]
        letters = iter(string.ascii_lowercase)
        m, n, k = ("".join(itertools.islice(letters, count)) for count in counts)
        terms = [_shuffled(rng, term) for term in (m + k, k + n, m + n)]
        shares = {index: 2 ** rng.uniform(-1, 1) for index in m + n + k}
        scale = (flops / 2 / math.prod(shares.values())) ** (1 / len(shares))
        step = rng.choice((1, 4, 8))
        sizes = {index: step * max(1, round(scale * share / step)) for index, share in shares.items()}
        fits = all(len(term) <= 6 and _elements(term, sizes) <= MOST_ELEMENTS for term in terms)
        if fits and len(m + k) >= 3 and TCCG_FLOPS[0] <= 2 * _elements(sizes, sizes) <= TCCG_FLOPS[1]:
            return terms, sizes


def _small(rng: random.Random) -> Drawn:
    def permuted(term: str) -> str:
        """The batch stays first."""
        return "n" * ("n" in term) + _shuffled(rng, term.removeprefix("n"))

    terms = rng.choice(SMALL_EQUATIONS).replace("->", ",").split(",")
    terms = [permuted(term) if rng.random() < 0.3 else term for term in terms]
    largest = 16 if max(map(len, terms)) <= 3 else 10
    common = log_uniform(rng, 2, largest) if rng.random() < 0.5 else None
    sizes = {index: common or log_uniform(rng, 2, largest) for index in sorted(set("".join(terms)) - {"n"})}
    in_one_item = sum(_elements(term[1:], sizes) for term in terms if "n" in term)
    return terms, {"n": log_uniform(rng, *BATCH_ELEMENTS) // in_one_item} | sizes


def _least_flops(operands: Sequence[str], sizes: Sizes) -> int:
    """Of any order of contraction, if each index is in one operand and the result, or in two operands."""

    def open_indices(part: Iterable[str]) -> set[str]:
        indices = "".join(part)
        return {index for index in indices if indices.count(index) == 1}

    @functools.cache
    def cost(part: tuple[str, ...]) -> int:
        splits = (
            (left, tuple(term for term in part if term not in left))
            for count in range(1, len(part) // 2 + 1)
            for left in itertools.combinations(part, count)
        )
        return min(
            (cost(a) + cost(b) + 2 * _elements(open_indices(a) | open_indices(b), sizes) for a, b in splits),
            default=0,
        )

    return cost(tuple(operands))


def _network(rng: random.Random) -> Drawn:
    """3 to 6 tensors, joined by a tree of bonds and by up to three more, with 2 to 4 indices left open."""
    count = rng.randint(3, 6)
    while True:
        bonds = {(rng.randrange(tensor), tensor) for tensor in range(1, count)}
        bonds |= set(rng.sample(list(itertools.combinations(range(count), 2)), rng.randint(0, 3)))
        legs = [(rng.randrange(count), count) for _ in range(rng.randint(2, 4))]  # `count` is the result
        ends = dict(zip(string.ascii_lowercase, [*sorted(bonds), *legs], strict=False))
        sizes = {index: log_uniform(rng, 2, 128) for index in ends}
        terms = [_shuffled(rng, [i for i in ends if tensor in ends[i]]) for tensor in range(count + 1)]
        fits = all(2 <= len(term) <= 5 and _elements(term, sizes) <= MOST_ELEMENTS // 8 for term in terms)
        if fits and NETWORK_FLOPS[0] <= _least_flops(terms[:-1], sizes) <= NETWORK_FLOPS[1]:
            return terms, sizes


KINDS = {"tccg": _tccg, "small": _small, "network": _network}


def random_contractions(count: int, seed: int) -> list[Contraction]:
    """The kinds take turns. A longer list starts with the shorter one."""
    rng = random.Random(seed)
    cases = []
    for index, group in zip(range(count), itertools.cycle(KINDS)):
        (*operands, result), sizes = KINDS[group](rng)
        equation = f"{','.join(operands)}->{result}"
        cases.append(
            Contraction(group, f"random-{index}", rng.choice(("f32", "f64")), equation, tuple(sizes.items()))
        )
    return cases
