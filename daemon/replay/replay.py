"""`duhamel replay`: a file through the same engine as live data."""

import contextlib
import zoneinfo
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import fields
from datetime import UTC
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from rich.console import Console
from rich.progress import Progress

from ...adapters.errors import UserError, suggestion
from ...adapters.results import Block
from ...adapters.stamps import LATEST, read_stamp
from ...adapters.tables.names import Wanted
from ...adapters.tables.options import FileOptions
from ...adapters.tables.reader import TableFile
from ...adapters.tables.replay_files import ReplayFiles
from ...adapters.tables.replay_folder import ReplayFolder
from ...adapters.tables.table import Table
from ...estimators.core import Floats
from ...estimators.options import DEFAULT, method_named
from ..config.columns import Column, columns
from ..config.reader import read_config
from ..config.types import MOST_SIGNALS, Diagnosis, Input, Mode, Model, Output, Signal
from ..engine.analyses.diagnosis import learn_health, state_names
from ..engine.engine import Engine
from ..engine.grid import Grid, Rows
from ..live.process import prepare
from ..view.report import REVIEWS, Report
from .look_ahead import Hindsight
from .summary import Tally, print_reading, print_signals, print_summary

READINGS_PER_BLOCK = 1 << 16

type Summary = Callable[[], None]  # Prints it, once the results are in their place.


def replay(arguments: Namespace) -> None:
    file: Path = arguments.file
    if arguments.timezone != "UTC" and arguments.timezone not in zoneinfo.available_timezones():
        hint = suggestion(arguments.timezone, sorted(zoneinfo.available_timezones()))
        raise UserError(f"unknown time zone {arguments.timezone!r}. {hint}")
    options = {option.name: getattr(arguments, option.name) for option in fields(FileOptions)}
    source = TableFile(file, FileOptions(**options))
    if not arguments.config and not arguments.inputs:
        print_signals(file, source.signals())
        raise UserError("choose from these with --inputs and --outputs, or give --config")
    for option in ("inputs", "outputs", "setpoint", "mode"):
        setattr(arguments, option, source.whole_names(getattr(arguments, option) or []))
    models = _from_config(arguments) if arguments.config else {file.stem: _from_options(arguments)}
    out = arguments.out or Path(f"{file.stem}-replay")
    if arguments.save_state and not arguments.config:
        raise UserError("--save-state needs --config, which names the state folder")
    places = {name: out / name if len(models) > 1 else out for name in models}
    inputs = [path for path in (file, arguments.healthy, arguments.config) if path]
    results = ReplayFolder(out, list(places.values()), inputs)
    if arguments.save_state:
        from .warm_start import check_writable

        check_writable(arguments.config)
    healthy = arguments.healthy and TableFile(arguments.healthy, FileOptions(**options))
    learnt: dict[str, Engine] = {}
    summaries: list[Summary] = []
    with results.replacing():
        for name, model in models.items():
            table = _read_table(source, model, arguments)
            print_reading(table)
            learnt[name] = engine = _engine_for(name, model, table, healthy, arguments)
            summaries.append(_replay_model(engine, table, results, places[name], file.name))
    for print_one in summaries:
        print_one()
    if arguments.save_state:
        from .warm_start import warm_start

        warm_start(arguments.config, learnt)


def _read_table(source: TableFile, model: Model, arguments: Namespace) -> Table:
    wanted = [_wanted(column, bool(arguments.config)) for column in columns(model)]
    table = source.read(wanted, arguments.period or model.period)
    return table.within(_spans(arguments.only, table.zone), _spans(arguments.skip, table.zone))


