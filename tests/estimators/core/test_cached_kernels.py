"""A file of its own, which runs first: the other tests then load what it has compiled."""

import subprocess
import sys
from pathlib import Path

SUPPORT = Path(__file__).parents[2] / "support"
# It still writes to the cache.
IGNORE_THE_CACHE = """
from numba.core.caching import FunctionCache
FunctionCache._load_overload = lambda *_: None
"""
PREDICT = """
import gc
from duhamel.daemon.cli import OBJECTS_PER_COLLECTION
from duhamel.estimators import Estimator
from duhamel.estimators.online.pool import _advance
from known_plants import record

gc.set_threshold(OBJECTS_PER_COLLECTION)
predicted = Estimator().update(*record(2000, noise=0.1)).predicted
print("loaded" if _advance.stats.cache_hits else "compiled", predicted.tobytes().hex())
"""


def run(code):
    return subprocess.check_output([sys.executable, "-c", code], cwd=SUPPORT, text=True).split()


def test_fresh_and_cached_kernels_agree_to_the_last_digit():
    first_source, fresh = run(IGNORE_THE_CACHE + PREDICT)
    second_source, cached = run(PREDICT)
    assert (first_source, second_source) == ("compiled", "loaded")
    assert fresh == cached


LEFT_UNCOMPILED = """
import gc
from numba.core.dispatcher import Dispatcher
from duhamel.estimators.online import Shape
from duhamel.estimators.options import Auto
from duhamel.estimators.pools import make_pool

make_pool(Auto(), Shape(1, 1, horizon=1), 1).compile()
parts = tuple(f"duhamel.estimators.{name}" for name in ("auto", "identification", "soft_sensor"))
for one in gc.get_objects():
    if isinstance(one, Dispatcher) and one.py_func.__module__.startswith(parts):
        print(one.__name__ if one.stats.cache_path and not one.overloads else "")
"""


def test_no_kernel_is_left_for_a_live_review_to_compile():
    assert run(LEFT_UNCOMPILED) == []
