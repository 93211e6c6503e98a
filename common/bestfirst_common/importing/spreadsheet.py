"""Reading a CSV file as a spreadsheet saves it. Every cell stays text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from bestfirst_common.catalog.checks import MAX_SPREADSHEET_BYTES
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.options import composed

ID_COLUMNS = ("id", "object id", "object number", "accession number", "inventory number", "object")
PHOTO_COLUMNS = ("photo", "photos", "file", "files", "filename", "file name", "image", "images")
TAG_COLUMNS = ("tags", "tag")
TITLE_LINES = 50  # how far down the header may be
_DELIMITERS = ",;\t|"
_INVISIBLE = str.maketrans("\xa0", " ", "\0\ufeff")  # left by pasting, and by fixed-width exports
_KEPT_AS_TEXT = re.compile(r'="(.*)"')  # how exports keep a spreadsheet from making 007 a 7


@dataclass(frozen=True)
class Spreadsheet:
    """A CSV file with a row for each object, or for each photo."""

    path: Path
    id_column: str | None = None
    photo_column: str | None = None
    encoding: str | None = None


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
    text = _read_text(sheet)
    if not text.strip():
        raise RequestError(f"{sheet.path} is empty: save the spreadsheet again.")
    id_names = (_plain(sheet.id_column),) if sheet.id_column else ID_COLUMNS
    delimiter, skipped, header = _find_header(text, id_names, sheet.path)
    keys = [" ".join(cell.lower().split()) for cell in header]
    if repeated := next((key for key, n in Counter(keys).items() if key and n > 1), None):
        raise RequestError(f"{sheet.path} has two columns named {repeated!r}: rename one.")
    id_at = _column(header, id_names)
    photo_at, tags_at = _photo_column(sheet, header), _column(header, TAG_COLUMNS)
    assert id_at is not None
    kept = [at for at, key in enumerate(keys) if key and at not in (id_at, photo_at, tags_at)]
    table = Table(names_photos=photo_at is not None)
    for line, cells in _rows(text, delimiter, skipped, sheet.path):
        if any(cells[len(header) :]):
            raise RequestError(
                f"Line {line} of {sheet.path} has more cells than the header: name every "
                f"column, and put quotes around a value that holds {delimiter!r}."
            )
        cells += [""] * (len(header) - len(cells))
        if not any(cells) or cells == header:
            continue
        if not cells[id_at]:
            table.lines_without_id.append(line)
            continue
        table.unnamed_columns.update(at + 1 for at, k in enumerate(keys) if cells[at] and not k)
        photos = "" if photo_at is None else cells[photo_at]
        tags = None if tags_at is None else cells[tags_at]
        table.rows.append(Row(line, cells[id_at], photos, tags, {keys[i]: cells[i] for i in kept}))
    return table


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


def _find_header(text: str, id_names: tuple[str, ...], path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, the lines up to the header's end, and the header."""
    found = []
    top = list(islice(io.StringIO(text, newline=None), TITLE_LINES))
    for delimiter in _DELIMITERS:
        reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for cells in ([_cell(cell) for cell in row] for row in reader):
                if _column(cells, id_names) is not None:
                    found.append((delimiter, reader.line_num, cells))
                    if sum(map(bool, cells)) > 1:  # a lone "Object" may be a title
                        break
    if not found:
        raise RequestError(
            f"{path} has no column named {id_names[0]!r}: say which holds the ids with --id-column."
        )
    return max(found, key=lambda one: sum(map(bool, one[2])))


def _rows(text: str, delimiter: str, skipped: int, path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(text, newline=None), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if any(row):  # a spreadsheet may save a million empty rows
                yield line, [_cell(cell) for cell in row]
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
