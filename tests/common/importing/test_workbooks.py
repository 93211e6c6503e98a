from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from odfdo import Document, Element

from bestfirst import RequestError
from bestfirst_common.importing import workbooks
from bestfirst_common.importing.spreadsheet import Spreadsheet, read_table
from bestfirst_proto.errors import LimitError
from tests.support.workbooks import write_xlsx

CELLS = [
    ["Object"],
    [],
    [None, "Object ID", "Title", "Room"],
    [None, (7, "000"), "Crème  brûlée", 4],
    [],
    [None, (1987.1, "0.00"), "Two\nlines", "Two\nlines", "a stray note"],
]
ROWS = [
    (4, "007", {"title": "Crème  brûlée", "room": "4"}),
    (6, "1987.10", {"title": "Two\nlines", "room": "Two\nlines"}),
]


def cell(*lines, value=None, repeated=1, comment=""):
    kind = f'office:value-type="float" office:value="{value}"' if value else ""
    note = comment and f"<office:annotation><text:p>{comment}</text:p></office:annotation>"
    text = "".join(f"<text:p>{line}</text:p>" for line in lines)
    repeats = f'table:number-columns-repeated="{repeated}"'
    return f"<table:table-cell {kind} {repeats}>{note}{text}</table:table-cell>"


def row(*cells, repeated=1):
    repeats = f'table:number-rows-repeated="{repeated}"'
    return f"<table:table-row {repeats}>{''.join(cells)}{cell(repeated=16000)}</table:table-row>"


def write_ods(path, *rows):
    document = Document("spreadsheet")
    document.body.clear()
    table = f'<table:table table:name="Objects">{"".join(rows)}</table:table>'
    document.body.append(Element.from_tag(table))
    document.save(path)
    return path


def read(path, **options):
    return [(r.line, r.id, r.fields) for r in read_table(Spreadsheet(path, **options)).rows]


def test_an_excel_workbook_reads_as_its_cells_show(tmp_path):
    path = write_xlsx(tmp_path / "A.XLSX", notes=[["Ask Ida"]], hidden=[["id"], [1]], all=CELLS)
    assert read(path) == ROWS
    assert read_table(Spreadsheet(path)).unnamed_columns == {5}


def test_an_open_document_workbook_reads_as_its_cells_show(tmp_path):
    path = write_ods(
        tmp_path / "a.ods",
        row(cell("Object")),
        row(),
        f"<table:table-header-rows>{row(cell(), *map(cell, CELLS[2][1:]))}"
        "</table:table-header-rows>",
        row(
            cell(),
            cell("007", value=7, comment="Check this"),
            cell("<text:span>Crème</text:span> <text:s/>brûlée"),
            cell("4", value=4),
        ),
        row(),
        row(cell(), cell("1987.10", value=1987.1), cell("Two", "lines", repeated=2)),
        row(repeated=1_048_570),
    )
    assert read(path) == ROWS


def test_of_several_worksheets_with_ids_one_must_be_named(tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", Loans=[["id"], ["a"]], Own=CELLS)
    with pytest.raises(RequestError, match=r"Loans, Own.*--worksheet"):
        read(path)
    with pytest.raises(RequestError, match="it has Loans, Own"):
        read(path, worksheet="Gifts")
    assert read(path, worksheet="own") == ROWS


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "a.xls"])
def test_a_file_that_is_no_workbook_is_refused_with_the_cure(tmp_path, name):
    (path := tmp_path / name).write_text("id,title\n")
    with pytest.raises(RequestError, match="save it"):
        read(path)
    with ZipFile(path, "w") as archive:
        archive.writestr("content.xml", "<")
    with pytest.raises(RequestError, match="save it"):
        read(path)


def test_a_small_file_that_stands_for_a_huge_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_SPREADSHEET_BYTES", 2**20)
    path = write_ods(tmp_path / "a.ods", row(cell("id", repeated=10_000), repeated=10**9))
    with pytest.raises(LimitError, match="too large"):
        read(path)
    with ZipFile(path := tmp_path / "a.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2**21)
    with pytest.raises(LimitError, match="too large"):
        read(path)
