"""Brings saved state of any released format up to the present one.

A step turns one format into the next. It works on plain names and arrays, and spells out what it
needs to know of its format, because the rest of the code moves on.
"""

import ast
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

FORMAT = 2  # Of the library's saved objects and of the daemon's store alike.

Saved = dict[str, np.ndarray]


def migrate[State](
    state: State, found: int, steps: Mapping[int, Callable[[State], State]]
) -> State:
    """`steps` are by the format that they start from. A format that needs none has none."""
    if found > FORMAT:
        raise ValueError(
            f"it is from a newer duhamel (format {found}; this one reads up to {FORMAT})"
        )
    for number in range(found, FORMAT):
        if number in steps:
            state = steps[number](state)
    return state


def upgraded(saved: Mapping[str, Any]) -> Saved:
    """What any object's `save` gave, in the present format. Raises ValueError."""
    found = int(saved.get("format", 1))  # Format 1 did not say.
    return migrate(dict(saved), found, {1: _from_1})


def as_array(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


def as_text(array: np.ndarray) -> str:
    return array.tobytes().decode()


_SKIPS_1 = (
    "learnt missing_output missing_input sentinel spike disabled incomplete_history idle frozen"
)
_DOUBTS_1 = (
    "none warming_up input_still little_movement feedback_only oscillating too_slow "
    "inputs_together no_response poor_fit saturated feedthrough_in_loop changing "
    "disagrees unsettled"
)
_CLASSICAL_1 = {"delay": 0, "detrend": None, "filter": 1.0, "evidence": 4096}
_EQUATION_1 = _CLASSICAL_1 | {"lags": 4, "output_lags": None}
_LAGGED_1 = _EQUATION_1 | {"output_limits": (-1e30, 1e30), "inverse": False, "wanted": None}
_POLYNOMIAL_1 = _EQUATION_1 | {"output_lags": 2, "forgetting": 0.9998}
_CORRECTING_1 = _LAGGED_1 | {
    "evidence": 768,
    "scaled": True,
    "weights": (),
    "spacing": 1,
    "noise": (),
    "noise_coupling": (),
    "noise_correlation": (),
}
# Format 1 named a method by the options that differed from these.
DEFAULTS_1: dict[str, dict[str, Any]] = {
    "auto": {},
    "rls": _LAGGED_1
    | {
        "evidence": 768,
        "forgetting": 0.999,
        "window": None,
        "vagueness": 1000.0,
        "degree": 1,
        "basis": "inputs",
        "correlation": 0.0,
    },
    "gradient": _CORRECTING_1 | {"step": 0.1},
    "robbins_monro": _CORRECTING_1 | {"gain": 0.5, "head_start": 10.0, "power": 0.6},
    "kernel": _LAGGED_1 | {"window": 1000, "shape": "parabolic"},
    "hopfield": _LAGGED_1 | {"forgetting": 0.999, "beta": 5.0, "iterations": 5, "scaled": True},
    "neural": _LAGGED_1
    | {
        "form": 4,
        "hidden": 10,
        "error": "generalised",
        "training": "backpropagation",
        "rate": 0.05,
        "momentum": 0.5,
        "seed": 0,
    },
    "impulse": _CLASSICAL_1
    | {
        "taps": 30,
        "route": "ridge",
        "ridge": 0.01,
        "forgetting": 0.9998,
        "window": None,
        "bandwidth": None,
    },
    "armax": _POLYNOMIAL_1 | {"noise_lags": 2},
    "output_error": _POLYNOMIAL_1,
    "box_jenkins": _POLYNOMIAL_1 | {"noise_lags": 1},
    "instrumental": _POLYNOMIAL_1,
}


# Parts of the arrays' names in format 1, and in format 2. They are replaced in this order.
_RENAMED_1 = {
    "known.lessons": "known.informative_spans",
    "known.processes": "known.models",
    "model.guesses": "model.predictions",
    "model.status.rusty": "model.status.stale",
    "model.twin.channels": "model.simulation.sections",
    "model.twin.load.trust": "model.simulation.load.kalman_gain",
    "model.twin": "model.simulation",
    "apprentices": "warm_up",
    "followers": "biases",
    "claimed": "energy",
    "lessons": "updates",
}


# Format 1 followed no leaps. These fields of a gate begin at zero.
_NEW_IN_GATES_1 = (
    "last_code leap leap_age landed strayed stood latest lowest_before highest_before "
    "on_trial away output_then output_range"
)
_HOLDING_1 = "last repeats hold change evidence is_held"
_NEW_IN_STATUS_1 = (
    "free_share needs_soft_sensor fits_soft_sensor free_width "
    "trial_quick trial_slow soft_loss bank_loss may_rest rests passes"
)
_NEW_IN_WATCH_1 = (
    "unfollowed response miss lasting_response lasting_miss usual_square "
    "measurements undisturbed missed pull pull_squares energy"
)


def _renamed_from_1(name: str) -> str:
    parts = f".{name}."
    for old, new in _RENAMED_1.items():
        parts = parts.replace(f".{old}.", f".{new}.")
    return parts[1:-1]


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    """With zeros at the end of its last axis."""
    return np.concatenate([array, np.zeros((*array.shape[:-1], width - array.shape[-1]))], axis=-1)


def _richer_channels_from_1(saved: Saved) -> Saved:
    """Each channel had one path, no valve and no curve, and the noise had no cycle."""
    units, inputs, _ = saved["known.models"].shape
    models = _widened(saved["known.models"], 38)
    reported = _widened(saved["known.reported"], 38)
    rivals = models.copy()
    rivals[..., 0] = 0  # The gain.
    changed = {
        "known.models": models,
        "known.reported": reported,
        "known.rivals": rivals,
        "known.noise": _widened(saved["known.noise"], 6),
        "known.curve_errors": np.zeros((units, inputs, 17)),
        "known.announced_points": np.zeros((units, inputs, inputs)),
        "known.channels.curved": np.zeros((units, inputs), np.bool_),
        "known.channels.held_at": saved["row.tick"][:, None].repeat(inputs, axis=1),
        "model.simulation.channels": reported.copy(),
        "model.simulation.load.in_loop": np.zeros(units),
    }
    for field in _NEW_IN_WATCH_1.split():
        changed[f"model.watch.{field}"] = np.zeros(units)
    changed["model.watch.span"] = np.full(units, 8)

    prefix = "model.simulation.sections."
    sections = {name: array for name, array in saved.items() if name.startswith(prefix)}
    for field, value in {
        "used": 1,
        "shaped": 0,
        "watched": 0,
        "position": np.nan,
        "valve_move": 0,
    }.items():
        sections[prefix + field] = np.full((units, inputs), value)
    for name, first in sections.items():
        changed[name] = np.stack([first, np.zeros_like(first)], axis=-1).reshape(units, -1)
    return changed


def _free_runs_from_1(saved: Saved) -> Saved:
    """No output was known to be a held result, and `auto` had no soft sensor."""
    zeros = np.zeros_like(saved["row.number"])
    changed = {f"holding.{field}": zeros for field in _HOLDING_1.split()}
    changed["row.first_held"] = zeros
    changed["row.seen_at"] = saved["row.tick"] - saved["gates.missed"][:, 0]
    if "model.status.stale" in saved:
        changed |= {f"model.status.{field}": zeros for field in _NEW_IN_STATUS_1.split()}
        changed["model.status.has_news"] = changed["model.status.may_ask"] = zeros + 1
        changed["model.status.lag"] = zeros + 2  # No lag is larger.
    return changed


def _monitor_from_1(saved: Saved) -> Saved:
    """A monitor simulated no responses and followed no jumps. With neither, it judges as it did."""
    signals = len(saved["health.centre"])
    whole = ("channels.source", "channels.target", "channels.delay", "transit.silence")
    real = ("channels.uncertainty", "channels.centre", "channels.scale", "channels.excitation")
    return {
        **{name: np.zeros(0, np.int64) for name in whole},
        **{name: np.zeros(0) for name in real},
        "channels.rates": np.zeros((0, 3)),
        "channels.gains": np.zeros((0, 3)),
        "transit.pace": np.zeros(0),
        "transit.excursion": np.zeros(0),
        "transit.recent": np.zeros(0),
        "transit.delayed": np.zeros((0, 2, 65)),
        "transit.lagged": np.zeros((0, 2, 3)),
        "health.slack": np.zeros(signals),
        "health.spread": np.full(signals, np.inf),
        "health.sparse": np.zeros(signals, np.bool_),
        "memory.errors": np.zeros(signals),
        "memory.doubts": np.zeros((6, signals)),
        "shifts.level": np.full(signals, np.nan),
        "shifts.jump": np.zeros(signals),
        "shifts.halfway": np.zeros(signals),
    }


def _from_1(saved: Saved) -> Saved:
    """Renames arrays, adds new ones, and spells out the codes and the options."""
    saved = {_renamed_from_1(name): array for name, array in saved.items()}
    if "skipped" in saved:
        saved["legend.skips"] = as_array(_SKIPS_1)
    if "gates.origin" in saved:
        for field in _NEW_IN_GATES_1.split():
            saved[f"gates.{field}"] = np.zeros_like(saved["gates.origin"])
        saved["row.audit"] = np.full_like(saved["row.number"], 2**62)
        saved |= _free_runs_from_1(saved)
        saved["row.input_leapt"] = np.full_like(saved["row.number"], -100)
    if "known.channels.code" in saved:
        saved["legend.doubts"] = as_array(_DOUBTS_1)
        saved |= _richer_channels_from_1(saved)
    if "healthy_scores" in saved:
        saved |= _monitor_from_1(saved)
    if "structure" in saved:  # Such as "rls{'lags': 6}, feedthrough False".
        method, _, feedthrough = as_text(saved.pop("structure")).rpartition(", feedthrough ")
        name, brace, changed = method.partition("{")
        options = DEFAULTS_1[name] | (ast.literal_eval(brace + changed) if brace else {})
        saved["method"] = as_array(json.dumps({"name": name} | options))
        saved["feedthrough"] = np.array(feedthrough == "True")
    return saved
