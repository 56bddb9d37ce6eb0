"""What a replay prints: what it made of the file, and what it learnt."""

from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
from rich.console import Console

from ...adapters.results import Block, Event, ModelReport, OutputReport, Standing
from ...adapters.stamps import SECOND
from ...adapters.tables.table import Table as FileTable
from ..commands.console import figure, plain_console, plain_table

MOST_EVENTS = 5


class Tally:
    """How often the intervals held, over a whole replay."""

    def __init__(self, outputs: int) -> None:
        self.scored, self.inside = np.zeros((2, outputs))

    def add(self, block: Block) -> None:
        self.scored += np.isfinite(block.measured - block.predicted).sum(axis=0)
        self.inside += ((block.low <= block.measured) & (block.measured <= block.high)).sum(axis=0)


def print_signals(file: Path, first_values: dict[str, str]) -> None:
    table = plain_table(f"in {_printable(file.name)}", "first value", text_columns=2)
    for name, value in first_values.items():
        table.add_row(_printable(name), _printable(value))
    plain_console().print(table, "")


def print_reading(table: FileTable) -> None:
    first, last = (_moment(stamp / SECOND, table.zone) for stamp in table.span)
    for note in (*table.notes, f"From {first} to {last}.\n"):
        plain_console().print(note, soft_wrap=True)


def print_summary(
    report: ModelReport,
    standing: Standing,
    tally: Tally,
    events: list[Event],
    folder: Path,
    zone: str | None,
) -> None:
    console = plain_console()
    console.print(
        f"{report.model}: {report.samples:,} rows, {report.period:g} s apart, "
        f"estimator {report.estimator}\n"
    )
    scores = plain_table("output", "recent error", "skill over holding", "inside 95 % interval")
    for (name, output), inside, scored in zip(
        report.outputs.items(), tally.inside, tally.scored, strict=True
    ):
        share = figure(100 * inside / scored if scored else None, " %")
        scores.add_row(name, figure(output.error), figure(output.skill, digits=2), share)
    console.print(scores, "")

    channels = plain_table("channel", "gain", "dead time", "time constant", "trusted")
    reasons: dict[str, list[str]] = {}
    for output_name, output in report.outputs.items():
        for input_name, channel in output.inputs.items():
            name = f"{input_name} to {output_name}"
            times = figure(channel.dead_time, " s"), figure(channel.time_constant, " s")
            gain = (
                figure(channel.slope, "/s, ramp") if channel.integrating else figure(channel.gain)
            )
            if channel.gain_low is not None:
                gain += f" ({figure(channel.gain_low)} to {figure(channel.gain_high)})"
            verdict = "yes" if channel.trusted else "gain only" if channel.gain_trusted else "no"
            channels.add_row(name, gain, *times, verdict)
            if channel.reason:
                reasons.setdefault(channel.reason, []).append(name)
    console.print(channels, "")
    for reason, names in reasons.items():
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        console.print(f"{', '.join(names[:3])}{more}: {reason}")
    for name, output in report.outputs.items():
        _print_status(console, name, output)
    _print_actions(console, report)
    for event in sorted(events, key=lambda event: event.kind == "data_gap")[:MOST_EVENTS]:
        console.print(f"At {_moment(event.time, zone)}: {event.message}.")
    if len(events) > MOST_EVENTS:
        console.print(f"{len(events) - MOST_EVENTS} more events are in events.jsonl.")
    if standing.refused:
        console.print(f"Readings left out: {_listed(standing.refused)}.")
    for name, output in standing.outputs.items():
        if output.skipped:
            console.print(f"Rows not learnt for {name}: {_listed(output.skipped)}.")
    console.print(f"Results are in {folder}. Open report.html there.", soft_wrap=True)


def _print_actions(console: Console, report: ModelReport) -> None:
    for output in report.outputs.values():
        if tuning := output.tuning:
            settings = (
                f"gain {figure(tuning.gain)}, integral time {figure(tuning.integral_time, ' s')}"
            )
            console.print(f"PI by SIMC: {settings}, for {tuning.form}.")
    if advice := report.advice:
        inputs = ", ".join(
            f"{name} {figure(value, digits=5)}" for name, value in (advice.inputs or {}).items()
        )
        result = f"{inputs} should give {advice.output} {figure(advice.expected, digits=5)}."
        console.print(f"Advice: {advice.reason or result}")
    if condition := report.diagnosis:
        console.print(f"State at the end: {condition.state or condition.reason}")


def _print_status(console: Console, name: str, output: OutputReport) -> None:
    if (w := output.status.get("recovery_error")) is not None:
        console.print(f"The recovery error w of {name} is {figure(100 * w, ' %')}.")
    for warning in output.status.get("warnings", ()):
        console.print(f"{name}: {warning}")
    if output.ranking:
        table = plain_table(f"estimators of {name}", "recent error", "skill", "gain", "trusted")
        for one in output.ranking:
            gains = ", ".join(map(figure, one.gains.values()))
            verdict = "" if not one.gains else "yes" if one.trusted else "no"
            table.add_row(
                one.estimator, figure(one.error), figure(one.skill, digits=2), gains, verdict
            )
        console.print("", table, "")


def _printable(text: str) -> str:
    """A file's control characters must not reach the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _moment(time: float, zone: str | None) -> str:
    """Small numbers count from the start of a test, and not from 1970."""
    if time < 1e8:
        return f"{time:.10g} s"
    local = UTC if zone in (None, "UTC") else ZoneInfo(zone)
    return f"{datetime.fromtimestamp(time, local):%Y-%m-%d %H:%M:%S %Z}"


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts.items())
