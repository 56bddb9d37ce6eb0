"""Reads one loop's rows as a replay would, and assesses them. It fits no model."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from ...adapters.errors import UserError
from ...adapters.results import seconds
from ...adapters.tables.splitting import Part
from ...adapters.tables.table import Table
from ...estimators.core import Floats, Integers
from ...estimators.loops import Context, LoopHealth, Rhythm, Windows, assess_record
from ..config.columns import place_of
from ..config.types import Model
from ..engine.grid import Grid
from ..pairing import Loop, manual_value
from ..replay.models import models_for
from ..replay.options import ModelOptions, ReplayOptions
from ..replay.reading import read_record, rows_of
from ..view.loop_view import evidence_of
from .options import AuditOptions
from .planning import Job
from .trend import Trend, trend_of

MOST_ROWS = 2_000_000  # Of one loop, which is assessed in memory: three weeks of seconds.
OF_A_MODEL = " Only those teach the model."
NO_SETPOINT = "It has no set point. Export that too, or name its tag in the tag list."


@dataclass(frozen=True)
class Verdict:
    loop: Loop
    health: LoopHealth
    rhythm: Rhythm | None = None
    trend: Trend | None = None  # If it has findings,
    evidence: dict[str, Any] | None = None  # and likewise.
    rows: int | None = None
    period: float | None = None  # Seconds between them.
    notes: list[str] = field(default_factory=list)  # On what was guessed or left out.


class LoopRows(NamedTuple):
    model: Model
    table: Table
    numbers: Integers
    values: Floats  # By row: OP, PV, SP and perhaps the mode.


def judge(options: AuditOptions, job: Job) -> Verdict:
    """A loop that cannot be read or judged gets a verdict that says why."""
    notes = [job.loop.note] if job.loop.note else []
    if isinstance(job.part, str):
        reason = job.part
    elif not job.loop.sp:
        reason = NO_SETPOINT
    else:
        try:
            return _assessed(job, _rows_for(options, job.in_file, job.part, notes), notes)
        except UserError as error:
            reason = _sentence(_cause(error, job.part))
        except Exception as error:  # One odd loop must not cost a whole plant its audit.
            reason = f"duhamel failed on it: {error!r}"
    return Verdict(job.loop, LoopHealth(reason=reason), notes=notes)


def read_rows(options: AuditOptions, loop: Loop, part: Part) -> LoopRows:
    given = ModelOptions(
        inputs=[loop.op],
        outputs=[loop.pv],
        setpoint=[loop.sp] if loop.sp else [],
        mode=[loop.mode] if loop.mode else [],
        period=loop.period or options.period,
    )
    replay = ReplayOptions(
        part.origin.path, model_options=given, only=options.only, skip=options.skip
    )
    source = part.open()
    (model,) = models_for(replay, source).values()
    table, period = read_record(source, model, replay)
    model = structs.replace(model, period=period or table.period())
    numbers = []
    values = []
    count = 0
    for rows in rows_of(table, Grid([model])):
        numbers.append(rows.numbers[~rows.late])
        values.append(rows.values[~rows.late])
        count += len(rows.numbers)
        if count > MOST_ROWS:
            raise UserError(f"it has over {MOST_ROWS:,} rows. Give --only, or a longer --period")
    if not count:
        raise UserError("its tags have no time in common")
    return LoopRows(model, table, np.concatenate(numbers), np.concatenate(values))


def _rows_for(options: AuditOptions, loop: Loop, part: Part, notes: list[str]) -> LoopRows:
    """A loop can be judged without a mode that cannot be read."""
    try:
        return read_rows(options, loop, part)
    except UserError as error:
        if not loop.mode:
            raise
        rows = read_rows(options, replace(loop, mode=None), part)
        notes.append(f"Its mode was not used: {_cause(error, part)}")
        return rows


def _assessed(job: Job, rows: LoopRows, notes: list[str]) -> Verdict:
    loop = job.loop
    (output,) = rows.model.outputs
    wiring = Windows([1], capacity=1).wiring
    wiring.sp = place_of(rows.model, f"{output}.setpoint")
    if (mode := place_of(rows.model, f"{output}.mode")) >= 0:
        wiring.mode = mode
        wiring.manual = _manual(job.in_file, rows.values[:, mode], notes)
    period = seconds(rows.model.period)
    record = Windows.holding(rows.numbers, rows.values, wiring).record(0, period)
    context = Context(
        cascade=job.is_cascade, op_unit=loop.op_unit or "", pv_unit=loop.pv_unit or ""
    )
    assessment = assess_record(record, context)
    health = assessment.health
    trend = evidence = None
    if health.findings:
        trend = trend_of(rows.numbers * period, rows.values, health.oscillation_period)
        evidence = evidence_of(record, health.oscillation_period)
    is_timed = not rows.table.period_guess
    return Verdict(
        loop,
        health if is_timed else health.without_times(),
        assessment.rhythm if is_timed else None,
        trend,
        evidence,
        rows=len(rows.numbers),
        period=period,
        notes=[*notes, *_notes_on(rows.table)],
    )


def _notes_on(table: Table) -> list[str]:
    """Without the first, which says that the file was read, and without advice on a model."""
    return [note.partition(OF_A_MODEL)[0] for note in table.notes[1:]]


def _manual(loop: Loop, modes: Floats, notes: list[str]) -> float:
    """What the mode reads in manual. NaN matches no reading."""
    if loop.manual is not None:
        return loop.manual
    highest = float(np.fmax.reduce(modes))
    if (known := manual_value(loop.mode or "", highest)) is not None:
        return known
    if highest > 1:
        notes.append("Its mode was not used. Give the number for manual in the tag list.")
        return math.nan
    if (modes == 0).any():
        notes.append("A mode of 0 or MAN was taken as manual.")
    return 0.0


def _cause(error: UserError, part: Part) -> str:
    """A replay can leave out a signal that holds no numbers, but a loop cannot."""
    return str(error).removeprefix(f"{part.origin.path}: ").removesuffix(" Leave it out.")


def _sentence(cause: str) -> str:
    return f"{cause[:1].upper()}{cause[1:]}{'' if cause.endswith(('.', '?')) else '.'}"
