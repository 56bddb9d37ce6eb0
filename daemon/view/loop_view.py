"""The evidence behind a loop's verdict: its PV against its OP, and their spectra."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters.results import ModelReport
from ...estimators.core import Floats
from ...estimators.loops import LoopRecord
from ..engine.plants import plant_of
from ..history.packing import rounded
from .tuning_view import tuning_view

MOST_PAIRS = 400
CYCLES = 6  # With more, their shapes hide each other.
BANDS_IN_AN_OCTAVE = 5
FEWEST_SAMPLES = 32  # For a spectrum of a few octaves.


def loops_view(report: ModelReport, records: Mapping[str, LoopRecord]) -> dict[str, Any]:
    """By output. Any thread may make it."""
    plant = plant_of(report)
    return {
        name: {
            "evidence": name in records
            and evidence_of(records[name], output.loop.oscillation_period),
            "tuning": output.tuning and tuning_view(plant, name),
        }
        for name, output in report.outputs.items()
    }


def evidence_of(record: LoopRecord, cycle: float | None) -> dict[str, Any] | None:
    """`cycle` is the period of the loop's oscillation, in seconds."""
    record = record.believed().bridged()
    error = np.where(record.manual, np.nan, record.error)
    op = np.where(np.isfinite(error), record.op, np.nan)
    usable = np.flatnonzero(np.isfinite(op))
    if len(usable) < FEWEST_SAMPLES:
        return None
    length = math.ceil(CYCLES * cycle / record.period) if cycle else MOST_PAIRS
    end = usable[-1] + 1
    pairs = slice(max(end - length, 0), end, math.ceil(length / MOST_PAIRS))
    cycles = np.arange(1, len(op) // 2 + 1)  # In the record.
    bands = (BANDS_IN_AN_OCTAVE * np.log2(cycles)).astype(np.int64)
    starts = np.flatnonzero(np.diff(bands, prepend=-1))
    middles = np.add.reduceat(cycles, starts) / np.diff(starts, append=len(cycles))
    return {
        "op": rounded(op[pairs]),
        "pv": rounded(record.pv[pairs]),
        "periods": (len(op) * record.period / middles)[::-1].tolist(),
        "error_shares": _shares(error, starts),
        "op_shares": _shares(op, starts),
    }


def _shares(values: Floats, starts: np.ndarray) -> list[float]:
    """Of their variance, by band, from the shortest period up."""
    centred = np.nan_to_num(values - np.nanmean(values))
    powers = np.abs(np.fft.rfft(centred * np.hanning(len(values)))[1:]) ** 2
    return (np.add.reduceat(powers, starts) / (powers.sum() or 1))[::-1].round(4).tolist()