def _engine_for(
    name: str, model: Model, table: Table, healthy: TableFile | None, arguments: Namespace
) -> Engine:
    if not arguments.config:
        model = msgspec.structs.replace(model, period=arguments.period or table.period())
    if healthy and not model.diagnosis:
        model = msgspec.structs.replace(model, diagnosis=Diagnosis())
    engine = Engine({name: model}, least_pause=_row_count(table, model) // REVIEWS)
    prepare(engine.compile, Console(stderr=True).print)
    if healthy:
        _teach_health(engine, healthy, arguments)
    return engine


def _row_count(table: Table, model: Model) -> int:
    """Roughly, before the grid has made the rows."""
    start, end = table.span
    return min((end - start) // model.period + 1, table.size)


def _teach_health(engine: Engine, source: TableFile, arguments: Namespace) -> None:
    """The file needs no label: all of it is healthy."""
    model = msgspec.structs.replace(engine.models[0], diagnosis=None)
    try:
        table = source.read(
            [_wanted(c, bool(arguments.config)) for c in columns(model)], model.period
        )
        if (
            not (arguments.config or arguments.period)
            and abs(table.period() / model.period - 1) > 0.05
        ):
            raise ValueError("its rows are not as far apart as the other file's. Give --period")
        parts = [rows.part(np.flatnonzero(~rows.late)) for rows in _rows(Grid([model]), table)]
        every = Rows._make(map(np.concatenate, zip(*parts, strict=True)))
        health = learn_health(engine.models[0], every.values, every.restarts)
        engine.restore(0, engine.save(0) | health)
    except (UserError, ValueError) as error:
        raise UserError(f"cannot learn health from {arguments.healthy}: {error}") from None


def _replay_model(
    engine: Engine, table: Table, results: ReplayFolder, place: Path, source: str
) -> Summary:
    (model,) = engine.models
    errors = Console(stderr=True)
    tally = Tally(len(model.outputs))
    states = state_names(model)
    draft = results.draft_of(place)
    with (
        ReplayFiles(draft, list(model.outputs), model.horizon > 0, table.zone, states) as files,
        Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress,
    ):
        start, end = table.span
        task = progress.add_task("replaying", total=end - start)
        page = Report(engine, _row_count(table, model))
        for block, ahead in _results(engine, table, page.spacing):
            page.add(block)
            files.add_rows(block, ahead)
            tally.add(block)
            progress.update(task, completed=int(block.times.max(initial=start)) - start)
        engine.conclude(0)
        files.add_events(events := engine.take_events())
        files.write_model(report := engine.report(0))
        files.write_report(page.page(events, source, table.zone))
    standing = engine.standing(0)
    return partial(print_summary, report, standing, tally, events, place, table.zone)


def _rows(grid: Grid, table: Table) -> Iterator[Rows]:
    """The clock stands still, so a row waits for all that the file has for it."""
    for readings in table.readings(READINGS_PER_BLOCK):
        yield from grid.feed(readings, 0)
    yield from grid.flush()


def _results(engine: Engine, table: Table, at_once: int) -> Iterator[tuple[Block, Floats]]:
    hindsight = Hindsight(engine, engine.models[0])
    for rows in _rows(engine.grid, table):
        for start in range(0, len(rows.models), at_once):
            yield from hindsight.add(rows.part(slice(start, start + at_once)))
    yield from hindsight.finish()


def _spans(texts: list[str], zone: str | None) -> list[tuple[int, int]]:
    def read(text: str) -> tuple[int, int]:
        with contextlib.suppress(ValueError):
            start, end = map(str.strip, text.split(".."))
            local = zoneinfo.ZoneInfo(zone) if zone and zone != "UTC" else UTC
            return read_stamp(start, local) if start else -LATEST, read_stamp(
                end, local
            ) if end else LATEST
        example = "2026-03-02T10:00..2026-03-02T12:00" if zone else "100..250"
        raise UserError(f"{text!r} is not a span of time. Write it like {example}.")

    return list(map(read, texts))


def _wanted(column: Column, configured: bool) -> Wanted:
    """The signal's name comes first, because many signals may share a field such as `value`."""
    topic, field = column.signal.topic, column.signal.field
    names = [column.name, *filter(None, [field]), topic] if configured else [topic]
    return Wanted(names, (topic, field), column.words)


def _from_config(arguments: Namespace) -> dict[str, Model]:
    for option in (
        "inputs",
        "outputs",
        "setpoint",
        "mode",
        "enabled",
        "label",
        "states",
        "period",
        "estimator",
        "horizon",
        "feedthrough",
    ):
        if getattr(arguments, option):
            raise UserError(f"with --config, set {option} in the file and leave out --{option}")
    models = read_config(arguments.config).models
    if (name := arguments.model) is None:
        return models
    if name not in models:
        raise UserError(f"{arguments.config} has no model {name!r}. {suggestion(name, models)}")
    return {name: models[name]}


def _from_options(arguments: Namespace) -> Model:
    inputs, outputs, setpoints = arguments.inputs, arguments.outputs, arguments.setpoint
    if not inputs or not outputs or arguments.model:
        raise UserError("name the columns with --inputs and --outputs, or give --config")
    if max(len(inputs), len(outputs)) > MOST_SIGNALS:
        raise UserError(f"a model takes at most {MOST_SIGNALS} inputs and {MOST_SIGNALS} outputs")
    if max(len(setpoints), len(arguments.mode)) > len(outputs):
        raise UserError("--setpoint and --mode take one column for each output, in the same order")
    setpoint_of = {y: Signal(name) for y, name in zip(outputs, setpoints, strict=False)}
    mode_of = {y: Mode(name) for y, name in zip(outputs, arguments.mode, strict=False)}
    estimator, *rivals = arguments.estimator or [method_named(DEFAULT)]
    try:
        return Model(
            period=0,  # Found from the file.
            inputs={name: Input(name) for name in inputs},
            outputs={
                y: Output(y, setpoint=setpoint_of.get(y), mode=mode_of.get(y)) for y in outputs
            },
            estimator=estimator,
            compare=tuple(rivals),
            horizon=arguments.horizon,
            feedthrough=arguments.feedthrough,
            enabled=arguments.enabled and Signal(arguments.enabled),
            diagnosis=Diagnosis(
                label=arguments.label and Signal(arguments.label), states=tuple(arguments.states)
            )
            if arguments.label or arguments.states
            else None,
        )
    except ValueError as error:
        raise UserError(str(error)) from None
