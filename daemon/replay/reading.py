"""Reads a model's record from a file, and puts it on the time grid."""

from collections.abc import Iterator
from datetime import UTC
from zoneinfo import ZoneInfo

from ...adapters.errors import UserError
from ...adapters.stamps import LATEST, read_stamp
from ...adapters.tables.names import Wanted
from ...adapters.tables.reader import TableFile
from ...adapters.tables.table import Span, Table
from ..config.columns import Column, columns
from ..config.types import Model
from ..engine.grid import Grid, Rows
from .options import ReplayOptions
from .rebuilding import Rebuilt, rebuild

READINGS_PER_BLOCK = 1 << 16


def read_record(source: TableFile, model: Model, options: ReplayOptions) -> Rebuilt:
    """Within the spans of --only and --skip. The period is None if it is still to be found."""
    period = options.model_options.period or model.period
    table = source.read(wanted_by(model, options), period)
    table, period = rebuild(table, model, period or None)
    only = [_span(text, table.zone) for text in options.only]
    skipped = [_span(text, table.zone) for text in options.skip]
    return Rebuilt(table.within(only, skipped), period)


def wanted_by(model: Model, options: ReplayOptions) -> list[Wanted]:
    return [_wanted(column, configured=bool(options.config)) for column in columns(model)]


def rows_of(table: Table, grid: Grid) -> Iterator[Rows]:
    """The clock stands still, so a row waits for all that the file has for it."""
    for readings in table.readings(READINGS_PER_BLOCK):
        yield from grid.feed(readings, 0)
    yield from grid.flush()


def _wanted(column: Column, configured: bool) -> Wanted:
    """The signal's name comes first, because many signals may share a field such as `value`."""
    topic = column.signal.topic
    field = column.signal.field
    names = [name for name in (column.name, field, topic) if name] if configured else [topic]
    return Wanted(names, source=(topic, field), words=column.words)


def _span(text: str, zone: str | None) -> Span:
    """From FROM..TO, where either end may be left open."""
    local = ZoneInfo(zone) if zone and zone != "UTC" else UTC
    try:
        start, end = map(str.strip, text.split(".."))
        return Span(
            start=read_stamp(start, local) if start else -LATEST,
            end=read_stamp(end, local) if end else LATEST,
        )
    except ValueError:
        example = "2026-03-02T10:00..2026-03-02T12:00" if zone else "100..250"
        raise UserError(f"{text!r} is not a span of time. Write it like {example}.") from None
