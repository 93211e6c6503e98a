"""The cells of an .xlsx or .ods workbook, as text that reads as the spreadsheet shows it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from bestfirst_common.catalog.checks import MAX_SPREADSHEET_BYTES
from bestfirst_common.importing.cell_formats import as_shown
from bestfirst_proto.errors import LimitError, RequestError

MAX_CELLS = 10_000_000  # a few bytes of a workbook can stand for any number of cells
MAX_COLUMNS = 16_384  # as in Excel and LibreOffice

Lines = Iterator[tuple[int, list[str]]]
"""Each row that holds something, with its number."""
_Worksheets = Iterator[tuple[str, Lines]]

_ROWS = "descendant::table:table-row"  # also those in a group, or in the heading to print
_CELLS = "table:table-cell | table:covered-table-cell"


def read_workbook(path: Path) -> dict[str, list[tuple[int, list[str]]]]:
    """The rows of each worksheet that is not hidden, by its name."""
    too_large = LimitError(f"{path} is too large for a workbook: split it, or save it as CSV.")
    worksheets: dict[str, list[tuple[int, list[str]]]] = {}
    cell_count = 0
    try:
        with ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        if sum(part.file_size for part in parts) > MAX_SPREADSHEET_BYTES:
            raise too_large
        for name, lines in READERS[path.suffix.lower()](path):
            worksheets[name] = []
            for number, cells in lines:
                if (cell_count := cell_count + len(cells)) > MAX_CELLS:
                    raise too_large
                if any(cells):
                    worksheets[name].append((number, cells))
    except LimitError:
        raise
    except Exception as error:  # the libraries pass on whatever a damaged file makes them hit
        if isinstance(error, OSError) and error.strerror:
            raise RequestError(f"Cannot read {path}: {error.strerror}.") from None
        raise RequestError(
            f"{path} is damaged, has a password or is no {path.suffix} workbook: save it again, "
            "without a password."
        ) from None
    return worksheets


def _excel_worksheets(path: Path) -> _Worksheets:
    from openpyxl import load_workbook

    # It warns of every feature that it would drop when saving, which we never do.
    warnings.filterwarnings("ignore", module="openpyxl")
    with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        for worksheet in book.worksheets:
            if worksheet.sheet_state == "visible":
                yield worksheet.title, _excel_lines(worksheet)


def _excel_lines(worksheet: Any) -> Lines:
    worksheet.reset_dimensions()  # some programs state a wrong size, and rows would be lost
    for number, row in enumerate(worksheet.iter_rows(), 1):
        cells = ["" if c.value is None else as_shown(c.value, c.number_format) for c in row]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells or [""]


def _open_document_worksheets(path: Path) -> _Worksheets:
    from odfdo import Document

    document = Document(path)
    for table in document.body.tables:
        style: Any = document.get_style("table", table.style) if table.style else None
        if ((style and style.get_properties()) or {}).get("table:display") != "false":
            yield table.name or "", _open_document_lines(table)


def _open_document_lines(table: Any) -> Lines:
    """A row or cell may stand for many. The empty ones that fill a sheet are never spelled out."""
    number = 1
    for row in table.get_elements(_ROWS):
        cells: list[str] = []
        column = 0
        for cell in row.get_elements(_CELLS):
            count = cell.repeated or 1
            # Its own paragraphs only: a comment's lie deeper.
            if text := "\n".join(line.inner_text for line in cell.get_elements("text:p")):
                if column + count > MAX_COLUMNS:
                    raise ValueError("too many columns")
                cells += [""] * (column - len(cells)) + [text] * count
            column += count
        count = row.repeated or 1
        if cells:
            yield from ((number + copy, cells) for copy in range(count))
        number += count


READERS: dict[str, Callable[[Path], _Worksheets]] = {
    ".xlsx": _excel_worksheets,
    ".xlsm": _excel_worksheets,
    ".ods": _open_document_worksheets,
}
