"""Runs the main job on an installed package, and prints the oneTBB and Zydis files that it loaded."""

import re
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import shapejit as sj

package = Path(sj.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "torch" / "__init__.py").exists()
assert metadata.version("shapejit") == sj.__version__
assert metadata.entry_points(group="torch_dynamo_backends").names == {"shapejit"}

random = np.random.default_rng(0)
x, w, bias = (random.integers(-3, 4, shape).astype("f4") for shape in [(4, 256, 256), (256, 256), 256])
assert np.array_equal(sj.mul(x, bias), x * bias)
layer = sj.fuse(lambda x, w, bias: sj.relu(x @ w.mT + bias))
assert np.array_equal(layer(x, w, bias), np.maximum(x @ w.T + bias, 0))

print(*set(re.findall(r"/.*/lib(?:tbb|Zydis)\b.*", Path("/proc/self/maps").read_text())), sep="\n")
