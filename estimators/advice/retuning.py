"""Advises settings for one loop of a plant, or says why it cannot."""

from dataclasses import dataclass

from ..loops import Controller
from .behaviour import Behaviour, Trial, behaviour_of, trial_of
from .interacting_loops import group_of
from .margins import largest_sensitivity
from .plant import NoAdvice, Plant
from .process import is_too_quick
from .tuning import KINDS, PACES, Design, Kind, PaceName, design, task_for

FORM = "u = gain * (e + integral of e dt / integral_time), with e = set point - output"
STICKS = "The valve sticks or has play. Tuning will not mend that, so have it repaired first."
INTERACTS = (
    "It interacts with the loop of {}. The settings suit that loop being in manual, left as it "
    "is, or retuned alike. The margins and responses are for manual."
)
GAIN_ONLY = (
    "The PV answers within a row, so only its gain is known. These settings are safe for any "
    "such loop. Log it faster for quicker ones."
)


@dataclass(frozen=True)
class Choice:
    kind: Kind
    pace: PaceName
    controller: Controller
    closed_loop_time: float
    limited_by: str  # What keeps it from being quicker.
    behaviour: Behaviour | None  # None where only the gain is known.


@dataclass(frozen=True)
class Retuning:
    choices: list[Choice]
    present: Controller | None
    before: Behaviour | None
    notes: list[str]


@dataclass(frozen=True)
class Tuning:
    """The normal PI choice in brief."""

    form: str
    gain: float  # Units of the input for each unit of the output.
    integral_time: float
    closed_loop_time: float
    largest_sensitivity: float
    gain_in_percent: float | None
    action: str
    notes: list[str]


def retune(plant: Plant, output: str) -> Retuning:
    """Every kind of controller at every pace. Raises NoAdvice."""
    loop = _Loop(plant, output)
    task = loop.alone
    is_known = not is_too_quick(loop.channel)
    choices = [
        Choice(kind, pace, *found, behaviour_of(task, found.controller) if is_known else None)
        for kind in (KINDS if is_known else ("PI",))
        for pace in PACES
        if (found := loop.design(kind, pace))
    ]
    if not any(choice.kind == "PI" for choice in choices):  # A weak P is stable in any pairing.
        raise NoAdvice(loop.why_none)
    present = plant.loops[output].controller
    before = behaviour_of(task, present) if present and is_known else None
    return Retuning(choices, present, before, loop.notes)


def try_out(
    plant: Plant, output: str, controller: Controller, behaviour: Behaviour | None
) -> Trial | None:
    """The responses behind a behaviour that `retune` gave. None if it has none."""
    if not (behaviour and behaviour.responses):
        return None
    return trial_of(task_for(plant, output), controller, behaviour.margins)


def normal_pi(plant: Plant, output: str) -> Tuning:
    """Raises NoAdvice."""
    loop = _Loop(plant, output)
    if not (found := loop.design("PI", "normal")):
        raise NoAdvice(loop.why_none)
    controller = found.controller
    task = loop.alone
    assert controller.integral_time
    scale = task.pv.span_width / task.op.span_width if task.pv.span and task.op.span else None
    return Tuning(
        FORM,
        controller.gain,
        controller.integral_time,
        found.closed_loop_time,
        largest_sensitivity(controller.response(1j * task.frequencies) * task.nominal),
        gain_in_percent=scale and controller.gain * scale,
        action="reverse" if controller.gain > 0 else "direct",
        notes=loop.notes,
    )


class _Loop:
    def __init__(self, plant: Plant, output: str) -> None:
        if output not in plant.loops:
            raise NoAdvice("It is not known which input its controller moves. Name its `valve`.")
        plant.check_valve_of(output)
        self.channel = plant.channels[output][plant.loops[output].valve]
        self.alone = task_for(plant, output)
        self._group = group_of(plant, output)
        self.notes = [STICKS] if plant.loops[output].sticks else []
        if is_too_quick(self.channel):
            self.notes.append(GAIN_ONLY)
        self.why_none = "No setting is robust enough for this plant."
        if self._group:
            partners = ", ".join(self._group.outputs[1:])
            self.notes.append(INTERACTS.format(partners))
            self.why_none = (
                f"No setting is robust beside the loop of {partners}. "
                "Look at the relative gains, and consider another pairing."
            )

    def design(self, kind: Kind, pace: PaceName) -> Design | None:
        if self._group:
            return self._group.design_first(kind, PACES[pace])
        return design(self.alone, kind, PACES[pace])
