"""From the arguments of `bestfirst add` to entries. docs/catalog.md states the rules."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bestfirst_common.catalog.checks import Metadata, check_tags
from bestfirst_common.catalog.entries import Entry
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_common.importing.folders import Group, group_by_layout, survey
from bestfirst_common.importing.joining import Joiner
from bestfirst_common.importing.manifests import metadata_files
from bestfirst_common.importing.report import Gathered, Notice
from bestfirst_common.importing.spreadsheet import Spreadsheet, read_table


def gather(
    paths: list[Path],
    *,
    id: str | None = None,
    sheet: Spreadsheet | None = None,
    merge: bool = False,
) -> Gathered:
    """`merge` allows different sources that get one id to be one object."""
    table = read_table(sheet) if sheet else None
    if sheet and table and table.names_photos and not paths:
        paths = [sheet.path.parent]
    found = survey(paths)
    gathered = Gathered(errors=found.errors, passed_over=found.passed_over)
    gathered.note(Notice.RAW_FILES, found.raw)
    folders = [path for path in paths if os.path.isdir(path)]  # noqa: PTH112 (as in `survey`)
    if id is not None:
        gathered.add(Group(id, found.photos, folders=folders), merge=merge)
        # Naming an object and what it should get is itself an edit.
        gathered.entries = [replace(one, is_import=bool(folders)) for one in gathered.entries]
        return gathered
    groups, deeper = group_by_layout(found.photos, gathered.errors)
    used = {folder for group in groups.values() for folder in group.folders}
    gathered.note(Notice.UNUSED_METADATA, metadata_files([f for f in folders if f not in used]))
    if sheet and table:
        gathered.sheet, gathered.row_ids = sheet.path, {row.id for row in table.rows}
        deeper = Joiner(sheet, table, gathered, merge).join(groups, deeper)
        gathered.note(Notice.LINES_WITHOUT_ID, table.lines_without_id)
        gathered.note(Notice.UNNAMED_COLUMNS, sorted(table.unnamed_columns))
    else:
        for group in groups.values():
            gathered.add(group, merge=merge)
    gathered.note(Notice.DEEPER_PHOTOS, (file.path for file in deeper))
    return gathered


def with_options(
    fields: Metadata,
    tags: list[str],
    detail: Detail | None,
    focal: float | None,
    *,
    replaces: bool,
    overwrite: bool,
) -> Callable[[Entry], Entry]:
    """A function that applies the options for all objects to one entry."""
    more_tags = check_tags(tags)
    return lambda entry: replace(
        entry,
        fields={**entry.fields, **fields},
        more_tags=(*entry.more_tags, *more_tags),
        detail=detail,
        focal_35mm=focal,
        replace=replaces,
        overwrite=overwrite,
    )
