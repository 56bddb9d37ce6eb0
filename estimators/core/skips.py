"""Why a row was not learnt from."""

from .state import Legend

LEARNT = 0
MISSING_OUTPUT = 1
MISSING_INPUT = 2
SENTINEL = 3
SPIKE = 4
DISABLED = 5
HISTORY = 6
IDLE = 7
FROZEN = 8

REASONS = {
    MISSING_OUTPUT: "missing_output",
    MISSING_INPUT: "missing_input",
    SENTINEL: "sentinel",
    SPIKE: "spike",
    DISABLED: "disabled",
    HISTORY: "incomplete_history",
    IDLE: "idle",
    FROZEN: "frozen",
}
LEGEND = Legend("skips", ("learnt", *REASONS.values()), codes=("row.skip",), counts=("skipped",))
