import collections
import re

import pytest
import torch

pytest.register_assert_rewrite("against_eager")

SUMMARY = pytest.StashKey[dict]()


# Tests that an older PyTorch cannot pass: their names, the first release tried that can, and why.
NEWER_TESTS = [
    (r"dynamic_sizes\[sizes in tensors", "2.10", "torch.export cannot slice by an item"),
    (r"another_branch_is_refused\[loaded", "2.10", "torch.export.save loses the guards"),
    (r"left_to_pytorch\[x.take_along_dim", "2.14", "AOTAutograd cannot trace it with dynamic sizes"),
    (r"requires_gradients\[inference_mode", "2.10", "under any backend, flatten loses requires_grad"),
    (r"left_to_pytorch\[torch.arange\(1, 2 \*", "2.10", "a dynamic arange with a step has another size"),
    (r"layers_are_taken_apart\[(encoder|self|no weights)", "2.14", "Dynamo treats fast paths otherwise"),
    (
        r"model_matches_eager\[(?!DLRM)|test_one_pass|test_decoding\[",
        "2.10",
        "Dynamo cannot trace transformers 5",
    ),
]


def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, release, reason in NEWER_TESTS:
            if torch.__version__ < release and re.search(pattern, item.name):
                item.add_marker(pytest.mark.skip(reason))


def pytest_addoption(parser):
    parser.addoption(
        "--op-db-dtypes",
        type=int,
        default=10,
        metavar="N",
        help="run each entry of op_db on a seeded choice of N of the ten dtypes",
    )


@pytest.fixture
def tally(request):
    """Counts that are printed when the run ends, under the name of the test."""
    summary = request.config.stash.setdefault(SUMMARY, {})
    return summary.setdefault(request.node.originalname, collections.Counter())


def pytest_terminal_summary(terminalreporter, config):
    for test, counts in config.stash.get(SUMMARY, {}).items():
        terminalreporter.write_line(f"{test}:")
        for what, count in counts.most_common():
            terminalreporter.write_line(f"{count:9,} {what}")
