"""Upgrades a store of any released format: its models, its journal and what is set aside.

As in the library's migration, a step knows only its own format, and none of today's classes. The
library's parts of a snapshot carry their own format, and are upgraded when they are restored.
"""

import contextlib
import sqlite3
from typing import Any

import numpy as np

from ...estimators.core import DEFAULTS_1, FORMAT, Saved, as_array, migrate
from .packing import Damaged, pack, pack_arrays, unpack, unpack_arrays

Definition = dict[str, Any]


def upgrade(store: sqlite3.Connection, found: int) -> None:
    """In one transaction, so that the store is of one format whenever the process ends."""
    with store:
        store.execute("BEGIN")
        migrate(store, found, {1: _name_signals_and_parts})
        store.execute(f"PRAGMA user_version = {FORMAT}")


def _name_signals_and_parts(store: sqlite3.Connection) -> sqlite3.Connection:
    """Format 1 to 2."""
    store.execute("ALTER TABLE models ADD COLUMN signals BLOB")
    store.execute("ALTER TABLE aside ADD COLUMN part TEXT NOT NULL DEFAULT ''")
    number = 0
    query = "SELECT place, definition FROM models ORDER BY place"
    for place, definition in store.execute(query).fetchall():
        keys = _signal_keys_1(unpack(definition, Definition))
        signals = {key: number + offset for offset, key in enumerate(keys)}
        store.execute("UPDATE models SET signals = ? WHERE place = ?", (pack(signals), place))
        number += len(keys)
    store.execute("INSERT INTO facts VALUES ('signals', ?)", (number,))
    store.execute(
        "INSERT INTO facts SELECT 'unsent_at', (SELECT min(entry) FROM models) "
        "FROM facts WHERE key = 'unsent'"
    )
    for table in ("models", "aside"):
        for (row,) in store.execute(f"SELECT rowid FROM {table} WHERE state NOT NULL").fetchall():
            query = f"SELECT definition, state FROM {table} WHERE rowid = ?"
            definition, state = store.execute(query, (row,)).fetchone()
            with contextlib.suppress(Damaged):  # It stays unreadable, and is told of when needed.
                saved = _snapshot_2(unpack(definition, Definition), unpack_arrays(state))
                update = f"UPDATE {table} SET state = ? WHERE rowid = ?"
                store.execute(update, (pack_arrays(saved), row))
    return store


def _signal_keys_1(model: Definition) -> list[str]:
    """In the order that numbered them."""
    beside = {"enabled": model["enabled"]}
    for name, output in model["outputs"].items():
        beside[f"{name}.setpoint"] = output["setpoint"]
        beside[f"{name}.mode"] = output["mode"]
    beside["label"] = model["diagnosis"] and model["diagnosis"]["label"]
    return [
        *(f"input {name}" for name in model["inputs"]),
        *(f"output {name}" for name in model["outputs"]),
        *(f"beside {name}" for name, signal in beside.items() if signal),
    ]


def _snapshot_2(model: Definition, saved: Saved) -> Saved:
    saved["grid.legend.refusals"] = as_array("late repeated stray_time out_of_range")
    signals = len(saved["grid.names"])
    for name in ("changed", "fate", "in_vain_since", "pace", "speed", "started", "laps"):
        saved[f"grid.signal.{name}"] = np.zeros(signals, np.int64)
    for name in ("lap_stamp", "lap_arrival"):
        saved[f"grid.signal.{name}"] = np.full(signals, -(2**62))
    for name in ("evidence", "heartbeat", "last_interval", "idle_interval"):
        saved[f"grid.signal.{name}"] = np.zeros(signals, np.int64)
    saved["grid.signal.by_exception"] = np.zeros(signals, np.bool_)
    saved["grid.signal.deadband"] = np.zeros(signals)
    for name in ("centre", "reach"):
        saved[f"grid.model.{name}"] = np.zeros(1, np.int64)
    saved["grid.signal.latest_stamp"] = saved["grid.signal.newest"]
    saved["grid.signal.latest"] = np.full(signals, np.nan)
    for place, rival in enumerate(model["compare"]):
        _move(saved, f"compare.{_label_1(rival)}.", f"compare.{place}.")
    if not model["diagnosis"]:
        return saved
    for name in "state since rows told label label_rows off confidence features shares".split():  # noqa: SIM905
        saved[f"diagnosis.progress.{name}"] = saved.pop(f"diagnosis.{name}")
    del saved["diagnosis.lesson"], saved["diagnosis.health.stated"]  # The definition tells both.
    channels = saved.pop("diagnosis.channels")
    gathered = {
        name: saved.pop(f"diagnosis.health.{name}") for name in ("times", "rows", "failure")
    }
    if "diagnosis.health.monitor.calm" in saved:
        saved["diagnosis.health.channels"] = channels
    elif gathered["times"][0] != np.int64(-(2**62)):  # The healthy period has a start.
        saved |= {f"diagnosis.gathering.{name}": array for name, array in gathered.items()}
    if not model["diagnosis"]["states"]:
        return {name: a for name, a in saved.items() if not name.startswith("diagnosis.states.")}
    return saved


def _label_1(method: Definition) -> str:
    def as_tuples(value: Any) -> Any:
        return tuple(map(as_tuples, value)) if isinstance(value, list) else value

    defaults = DEFAULTS_1[method["name"]]
    options = ((key, as_tuples(value)) for key, value in method.items() if key != "name")
    changed = ", ".join(f"{key}: {value}" for key, value in options if value != defaults[key])
    return f"{method['name']} ({changed})" if changed else method["name"]


def _move(saved: Saved, old_prefix: str, new_prefix: str) -> None:
    for name in [name for name in saved if name.startswith(old_prefix)]:
        saved[new_prefix + name.removeprefix(old_prefix)] = saved.pop(name)
