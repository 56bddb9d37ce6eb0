"""Every reason to doubt a channel: a stable code, and what would help."""

from ..core.state import Legend

REASONS = {
    "warming_up": "There are too few measurements. A model needs 50 at the least.",
    "input_still": "The input has not moved. A few small steps of it would show its effect.",
    "step_not_logged": (
        "The output settles as it would after a step, but the input is the same from the first row "
        "on. If the log begins at the step, the step's size is missing: add a row before it, with "
        "the input's earlier value. Otherwise, step the input."
    ),
    "little_movement": (
        "The input has not yet moved enough beside the disturbances. "
        "More, larger or longer moves would help, the more so if the valve sticks."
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
        "Check that they belong together and that the valve is not stuck, or make larger moves."
    ),
    "poor_fit": (
        "No model explains the data, even with a curved or sticking valve. An input may be "
        "missing, or the plant's timing may vary with its operating point."
    ),
    "saturated": "The input sits at a limit most of the time. Bring the loop back into its range.",
    "feedthrough_in_loop": (
        "The input is under feedback, so `feedthrough` takes the controller for the plant. "
        "Turn it off."
    ),
    "changing": (
        "Recent data disagree with earlier ones, so the plant may have changed. "
        "A few more moves of the input will tell."
    ),
    "unstable": (
        "Left to itself, the output would move away ever faster. Only the controller holds it, "
        "and no model here describes that. Do not tune the loop from these figures."
    ),
    "compressed": (
        "The historian or the gateway kept too few of the output's readings to show its "
        "responses well. Narrow its deadband, or make larger moves."
    ),
    "unfamiliar": (
        "The gain depends on the operating point, and is not yet known well where the plant is "
        "now. A few moves at this point would show it, unless it bends sharply here."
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
