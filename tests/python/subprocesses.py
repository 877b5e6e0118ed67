import os
import subprocess
import sys
import textwrap
from pathlib import Path

import shapejit


def run_python(program):
    """Runs a program in a new interpreter that finds the same shapejit. It must succeed in silence."""
    environment = os.environ | {"PYTHONPATH": str(Path(shapejit.__file__).parents[1])}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
