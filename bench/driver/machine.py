"""What Linux says about the processor."""

import functools
import os
from pathlib import Path

CPUS = Path("/sys/devices/system/cpu")
ALREADY_AVX2 = "This processor has no AVX-512, so its usual figures are those of AVX2."


@functools.cache
def cpu_info() -> dict[str, str]:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    return {
        name.strip(): value.strip() for name, _, value in (line.partition(":") for line in first.splitlines())
    }


def has_flag(flag: str) -> bool:
    return flag in cpu_info()["flags"].split()


def has_avx512() -> bool:
    return has_flag("avx512vl")


def cores() -> list[int]:
    """One processor number for each core that this process may use."""
    by_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        by_core.setdefault((CPUS / f"cpu{cpu}/topology/thread_siblings_list").read_text(), cpu)
    return list(by_core.values())


def stolen_seconds() -> float:
    """How long, since it started, this virtual machine's cores have waited for their host's."""
    _, _user, _nice, _system, _idle, _iowait, _irq, _softirq, steal, *_ = (
        Path("/proc/stat").read_text().split()
    )
    return int(steal) / os.sysconf("SC_CLK_TCK")


def describe_processor() -> str:
    info = cpu_info()
    kind = "virtual cores" if has_flag("hypervisor") else "cores"
    return f"{info['model name']} (family {info['cpu family']}, model {info['model']}), {len(cores())} {kind}"


def _data_caches() -> dict[int, int]:
    """The KiB of each level."""

    def read(folder: Path, name: str) -> str:
        return (folder / name).read_text().strip()

    return {
        int(read(folder, "level")): int(read(folder, "size").removesuffix("K"))
        for folder in sorted((CPUS / "cpu0/cache").glob("index*"))
        if read(folder, "type") != "Instruction"
    }


def last_cache_bytes() -> int:
    return 1024 * max(_data_caches().values())


def describe_caches() -> str:
    return ", ".join(f"L{level} {size} KiB" for level, size in _data_caches().items())
