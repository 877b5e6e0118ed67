"""Options and statistics, which belong to the whole process."""

import os
from dataclasses import dataclass

from . import _core


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """Totals over all threads since the process began."""

    cache_hits: int  #: calls that found their plan
    cache_misses: int  #: plans made; a new plan may well reuse code
    compilations: int  #: kernels generated as machine code
    interpreted: int  #: kernels left to the interpreter instead
    compile_nanoseconds: int  #: spent on planning and generating
    evictions: int  #: plans dropped to stay within the budget
    cache_bytes: int  #: what the cache holds now
    parallel_jobs: int  #: loops shared between threads
    overlap_copies: int  #: inputs copied because an output overlapped them


def statistics() -> Statistics:
    """The counters as they are now."""
    return Statistics(**_core.statistics())


def set_option(name: str, value: str | int | os.PathLike[str] | None) -> None:
    """Sets an option, such as "num_threads", from the next call on. None restores its default.

    Each starts from the environment variable of its name, such as SHAPEJIT_NUM_THREADS.
    """
    if isinstance(value, int):
        value = int(value)  # so that True is "1"
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    _core.set_option(name, "" if value is None else str(value))


def get_option(name: str) -> str:
    """An option's value, in a form that `set_option` takes."""
    return _core.get_option(name)


def instruction_set() -> str:
    """What new kernels are made for: "avx512", "avx2", or "none" when they are interpreted."""
    return _core.instruction_set()


def clear_cache() -> None:
    """Forgets every cached plan and kernel. Calls in progress are unaffected."""
    _core.clear_cache()
