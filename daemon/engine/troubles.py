"""Says why nothing is learnt from a signal, and what to do about it."""

import math
from collections.abc import Iterable, Sequence

from ...adapters.results import ByException, SignalTrouble, seconds
from ..config.columns import Column, columns
from ..config.types import Model
from .grid import CAUSES, Lapse

LONGEST_DELAY = 600  # Seconds. Stamps that are further behind are not held up on their way.


def signal_troubles(
    models: Sequence[Model], lapses: Iterable[Lapse]
) -> dict[int, list[SignalTrouble]]:
    """By the model's number."""
    troubles: dict[int, list[SignalTrouble]] = {}
    for lapse in lapses:
        model = models[lapse.model]
        column = columns(model)[lapse.place]
        cause = CAUSES[lapse.cause]
        if cause == "unheard" and lapse.place >= len(model.inputs) + len(model.outputs):
            continue  # A set point may be long in coming.
        if model.diagnosis and column.signal is model.diagnosis.label:
            continue  # Most of the time there is rightly no label.
        message = _message(model, column, cause, lapse)
        trouble = SignalTrouble(column.name, cause, seconds(lapse.since) or None, message)
        troubles.setdefault(lapse.model, []).append(trouble)
    return troubles


def stopped_stamp(name: str) -> str:
    return (
        f"the stamp of {name} stands still while the values change, so arrival counts instead. "
        "Set its device's clock, or name the right stamp with `time_field`"
    )


def reports_by_exception(name: str, found: ByException) -> str:
    return (
        f"{name} reports by exception, with a deadband of about {found.deadband:.2g}. Only its "
        "readings count as measurements, and silence means that nothing has moved. Unless it has "
        "a heartbeat, give it a `longest_silence` to be told when it dies"
    )


def _message(model: Model, column: Column, cause: str, lapse: Lapse) -> str:
    name = column.name
    topic = column.signal.topic
    offset = abs(seconds(lapse.offset))
    match cause:
        case "unheard":
            return f"{name} has not arrived on {topic!r}. Check its `topic` and `field`"
        case "silent":
            return f"{name} has stopped arriving on {topic!r}. Check the device that sends it"
        case "no_value":
            return (
                f"{name} keeps arriving with no value: null, a word or a bad quality. "
                "Check the sensor, and that `field` names a number"
            )
        case "fault_code":
            return f"{name} sends only the fault code {lapse.value:.10g}. Check the sensor"
        case "out_of_range":
            return (
                f"{name} stays outside its `range`, at {lapse.value:.6g}. "
                "Check the sensor, or widen the range"
            )
        case "same_stamp":
            return (
                f"{name} keeps arriving with the same stamp and value. "
                "Check the link from its device to the gateway, and `time_field`"
            )
        case "ahead":
            return (
                f"the stamps of {name} are {offset:,.0f} s ahead of the model's other signals, "
                "so its readings are left out. Set its device's clock, and check `timezone`"
            )
        case _:
            wait = math.ceil(offset + seconds(model.longest_wait))
            delayed = f". If they are right and it is only delayed, set `wait: {wait}s`"
            return (
                f"the stamps of {name} are {offset:,.0f} s behind the model's other signals, "
                "so it misses its rows. Set the devices' clocks alike"
                + (delayed if offset < LONGEST_DELAY else ", and check `timezone`")
            )
