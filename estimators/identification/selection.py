"""Chooses the structure: the simplest, unless a richer one wins on data it was not fitted to."""

import math
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from itertools import chain
from typing import NamedTuple

import numpy as np

from .analysis import Analysis
from .curves import reweighed
from .extensions import Candidate, interactions, others, richer
from .fitting import fit
from .loads import noises_with_a_load
from .rivals import OUT_OF_THE_RUNNING, Rivals

MOST_STEPS = 8  # In one review. The next goes on from there.
RESPONDS = 5.0  # Standard errors. The search tries hundreds of shapes, so chance reaches 4.
FEWEST_MEASUREMENTS = 100  # Fewer leave too little to hold out.
SAME = 2.0  # Deviance. A fit that gains less has only come a little nearer to the same minimum.


class Trial(NamedTuple):
    handicap: float  # Beside the holder, in deviance. Below 0 it fits better.
    analysis: Analysis
    input: int | None


class Effort(IntEnum):
    """How far a choice looks."""

    WATCH = auto()  # For a curve alone. No other part shows only as the plant moves on.
    GROW = auto()  # For any further part, where a channel is near enough to trust to gain by it.
    THOROUGH = auto()  # For any, and also whether the parts that it has are still the best.


def select(holder: Analysis, rivals: Rivals, effort: Effort) -> Analysis:
    if len(holder.errors) < FEWEST_MEASUREMENTS:
        return holder
    for _ in range(MOST_STEPS):
        if not holder.model.is_plausible(holder.data):
            effort = Effort.THOROUGH
        if effort is Effort.THOROUGH:
            holder = _with_series_reweighed(holder)
        winner = None
        for candidates in _rounds(holder, effort):
            if winner := _winner(holder, candidates, rivals):
                break
        if not winner:
            break
        holder, effort = winner, Effort.THOROUGH
    return holder


def _rounds(holder: Analysis, effort: Effort) -> Iterator[Iterable[Candidate]]:
    """Loads come first, so that none is taken for a response."""
    if effort > Effort.WATCH:
        yield _with_a_load(holder)
    channels = range(len(holder.model.channels))
    worth = [i for i in channels if holder.evidence(i) > RESPONDS**2]
    if effort < Effort.THOROUGH:
        worth = [i for i in worth if holder.evidence(i) > RESPONDS**2 * holder.gain_dispersion(i)]
    yield richer(holder, worth, curves_alone=effort is Effort.WATCH)
    if effort is Effort.THOROUGH:
        yield chain(others(holder), interactions(holder, worth))


def better_of(holder: Analysis, challenger: Analysis, rivals: Rivals) -> Analysis:
    """Of two models that were found apart. The other's channels become rivals."""
    behind = handicap(challenger, holder)
    winner, loser = holder, challenger
    if _beats(Trial(behind, challenger, None), holder):
        rivals.fall_behind(max(-behind, 0))
        winner, loser, behind = challenger, holder, -behind
    for i, channel in enumerate(loser.model.channels):
        rivals.add(i, channel, behind)
    return winner


def _with_series_reweighed(holder: Analysis) -> Analysis:
    for i, channel in enumerate(holder.model.channels):
        if channel.curve.roughness:
            start = holder.model.with_channel(i, reweighed(holder, i))
            holder = Analysis(holder.data, fit(holder.data, start))
    return holder


def _with_a_load(analysis: Analysis, i: int | None = None) -> list[Candidate]:
    noises = noises_with_a_load(analysis)
    return [Candidate(analysis.model.with_noise(noise), i) for noise in noises]


def _winner(holder: Analysis, candidates: Iterable[Candidate], rivals: Rivals) -> Analysis | None:
    """The best of those that beat the holder. All others that come near become its rivals."""
    trials = sorted(_trials(holder, candidates), key=lambda trial: trial.handicap)
    winner = next((trial for trial in trials if _beats(trial, holder)), None)
    lead = max(-winner.handicap, 0) if winner else 0
    if winner:
        rivals.fall_behind(lead)
        trials.append(Trial(0, holder, winner.input))
    for trial in trials:
        if trial is not winner and trial.input is not None:
            rivals.add(
                trial.input, trial.analysis.model.channels[trial.input], trial.handicap + lead
            )
    return winner and winner.analysis


def _trials(holder: Analysis, candidates: Iterable[Candidate]) -> Iterator[Trial]:
    data = holder.data
    for start, i in candidates:
        model = fit(data, start)
        if not np.isfinite(model.deviance) or not model.is_plausible(data):
            continue
        is_simpler = model.penalty < holder.model.penalty
        if is_simpler or model.deviance < holder.model.deviance + OUT_OF_THE_RUNNING:
            challenger = Analysis(data, model)
            if is_simpler:  # Its series may have been rough only to undo the part that it lacks.
                challenger = _with_series_reweighed(challenger)
            yield Trial(handicap(challenger, holder), challenger, i)
            if is_simpler and i is not None:  # The part that it lacks may have stood for a load.
                yield from _trials(holder, _with_a_load(challenger, i))


def handicap(challenger: Analysis, holder: Analysis) -> float:
    """The difference of their deviances, allowing for errors that are unlike white noise.

    Those of a real plant come in bursts and runs, which make chance look like evidence.
    """
    if not holder.model.is_plausible(holder.data):
        return -OUT_OF_THE_RUNNING
    dearer = challenger.model.penalty - holder.model.penalty
    misfit = challenger.model.deviance - holder.model.deviance - dearer
    is_by_a_channel = not math.isclose(
        dearer, challenger.model.noise.penalty - holder.model.noise.penalty, abs_tol=1e-6
    )
    is_a_loop = holder.data.gain_sign != 0
    if is_a_loop and is_by_a_channel and misfit * dearer < 0:
        # Under feedback, a richer channel can do the work of a richer noise model. So it is
        # credited only with what it would still gain beside the best of those.
        beside_any_noise = misfit - challenger.colour + holder.colour
        misfit = float(np.clip(beside_any_noise, min(misfit, 0), max(misfit, 0)))
    closer = challenger if misfit < 0 else holder
    return dearer + misfit / closer.dispersion(challenger.errors - holder.errors)


def _beats(trial: Trial, holder: Analysis) -> bool:
    """The richer of the two must pay for its parameters, and predict held-out stretches better."""
    challenger = trial.analysis
    if challenger.model.penalty == holder.model.penalty:
        return trial.handicap < -SAME
    predicts_better = challenger.held_out_deviance < holder.held_out_deviance
    if challenger.model.penalty > holder.model.penalty:
        return trial.handicap < -SAME and predicts_better
    return trial.handicap < 0 or predicts_better
