"""What the data say about a controller around the plant."""

import math
from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats
from ..core.summaries import clipped, differences, extent, median, moves_into, share_of
from .noise import divide
from .preparation import Signals, is_stepping

CLEAR = 5.0  # Standard errors.
FEW_MOVES = 3  # Of an input. More hardly all come just before another's by chance.
FEWEST_STEPS = 2  # Counted by their squares, beside the largest.


class Feedback(NamedTuple):
    """`action` is the input's move for one unit of surprise in the output, or 0 in open loop."""

    action: float
    outside: Floats  # The input's movement that feedback does not explain.
    outside_share: float
    from_setpoint: bool = False  # That movement is the set point's, and no flaw of the fitted law.


def feedback(signals: Signals, i: int, errors: Floats, scale: float, lead: int) -> Feedback:
    """`errors` are the fit's. The input computed from a sample's output lies `lead` samples on."""
    u, places = signals.data.inputs.moved[i], signals.data.places
    moves = np.zeros(len(u))
    moves[: len(u) - lead] = moves_into(u)[lead:]
    surprise = np.zeros(len(u))
    surprise[places] = errors
    surprise[signals.manual] = 0
    # A few large moves, as of the set point, would hide the many small ones.
    limit = 3 * median(np.abs(moves[::7])) or math.inf
    action = 0.0
    small = clipped(moves, limit)
    for age in range(3):
        products = small[age:] * surprise[: len(u) - age]
        total = products.sum()
        if total**2 > CLEAR**2 * products.dot(products):
            action = total / surprise.dot(surprise)
            break
    whole = high_passed(u, scale)
    if not action:
        return Feedback(0.0, whole, 1.0)
    unexplained = _unexplained(signals, i, moves, scale)
    outside = high_passed(unexplained.cumsum(), scale)
    share = float(outside @ outside / (whole @ whole))
    return Feedback(float(action), outside, share, _follows_setpoint(signals, unexplained))


def _follows_setpoint(signals: Signals, moves: Floats) -> bool:
    """Most of `moves` come with a step of the set point, and it has made several."""
    if signals.setpoint is None:
        return False
    steps = moves_into(signals.setpoint)
    steps[signals.breaks] = 0
    squares = steps**2
    if squares.sum() <= FEWEST_STEPS * squares.max():
        return False
    # A sample that is a mean can split a step in two.
    steps, moves = (np.convolve(signal, np.ones(3)) for signal in (steps, moves))
    return bool((steps @ moves) ** 2 > 0.5 * (steps @ steps) * (moves @ moves))


def _unexplained(signals: Signals, i: int, moves: Floats, scale: float) -> Floats:
    """Fits a PID law with a filter to the input's moves, and returns those that it leaves."""
    y = _bridged(signals.output, scale)
    law = np.stack([moves[2:-1], moves[1:-2], y[3:], y[2:-1], y[1:-2], y[:-3], np.ones(len(y) - 3)])
    acting = np.isfinite(law.sum(axis=0)) & ~signals.manual[3:] & ~signals.at_limit[i, 3:]
    for start in signals.breaks.tolist():
        acting[max(start - 4, 0) : start + 2] = False
    law[:, ~acting] = 0
    weights = _regress(law, moves[3:])
    # A smooth probe can pass for part of the law. The answer to noise shows the true one.
    rough_law = np.diff(law[2:-1], 2)
    rough_moves = np.diff(np.where(acting, moves[3:], 0), 2)
    sharp = _regress(rough_law, rough_moves)
    if np.sum((rough_moves - sharp @ rough_law) ** 2) < 0.01 * (rough_moves @ rough_moves):
        weights = np.r_[0, 0, sharp, np.mean((moves[3:] - sharp @ law[2:-1])[acting])]
    left = np.zeros(len(y))
    left[3:] = np.where(acting, moves[3:] - weights @ law, 0)
    # The law's own memory would pass a slow, smooth probe off as feedback. This restores it.
    if abs(weights[1]) < 1 and abs(weights[0]) < 1 - weights[1]:
        divide(left, 0.0, 0.0, -0.999 * weights[0], -0.998 * weights[1])
    return np.where(signals.manual, moves, left)


def _bridged(output: Floats, longest: float) -> Floats:
    """A controller also saw what a historian left out. A line bridges a short gap."""
    measured = np.flatnonzero(output == output)
    if len(measured) == len(output):
        return output
    bridged = np.interp(np.arange(len(output)), measured, output[measured])
    gaps = np.diff(measured)
    bridged[measured[0] : measured[-1]][np.repeat(gaps > longest, gaps)] = np.nan
    bridged[measured] = output[measured]
    return bridged


def _regress(columns: Floats, target: Floats) -> Floats:
    normal = columns @ columns.T
    normal += np.diag(1e-10 * normal.diagonal() + 1e-20)
    return np.asarray(np.linalg.solve(normal, columns @ target), float)


def high_passed(signal: Floats, scale: float) -> Floats:
    """The movement that a plant with this time scale is still responding to."""
    result = signal - signal[0]
    pole = math.exp(-1 / (2 * scale))
    divide(result, -1.0, 0.0, -pole, 0.0)
    return result


def holds_one_setpoint(signals: Signals) -> bool:
    """The one input is a controller's output, in automatic, and its set point has never moved."""
    inputs = signals.data.inputs.moved
    if signals.setpoint is None or extent(signals.setpoint) or len(inputs) > 1:
        return False
    return bool(share_of(signals.manual) <= 0.5 and not is_stepping(inputs[0]))


def regulating_share(signals: Signals) -> float:
    """How much of a loop's movement a PI law explains, if it is in automatic at one set point.

    A filter or a slow log hides the controller's answer to noise, but not its answer to a load.
    """
    if signals.setpoint is None or not holds_one_setpoint(signals):
        return 0.0
    inputs = signals.data.inputs.moved
    error = _bridged(signals.output, math.inf)[:-1] - signals.setpoint[1:]
    scale = len(error) / 20
    u, *law = (high_passed(x, scale) for x in (inputs[0, 1:], error, error.cumsum()))
    columns = np.array([*law, np.ones(len(u))])
    return float(1 - np.var(u - _regress(columns, u) @ columns) / np.var(u))


def has_few_moves(u: Floats) -> bool:
    """Small moves count for less. An input that is still has none, which is not a few."""
    squares = differences(u) ** 2
    return bool(squares.sum() ** 2 < FEW_MOVES * (squares @ squares))
