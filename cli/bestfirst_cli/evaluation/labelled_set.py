"""What an evaluation is given: a catalog, and questions whose answers are known."""

import filecmp
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Literal

from bestfirst_common.catalog.checks import MAX_VIEWS
from bestfirst_common.importing.folders import Survey, group_by_layout, survey
from bestfirst_common.importing.spreadsheet import Row, Spreadsheet, read_table
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.options import composed

Queries = dict[str, list[Path]]
"""The query photos, by the name of their folder."""
QuestionKind = Literal["photos", "pairs", "strangers"]


@dataclass(frozen=True)
class Question:
    kind: QuestionKind
    photos: tuple[Path, ...]
    relevant: frozenset[str] = frozenset()
    """The objects that are right answers. A stranger has none."""


@dataclass
class LabelledSet:
    directory: Path
    catalog: dict[str, list[Path]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader of the figures should know."""
    errors: list[str] = field(default_factory=list)
    """One sentence for each file that had to be left out."""

    def label(self, path: Path) -> str:
        """A photo's path within the set's folder, or else its absolute path."""
        is_inside = path.is_relative_to(self.directory)
        return str(path.relative_to(self.directory) if is_inside else path.absolute())


_PARTS = ("catalog", "queries", "strangers", "distractors")


@dataclass(frozen=True)
class Extras:
    """The optional parts, where they do not lie in the set's folder under their usual names."""

    strangers: Path | None = None
    distractors: Path | None = None
    pairs: Path | None = None
    relevant: Path | None = None


def read_set(directory: Path, extras: Extras) -> LabelledSet:
    _check_folder(directory)
    inside = {path.name.casefold(): path for path in directory.iterdir()}
    if "catalog" not in inside and (part := next((p for p in _PARTS if p in inside), None)):
        raise RequestError(f"{directory} has {part}/ but no catalog/; put the known objects there.")
    labelled = LabelledSet(directory)
    labelled.catalog = _objects(inside.get("catalog", directory), labelled)
    if name := next((n for n, views in labelled.catalog.items() if len(views) > MAX_VIEWS), None):
        raise LimitError(f"{name} has more than {MAX_VIEWS} photos; split it or remove some.")
    queries = _objects(inside["queries"], labelled) if "queries" in inside else _hold_out(labelled)
    relevant = extras.relevant or inside.get("relevant.csv")
    labelled.questions = _questions(queries, relevant, labelled)
    if pairs := extras.pairs or inside.get("pairs.csv"):
        labelled.questions += read_pairs(pairs, queries, labelled.questions)
    if distractors := extras.distractors or inside.get("distractors"):
        for file in _survey(distractors, labelled).photos:
            labelled.catalog["/".join(["distractors", *file.parts])] = [file.path]
    if strangers := extras.strangers or inside.get("strangers"):
        files = _survey(strangers, labelled).photos
        labelled.questions += [Question("strangers", (file.path,)) for file in files]
    _note_copies(labelled)
    return labelled


def by_photo(labelled: LabelledSet) -> LabelledSet:
    """The set with each catalog photo as an object, relevant wherever its own object was."""
    views = {
        name: {f"{name}/{path.name}" if len(paths) > 1 else name: [path] for path in paths}
        for name, paths in labelled.catalog.items()
    }
    questions = [
        replace(one, relevant=frozenset(view for name in one.relevant for view in views[name]))
        for one in labelled.questions
    ]
    catalog = {view: paths for named in views.values() for view, paths in named.items()}
    return replace(labelled, catalog=catalog, questions=questions)


def _check_folder(path: Path) -> None:
    if not path.is_dir():
        raise RequestError(f"{path} is not a folder; name a folder of photos.")


def _survey(folder: Path, labelled: LabelledSet) -> Survey:
    _check_folder(folder)
    found = survey([folder])
    if not found.photos:
        raise RequestError(f"{folder} holds no photo; put some there, or leave it out.")
    labelled.errors += map(str, found.errors)
    labelled.errors += [f"{path} is a camera raw file; export it as JPEG." for path in found.raw]
    return found


def _objects(folder: Path, labelled: LabelledSet) -> dict[str, list[Path]]:
    """Under the rules of `add`: each subfolder is an object, and so is each loose photo."""
    found = _survey(folder, labelled)
    found.errors.clear()
    groups, deeper = group_by_layout(found.photos, found.errors)
    if deeper and not groups:
        raise RequestError(f"The photos in {folder} lie too deep; give each object one subfolder.")
    labelled.errors += map(str, found.errors)
    labelled.errors += [f"{file.path} lies too deep; move it up a folder." for file in deeper]
    return {name: [file.path for file in group.files] for name, group in groups.items()}


def _hold_out(labelled: LabelledSet) -> Queries:
    queries = {name: [views.pop()] for name, views in labelled.catalog.items() if len(views) > 1}
    if not queries:
        raise RequestError(
            f"{labelled.directory} has no queries/ and no object with two photos; add either."
        )
    labelled.notes.append(
        f"There is no queries/, so the last photo by name was held out as the query of each of "
        f"the {len(queries)} objects that have several."
    )
    return queries


def _questions(queries: Queries, sheet: Path | None, labelled: LabelledSet) -> list[Question]:
    listed = read_relevant(sheet, queries, labelled.catalog) if sheet else {}
    questions = []
    for name, paths in queries.items():
        for path in paths:
            relevant = listed.get(path, set()) | ({name} if name in labelled.catalog else set())
            if not relevant:
                raise RequestError(
                    f"The catalog has no object {name!r} for {path}; add it, name the right "
                    "objects in relevant.csv, or move the photo to strangers/."
                )
            questions.append(Question("photos", (path,), frozenset(relevant)))
    return questions


def _note_copies(labelled: LabelledSet) -> None:
    by_size = defaultdict(list)
    for view in (view for views in labelled.catalog.values() for view in views if view.is_file()):
        by_size[view.stat().st_size].append(view)
    asked = {path for one in labelled.questions for path in one.photos if path.is_file()}
    copies = sorted(
        path
        for path in asked
        if any(filecmp.cmp(path, view, shallow=False) for view in by_size[path.stat().st_size])
    )
    if copies:
        labelled.notes.append(
            f"Queries that are copies of catalog photos distort the figures: {len(copies)}, "
            f"starting with {labelled.label(copies[0])}."
        )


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
