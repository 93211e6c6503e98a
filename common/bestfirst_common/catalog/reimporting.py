"""Importing an object again: a three-way merge of fields and tags, with the last import as base.

So a value that is the same as last time does not undo an edit, and one that has changed applies.
"""

from dataclasses import replace

from bestfirst_common.catalog.checks import check_metadata, check_tags
from bestfirst_common.catalog.edits import quoted
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.import_history import ImportHistory, hashes_of
from bestfirst_common.catalog.records import Record
from bestfirst_common.catalog.revision import Revision


def keep_edits(revision: Revision, before: Record, entry: Entry, outcome: Outcome) -> None:
    """Of a revision that has all the entry's fields and tags, keep only those that are news."""
    _merge_fields(revision, before, entry, outcome)
    last, tags = before.imports, {*before.tags}
    given, more = {*check_tags(entry.tags or ())}, {*check_tags(entry.more_tags)}
    if entry.tags is not None:
        tags -= {*last.tags} - given - more
    merged = check_tags(tags | (given - {*last.tags}) | (more - {*last.more_tags}))
    if merged != revision.tags and "tags" not in outcome.kept:
        outcome.kept.append("tags")
    revision.tags = merged


def _merge_fields(revision: Revision, before: Record, entry: Entry, outcome: Outcome) -> None:
    last, wanted, merged = before.imports, revision.metadata, dict(before.metadata)
    in_file = last.metadata if entry.exported_history is None else last.exported
    said = {} if entry.metadata is None else dict(in_file)
    said |= {name: last.fields[name] for name in entry.fields if name in last.fields}
    says = hashes_of({**(entry.metadata or {}), **entry.fields})
    has, wants = hashes_of(before.metadata), hashes_of(wanted)
    for name in says | said:
        if has.get(name) == wants.get(name):
            continue
        if says.get(name) == said.get(name):
            outcome.kept.append(name)
            continue
        imported = said.get(name), last.metadata.get(name), last.fields.get(name)
        if name in has and has[name] not in imported:
            outcome.warnings.append(
                f"The import overwrites “{name}” of {before.id}, which was {quoted(merged[name])}: "
                "if that was an edit that should stay, put it in the import's files."
            )
        if name in wanted:
            merged[name] = wanted[name]
        else:
            del merged[name]
    revision.metadata = check_metadata(merged, before.id)
    outcome.cleared = [name for name in outcome.cleared if name not in merged]


def history_after(entry: Entry, before: Record | None) -> ImportHistory:
    last = before.imports if before else entry.exported_history or ImportHistory()
    if entry.metadata is not None and entry.exported_history is None:
        last = replace(last, metadata=hashes_of(entry.metadata))
    elif entry.metadata is not None:
        last = replace(last, exported=hashes_of(entry.metadata))
    exported = (source.exported.view for source in entry.photos if source.exported)
    return replace(
        last,
        fields=last.fields | hashes_of(entry.fields),
        tags=last.tags if entry.tags is None else [*check_tags(entry.tags)],
        more_tags=sorted({*last.more_tags, *check_tags(entry.more_tags)}),
        outlined=sorted({*last.outlined, *(view.digest for view in exported if view.outline)}),
    )
