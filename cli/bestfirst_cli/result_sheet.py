"""Results as CSV, in which a spreadsheet neither runs nor converts anything that users wrote."""

import csv
import json
import re
from typing import Any, TextIO

from bestfirst_cli.terminal import printable
from bestfirst_proto.scope import TITLE
from bestfirst_proto.updates import Update

COLUMNS = (
    *("photo", "verdict", "confidence", "object", "title", "score", "ties", "also_in_view"),
    *("bytes_sent", "metadata", "error"),
)

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_FORMULA = re.compile(r"\s*['=+\-@＝＋－＠]")  # noqa: RUF001 (East Asian Excel takes these too)
# A number, date, time or truth value: 007 would become 7, 1987.10 1987.1, and 3-4 a day in spring.
_VALUE = re.compile(
    rf"true|false|(?=.*\d)({_MONTH}|[ap]m|(?<=\d)[et]|[\d\s.,:/%()$€£¥+-])+", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")  # a longer one is shown with an exponent
_LONGEST_VALUE = 40
_LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units


class ResultSheet:
    """Writes a row as each result comes, so an interrupted run keeps those it had."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._writer = csv.DictWriter(file, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
        file.write("\ufeff")  # without it, Excel takes UTF-8 for the system's own encoding
        self._writer.writeheader()

    def add(self, photo: str, result: Update) -> None:
        metadata = result.metadata
        others = [found.object or "" for found in result.objects[1:]] if result.object else []
        self._write(
            photo=photo,
            verdict=result.verdict,
            confidence=result.confidence,
            object=result.object,
            title=next((str(metadata[key]) for key in metadata if key.casefold() == TITLE), None),
            score=result.score,
            ties=" | ".join(result.ties),
            also_in_view=" | ".join(others),
            bytes_sent=result.bytes_sent,
            metadata=_as_json(metadata) if metadata else None,
            error=result.error,
        )

    def add_failure(self, photo: str, error: Exception) -> None:
        self._write(photo=photo, verdict="failed", error=str(error))

    def _write(self, **row: str | float | None) -> None:
        self._writer.writerow(
            {name: as_cell(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        )
        self._file.flush()


def _as_json(metadata: dict[str, Any]) -> str:
    """With JSON's own escapes where there are control characters, so that it stays JSON."""
    text = json.dumps(metadata, ensure_ascii=False)
    return text if printable(text) == text else json.dumps(metadata)


def as_cell(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula or change it."""
    text = printable(text)
    if len(units := text.encode("utf-16-le")) >= 2 * _LONGEST_CELL:
        text = units[: 2 * (_LONGEST_CELL - 2)].decode("utf-16-le", "ignore") + "…"
    is_value = len(text) <= _LONGEST_VALUE and _VALUE.fullmatch(text)
    is_changed = is_value and not _WHOLE_NUMBER.fullmatch(text)
    return f"'{text}" if is_changed or _FORMULA.match(text) else text
