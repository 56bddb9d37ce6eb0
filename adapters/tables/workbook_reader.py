"""The process that workbooks.py starts. Its arguments are a workbook and a Request.

It writes lines of Progress, an empty line, and then the cells as an Arrow stream.
"""

import contextlib
import io
import logging
import sys
import zipfile
from pathlib import Path

import fastexcel
import msgspec
import polars as pl

from ..errors import UserError, suggestion
from .workbooks import Limits, Progress, Request


def main() -> None:
    path = Path(sys.argv[1])
    request = msgspec.json.decode(sys.argv[2], type=Request)
    logging.disable()  # The library warns of each empty column.
    content = path.read_bytes()
    _limit_this_process(request.limits)
    try:
        _refuse_zip_bomb(content, request.limits)
        cells = _read(_open(content, path), request.sheet)
    except UserError as error:
        _tell(Progress(refusal=str(error)))
    except fastexcel.FastExcelError as error:
        _tell(Progress(damage=str(error)))
    else:
        sys.stdout.buffer.write(b"\n")
        cells.write_ipc_stream(sys.stdout.buffer)


def _limit_this_process(limits: Limits) -> None:
    if sys.platform == "win32":
        return
    import resource

    for kind, most in (
        (resource.RLIMIT_DATA, limits.memory),
        (resource.RLIMIT_CPU, limits.seconds),
        (resource.RLIMIT_CORE, 0),
    ):
        _, hard = resource.getrlimit(kind)
        with contextlib.suppress(ValueError):  # A stricter limit is set already.
            resource.setrlimit(kind, (most, hard))


def _refuse_zip_bomb(content: bytes, limits: Limits) -> None:
    """One that lies about its size meets the other limits instead."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
    except zipfile.BadZipFile:  # An .xls is no archive.
        return
    if unpacked > limits.unpacked:
        raise UserError(
            f"it unpacks to {unpacked >> 20:,} MiB, and a workbook of its size may unpack to "
            f"{limits.unpacked >> 20:,} MiB. Save the data as CSV."
        )


def _open(content: bytes, path: Path) -> fastexcel.ExcelReader:
    """From its content, a workbook opens under any extension. Only its path gives a reason."""
    try:
        return fastexcel.read_excel(content)
    except fastexcel.FastExcelError:
        return fastexcel.read_excel(path)


def _read(book: fastexcel.ExcelReader, wanted: str | None) -> pl.DataFrame:
    names = book.sheet_names
    if not names:
        raise UserError("it has no sheet")
    if wanted is not None and wanted not in names:
        raise UserError(f"there is no sheet {wanted!r}. {suggestion(wanted, names)}")

    def load(name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
        _tell(Progress(name, has_others=len(names) > 1))
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)

    candidates = (load(name, "string") for name in (names if wanted is None else [wanted]))
    sheet = max(candidates, key=lambda sheet: sheet.height * sheet.width)
    name = sheet.name
    _tell(Progress(name, has_others=len(names) > 1))
    texts = sheet.to_polars()
    del sheet  # It is the larger part of the memory.
    numbers = load(name, "float").to_polars()
    columns = map(_exact_text, texts, numbers, strict=True)
    return pl.DataFrame([column.alias(str(place)) for place, column in enumerate(columns)])


def _exact_text(text: pl.Series, number: pl.Series) -> pl.Series:
    """As text, numbers come rounded. Other cells keep their spelling, such as 1.200 or 007."""
    if number.null_count() == len(number):
        return text
    is_exact = (text.cast(pl.Float64, strict=False) == number).fill_null(True)
    return text.zip_with(is_exact, number.cast(pl.String))


def _tell(progress: Progress) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(progress) + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
