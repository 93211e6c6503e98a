"""Photos that an import gave to one object while another still has them.

They leave the old object only after every entry is committed, so a crash loses none. The moves are
worked out from the catalog, so the next run finishes those of a run that was killed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from bestfirst_common.catalog.entries import CatalogObject, HeldPhoto, Outcome
from bestfirst_common.catalog.merging import origin_of
from bestfirst_common.catalog.records import PAGE
from bestfirst_common.catalog.warnings import duplicating
from bestfirst_common.importing.report import Gathered
from bestfirst_proto.errors import NotFoundError


class Holdings(Protocol):
    """What moving needs of a catalog, which may be behind a gateway."""

    def holders(self, digests: Sequence[str]) -> Sequence[HeldPhoto]: ...

    def get(self, id: str) -> CatalogObject: ...

    def release(self, photo: HeldPhoto) -> None: ...


@dataclass(frozen=True)
class Move:
    photo: HeldPhoto
    """The view that is to be removed."""
    to: str
    is_last_view: bool = False
    """Then it stays, since an object needs one."""
    was_outlined: bool = False

    def describe(self, *, dry_run: bool) -> str:
        old, name = self.photo.id, self.photo.view
        if self.is_last_view:
            return (
                f"{name} now belongs to {self.to}, but is also the only view of {old}: "
                f"remove {old}, or give it another photo and add again."
            )
        lost = ", without the outline that was set by hand" * self.was_outlined
        return f"{'would move' if dry_run else 'moved'} {name} to {self.to}{lost}"


def move_photos(
    catalog: Holdings, gathered: Gathered, outcomes: Sequence[Outcome], *, dry_run: bool
) -> Iterator[Move]:
    """Take from each object the photos that the import gave to another, as you iterate.

    The outcomes lose the warnings that called these photos duplicates.
    """
    by_id = {outcome.id: outcome for outcome in outcomes if outcome.photos}
    pending: Counter[str] = Counter()  # what a dry run would have taken by now
    for move in _find_moves(gathered, outcomes, catalog.holders, dry_run=dry_run):
        id, view = move.photo.id, move.photo.view
        warnings = by_id[move.to].warnings
        warnings[:] = [one for one in warnings if not one.endswith(duplicating(id, view))]
        with suppress(NotFoundError):  # another run has moved it
            outlines = {one.digest: one.outline for one in catalog.get(id).views}
            move = replace(move, was_outlined=bool(outlines.get(move.photo.digest)))
            if id not in by_id and len(outlines) - pending[id] == 1:
                move = replace(move, is_last_view=True)
            elif dry_run:
                pending[id] += 1
            else:
                catalog.release(move.photo)
            yield move


def _find_moves(
    gathered: Gathered,
    outcomes: Sequence[Outcome],
    holders: Callable[[Sequence[str]], Sequence[HeldPhoto]],
    *,
    dry_run: bool,
) -> Iterator[Move]:
    """An object loses a photo if the import lists its photos without that one, or if a row gives
    the same file to another object. A copy of the file in another folder moves nothing, and a
    photo that was uploaded to an object stays there."""
    given: dict[str, dict[str, str | None]] = defaultdict(dict)  # digest, id, origin
    for outcome in outcomes:
        for digest, origin in outcome.photos.items():
            given[digest][outcome.id] = origin
    restated = {outcome.id for outcome in outcomes if outcome.photos and not outcome.errors}
    # A file that could not be added this time may still be meant for both.
    unsure = {
        (entry.id, source.origin or origin_of(source.photo))
        for entry, outcome in zip(gathered.entries, outcomes, strict=True)
        if outcome.errors
        for source in entry.photos
        if isinstance(source.photo, Path)
    }
    digests = list(given)
    for start in range(0, len(digests), PAGE):
        held = holders(digests[start : start + PAGE])
        has = {(photo.id, photo.digest) for photo in held}
        for photo in held:
            owners = given[photo.digest]
            if not photo.origin or photo.id in owners or (photo.id, photo.origin) in unsure:
                continue
            for id, origin in owners.items():
                is_named = id in gathered.row_ids and origin == photo.origin
                if (is_named or photo.id in restated) and (dry_run or (id, photo.digest) in has):
                    yield Move(photo, id)
                    break
