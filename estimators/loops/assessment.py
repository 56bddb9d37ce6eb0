"""One assessment of a loop."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arguments import refuse_frame
from ..core.compiling import Flags, Floats
from ..identification.preparation import is_stepping
from . import findings
from .controller import Law, find_law
from .cycles import Cycle, find_cycle
from .harris import apparent_dead_time, harris_index
from .health import Cause, Context, Finding, LoopHealth, severity_of
from .operation import at_limits, excursions, seemingly_manual
from .origin import origin_of
from .ragged_cycles import find_ragged_cycle
from .record import FEWEST, LoopRecord, lasting, main_part, memory_of, stitched
from .recovery import recovery
from .sensor import frozen_samples, resolution
from .slips import Slips, find_slips
from .thresholds import TO_STAY, needed_for
from .valve_fit import ValveFit, fit_valve
from .valve_verdict import Evidence, shape_strength, valve_verdict
from .windows import Windows

MUCH = 0.1  # Of the time. A start-up or a grade change takes less.
LONG_SATURATION = 50  # Samples. A cycle that only touches a limit is still the controller's.
CLEAR_OFFSET = 3.0  # Standard deviations of the error.
UNRELATED = 0.9  # The share of the OP's moves that no law explains, if it is another loop's.
FAINT = 0.65  # A cycle's strength. Such a one counts if it keeps step with a clear one elsewhere.
BEYOND_SQUARE_LOAD = 3.0  # A valve's strength. Such a load's edges pass for slips up to about 2.
MOSTLY_EXPLAINED = 0.5  # The share that a plain controller leaves, even in a poor log.
HOUR = 3600.0


@dataclass(frozen=True)
class Rhythm:
    """What tells which loops share an oscillation, and which of them makes it."""

    peaks: list[float]  # The times at which the OP's latest cycles peaked.
    valve_strength: float  # From 1 on, a valve with friction explains the PV.
    shape_strength: float  # From 1 on, the cycle has the shape that friction gives.
    distortion: float  # The harmonics that are locked to it, beside the fundamental.
    share: float  # Of the error's variance.


class Assessment(NamedTuple):
    health: LoopHealth
    rhythm: Rhythm | None = None  # If it has a cycle, even a faint one.
    memory: float = math.nan  # Samples over which the error forgets itself.


def assess(
    op: ArrayLike,
    pv: ArrayLike,
    sp: ArrayLike,
    *,
    period: float = 1.0,
    manual: ArrayLike = False,
    context: Context | None = None,
) -> LoopHealth:
    """Judges a loop by its rows, which are `period` seconds apart. NaN is a missing value.

    >>> error = np.sin(np.arange(2000) / 10)
    >>> health = assess(op=2 * (error + error.cumsum() / 30), pv=50 - error, sp=50)
    >>> health.codes, round(health.oscillation_period), round(health.controller.integral_time)
    ({'oscillating'}, 63, 30)
    """
    return assess_record(record_of(op, pv, sp, manual, period), context or Context()).health


def record_of(
    op: ArrayLike, pv: ArrayLike, sp: ArrayLike, manual: ArrayLike, period: float
) -> LoopRecord:
    for name, column in {"op": op, "pv": pv, "sp": sp, "manual": manual}.items():
        refuse_frame(column, name)
    columns = [np.asarray(column, np.float64) for column in (op, pv, sp, manual)]
    shapes = {column.shape for column in columns if column.ndim}
    if len(shapes) != 1 or columns[0].ndim != 1 or columns[1].ndim != 1:
        raise ValueError("op and pv must be equally long, and sp and manual too unless constant")
    if not 0 < period < math.inf:
        raise ValueError("period must be a positive number of seconds")
    rows = np.column_stack(np.broadcast_arrays(*columns))
    wiring = Windows([1], capacity=1).wiring
    wiring.mode = len(columns) - 1
    wiring.manual = 1
    return Windows.holding(np.arange(len(rows)), rows, wiring).record(0, period)


def assess_record(
    record: LoopRecord, context: Context, standing: Collection[str] = ()
) -> Assessment:
    """`standing` holds the codes of the findings so far."""
    believed = record.believed()
    if not (reason := _obstacle(believed)):
        try:
            with np.errstate(all="ignore"):
                return _Assessor(believed, context, standing).assessment()
        except np.linalg.LinAlgError, ArithmeticError:  # One odd loop must not stop the others.
            reason = "Its signals are too regular, or too extreme, to be fitted."
    return Assessment(LoopHealth(reason=reason, duration=len(record.op) * record.period))


def _obstacle(record: LoopRecord) -> str | None:
    op, pv = (signal[np.isfinite(signal)] for signal in (record.op, record.pv))
    counts = {"OP": len(op), "PV": len(pv)}
    counts["set point"] = int(np.sum(np.isfinite(record.sp) | record.manual))
    if len(record.op) < FEWEST:
        return f"It needs {FEWEST} rows, and has {len(record.op)}."
    for name, count in counts.items():
        if count < FEWEST / 3:
            return f"Its {name} has only {count} good values in {len(record.op):,} rows."
    if not np.ptp(op) and not np.ptp(pv):
        return "Neither its OP nor its PV moves. The unit may be off."
    if np.all((op == op.min()) | (op == op.max())) and np.count_nonzero(np.diff(op)) > 3:
        return "Its OP only switches between two values, so it is no continuous controller."
    return None


class _Assessor:
    def __init__(self, measured: LoopRecord, context: Context, standing: Collection[str]) -> None:
        self._measured = measured
        self._record = record = measured.bridged()
        self._context = context
        self._standing = standing
        self._findings: list[Finding] = []
        self._health = LoopHealth(duration=len(record.op) * record.period)

        self._known = np.isfinite(record.op + record.pv)
        self._frozen = frozen_samples(measured)
        self._limits = at_limits(record, context.limits)
        self._manual = (record.manual | seemingly_manual(record, self._limits)) & self._known
        self._in_auto = self._known & np.isfinite(record.sp) & ~self._manual
        self._running = self._known & ~self._frozen & ~excursions(record.op)
        self._regulating = self._in_auto & self._running
        self._regulating &= ~lasting(self._limits.either, LONG_SATURATION)

    def assessment(self) -> Assessment:
        if self._known.sum() < FEWEST:
            reason = (
                f"It needs {FEWEST} rows with both an OP and a PV, and has {self._known.sum()}."
            )
            return Assessment(replace(self._health, reason=reason))
        self._judge_operation()
        law = find_law(self._record, self._in_auto & ~self._limits.either)
        self._note(controller=law.controller)
        error = self._record.error[self._regulating]
        if len(error) < FEWEST or not np.ptp(error):
            self._judge_valve(Evidence(self._valve_fit(law, memory=len(self._known))))
            reason = f"It needs {FEWEST} rows in which the controller has an error to answer."
            return Assessment(self._concluded(reason))

        memory = memory_of(error)
        clearest = self._clearest_cycle(memory)
        cycle = clearest if clearest and clearest.strength >= self._needed("oscillating") else None
        is_coarse = self._judge_resolution(error)
        # A coarse sensor's steps would pass for slips.
        evidence = Evidence() if is_coarse else self._evidence(law, cycle, memory)
        is_valve = self._judge_valve(evidence)
        rhythm = clearest and self._rhythm(clearest, evidence)
        if cycle:
            self._judge_cycle(cycle, law, "valve" if is_valve else "sensor" if is_coarse else None)
        dead_time = self._judge_performance(law, memory)
        if not (cycle or is_valve or is_coarse):  # Each of those makes errors last too.
            self._judge_recovery(law, dead_time)
        self._judge_offset(law, error)
        reason = "Its OP does not answer its error. Check that the three tags belong together."
        is_unrelated = law.unexplained > UNRELATED
        return Assessment(self._concluded(reason if is_unrelated else None), rhythm, memory)

    def _concluded(self, doubt: str | None) -> LoopHealth:
        """With a `doubt`, having no findings does not make it healthy."""
        if doubt and not self._findings:
            return replace(self._health, reason=doubt)
        found = sorted(self._findings, key=lambda finding: -finding.severity)
        return replace(self._health, findings=found, severity=severity_of(found))

    def _note(self, **figures: object) -> None:
        self._health = replace(self._health, **figures)

    def _needed(self, *codes: str) -> float:
        return needed_for(self._standing, *codes)

    def _share(self, flags: Flags) -> float:
        return float(np.sum(flags & self._known) / self._known.sum())

    def _judge_operation(self) -> None:
        record = self._record
        hours = self._known.sum() * record.period / HOUR
        manual = self._share(self._manual)
        saturated = self._share(self._limits.either)
        self._note(
            manual_share=manual,
            saturated_share=saturated,
            travel_per_hour=float(record.travel.sum() / hours),
            reversals_per_hour=float(record.reversals.sum() / hours),
        )
        if manual / MUCH >= self._needed("manual"):
            by_mode = self._share(record.manual) > manual / 2
            self._findings.append(findings.manual(manual / MUCH, manual, by_mode))
        if saturated / MUCH >= self._needed("saturated"):
            is_high = bool(self._limits.high.sum() > self._limits.low.sum())
            found = findings.saturated(saturated / MUCH, saturated, is_high, self._context)
            self._findings.append(found)
        if self._frozen.any():
            last = np.flatnonzero(np.isfinite(self._measured.pv + self._measured.op))[-1]
            goes_on = bool(self._frozen[last])
            strength = self._share(self._frozen) / MUCH + 1.5 * goes_on
            if strength >= self._needed("frozen"):
                seconds = self._frozen.sum() * record.period
                self._findings.append(findings.frozen(strength, seconds, goes_on))

    def _judge_resolution(self, error: Floats) -> bool:
        step = resolution(self._measured.pv[self._regulating])
        # Rounding alone gives 0.29 of a step. From here on it is a twelfth of the variance.
        strength = step / math.sqrt(np.mean(error**2))
        if strength < self._needed("coarse"):
            return False
        self._findings.append(findings.coarse(strength, step, self._context))
        return True

    def _valve_fit(self, law: Law, memory: float, is_suspect: bool = False) -> ValveFit:
        """Steps in manual show a valve as well as a controller does."""
        stretch = main_part(self._running)
        op, pv = self._record.op[stretch], stitched(self._record.pv, stretch)
        if self._context.cascade or len(op) < FEWEST or not (np.ptp(op) and np.ptp(pv)):
            return ValveFit(0)
        action = 0 if law.unexplained > UNRELATED or is_stepping(op) else law.action
        return fit_valve(op, pv, action, memory, self._needed("stiction", "backlash"), is_suspect)

    def _clearest_cycle(self, memory: float) -> Cycle | None:
        """It may be too faint for a finding."""
        record = self._record
        op, error, sp = (one[self._regulating] for one in (record.op, record.error, record.sp))
        regular = find_cycle(op, error, sp, FAINT)
        if regular and regular.strength >= self._needed("oscillating"):
            return regular
        ragged = find_ragged_cycle(op, error, sp, memory, TO_STAY)
        return max(filter(None, (regular, ragged)), key=lambda one: one.strength, default=None)

    def _evidence(self, law: Law, cycle: Cycle | None, memory: float) -> Evidence:
        record = self._record
        slips = Slips(0)
        shape = 0.0
        # Shapes and jumps speak of the valve only if a plain controller keeps pushing it.
        is_free = law.unexplained < MOSTLY_EXPLAINED and self._share(self._limits.either) < MUCH / 2
        if is_free and not self._context.cascade and not (cycle and cycle.op_rests):
            shape = shape_strength(cycle) if cycle else 0.0
            # A curved gain surprises a linear fit in each large swing.
            if not (cycle and cycle.harmonics[0].is_of_curve):
                part = main_part(self._regulating)
                pv = stitched(record.pv, part)
                slips = find_slips(record.op[part], pv, record.error[part], memory)
        is_suspect = bool(cycle) or slips.strength >= TO_STAY
        fit = self._valve_fit(law, memory, is_suspect)
        if cycle and cycle.op_rests and fit.strength < BEYOND_SQUARE_LOAD:
            fit = ValveFit(0)
        return Evidence(fit, slips, shape, cycle, memories=self._known.sum() / memory)

    def _judge_valve(self, evidence: Evidence) -> bool:
        if verdict := valve_verdict(evidence, self._context, self._standing):
            self._findings.append(verdict.finding)
            self._note(stickband=verdict.stickband)
        return verdict is not None

    def _judge_cycle(self, cycle: Cycle, law: Law, known_cause: Cause | None) -> None:
        period = cycle.period * self._record.period
        cause = known_cause or origin_of(cycle, period, law.controller, self._context.model)
        self._findings.append(findings.oscillating(cycle, period, cause, self._context))
        self._note(oscillation_period=period, oscillation_amplitude=cycle.amplitude)

    def _rhythm(self, cycle: Cycle, evidence: Evidence) -> Rhythm:
        record = self._record
        places = np.flatnonzero(self._regulating)
        ages = len(record.op) - 1 - np.interp(cycle.peaks, np.arange(len(places)), places)
        return Rhythm(
            peaks=(record.end - ages * record.period).tolist(),
            valve_strength=evidence.direct_strength,
            shape_strength=evidence.shape,
            distortion=math.hypot(*(one.size * (one.coherence**0.5) for one in cycle.harmonics)),
            share=cycle.share,
        )

    def _judge_performance(self, law: Law, memory: float) -> float:
        """Returns the dead time, in samples."""
        record = self._record
        stretch = main_part(self._regulating)
        dead_time = None
        if (model := self._context.model) and model.dead_time is not None:
            dead_time = model.dead_time / record.period
        elif len(stretch) >= FEWEST:
            op, pv = record.op[stretch], stitched(record.pv, stretch)
            dead_time = apparent_dead_time(op, pv, law.action, memory)
        if dead_time is None:
            return 0.0
        index = harris_index(record.error[self._regulating], dead_time)
        self._note(performance=index, dead_time=dead_time * record.period)
        return dead_time

    def _judge_recovery(self, law: Law, dead_time: float) -> None:
        record = self._record
        lag = self._context.model and self._context.model.time_constant
        # Most rules set the integral time to the lag, and for a level to more.
        seconds = lag or (law.controller and law.controller.integral_time)
        if not seconds or (law.controller and not law.controller.integral_time):
            return
        response_time = max(dead_time, seconds / record.period)
        found = recovery(np.where(self._regulating, record.error, np.nan), response_time)
        if found.strength >= self._needed("sluggish"):
            finding = findings.sluggish(found, record.period, response_time, by_model=bool(lag))
            self._findings.append(finding)

    def _judge_offset(self, law: Law, error: Floats) -> None:
        mean = float(error.mean())
        controller = law.controller
        needed_for_ramp = 0.0  # The integral can follow a ramp only behind a steady error.
        if controller and controller.integral_time:
            moves = np.diff(self._record.op)[self._regulating[1:] & self._regulating[:-1]]
            rate = moves.sum() / len(error) / self._record.period
            needed_for_ramp = rate * controller.integral_time / controller.gain
        strength = min(abs(mean), abs(mean - needed_for_ramp)) / (CLEAR_OFFSET * error.std())
        if strength >= self._needed("offset"):
            has_integral = bool(controller and controller.integral_time)
            self._findings.append(findings.offset(strength, mean, has_integral, self._context))
