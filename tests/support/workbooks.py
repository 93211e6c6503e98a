"""Writing workbooks."""

from openpyxl import Workbook


def write_xlsx(path, **worksheets):
    """A cell is a value, or a value and its format's code."""
    book = Workbook()
    book.remove(book.active)
    for name, rows in worksheets.items():
        worksheet = book.create_sheet(name)
        worksheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                worksheet.cell(number, column, value).number_format = code
    book.save(path)
    return path
