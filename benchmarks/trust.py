"""How often `auto` gives a right, trusted model of a flawed loop, and what its thresholds cost.

python benchmarks/trust.py [FIRST_SEED] [--thresholds [NAME ...]]

The error is the RMS error of the step response, as a share of the true response's last value.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import contextlib
import importlib
import sys
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from flawed_loops import KINDS, Record, build

from duhamel.estimators.identification.response import Channel
from duhamel.estimators.online.interface import Shape
from duhamel.estimators.options import Auto
from duhamel.estimators.pools import make_pool

RIGHT = 0.1  # A controller tuned on such a model behaves as designed.
WRONG = 0.2  # Twice that, so that a near miss counts as neither.
WRONG_GAIN = 0.25  # Wider, since one point of the response is less certain than its whole.
SEEDS = 6
THRESHOLD_SEEDS = 3  # Fewer, since each row runs every kind again.
FACTORS = (2 / 3, 3 / 2)
THRESHOLDS = {  # Each with its module in estimators/identification.
    "GAIN_ERROR": "trust",
    "STEP_ERROR": "trust",
    "CALLED_FOR": "analysis",
    "PARAMETER_PENALTY": "structures.structure",
    "CLEAR_SHIFT": "changes",
    "OUT_OF_THE_RUNNING": "rivals",
}
COLUMNS = ("Median error", "Right and trusted", "Trusted but wrong", "Changes", "Doubts")


class Score(NamedTuple):
    error: float
    right: bool
    wrong: bool
    changes: int
    doubt: str | None


def identify(record: Record) -> tuple[Channel, int]:
    """The channel at the end of the record, and the number of changes reported on the way."""
    pool = make_pool(Auto(), Shape(1, 1, False), 1)
    rows = np.column_stack([record.op, record.pv, record.sp])
    pool.wiring(0).columns["setpoint"] = 2
    pool.update(np.zeros(len(rows), np.int64), rows, np.zeros(len(rows), bool))
    pool.conclude(0)
    return pool.describe(0, 1.0)[0][0], len(pool.changes)


def response_of(channel: Channel, rows: int) -> np.ndarray:
    if channel.step_response is None:
        return np.zeros(rows)
    times = np.arange(rows)
    published = channel.step_period * np.arange(len(channel.step_response))
    ramp = (channel.slope or 0) * (times - published[-1]).clip(0)
    return np.interp(times, published, channel.step_response) + ramp


def score(record: Record) -> Score:
    channel, changes = identify(record)
    misses = (response_of(channel, len(record.truth)) - record.truth) / record.truth[-1]
    error = float(np.sqrt(np.mean(misses**2)))
    wrong_response = channel.trusted and error > WRONG
    wrong_gain = channel.gain_trusted and abs(misses[-1]) > WRONG_GAIN
    return Score(
        error=error,
        right=channel.trusted and error <= RIGHT,
        wrong=bool(wrong_response or wrong_gain),
        changes=changes,
        doubt=channel.code,
    )


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(first: str) -> None:
    print_row(first, *COLUMNS)
    print("|---" * (1 + len(COLUMNS)) + "|")


def print_scores(label: str, scores: list[Score]) -> None:
    doubts = Counter(one.doubt for one in scores if one.doubt)
    print_row(
        label,
        f"{100 * np.median([one.error for one in scores]):.1f} %",
        f"{100 * np.mean([one.right for one in scores]):.0f} %",
        sum(one.wrong for one in scores),
        sum(one.changes for one in scores),
        ", ".join(f"{count} `{code}`" for code, count in doubts.most_common()),
    )


@contextlib.contextmanager
def moved(name: str, factor: float) -> Iterator[float]:
    """Scales a threshold, also in every module that has imported it by name.

    A constant that was worked out from it at import stays as it is.
    """
    home = importlib.import_module(f"duhamel.estimators.identification.{THRESHOLDS[name]}")
    usual = getattr(home, name)
    with contextlib.ExitStack() as patches:
        for title, module in list(sys.modules.items()):
            if title.startswith("duhamel.") and vars(module).get(name) is usual:
                patches.enter_context(patch.object(module, name, factor * usual))
        yield factor * usual


def compare_kinds(first_seed: int) -> None:
    print_heading("Flaw")
    every = []
    for kind in KINDS:
        scores = [score(build(kind, first_seed + n).run()) for n in range(SEEDS)]
        print_scores(kind.replace("_", " "), scores)
        every += scores
    print_scores(f"All {len(every)}", every)


def compare_thresholds(first_seed: int, names: list[str]) -> None:
    seeds = range(first_seed, first_seed + THRESHOLD_SEEDS)
    records = [build(kind, seed).run() for kind in KINDS for seed in seeds]
    print_heading(f"Threshold, on {len(records)} loops")
    # This row comes first, so that no kernel is compiled and cached with a moved threshold.
    print_scores("As they are", [score(record) for record in records])
    for name in names:
        for factor in FACTORS:
            with moved(name, factor) as value:
                print_scores(f"`{name}` at {value:.3g}", [score(record) for record in records])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument(
        "--thresholds",
        nargs="*",
        choices=THRESHOLDS,
        help="then move each of these thresholds, or all of them",
    )
    arguments = parser.parse_args()
    compare_kinds(arguments.first_seed)
    if arguments.thresholds is not None:
        print()
        compare_thresholds(arguments.first_seed, arguments.thresholds or list(THRESHOLDS))


if __name__ == "__main__":
    main()
