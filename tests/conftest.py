import gc
import os

import pytest
from hypothesis import settings

from duhamel.daemon.cli import OBJECTS_PER_COLLECTION

pytest_plugins = ["auto_bench", "bench", "browsing", "command_line"]

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

# As the command does. Otherwise the collector takes a twentieth of each compile.
gc.set_threshold(OBJECTS_PER_COLLECTION)

# Workers take these in order, and then the rest, which are short enough to end together.
EARLY = (
    "tests/estimators/core/test_cached_kernels.py",  # It compiles `auto` for all.
    # These need no estimator, so they do not wait for that.
    "tests/adapters/formats/",
    "tests/adapters/tables/",
    "tests/daemon/engine/grid/",
    # The long ones.
    "tests/estimators/methods/",
    "tests/estimators/test_every_estimator.py",
    "tests/estimators/auto/",
    "tests/adapters/page/",
    "tests/daemon/live/test_state.py",
    "tests/daemon/shards/",
    "tests/daemon/live/",
    "tests/daemon/probing/",
    "tests/daemon/storage/",
    "tests/estimators/test_kernels.py",
    "tests/daemon/engine/",
    "tests/estimators/diagnosis/",
    "tests/daemon/replay/",
    "tests/daemon/demo/",
    "tests/test_",
)


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would begin with the files of most tests.


def pytest_collection_modifyitems(items):
    def place(item):
        matches = (n for n, start in enumerate(EARLY) if item.nodeid.startswith(start))
        return next(matches, len(EARLY))

    items.sort(key=place)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since one is mostly waiting: for a broker, a clock or a compile."""
    return (os.process_cpu_count() or 1) + 1
