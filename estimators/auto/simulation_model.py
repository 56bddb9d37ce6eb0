"""Runs the reviewed model row by row. It is one member of each prediction and forecast.

It works on changes, so that no operating point is needed. A small Kalman filter follows the load.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Record, Records, inline, records, subroutine
from ..identification.record import INPUTS, OUTPUT, Store
from ..identification.review import Finding
from ..identification.structures import PATHS, WIDTH, Structure, pack
from ..identification.structures.running import other_input, shaped_input
from ..identification.structures.sections import (
    TINY,
    change_to_come,
    respond,
    rest,
    running_sections,
)

LEVEL_MEMORY = 200  # Measurements.


class SimulationModel(NamedTuple):
    sections: Records  # By unit, then PATHS for each input.
    channels: Floats  # By unit and input, packed. Only their valves and curves are read.
    load: Records
    scratch_sections: Records


def allocate_simulation(units: int, inputs: int) -> SimulationModel:
    sections = running_sections(units, inputs * PATHS)
    load = records(
        units,
        in_loop=False,  # A controller moves an input that it uses.
        sound=False,  # Each gain that it uses is trusted.
        trusted=False,
        decay=1.0,  # Of the load, in a row.
        kalman_gain=1.0,  # The share of a surprise that is taken for a change of the load.
        ramps=False,
        output=math.nan,  # The best estimate for the last row.
        away=0.0,  # The load, from its long-run level.
        trend=0.0,  # An integrator's imbalance.
        blind=0,  # Rows since the last measurement.
        measurements=0,
    )
    return SimulationModel(sections, np.zeros((units, inputs, WIDTH)), load, sections[0].copy())


def set_channels(model: SimulationModel, unit: int, channels: list[Structure]) -> None:
    """Their times are in rows. Follow it with `catch_up`."""
    sections = np.asarray(model.sections)[unit].reshape(len(channels), PATHS)
    model.channels[unit] = pack(channels)
    sections["used"] = False
    for channel, own in zip(channels, sections, strict=True):
        for path, section in zip(channel.paths, own, strict=False):
            section["used"] = path.gain != 0
            section["shaped"] = bool(channel.curve.reach) or not channel.valve.is_ideal
            section["delay"] = int(path.delay)
            for name, tap in path.section()._asdict().items():
                section[name] = tap


def tune_load(model: SimulationModel, unit: int, finding: Finding, stride: int) -> None:
    """From the verdicts, and the slowest roots of the noise filter."""
    load = np.asarray(model.load)[unit]
    used = [i for i, verdict in enumerate(finding.verdicts) if verdict.responds]
    is_trusted = [verdict.gain_trusted for verdict in finding.verdicts]
    np.asarray(model.sections)[unit]["watched"] = np.repeat(is_trusted, PATHS)
    load["in_loop"] = finding.is_in_loop
    load["sound"] = finding.is_sound
    load["trusted"] = bool(used) and not any(finding.verdicts[i].doubt for i in used)
    # Beside others, a weak channel passes for a ramp whenever its end is unclear.
    sure = [i for i in used if is_trusted[i]] or used
    load["ramps"] = any(finding.channels[i].integrating for i in sure)
    decay = _slowest_root(finding.noise.f1, finding.noise.f2)
    memory = _slowest_root(finding.noise.c1, finding.noise.c2)
    rows = stride * finding.spacing
    load["decay"] = 1 if load["ramps"] else decay ** (1 / rows)
    load["kalman_gain"] = 1 - min(memory / decay, 0.995) ** (1 / rows)


def _slowest_root(a: float, b: float) -> float:
    """Of z^2 + a z + b: its real part, kept between 0 and 1."""
    root = (math.sqrt(max(a * a - 4 * b, 0)) - a) / 2
    return min(max(root, 1e-6), 1)


@inline
def recorded_input(
    store: Store, unit: int, i: int, rows_back: int, count: int, first: int
) -> float:
    """`rows_back` before the end of sample `count` - 1, but not from before sample `first`."""
    if count <= first:
        return math.nan
    back = max(rows_back, 0) // store.status[unit].stride
    return float(store.samples[unit, INPUTS + i, max(count - 1 - back, first)])


@inline
def delayed_input(store: Store, unit: int, i: int, age: int, newest: float) -> float:
    status = store.status[unit]
    if age == 0 or status.count <= status.unbroken_from:  # Or a move just after a gap is lost.
        return newest
    return recorded_input(store, unit, i, age - 1 - status.rows, status.count, status.unbroken_from)


@inline
def driven_change(
    model: SimulationModel, store: Store, unit: int, past: Floats, commit: bool
) -> float:
    total = model.load[unit].trend
    for s in range(model.sections.shape[1]):
        section, i = model.sections[unit, s], s // PATHS
        if not section.used:
            continue
        drive = delayed_input(store, unit, i, section.delay, past[1 + i, 0])
        if section.shaped:
            j = other_input(model.channels[unit, i], i)
            other = delayed_input(store, unit, j, section.delay, past[1 + j, 0])
            drive = shaped_input(model.channels[unit, i], section, drive, other, commit)
        total += respond(section, drive, commit)
    return total


@inline
def watched_change(model: SimulationModel, unit: int) -> float:
    """The part of the last row's driven change that came through trusted gains."""
    total = 0.0
    for s in range(model.sections.shape[1]):
        section = model.sections[unit, s]
        total += section.change1 if section.used and section.watched else 0.0
    return total


