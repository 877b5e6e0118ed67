"""Prints the seconds from a model's file to its first result, and the process's peak memory in bytes.

The arguments are the file and a case of driver/saved_models.py. The library is imported off the clock.
"""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from driver.saved_models import CASES

from .samples import Sample


def _runner_for(path: str) -> Callable[[dict[str, Any]], Any]:
    if path.endswith(".onnx"):
        from .onnx_sessions import load

        return lambda inputs: load(path).run(None, inputs)[0]

    import shapejit as sj

    return lambda inputs: sj.load(path)(**inputs)


def main(path: str, case: str) -> None:
    run, sample = _runner_for(path), Sample.read(CASES[case].sample)
    start = time.perf_counter()
    output = run(sample.inputs)
    seconds = time.perf_counter() - start
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    sample.check(output)
    print(seconds, int(kibibytes) * 1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
