"""Small calls from Python, of shapejit and of NumPy. It obeys the commands in driver/worker.py."""

import sys
import timeit

import numpy as np

import shapejit as sj

# Each multiplies a by b. All run in one process, on the same arrays.
METHODS = {
    "numpy": "multiply(a, b{out})",
    "operator": "mul(a, b{out})",
    "fused": "fused(a, b{out})",
    "evaluate": "evaluate('a * b', a=a, b=b{out})",
}
FUNCTIONS = {
    "multiply": np.multiply,
    "mul": sj.mul,
    "fused": sj.fuse(lambda a, b: a * b),
    "evaluate": sj.evaluate,
}


class Job:
    def __init__(self, elements: str, result: str) -> None:
        a, b = np.random.default_rng(1).standard_normal((2, int(elements)), dtype=np.float32)
        self._names = {**FUNCTIONS, "a": a, "b": b, "c": np.empty_like(a)}
        out = ", out=c" if result == "out" else ""
        self._calls = {method: call.format(out=out) for method, call in METHODS.items()}
        self._timers = {
            method: timeit.Timer(call, globals=self._names) for method, call in self._calls.items()
        }

    def is_right(self, method: str) -> bool:
        self._names["c"].fill(np.nan)
        exact = self._names["a"].astype(np.float64) * self._names["b"]
        return bool(np.array_equal(eval(self._calls[method], self._names), exact.astype(np.float32)))

    def time(self, method: str, calls: int, samples: int) -> list[float]:
        return [seconds / calls for seconds in self._timers[method].repeat(samples, calls)]


def serve() -> None:
    for line in sys.stdin:
        reply: list[object]
        match line.rstrip("\n").split("\t"):
            case ["describe"]:
                reply = ["ok", f"Python {sys.version.split()[0]} and NumPy {np.__version__}"]
            case ["prepare", "multiply", elements, result]:
                job = Job(elements, result)
                reply = ["ok", *METHODS]
            case ["check", method]:
                reply = ["ok"] if job.is_right(method) else ["error", "the product is wrong"]
            case ["time", method, calls, samples, _]:
                reply = ["ok", *job.time(method, int(calls), int(samples))]
            case _:
                reply = ["error", f"unknown command {line.strip()!r}"]
        print(*reply, sep="\t", flush=True)


if __name__ == "__main__":
    serve()
