"""InfluxDB's CSV: the annotated kind, and that of `influx -format csv`.

A file may hold several tables, each under a header of its own.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import NamedTuple

from ..meanings import BAD_WORDS, QUALITY, letters, number
from .series_exports import Aliases, Export, Reading, Rows

# Columns that are neither a tag nor a field.
FLUX_COLUMNS = ("", "result", "table", "_start", "_stop", "_time", "_measurement", "_field")
SHELL_COLUMNS = ("name", "tags", "time")
SHELL_TIME = re.compile(r"\d{10,19}$|\d{4}-\d\d-\d\dT")
TAG_PAIR = re.compile(r"((?:\\.|[^,=])+)=((?:\\.|[^,])+)")  # A space or a comma is escaped.
TELLING_ROWS = 200  # Of a table, that tell its tags from its fields. The first may be odd.


def _is_flux_header(row: list[str]) -> bool:
    return "_time" in row and any(name in row for name in ("_value", "_measurement", "table"))


def _is_shell_header(row: list[str]) -> bool:
    return row[:2] == ["name", "time"] or row[:3] == ["name", "tags", "time"]


def _recognises(head: list[list[str]]) -> bool:
    for header, row in pairwise(head):
        if _is_flux_header(header):
            return True
        if _is_shell_header(header):
            # Other programs' lists of readings begin alike, and their quality must count.
            has_quality = any(QUALITY.fullmatch(letters(name)) for name in header)
            is_list = has_quality and "value" in header
            time = "".join(row[header.index("time") :][:1])
            return bool(SHELL_TIME.match(time)) and not is_list
    return False


class _Heading(NamedTuple):
    names: list[str]
    grouping: list[int]  # The columns that `#group` marks as telling series apart.


class _Table:
    def __init__(self, heading: _Heading, first_rows: list[list[str]], aliases: Aliases) -> None:
        header = heading.names
        is_flux = _is_flux_header(header)
        reserved = FLUX_COLUMNS if is_flux else SHELL_COLUMNS
        free = [i for i, name in enumerate(header) if name and name not in reserved]
        if "_value" in header:
            self._fields = [header.index("_value")]
        else:  # Where nothing marks the tags, they are text.
            unmarked = [i for i in free if i not in heading.grouping]
            self._fields = [i for i in unmarked if not _holds_text([row[i] for row in first_rows])]
        self._tags = [i for i in free if i not in self._fields]
        self._time = header.index("_time" if is_flux else "time")
        naming = ("_measurement", "_field") if is_flux else ("name", "tags")
        self._keys = self._tags + [header.index(name) for name in naming if name in header]
        self._header = header
        self._aliases = aliases
        self._names: dict[tuple[str, ...], list[str]] = {}  # Of each series' fields.

    def readings(self, line: int, row: list[str]) -> Iterator[Reading]:
        key = tuple(map(row.__getitem__, self._keys))
        if key not in self._names:
            self._names[key] = [self._name(row, place) for place in self._fields]
        for place, name in zip(self._fields, self._names[key], strict=True):
            if row[place]:
                yield line, row[self._time], name, row[place]

    def _name(self, row: list[str], place: int) -> str:
        """The measurement, the tags' values and the field, as in oven/north/temp."""
        cells = {self._header[i]: row[i] for i in self._keys}
        tags = {self._header[i]: row[i] for i in self._tags if row[i]}
        if _is_shell_header(self._header):
            measurement = cells["name"]
            for pair in TAG_PAIR.findall(cells.get("tags", "")):
                key, value = (re.sub(r"\\(.)", r"\1", part) for part in pair)
                tags[key] = value
        else:
            measurement = cells.get("_measurement", "")
        field = cells.get("_field") or self._header[place].removeprefix("_")
        owners = list(filter(None, [measurement, *(tags[key] for key in sorted(tags))]))
        name = "/".join([*owners, field])
        if "domain" in tags and "entity_id" in tags:  # Written by Home Assistant.
            owners.append(f"{tags['domain']}.{tags['entity_id']}")
        series = ",".join([measurement, *(f"{key}={tags[key]}" for key in sorted(tags))])
        qualified = (f"{owner}{mark}{field}" for owner in owners for mark in "./")
        self._aliases[name] = {field, f"{series}/{field}", *owners, *qualified}
        return name


def _holds_text(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return 2 * sum(map(_is_text, filled)) > len(filled)


def _is_text(cell: str) -> bool:
    is_missing = cell.lower() in ("", "nan", "null") or BAD_WORDS.fullmatch(cell.lower())
    return not is_missing and math.isnan(number(cell))


def _readings(rows: Rows, aliases: Aliases) -> Iterator[Reading]:
    for heading, body in groupby(_under_headers(rows), key=itemgetter(0)):
        first = list(islice(body, TELLING_ROWS))
        table = _Table(heading, [row for *_, row in first], aliases)
        for _, line, row in chain(first, body):
            yield from table.readings(line, row)


def _under_headers(rows: Rows) -> Iterator[tuple[_Heading, int, list[str]]]:
    """Each row of data, with its header and its line."""
    heading = None
    grouping: list[int] = []
    for line, row in rows:
        if _is_flux_header(row) or _is_shell_header(row):
            heading = _Heading(row, grouping)
            grouping = []
        elif row[:1] == ["#group"]:
            grouping = [place for place, cell in enumerate(row) if cell.lower() == "true"]
        elif heading and any(row) and not row[0].startswith("#"):
            yield heading, line, row + [""] * (len(heading.names) - len(row))


INFLUXDB = Export("InfluxDB's export", "time", _recognises, _readings)
