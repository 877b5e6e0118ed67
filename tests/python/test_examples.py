import pytest
from examples import examples
from subprocesses import run_python


@pytest.mark.parametrize("program", examples(with_torch=False))
def test_example(program):
    run_python(program)
