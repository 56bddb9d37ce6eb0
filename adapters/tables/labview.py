"""LabVIEW's measurement files (.lvm).

They come in segments, each of which may have a header. The times stand in one column, in one
before each channel, or only in the header, as a start and a step.
"""

import math
from collections.abc import Iterator
from datetime import datetime

from ..errors import UserError
from ..meanings import number
from .series_exports import Aliases, Export, Reading, Rows

X_COLUMN = "X_Value"

type Settings = dict[str, list[str]]  # The rows of a header, by their first cell.


class _Channel:
    def __init__(self, name: str) -> None:
        self.name = name
        self._first_began: datetime | None = None
        self._latest = -math.inf

    def begin_segment(self, settings: Settings, column: int, x_column: int) -> None:
        def setting(key: str) -> str:
            # Some files give it for the first channel alone.
            cells = settings.get(key, [])
            return next((cells[i] for i in (column, 1) if i < len(cells) and cells[i]), "")

        self.column = column
        self._x_column = x_column
        self._start = number(setting("X0") or 0)
        self._step = number(setting("Delta_X"))
        # This is what LabVIEW writes for single values, whose period it does not know.
        self._step_is_default = setting("Samples") == "1" and self._step == 1
        self._began = _moment(setting("Date"), setting("Time"))
        self._first_began = self._first_began or self._began
        self._count = 0
        self._offset = 0.0

    def seconds(self, row: list[str]) -> float:
        if row[self._x_column]:
            x = number(row[self._x_column])
        elif self._step > 0 and not (self._count and self._step_is_default):
            x = self._start + self._count * self._step
        else:
            raise UserError("it does not tell its period. Give --time none and --period.")
        if not self._count and x <= self._latest:  # This segment counts from its own start.
            if self._began and self._first_began and self._began > self._first_began:
                self._offset = (self._began - self._first_began).total_seconds()
            else:
                self._offset = self._latest + self._step - x
        self._count += 1
        self._latest = x + self._offset
        return self._latest


def _moment(date: str, clock: str) -> datetime | None:
    try:
        return datetime.fromisoformat(f"{date.replace('/', '-')}T{clock}")
    except ValueError:
        return None


def _readings(rows: Rows, _: Aliases) -> Iterator[Reading]:
    settings: Settings = {}
    known: dict[str, _Channel] = {}
    channels: list[_Channel] = []
    width = 0
    in_special_block = False
    for line, row in rows:
        if row and row[0] == X_COLUMN:
            channels = _begin_segment(row, settings, known)
            width = len(row)
        elif row and (row[0][:1].isalpha() or row[0].startswith("***")):
            settings[row[0]] = row
            if row[0].endswith("_Special***"):  # Such a block holds a program's own notes.
                in_special_block = row[0] == "***Start_Special***"
        elif any(row) and not in_special_block:
            row += [""] * (width - len(row))
            for channel in channels:
                if value := row[channel.column]:
                    yield line, f"{channel.seconds(row):.6f}", channel.name, value.replace(",", ".")


def _begin_segment(
    names: list[str], settings: Settings, known: dict[str, _Channel]
) -> list[_Channel]:
    channels: list[_Channel] = []
    x_column = 0
    for column, name in enumerate(names):
        if name == X_COLUMN:
            x_column = column
        elif name and name != "Comment":
            if names.count(name) > 1:
                name = f"{name} ({column + 1})"
            channels.append(known.setdefault(name, _Channel(name)))
            channels[-1].begin_segment(settings, column, x_column)
    return channels


def _recognises(head: list[list[str]]) -> bool:
    first_cells = {row[0] for row in head if row}
    return {"LabVIEW Measurement", X_COLUMN} <= first_cells


LABVIEW = Export("LabVIEW's measurements", "seconds", _recognises, _readings)
