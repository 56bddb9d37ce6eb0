"""A loop's advised settings beside its present ones, each with what it does."""

from typing import Any

import numpy as np

from ...estimators.advice import (
    FORMS,
    Behaviour,
    NoAdvice,
    Plant,
    Trial,
    feedforwards,
    retune,
    settings_of,
    try_out,
)
from ...estimators.loops import Controller
from ..history.packing import rounded

POINTS = 200
SETTLED = 0.02  # Of a response's whole move.
TAIL = 1.3  # A response is drawn for so many times as long as it takes to settle.


def tuning_view(plant: Plant, output: str) -> dict[str, Any] | None:
    try:
        retuning = retune(plant, output)
    except NoAdvice:
        return None
    valve = plant.loops[output].valve
    op, pv = plant.level(valve), plant.level(output)
    scale = pv.span_width / op.span_width if op.span and pv.span else None

    def described(controller: Controller, behaviour: Behaviour | None) -> dict[str, Any]:
        trial = try_out(plant, output, controller, behaviour)
        return {
            "settings": {form: settings_of(controller, form, scale or 1) for form in FORMS},
            "behaviour": behaviour,
            "trial": trial and _until_settled(trial),
        }

    return {
        "valve": valve,
        "is_in_percent": scale is not None,
        "forms": FORMS,
        "notes": retuning.notes,
        "present": retuning.present and described(retuning.present, retuning.before),
        "choices": [
            {"name": f"{choice.kind} {choice.pace}", "limited_by": choice.limited_by}
            | described(choice.controller, choice.behaviour)
            for choice in retuning.choices
        ],
        "feedforwards": feedforwards(plant, output),
    }


def _until_settled(trial: Trial) -> dict[str, list[float]]:
    responses = np.array([trial.op, trial.pv, trial.upset])
    distances = np.abs(responses - responses[:, -1:])
    is_moving = (distances > SETTLED * distances.max(axis=1, keepdims=True)).any(axis=0)
    last = min(TAIL * np.flatnonzero(is_moving).max(initial=1), len(trial.times) - 1)
    # Closer together at first, where the most happens.
    kept = np.unique((last * np.linspace(0, 1, POINTS) ** 1.5).round().astype(np.int64))
    return {name: rounded(values[kept]) for name, values in trial._asdict().items()}
