"""What compiling.py needs of numba's private names. A new numba must pass this."""

import math
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numba.core import event
from numba.core.errors import NumbaError

from duhamel.estimators.core import compiling
from duhamel.estimators.core.compiling import (
    address_of,
    call_at,
    inline,
    kernel,
    prefetch,
    subroutine,
)

ROOT = Path(compiling.__file__).parents[2]


@subroutine
def root_of(value):
    return math.sqrt(value)


def take_roots(values):
    for k in range(len(values)):
        values[k] = root_of(values[k])


def test_a_kernel_cannot_allocate():
    with pytest.raises((NumbaError, RuntimeError), match="NRT"):
        kernel(lambda size: np.zeros(size).sum())(3)


def test_a_kernel_has_private_copies_of_what_it_calls(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    compiled, values = kernel(take_roots), np.array([4.0, 9.0])
    compiled(values)
    assert values.tolist() == [2, 3]
    (code,) = compiled.inspect_llvm().values()
    assert "define linkonce_odr" not in code


def test_a_step_is_compiled_once_and_gets_no_machine_code_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    @subroutine
    def halved(value):
        return value / 2

    @inline
    def quartered(value):
        return halved(halved(value))

    with event.install_recorder("numba:compile") as recorder:
        assert kernel(lambda value: halved(quartered(value)))(8.0) == 1
    compiled = [one.data["dispatcher"] for _, one in recorder.buffer if one.is_start]
    (step,) = [one for one in compiled if one.py_func is halved]
    (result,) = step.overloads.values()
    assert not result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def test_the_cache_is_named_after_the_source_and_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    first, second = kernel(take_roots), kernel(take_roots)
    first(np.ones(2))
    second(np.ones(2))
    assert [folder.name.split("-")[0] for folder in tmp_path.iterdir()] == ["kernels"]
    assert sum(second.stats.cache_hits.values()) == 1
    assert len(list(tmp_path.rglob("*.lock"))) == 1  # They took turns.


def test_a_kernel_calls_another_by_its_address_and_passes_on_its_error(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    @kernel
    def scale(values, factor):
        if factor == 0:
            raise ValueError("no factor")
        for k in range(len(values)):
            values[k] *= factor

    caller = kernel(lambda address, values, factor: call_at(address, (values, factor)))
    values = np.array([1.0, 2.0])
    address = address_of(scale, values, 1.0)
    caller(address, values, 3.0)
    assert values.tolist() == [3, 6]
    with pytest.raises(ValueError, match="no factor"):
        caller(address, values, 0.0)


def test_arrays_and_tuples_keep_their_values_across_branches_and_loops(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    def weave(table):
        before, total = table[0], 0.0
        for k in range(1, len(table)):
            row = table[k]
            pair = row, before
            if row[0] > before[0]:
                before = row
            total += k * pair[0][1] - pair[1][1] * before[1]
        return total

    table = np.random.default_rng(0).normal(size=(30, 2))
    assert kernel(weave)(table) == pytest.approx(weave(table))


class Pair(NamedTuple):
    values: np.ndarray
    weight: float


class Nest(NamedTuple):
    first: Pair
    second: Pair


def test_tuples_that_are_passed_by_reference_keep_their_values(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    for kind in (Pair, Nest):
        monkeypatch.setattr(kind, "__module__", "duhamel.estimators")
        monkeypatch.setattr(f"duhamel.estimators.{kind.__name__}", kind, raising=False)

    @subroutine
    def swapped(nest):
        return Nest(nest.second, Pair(nest.first.values, 2 * nest.first.weight))

    @subroutine
    def weighed(pair):
        return pair.weight * pair.values[0]

    def juggle(nest):
        total, before = 0.0, nest
        for k in range(5):
            before, nest = nest, swapped(nest)
            total += k * weighed(nest.first) - weighed(before.second) * weighed(nest.second)
        return total

    nest = Nest(Pair(np.array([3.0]), 0.5), Pair(np.array([-7.0]), 1.25))
    assert kernel(juggle)(nest) == pytest.approx(juggle(nest))


def test_prefetching_a_wrong_address_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    def fetch(address):
        prefetch(address)
        return address + 1

    assert kernel(fetch)(0) == 1


def test_a_start_from_the_cache_does_not_import_what_only_compiling_needs():
    code = (
        "import sys, numpy; from duhamel.estimators.identification.response import first_order_fit;"
        "first_order_fit(1 - 0.9 ** numpy.arange(50)); print('numba.np.arraymath' in sys.modules)"
    )
    _, cached = (subprocess.check_output([sys.executable, "-c", code], text=True) for _ in "12")
    assert cached.strip() == "False"


def test_no_other_file_imports_numba():
    sources = [
        path for top in ("adapters", "daemon", "estimators") for path in (ROOT / top).rglob("*.py")
    ]
    lines = {path: path.read_text().splitlines() for path in sources}
    importing = [
        path.name
        for path in sources
        if any(line.strip().startswith(("import numba", "from numba")) for line in lines[path])
    ]
    assert importing == ["compiling.py"]
