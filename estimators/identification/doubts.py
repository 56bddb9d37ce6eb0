"""Every reason to doubt a channel: a stable code, and what would help."""

from ..core.state import Legend

REASONS = {
    "warming_up": "Too few measurements so far. Leave it running.",
    "input_still": "The input has not moved. A few small steps of it would show its effect.",
    "step_not_logged": (
        "The output settles as it would after a step, but the input is the same from the first row "
        "on. If the log begins at the step, the step's size is missing: add a row before it, with "
        "the input's earlier value. Otherwise, step the input."
    ),
    "little_movement": (
        "The input has not yet moved enough beside the disturbances. "
        "More, larger or longer moves would help."
    ),
    "feedback_only": (
        "Only feedback moves the input, which shows the controller and not the plant. "
        "Move the set point, or step the input in manual."
    ),
    "oscillating": (
        "The loop oscillates with a period of {period:.3g} s. A cycle is no test of the plant: "
        "look for a sticking valve or tight tuning, and repair that first."
    ),
    "too_slow": (
        "The output responds within about one sample, so its dynamics cannot be seen. "
        "Sample it faster. If it responds within the same row, in open loop, set `feedthrough`."
    ),
    "inputs_together": (
        "This input moves together with another, so their effects cannot be told apart. "
        "Move it alone."
    ),
    "no_response": (
        "The input has moved, but the output shows no response above its noise. "
        "Check that they belong together, or make larger moves."
    ),
    "poor_fit": (
        "No single linear model fits the data. The plant may be nonlinear over this range, "
        "or an input may be missing."
    ),
    "saturated": "The input sits at a limit most of the time. Bring the loop back into its range.",
    "feedthrough_in_loop": (
        "The input is under feedback, so `feedthrough` takes the controller for the plant. "
        "Turn it off."
    ),
    "changing": (
        "Earlier and later data seem to disagree, so the plant may have changed. "
        "A few more moves of the input will tell."
    ),
    "disagrees": (
        "This method's response differs from the one that the data support, with {supported}. "
        "Check its `lags` and `delay`, or use `auto`. A nonlinear model may be right where it is."
    ),
    "unsettled": (
        "This method's response does not settle, though the data support one with {supported}. "
        "Check its `lags` and `delay`, or use `auto`."
    ),
}
CODES = (None, *REASONS)
LEGEND = Legend("doubts", ("none", *REASONS), codes=("known.channels.code",))
# With these, the figures may describe the controller rather than the plant.
MISLEADING = ("feedback_only", "feedthrough_in_loop", "oscillating")
