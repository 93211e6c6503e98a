"""The two spreadsheets of a labelled set: pairs of query photos, and further right answers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PureWindowsPath

from bestfirst_cli.evaluation.labelled_set import Question
from bestfirst_common.catalog.intake.spreadsheet import Row, Spreadsheet, read_table
from bestfirst_proto.errors import RequestError
from bestfirst_proto.spelling import composed

Queries = dict[str, list[Path]]
"""The query photos, by the name of their folder."""


def read_pairs(sheet: Path, queries: Queries, singles: Iterable[Question]) -> list[Question]:
    relevant = {one.photos[0]: one.relevant for one in singles}
    pairs = []
    for row in _rows(sheet, "first", "second"):
        first, second = (
            _photos(f"{row.id}/{row.fields[column]}", queries, sheet, row)[0]
            for column in ("first", "second")
        )
        pairs.append(Question("pairs", (first, second), relevant[first] | relevant[second]))
    return pairs


def read_relevant(sheet: Path, queries: Queries, objects: Collection[str]) -> dict[Path, set[str]]:
    relevant = defaultdict(set)
    for row in _rows(sheet, "query"):
        if row.id not in objects:
            raise RequestError(
                f"Line {row.line} of {sheet} names {row.id!r}, which the catalog does not have; "
                "correct it."
            )
        for path in _photos(row.fields["query"], queries, sheet, row):
            relevant[path].add(row.id)
    return relevant


def _rows(sheet: Path, *columns: str) -> list[Row]:
    remedy = f"give a UTF-8 CSV file with the columns object, {', '.join(columns)}."
    try:
        table = read_table(Spreadsheet(sheet, id_column="object", photo_column=""))
    except RequestError as error:  # its own remedy names options of `add`
        raise RequestError(f"{str(error).rpartition(': ')[0]}; {remedy}") from None
    gaps = [row.line for row in table.rows if not all(map(row.fields.get, columns))]
    if lines := gaps + table.lines_without_id:
        raise RequestError(f"Line {min(lines)} of {sheet} lacks a value; {remedy}")
    return table.rows


def _photos(cell: str, queries: Queries, sheet: Path, row: Row) -> list[Path]:
    """The photos of `folder`, or the one that is `folder/photo.jpg`."""
    parts = PureWindowsPath(cell).parts  # which takes both kinds of slash
    if cell in queries:
        return queries[cell]
    candidates = queries.get(parts[-2], []) if len(parts) > 1 else []
    if found := [path for path in candidates if composed(path.name) == parts[-1]]:
        return found
    raise RequestError(
        f"Line {row.line} of {sheet} names {cell!r}, which is not among the queries; correct it."
    )
