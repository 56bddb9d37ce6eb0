"""Home Assistant's history. A thermostat's attributes stand in further columns."""

from collections.abc import Iterator

from ..meanings import letters
from .series_exports import Aliases, Export, Reading, Rows

COLUMNS = ("entityid", "state", "lastchanged")  # As their `letters`.
TITLE_ROWS = 20  # That someone may have put above the header.
OUT_OF_REACH = ("unavailable", "unknown")


def _is_header(row: list[str]) -> bool:
    return set(COLUMNS) <= set(map(letters, row))


def _readings(rows: Rows, aliases: Aliases) -> Iterator[Reading]:
    rows = iter(rows)
    header = next(row for _, row in rows if _is_header(row))
    places = [list(map(letters, header)).index(column) for column in COLUMNS]
    attributes = [(i, name) for i, name in enumerate(header) if name and i not in places]
    for line, row in rows:
        row += [""] * (len(header) - len(row))
        entity, state, time = (row[place] for place in places)
        if not entity or not time or row == header:
            continue
        yield line, time, entity, state
        for place, attribute in attributes:
            name = f"{entity}.{attribute}"
            if row[place]:
                aliases.setdefault(name, {attribute})
                yield line, time, name, row[place]
            elif state in OUT_OF_REACH and name in aliases:  # Or its last value would be held.
                yield line, time, name, state


HOME_ASSISTANT = Export(
    name="Home Assistant's history",
    time_column="last_changed",
    recognises=lambda head: any(map(_is_header, head[:TITLE_ROWS])),
    readings=_readings,
)