@inline
def follow(load: Record, change: float, measured: float) -> float:
    """Moves on by a row, in which `measured` may be NaN. Returns the surprise."""
    load.output += change - (1 - load.decay) * load.away
    load.away = load.away * load.decay if abs(load.away) > TINY else 0.0
    surprise = measured - load.output
    if math.isnan(measured):
        load.blind += 1
    elif math.isnan(surprise):
        load.output = measured
        load.blind = 0
    else:
        load.measurements += 1
        share = 1 / min(load.measurements + 1, LEVEL_MEMORY)
        gain = 1 - (1 - load.kalman_gain) ** (1 + load.blind) if load.blind else load.kalman_gain
        step = max(gain, share) * surprise
        load.output += step
        load.away += step - share * (surprise + gain * load.away)
        load.trend += share * step / (1 + load.blind) if load.ramps else 0.0
        load.blind = 0
    return surprise


@subroutine
def change_to_rest(model: SimulationModel, unit: int, past: Floats) -> float:
    """What the channels give the output until it has settled at the newest inputs."""
    total = 0.0
    for s in range(model.sections.shape[1]):
        section, i = model.sections[unit, s], s // PATHS
        if not section.used:
            continue
        drive = past[1 + i, 0]
        if section.shaped:
            other = past[1 + other_input(model.channels[unit, i], i), 0]
            drive = shaped_input(model.channels[unit, i], section, drive, other, False)
        total += change_to_come(section, drive)
    return total


@subroutine
def come_to_rest(model: SimulationModel, unit: int) -> None:
    load = model.load[unit]
    load.output = math.nan
    load.away = load.trend = 0.0
    load.measurements = 0
    for s in range(model.sections.shape[1]):
        rest(model.sections[unit, s])


class CaughtUp(NamedTuple):
    surprise: float  # At the sample that was watched, or NaN.
    driven: float  # All that the channels gave the output on the way.


@subroutine
def catch_up(model: SimulationModel, store: Store, unit: int, watched: int) -> CaughtUp:
    """Runs through the record's last unbroken stretch."""
    status, load = store.status[unit], model.load[unit]
    come_to_rest(model, unit)
    first = status.unbroken_from
    noted = math.nan
    driven = 0.0
    for k in range(first, status.count + 1):
        if k < status.count:
            rows = status.stride
            measured = store.samples[unit, OUTPUT, k]
        else:  # The sample that is being gathered.
            rows = status.rows
            measured = store.sums[unit, OUTPUT] / status.measured if status.measured else math.nan
        count = min(k + 1, status.count)
        for row in range(rows):
            change = load.trend
            for s in range(model.sections.shape[1]):
                section, i = model.sections[unit, s], s // PATHS
                if not section.used:
                    continue
                back = section.delay + (count - k) * status.stride - 1 - row
                drive = recorded_input(store, unit, i, back, count, first)
                if section.shaped:
                    j = other_input(model.channels[unit, i], i)
                    other = recorded_input(store, unit, j, back, count, first)
                    drive = shaped_input(model.channels[unit, i], section, drive, other, True)
                change += respond(section, drive, True)
            driven += change - load.trend
            surprise = follow(load, change, measured if row == rows // 2 else math.nan)
            if k == watched and row == rows // 2:
                noted = surprise
    return CaughtUp(noted, driven if status.count > first else math.nan)


@subroutine
def run_ahead(
    model: SimulationModel,
    store: Store,
    unit: int,
    past: Floats,
    plan: Floats,
    nudge: float,
    path: Floats,
) -> None:
    load = model.load[unit]
    output = load.output + load.kalman_gain * nudge
    away = load.away + load.kalman_gain * nudge
    changes_ahead(model, store, unit, past, plan, path)
    for h in range(len(path)):
        output += path[h] + load.trend - (1 - load.decay) * away
        away *= load.decay
        path[h] = output


@subroutine
def changes_ahead(
    model: SimulationModel, store: Store, unit: int, past: Floats, plan: Floats, changes: Floats
) -> None:
    """What the channels give the output in each coming row."""
    sections = model.scratch_sections
    for s in range(len(sections)):
        sections[s] = model.sections[unit, s]
    for h in range(len(changes)):
        changes[h] = 0.0
        for s in range(len(sections)):
            section, i = sections[s], s // PATHS
            if not section.used:
                continue
            drive = _planned_input(store, unit, i, section.delay - h, past, plan)
            if section.shaped:
                j = other_input(model.channels[unit, i], i)
                other = _planned_input(store, unit, j, section.delay - h, past, plan)
                drive = shaped_input(model.channels[unit, i], section, drive, other, True)
            changes[h] += respond(section, drive, True)


@inline
def _planned_input(store: Store, unit: int, i: int, age: int, past: Floats, plan: Floats) -> float:
    """A negative `age` is that of a row to come."""
    if age < 0:
        return plan[min(-age - 1, len(plan) - 1), i]
    return delayed_input(store, unit, i, age, past[1 + i, 0])
