"""Asks a model what-if, in the words of the command line and of the API."""

import re
from collections.abc import Iterable

from ...adapters.errors import UserError
from ...adapters.results import ModelReport, seconds
from ...estimators.advice import Move, NoAdvice, Scenario, what_if
from ..config.types import read_duration
from ..engine.plants import plant_of

USUAL_STEP = 0.2  # Of the range in which a signal usually is.
_MOVE = re.compile(r"(?P<signal>.+)=(?P<value>[^=@]+)(@(?P<time>[^=@]+))?", re.DOTALL)


def ask_what_if(report: ModelReport, question: Iterable[tuple[str, str]]) -> Scenario:
    """`question` has a pair for each `to`, `by` and `for`. Raises UserError."""
    moves = []
    duration = None
    try:
        for key, text in question:
            if key in ("to", "by"):
                moves.append(_move(text, is_change=key == "by"))
            elif key == "for":
                duration = seconds(read_duration(text))
    except ValueError as error:
        raise UserError(str(error)) from None
    try:
        return what_if(plant_of(report), moves, duration)
    except NoAdvice as error:
        raise UserError(str(error)) from None


def suggested_moves(report: ModelReport) -> dict[str, float]:
    """By each signal that can be moved, a round step of a usual size. Set points come first."""
    plant = plant_of(report)
    setpoints = {f"{name}.setpoint": name for name, loop in plant.loops.items() if loop.controller}
    return {
        signal: float(f"{USUAL_STEP * plant.level(name).usual_width:.0e}") or 1.0
        for signal, name in (setpoints | {name: name for name in plant.inputs}).items()
    }


def _move(text: str, is_change: bool) -> Move:
    example = f"{text!r} is not a move. Write it like gas=42.5, or gas=42.5@10min for later"
    if not (parts := _MOVE.fullmatch(text)):
        raise ValueError(example)
    try:
        value = float(parts["value"])
    except ValueError:
        raise ValueError(example) from None
    is_now = not parts["time"] or re.fullmatch("0 ?[a-z]*", parts["time"])
    time = 0 if is_now else seconds(read_duration(parts["time"]))
    return Move(parts["signal"].strip(), value, is_change, time)
