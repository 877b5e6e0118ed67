"""What the package does to the process around it: imports, threads, memory and options."""

import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from subprocesses import run_python

import shapejit as sj


def test_importing_and_calling_imports_no_array_library():
    run_python("""
        import sys
        import shapejit as sj
        assert sj.fuse(lambda a: a * 2)(21) == 42
        assert not {"numpy", "torch"} & set(sys.modules)
        import numpy as np
        assert sj.neg(np.ones(1))[0] == -1
        assert "torch" not in sys.modules
    """)


def another_thread_runs_during(call, attempts):
    """With no switch that is forced, the other thread can run only if the call lets go of the lock."""
    call()
    gate, ran = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        return any(call() is None or ran for _ in range(attempts))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_only_long_calls_release_the_interpreter_lock():
    small, large = np.ones(16), np.ones(1 << 20)
    assert another_thread_runs_during(lambda: sj.tanh(large, out=large), attempts=10_000)
    assert not another_thread_runs_during(lambda: sj.tanh(small, out=small), attempts=100_000)


def test_threads_share_a_function():
    scale = sj.fuse(lambda x, by: x * by + 1)

    def work(index):
        x = np.arange(index * 20_011 % 300_000, dtype="f8")
        if index % 8 == 0:
            sj.clear_cache()
        assert_array_equal(scale(x, index), x * index + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(64)))


def test_a_call_with_out_copies_nothing_and_no_call_leaks():
    x, out, records = np.ones(1 << 16)[::-2], np.ones(1 << 15), np.zeros(8, "u1,f4")["f1"]
    references = [sys.getrefcount(x), sys.getrefcount(out)]

    def calls():
        sj.mul(x, 2.0, out=out)
        sj.evaluate("a, -a", a=records)
        sj.neg(records, out=[records])
        sj.add(np.float32(1), sj.add(1, 2))

    calls()
    tracemalloc.start()
    for _ in range(2000):
        calls()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 2000 * 16
    assert peak < out.nbytes / 4
    assert [sys.getrefcount(x), sys.getrefcount(out)] == references


def test_options(tmp_path):
    isa = sj.get_option("max_isa")
    try:
        sj.set_option("dump", tmp_path)
        sj.set_option("num_threads", 1)
        assert (sj.get_option("dump"), sj.get_option("num_threads")) == (str(tmp_path), "1")
        sj.set_option("max_isa", " None ")
        assert sj.instruction_set() == "none"
        before = sj.statistics()
        assert sj.cosh(np.zeros(3))[0] == 1
        assert sj.statistics().interpreted == before.interpreted + 1
    finally:
        sj.set_option("dump", None)
        sj.set_option("num_threads", None)
        sj.set_option("max_isa", isa)
    assert sj.get_option("dump") == ""
    with pytest.raises(sj.Error, match="num_threads"):
        sj.set_option("num_threads", "many")


@pytest.mark.parametrize(
    "call",
    ["sj.matmul(x, x)", "sj.pack(x)", "sj.neg(records)", "sj.fuse(lambda a: a * random.random())(x[0])"],
)
def test_python_exits_while_a_daemon_thread_calls(call):
    run_python(f"""
        import random, sys, threading, time
        import numpy as np
        import shapejit as sj

        x, records, has_run = np.ones((300, 300)), np.zeros(100_000, "u1,f4")["f1"], threading.Event()

        def loop():
            while True:
                {call}
                has_run.set()

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # so that the thread asks for the lock while Python exits

        sys.lingering = Lingering()
        threading.Thread(target=loop, daemon=True).start()
        has_run.wait()
    """)
