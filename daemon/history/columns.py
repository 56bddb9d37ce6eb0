"""Names the columns of a model's history after where each signal comes from.

So a renamed signal keeps its past, and one that is pointed elsewhere does not inherit another's.
"""

from ..config.types import Model, Signal

TIME, FAULTY = "time", "faulty"
BAND = ("predicted", "low", "high")


def row_columns(model: Model) -> tuple[str, ...]:
    """In the order of a line."""
    remembered = vars(model)  # A large fleet asks hundreds of times a second.
    if "row_columns" not in remembered:
        bands = (band_column(model, output, part) for output in model.outputs for part in BAND)
        signals = (signal_column(model, name) for name in (*model.inputs, *model.outputs))
        others = (beside_column(signal) for _, signal in model.circumstances())
        remembered["row_columns"] = (TIME, FAULTY, *bands, *signals, *others)
    return remembered["row_columns"]


def signal_column(model: Model, name: str) -> str:
    """Of an input or an output."""
    return _source(model.inputs.get(name) or model.outputs[name])


def band_column(model: Model, output: str, part: str) -> str:
    return f"{part} {signal_column(model, output)}"


def beside_column(signal: Signal) -> str:
    """Of a set point, a mode or the like."""
    return f"beside {_source(signal)}"


def figure_column(model: Model, output: str, source: str, figure: str, verdict: str) -> str:
    return f"{verdict} {figure} of {signal_column(model, output)} by {signal_column(model, source)}"


def _source(signal: Signal) -> str:
    return repr((signal.topic, signal.field))
