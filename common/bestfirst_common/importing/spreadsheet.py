"""Reading a CSV file or a workbook, as a spreadsheet saves it. Every cell stays text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from bestfirst_common.catalog.checks import MAX_SPREADSHEET_BYTES
from bestfirst_common.importing.workbooks import READERS, Lines, read_workbook
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.options import composed

ID_COLUMNS = ("id", "object id", "object number", "accession number", "inventory number", "object")
PHOTO_COLUMNS = ("photo", "photos", "file", "files", "filename", "file name", "image", "images")
TAG_COLUMNS = ("tags", "tag")
SUFFIXES = (".csv", ".tsv", *READERS)
OTHER_SUFFIXES = (".xls", ".xlsb", ".numbers")  # workbooks that cannot be read
TITLE_LINES = 50  # how far down the header may be
_DELIMITERS = ",;\t|"
_INVISIBLE = str.maketrans("\xa0", " ", "\0\ufeff")  # left by pasting, and by fixed-width exports
_KEPT_AS_TEXT = re.compile(r'="(.*)"')  # how exports keep a spreadsheet from making 007 a 7


@dataclass(frozen=True)
class Spreadsheet:
    """A CSV file or a workbook, with a row for each object, or for each photo."""

    path: Path
    id_column: str | None = None
    photo_column: str | None = None
    encoding: str | None = None
    worksheet: str | None = None


@dataclass(frozen=True)
class Row:
    line: int
    id: str
    photos: str
    tags: str | None
    fields: dict[str, str]


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    names_photos: bool = False
    lines_without_id: list[int] = field(default_factory=list)
    unnamed_columns: set[int] = field(default_factory=set)
    """Those that hold values, counted from 1."""


def read_table(sheet: Spreadsheet) -> Table:
    id_names = (_plain(sheet.id_column),) if sheet.id_column else ID_COLUMNS
    if (suffix := sheet.path.suffix.lower()) in OTHER_SUFFIXES:
        raise RequestError(f"{sheet.path} is a {suffix} file: save it as .xlsx, .ods or CSV.")
    header, lines = (_workbook_lines if suffix in READERS else _csv_lines)(sheet, id_names)
    keys = [" ".join(cell.lower().split()) for cell in header]
    if repeated := next((key for key, n in Counter(keys).items() if key and n > 1), None):
        raise RequestError(f"{sheet.path} has two columns named {repeated!r}: rename one.")
    id_at = _column(header, id_names)
    photo_at, tags_at = _photo_column(sheet, header), _column(header, TAG_COLUMNS)
    assert id_at is not None
    kept = [at for at, key in enumerate(keys) if key and at not in (id_at, photo_at, tags_at)]
    table = Table(names_photos=photo_at is not None)
    for line, cells in lines:
        cells += [""] * (len(header) - len(cells))
        if not any(cells) or cells == header:
            continue
        if not cells[id_at]:
            table.lines_without_id.append(line)
            continue
        filled = (at for at, cell in enumerate(cells) if cell)
        table.unnamed_columns.update(at + 1 for at in filled if at >= len(keys) or not keys[at])
        photos = "" if photo_at is None else cells[photo_at]
        tags = None if tags_at is None else cells[tags_at]
        table.rows.append(Row(line, cells[id_at], photos, tags, {keys[i]: cells[i] for i in kept}))
    return table


def _workbook_lines(sheet: Spreadsheet, id_names: tuple[str, ...]) -> tuple[list[str], Lines]:
    """The header and the rows below it, of the one worksheet that has a column of ids."""
    worksheets = read_workbook(sheet.path)
    chosen = [name for name in worksheets if _plain(sheet.worksheet or name) == _plain(name)]
    if sheet.worksheet and not chosen:
        raise RequestError(
            f"{sheet.path} has no worksheet {sheet.worksheet!r}: it has {', '.join(worksheets)}."
        )
    tops = {name: _headers(worksheets[name][:TITLE_LINES], id_names) for name in chosen}
    headers = {name: max(found, key=_width) for name, top in tops.items() if (found := list(top))}
    if not headers:
        raise _no_ids(sheet.path, id_names)
    if len(headers) > 1:
        raise RequestError(
            f"{sheet.path} has ids on several worksheets ({', '.join(headers)}): say which to "
            "read with --worksheet."
        )
    [(name, (top, header))] = headers.items()
    below = (row for row in worksheets[name] if row[0] > top)
    return header, ((line, [_cell(cell) for cell in cells]) for line, cells in below)


def _csv_lines(sheet: Spreadsheet, id_names: tuple[str, ...]) -> tuple[list[str], Lines]:
    """The header and the rows below it, by the delimiter that gives the widest header."""
    text = _read_text(sheet)
    if not text.strip():
        raise RequestError(f"{sheet.path} is empty: save the spreadsheet again.")
    found = []
    top = list(islice(io.StringIO(text, newline=None), TITLE_LINES))
    for delimiter in _DELIMITERS:
        reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for candidate in _headers(((reader.line_num, row) for row in reader), id_names):
                found.append((delimiter, candidate))
    if not found:
        raise _no_ids(sheet.path, id_names)
    delimiter, (skipped, header) = max(found, key=lambda one: _width(one[1]))
    return header, _rows(text, delimiter, skipped, len(header), sheet.path)


def _read_text(sheet: Spreadsheet) -> str:
    try:
        if sheet.path.stat().st_size > MAX_SPREADSHEET_BYTES:
            raise LimitError(f"{sheet.path} is over {MAX_SPREADSHEET_BYTES >> 20} MB: split it.")
        data = sheet.path.read_bytes()
        return data.decode(sheet.encoding or json.detect_encoding(data))
    except OSError as error:
        raise RequestError(f"Cannot read {sheet.path}: {error.strerror}.") from None
    except UnicodeError:
        raise RequestError(
            f"{sheet.path} is not {sheet.encoding or 'UTF-8'} text: save it as CSV UTF-8, or name "
            "its encoding, as in --encoding cp1252."
        ) from None
    except LookupError:
        raise RequestError(f"There is no encoding {sheet.encoding!r}: try cp1252.") from None


def _headers(top: Iterable[tuple[int, list[str]]], id_names: tuple[str, ...]) -> Lines:
    """The lines that may be the header."""
    for line, row in top:
        cells = [_cell(cell) for cell in row]
        if _column(cells, id_names) is not None:
            yield line, cells
            if _width((line, cells)) > 1:  # a lone "Object" may be a title
                return


def _width(line: tuple[int, list[str]]) -> int:
    return sum(map(bool, line[1]))


def _no_ids(path: Path, id_names: tuple[str, ...]) -> RequestError:
    return RequestError(
        f"{path} has no column named {id_names[0]!r}: say which holds the ids with --id-column."
    )


def _rows(text: str, delimiter: str, skipped: int, width: int, path: Path) -> Lines:
    lines = islice(io.StringIO(text, newline=None), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if any(row):  # a spreadsheet may save a million empty rows
                cells = [_cell(cell) for cell in row]
                if any(cells[width:]):
                    raise RequestError(
                        f"Line {line} of {path} has more cells than the header: name every "
                        f"column, and put quotes around a value that holds {delimiter!r}."
                    )
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise RequestError(
            f"Cannot read line {line} of {path} ({error}): check its quotes."
        ) from None


def _photo_column(sheet: Spreadsheet, header: list[str]) -> int | None:
    if sheet.photo_column is None:
        return _column(header, PHOTO_COLUMNS)
    if not sheet.photo_column:
        return None
    if (at := _column(header, (_plain(sheet.photo_column),))) is None:
        raise RequestError(
            f"{sheet.path} has no column named {sheet.photo_column!r}: it has {', '.join(header)}."
        )
    return at


def _column(header: list[str], names: tuple[str, ...]) -> int | None:
    plain = [_plain(cell) for cell in header]
    return next((plain.index(name) for name in names if name in plain), None)


def _plain(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", composed(heading).casefold()))


def _cell(text: str) -> str:
    text = composed(text.translate(_INVISIBLE))
    return kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(text)) else text
