"""Reading a labelled set from a folder. docs/evaluation.md states the layout."""

import filecmp
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from bestfirst_cli.evaluation.label_sheets import Queries, read_pairs, read_relevant
from bestfirst_cli.evaluation.labelled_set import LabelledSet, Question
from bestfirst_common.catalog.intake.files import Survey, survey
from bestfirst_common.catalog.intake.groups import group_by_layout
from bestfirst_common.catalog.limits import MAX_VIEWS
from bestfirst_proto.errors import LimitError, RequestError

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
