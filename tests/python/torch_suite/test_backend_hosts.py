"""The torch.compile backend in a process of its own: import, threads, fork and exit."""

from subprocesses import run_python


def test_it_needs_no_compiler_and_starts_no_second_pool():
    run_python("""
        import os
        os.environ.update(PATH="", CXX="/nonexistent")
        import torch
        import shapejit as sj

        torch.set_num_threads(2)
        x = torch.ones(512, 512)
        torch.compile(lambda x: x + 1, backend="shapejit")(torch.ones(1))
        expected = (x + 1) @ x
        threads = len(os.listdir("/proc/self/task"))
        torch.testing.assert_close(torch.compile(lambda x: (x + 1) @ x, backend="shapejit")(x), expected)
        assert sj.statistics().parallel_jobs > 0
        assert len(os.listdir("/proc/self/task")) == threads
    """)


def test_a_forked_child_does_not_wait_for_its_parents_threads():
    run_python("""
        import os
        import signal
        import warnings
        import torch
        import shapejit as sj

        torch.set_num_threads(2)
        run = torch.compile(lambda x: x.sin().exp().tanh().erf().cos(), backend="shapejit")
        x = torch.rand(15000)
        expected = run(x).tolist()
        assert sj.statistics().parallel_jobs > 0
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads
        if os.fork() == 0:
            signal.alarm(30)
            os._exit(run(x).tolist() != expected)
        assert os.wait()[1] == 0
    """)


def test_python_exits_while_a_daemon_thread_is_in_a_graph():
    run_python("""
        import sys, threading, time
        import shapejit.torch._threads as threads

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # so that the thread asks for the lock while Python exits

        def graph():
            has_begun.set()
            while True:
                time.sleep(0.001)

        has_begun, sys.lingering = threading.Event(), Lingering()
        threading.Thread(target=threads.on_pytorchs_threads(graph), daemon=True).start()
        has_begun.wait()
    """)


def test_an_old_pytorch_is_refused():
    run_python("""
        import pytest
        import torch

        torch.__version__ = type(torch.__version__)("2.5.1+cpu")
        with pytest.raises(ImportError, match="needs PyTorch 2.6 or later, but this is 2.5.1"):
            import shapejit.torch
    """)
