import collections

import pytest

pytest.register_assert_rewrite("against_eager")

SUMMARY = pytest.StashKey[dict]()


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
