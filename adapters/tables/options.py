"""What the user can say about a file that does not tell it itself."""

from dataclasses import dataclass

SECONDS_PER_UNIT = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
SPREADSHEET_DAYS = "excel"
DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = ("point", "comma")
NO_TIME = "none"


@dataclass(frozen=True)
class FileOptions:
    """Each field is the option of `duhamel replay` with the same name."""

    encoding: str = "utf-8-sig"
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    long: list[str] | None = None
    good: list[str] | None = None
    decimal: str | None = None
    time: list[str] | None = None
    time_unit: str | None = None
    time_format: str | None = None
    date_order: str | None = None
    timezone: str = "UTC"
