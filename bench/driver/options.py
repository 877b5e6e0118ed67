"""The command line."""

import argparse
import dataclasses
import fnmatch
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from .fused_programs import GROUPS as PROGRAM_GROUPS
from .libraries import ARRAY_PEERS, LIBRARIES, NUMBA, QUANTIZED_PEERS, TBLIS
from .machine import cores
from .operands import SYNTAX, parse_operand, split_operands
from .random_calls import GROUPS as CALL_GROUPS
from .workloads import Elementwise, Matmul, parse_shape

EXAMPLES = """examples:
  ./dev bench                                   every suite that has a target
  ./dev bench matmul -t 1 -g small              one group on one thread
  ./dev bench matmul -c 'decode-*' -l shapejit,mkl
  ./dev bench -t 1 --shape f32,12,197,64,197,nt --shape f64,1,500,500,500
  ./dev bench functions -t 2 -g layout,fused    two groups of elementwise.tsv on two threads
  ./dev bench functions -g math --warm          only fill the caches of torch.compile and JAX
  ./dev bench -t 1 -f '(x, b) -> gelu(x + b)' 'f32[128,3072] f32[3072]'
  ./dev bench calls --seed 2 -c 'amax-*,cat-17' some of the ordinary calls that a seed gives
  ./dev bench indexing -g scan,gather --seed 2  some kinds of operator, on other random cases
  ./dev bench quantized -g decode -c '*q4_K'    some rows of quantized.tsv
  ./dev bench contractions -c triples -l numpy,torch,tblis
  ./dev bench convolutions -c 'stem,*-nchw'     a row in both layouts, and every row in one
  ./dev bench --against HEAD                    the working tree against a commit, with no peers
  ./dev bench --against main~3 sweep -g tiny    the same on random tiny products
  ./dev bench --publish                         every suite, written to bench/results.jsonl and the docs"""


@dataclass(frozen=True)
class Options:
    suites: list[str]
    groups: list[str]
    cases: list[str]
    shapes: list[Matmul]
    functions: list[Elementwise]
    against: str | None
    libraries: list[str]
    threads: list[int]
    isa: str
    count: int | None
    seed: int
    effort: float
    reuse_peers: bool
    warm: bool
    no_build: bool
    build_only: bool
    publish: bool

    @property
    def avx2(self) -> bool:
        return self.isa == "avx2"

    def selects(self, group: str, name: str) -> bool:
        in_group = not self.groups or group in self.groups
        return in_group and (
            not self.cases or any(fnmatch.fnmatch(name.lower(), pattern) for pattern in self.cases)
        )

    def count_or(self, default: int = 300) -> int:
        """The cases of a sweep."""
        return self.count or default

    def thread_counts(self, default: tuple[int, ...]) -> list[int]:
        return self.threads or [threads for threads in default if threads <= len(cores())]

    def judged_thread_counts(self) -> list[int]:
        """For a suite that runs once by default: on two threads, if the machine has the cores."""
        return self.threads or self.thread_counts(default=(2, 1))[:1]


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _among(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for word in _words(text):
            if word not in choices:
                raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(choices)}")
        return _words(text)

    return parse


def _thread_counts(text: str) -> list[int]:
    return [int(word) for word in _among([str(count + 1) for count in range(len(cores()))])(text)]


def _shape(text: str) -> Matmul:
    try:
        return parse_shape(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from error


def _function(text: str, operands: str) -> Elementwise:
    words = split_operands(operands)
    for word in words:
        parse_operand(word.removeprefix("="))
    case = Elementwise("given", "", text, " ".join(words))
    return dataclasses.replace(case, name=" ".join(case.spelling.split()))


def parse_options(suites: Mapping[str, str]) -> Options:
    """`suites` gives each suite's summary by its name."""
    listing = "\n".join(f"  {name:18} {summary}" for name, summary in suites.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times shapejit beside its peers. Lists are separated by commas.",
        epilog=f"suites:\n{listing}\n\n{SYNTAX}\n\n{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    names = [library.name for library in (*LIBRARIES, *ARRAY_PEERS, *QUANTIZED_PEERS, TBLIS, NUMBA)]
    tables = ("tiny", "small", "model", "large", "seed", "layout", "fused", "rows", "prefill", "decoding")
    groups = (*tables, "decode", "few", "prompt", "tccg", "network", "dense", "grouped", *CALL_GROUPS)
    groups += PROGRAM_GROUPS
    add = parser.add_argument
    add("suites", nargs="*", type=_among(suites), metavar="SUITE", help="see below")
    add("-g", "--groups", type=_among(groups), action="extend", default=[], help=", ".join(groups))
    add("-c", "--cases", type=_words, action="extend", default=[], help="names, in which * matches anything")
    add("-s", "--shape", type=_shape, action="append", default=[], dest="shapes", metavar="SHAPE",
        help="a matmul to time instead of the table: DTYPE,BATCH,M,N,K[,nn|nt|tn|tt[,PADDING]]")  # fmt: skip
    add("-f", "--function", nargs=2, action="append", default=[], dest="functions",
        metavar=("TEXT", "OPERANDS"), help="a function to time instead of elementwise.tsv")  # fmt: skip
    add("-a", "--against", metavar="COMMIT", help="race that commit of shapejit, and no peers")
    add("-l", "--libraries", type=_among(names), default=names, help=", ".join(names))
    add("-t", "--threads", type=_thread_counts, default=[], help="the thread counts")
    add("--isa", type=str.lower, choices=("native", "avx2"), default="native", help="caps every library")
    add("--count", type=int, help="a sweep's number of cases (300, 1,000 calls, or 60 costly ones)")
    add("--seed", type=int, default=1, help="a sweep's seed (%(default)s)")
    add("-e", "--effort", type=float, default=1.0, help="multiplies the time spent on each case")
    add("-r", "--reuse-peers", action="store_true", help="for tuning: race only the peer that won last time")
    add("--warm", action="store_true", help="fill the caches of the peers that compile, and time nothing")
    add("-n", "--no-build", action="store_true", help="run the programs as they are")
    add("--build-only", action="store_true", help="install the peers and build, but time nothing")
    add("--publish", action="store_true", help="rewrite the suites' figures in results.jsonl and the docs")

    arguments = parser.parse_intermixed_args()
    arguments.suites = [name for words in arguments.suites for name in words]
    try:
        arguments.functions = [_function(*pair) for pair in arguments.functions]
    except ValueError as error:
        parser.error(str(error))
    if not 0 < arguments.effort <= 1000 or (arguments.count is not None and arguments.count < 1):
        parser.error("--count must be positive, and --effort between 0 and 1000")
    if arguments.publish:
        choices = ("groups", "cases", "shapes", "functions", "against", "libraries", "threads")
        for name in (*choices, "isa", "reuse_peers", "warm"):
            if getattr(arguments, name) != parser.get_default(name):
                parser.error(f"published figures are whole and fresh: leave out {name.replace('_', '-')}")
    return Options(**vars(arguments))
