import re
import sys
import zipfile

import pytest
import xlsxwriter

from duhamel.adapters.errors import UserError
from duhamel.adapters.tables import workbooks

ROWS = [("time", "u", "y"), (0, 1.5, 20), (10, 2.5, 21), (20, 3.5, 22)]
SHEET = "xl/worksheets/sheet1.xml"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")


@pytest.fixture
def workbook(tmp_path):
    def write(**strays):
        with xlsxwriter.Workbook(path := tmp_path / "log.xlsx") as book:
            sheets = {name: book.add_worksheet(name) for name in ("Data", "Notes")}
            sheets["Notes"].write("A1", "Oven 3")
            for number, row in enumerate(ROWS):
                sheets["Data"].write_row(number, 0, row)
            for name, cell in strays.items():
                sheets[name].write(cell, "x")
        return path

    return write


def edit_sheet(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[SHEET], count = re.subn(pattern, replacement, parts[SHEET])
    assert count == 1
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def write_ods(path, more_rows=""):
    def cell(value):
        kind = "string" if isinstance(value, str) else "float"
        given = "string-value" if kind == "string" else "value"
        return f'<table:table-cell office:value-type="{kind}" office:{given}="{value}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="Data">{rows}{more_rows}</table:table>'
        )
    return path


@pytest.mark.parametrize("dimension", [rb"\g<0>", b'<dimension ref="A1:C4"/>', b""])
def test_a_stray_cell_is_refused_whatever_the_sheet_declares(read, workbook, dimension):
    edit_sheet(path := workbook(Data="XFD1048576"), rb"<dimension [^>]*>", dimension)
    with pytest.raises(UserError, match=r"log.xlsx: sheet 'Data' is too large.*stray cell"):
        read(path)


def test_a_sheet_that_only_claims_to_be_huge_is_read(read, workbook):
    edit_sheet(path := workbook(), rb"A1:C4", b"A1:XFD1048576")
    assert list(read(path).traces[1].values) == [20, 21, 22]


def test_a_stray_cell_on_another_sheet_is_passed_by_naming_the_right_one(read, workbook):
    path = workbook(Notes="XFD1048576")
    with pytest.raises(UserError, match=r"sheet 'Notes' is too large.*--sheet"):
        read(path)
    assert list(read(path, sheet="Data").traces[1].values) == [20, 21, 22]


def test_a_sheet_of_over_a_thousand_columns_is_read(read, workbook):
    assert list(read(workbook(Data="AZZ1")).traces[1].values) == [20, 21, 22]


@pytest.mark.parametrize("column", [90, 16_383])
def test_an_open_document_with_a_stray_cell(read, tmp_path, column):
    assert list(read(write_ods(tmp_path / "log.ods")).traces[1].values) == [20, 21, 22]
    stray = (
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
        "</table:table-row><table:table-row>"
        f'<table:table-cell table:number-columns-repeated="{column}"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    with pytest.raises(UserError, match=r"one of its sheets is too large.*stray cell"):
        read(write_ods(tmp_path / "log.ods", stray))


def test_a_zip_bomb_is_not_unpacked(read, workbook, monkeypatch):
    monkeypatch.setattr(workbooks, "LEAST_UNPACKED", 1 << 20)
    edit_sheet(path := workbook(), rb"(?=</sheetData>)", b" " * (20 << 20))
    with pytest.raises(UserError, match="it unpacks to 20 MiB"):
        read(path)


def test_a_reader_that_does_not_finish_is_ended(read, workbook, monkeypatch):
    limits = workbooks.Limits(memory=1 << 30, unpacked=1 << 40, seconds=1)
    monkeypatch.setattr(workbooks, "_limits_for", lambda size: limits)
    edit_sheet(path := workbook(), rb"(?=</sheetData>)", b"<a/>" * 20_000_000)
    with pytest.raises(UserError, match="takes more than 1 s"):
        read(path)
