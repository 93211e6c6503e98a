"""One person's changes to an object, which leave in place what others have changed meanwhile."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bestfirst_common.catalog.checks import check_tags
from bestfirst_common.catalog.entries import Corners, Entry, Source, View
from bestfirst_common.catalog.outlines import check_outline
from bestfirst_common.catalog.records import Record, ViewRecord
from bestfirst_proto.errors import ConflictError, NotFoundError

QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class Edit:
    id: str
    photos: Sequence[Source] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    """None deletes a key."""
    expected: Mapping[str, Any] = field(default_factory=dict)
    """The values that its author saw for those keys, with None for one that was absent."""
    add_tags: Sequence[str] = ()
    remove_tags: Sequence[str] = ()
    remove_views: Collection[str] = ()
    """By digest, since a name can pass to another photo."""
    outlines: Mapping[str, Any] = field(default_factory=dict)
    """By digest: a view's corners, or None for the automatic outline."""
    expected_outlines: Mapping[str, Any] = field(default_factory=dict)
    """The `outline` that its author saw for those views."""
    is_move: bool = False
    """The removed views went to another object, so a later import may give them back."""

    def entry_for(self, record: Record) -> Entry:
        """The fields, tags and new photos. It is refused if it would overwrite a value unseen."""
        changes = [
            _described_change(name, now)
            for name, seen in self.expected.items()
            if _rounded(now := record.metadata.get(name))
            not in (_rounded(seen), _rounded(self.fields.get(name, seen)))
        ]
        changes += [
            f"changed the outline of {view.name}"
            for view in (one.view for one in record.views)
            if view.digest in self.expected_outlines
            and _rounded(view.outline) != _rounded(self.expected_outlines[view.digest])
            and view.outline != self._outline_of(view)
        ]
        if changes:
            raise ConflictError(f"Meanwhile, someone else has {' and '.join(changes)}.")
        tags = retagged(record.tags, self.add_tags, self.remove_tags)
        return Entry(record.id, self.photos, fields=self.fields, tags=tags)

    def outlined(self, views: Sequence[ViewRecord]) -> list[ViewRecord]:
        """The views with this edit's outlines."""
        if unknown := self.outlines.keys() - {one.view.digest for one in views}:
            raise NotFoundError(
                f"The object {self.id} has no view with the digest {min(unknown)[:64]!r} to "
                "outline: if that photo was removed or replaced, open the object again."
            )
        return [one.outlined(self._outline_of(one.view)) for one in views]

    def _outline_of(self, view: View) -> Corners | None:
        corners = self.outlines.get(view.digest, view.outline)
        return None if corners is None else check_outline(corners, view)


def retagged(tags: Iterable[str], add: Iterable[str], remove: Iterable[str]) -> tuple[str, ...]:
    return check_tags({*tags, *check_tags(add)} - {*check_tags(remove)})


def _rounded(value: Any) -> Any:
    """As a browser reads it, which has only floats."""
    return json.loads(json.dumps(value), parse_int=float)


def _described_change(name: str, value: Any) -> str:
    return f"removed “{name}”" if value is None else f"changed “{name}” to {quoted(value)}"


def quoted(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"“{text[:QUOTED_CHARACTERS]}”"
