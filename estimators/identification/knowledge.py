"""What the reviews have found so far, as plain arrays by unit. Times are in rows."""

from typing import NamedTuple

import numpy as np

from ..core.compiling import Floats, Integers, Records, records
from .doubts import CODES
from .informative_spans import allocate_spans
from .noise import Noise
from .response import KeyFigures
from .review import blank_model
from .structures import Structure, pack, unpack_all
from .structures.curve import CURVE_POINTS


class Knowledge(NamedTuple):
    models: Floats  # By unit and input, packed, in the record's samples.
    rivals: Floats  # Likewise. A gain of 0 stands for none.
    noise: Floats
    reported: Floats  # The same models in rows, as of the last finding.
    figures: Floats  # By unit and input: the values and the errors of `KeyFigures`.
    curve_errors: Floats  # By unit and input: of the gain, along its curve.
    announced: Floats  # The figures that a change is measured from.
    announced_points: Floats  # By unit and input: all the inputs' levels that they hold for.
    channels: Records
    informative_spans: Integers
    status: Records


def allocate(units: int, inputs: int) -> Knowledge:
    blank = blank_model(inputs)
    models = np.tile(pack(blank.channels), (units, 1, 1))
    figures = np.full((units, inputs, 2, len(KeyFigures._fields)), np.nan)
    return Knowledge(
        models=models,
        rivals=models.copy(),
        noise=np.tile(blank.noise, (units, 1)),
        reported=models.copy(),
        figures=figures,
        curve_errors=np.zeros((units, inputs, CURVE_POINTS)),
        announced=figures.copy(),
        announced_points=np.zeros((units, inputs, inputs)),
        channels=records(
            (units, inputs),
            code=CODES.index("warming_up"),
            gain_trusted=False,
            responds=False,
            period=0.0,  # Of an oscillation.
            curved=False,  # A curve had a part in the announced figures.
            ramped=False,  # The announced figures are those of an integrator.
            turned_over=False,  # Since then, the record has dropped samples to make room.
            held_at=0,  # The last tick at which they are known to have held.
            announced_at=-(2**62),
        ),
        informative_spans=allocate_spans(units),
        status=records(
            units,
            frozen=0,  # The samples of the review under way, or 0.
            reviewed=0,  # Those that the last one saw.
            unsearched=0,  # Those that were reviewed since the last thorough review.
        ),
    )


def channel_models(known: Knowledge, unit: int) -> list[Structure]:
    return unpack_all(known.models[unit].copy())


def rival_models(known: Knowledge, unit: int) -> list[Structure]:
    return unpack_all(known.rivals[unit].copy())


def noise_model(known: Knowledge, unit: int) -> Noise:
    return Noise(*known.noise[unit].tolist())


def stretch(known: Knowledge, unit: int, factor: float) -> None:
    """For a record whose samples have become `factor` times shorter."""
    for models in (known.models, known.rivals):
        models[unit] = pack(model.stretched(factor) for model in unpack_all(models[unit]))
    known.noise[unit] = noise_model(known, unit).stretched(factor)


def all_trusted(known: Knowledge, unit: int) -> bool:
    return not np.count_nonzero(np.asarray(known.channels)[unit]["code"])


def is_doubted(known: Knowledge, unit: int) -> bool:
    """A channel responds, and is not trusted."""
    channels = np.asarray(known.channels)[unit]
    return bool(channels["code"][channels["responds"]].any())


def shows_nothing(known: Knowledge, unit: int) -> bool:
    """No input has a response, though one has moved enough to show it."""
    channels = np.asarray(known.channels)[unit]
    codes = {CODES[code] for code in channels["code"].tolist()}
    return not channels["responds"].any() and bool(codes & {"feedback_only", "no_response"})
