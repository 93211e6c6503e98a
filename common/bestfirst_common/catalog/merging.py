"""Which of an entry's photos an object already has, which replace a view, and which are new."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Self

import numpy as np

from bestfirst_common.catalog.checks import MAX_NAME, MAX_VIEWS, as_text
from bestfirst_common.catalog.entries import Entry, Outcome, Source, View
from bestfirst_common.catalog.outlines import carried_over
from bestfirst_common.catalog.records import ViewRecord
from bestfirst_common.catalog.retakes import align_retake
from bestfirst_common.catalog.revision import Revision
from bestfirst_common.catalog.workers import Runner
from bestfirst_common.imaging.decoding import read_file, reading_photo
from bestfirst_common.imaging.fingerprint import fingerprint, miniature
from bestfirst_common.imaging.photo import Photo, PhotoSource, as_image, focal_from_35mm
from bestfirst_common.imaging.stored_photo import Detail, StoredPhoto, shrink_for_storing
from bestfirst_proto.errors import LimitError, PhotoError, RequestError
from bestfirst_proto.options import composed


@dataclass(frozen=True)
class SourcePhoto:
    """A `Source` with what its file tells before it is read."""

    given: Source
    label: str
    """What messages call it."""
    name: str | None
    origin: str | None
    stamp: str | None = None
    """While a file's stamp stays the same, it need not be read again."""

    @classmethod
    def of(cls, source: Source) -> Self:
        name = source.name and _view_name(source.name)
        described = cls(source, name or "the photo", name, source.origin and as_text(source.origin))
        if not isinstance(source.photo, str | os.PathLike):
            return described
        path = Path(source.photo)
        with reading_photo(str(path)):
            status = path.stat()
        return replace(
            described,
            label=str(path),
            name=name or _view_name(path.name),
            origin=described.origin or origin_of(path),
            # Tools that keep the modification time when they edit cannot keep the change time.
            stamp=f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}",
        )

    def read(self) -> tuple[PhotoSource, str]:
        """The photo in memory, and the SHA-256 of its file or else of its pixels."""
        photo = self.given.photo
        with reading_photo(self.label):
            if isinstance(photo, str | os.PathLike):
                photo = read_file(photo)
            if isinstance(photo, bytes | bytearray | memoryview):
                return photo, digest_of(photo)
            image = as_image(photo.pixels if isinstance(photo, Photo) else photo)
            described = repr((image.size, image.mode, image.getpalette())).encode()
            return photo, digest_of(described + np.asarray(image).tobytes())


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def origin_of(path: Path) -> str:
    return as_text(composed(os.path.abspath(path)))  # noqa: PTH100 (links are kept as named)


def _view_name(name: str) -> str:
    return as_text(composed(name))[-MAX_NAME:]


@dataclass
class Merger:
    """Works an entry's photos into a revision, and notes in `outcome` what became of each."""

    entry: Entry
    revision: Revision
    outcome: Outcome
    run: Runner
    stored_jpeg: Callable[[str], bytes]
    """The photo of one of the object's views, by its digest."""

    def merge(self) -> None:
        self._views = self.revision.views
        self._had = len(self._views)
        self._claimed: set[int] = set()
        self._moves: set[tuple[PurePath, PurePath]] = set()
        self._once_outlined: set[str] = set()
        self._check_count(len(self.entry.photos))
        sources, fresh = [], []
        for given in self.entry.photos:
            with self._tolerated():
                sources.append(SourcePhoto.of(given))
        # Match by stamp, then by content, then by path, so that swapped names keep their views.
        for source in [one for one in sources if not self._claim_by_stamp(one)]:
            with self._tolerated():
                fresh.extend(self._claim_by_content(source))
        if fresh:
            self._check_same_object()
        for record in fresh:
            self._place(record)
        self._check_count(len(self._views))
        self._views[:] = _named_apart(self._views)
        self.outcome.added = [one.view.name for one in self._views[self._had :]]
        self.outcome.warnings += [
            f"{one.view.name} of {self.revision.id} has changed, and lost the outline that was set "
            "by hand, so its background counts as the object: outline it again."
            for one in self._views
            if one.view.digest in self._once_outlined and not one.view.outline
        ]

    def _claim_by_stamp(self, source: SourcePhoto) -> bool:
        if source.given.exported and self.entry.overwrite:  # its outline may have been edited
            return False
        for number, one in enumerate(self._views):
            is_same = source.stamp and (one.origin, one.stamp) == (source.origin, source.stamp)
            if is_same and self.entry.detail in (None, one.view.detail):
                self.outcome.photos[one.view.digest] = source.origin
                self._keep(number, one)
                return True
        return False

    def _claim_by_content(self, source: SourcePhoto) -> list[ViewRecord]:
        """The photo's new view, unless the object has that photo."""
        photo, digest = source.read()
        exported = source.given.exported
        kept = exported.view if exported and exported.jpeg_digest == digest else None
        digest = kept.digest if kept else digest
        digests = [one.view.digest for one in self._views]
        number = digests.index(digest) if digest in digests else None
        fresh = []
        history = self.revision.imports
        if number is None and self.entry.keeps_edits and digest in history.removed:
            self.outcome.left_out[digest] = source.name or source.label
            return []
        if number is None and digest not in self.revision.jpegs:
            fresh = [self._store(source, photo, digest, kept)]
            if exported and exported.view.outline:
                self._once_outlined.add(digest)
        elif number is None or number in self._claimed or digest in self.revision.jpegs:
            self.outcome.skipped.append(source.name or source.label)
        elif kept:
            had = self._views[number]
            stays = (had.view.outline or digest in history.outlined) and not self.entry.overwrite
            self._keep(number, had if stays else had.outlined(kept.outline))
        elif self.entry.detail in (None, self._views[number].view.detail):
            self._keep(number, self._moved(self._views[number], source))
        else:
            outline = self._views[number].view.outline
            self._replace(number, self._store(source, photo, digest, None).outlined(outline))
        self.outcome.photos.setdefault(digest, source.origin)
        return fresh

    def _store(
        self, source: SourcePhoto, photo: PhotoSource, digest: str, kept: View | None
    ) -> ViewRecord:
        if kept and isinstance(photo, bytes):
            view, jpeg = kept, photo
        else:
            detail = self.entry.detail or detail_of(self._views)
            stored: StoredPhoto = self.run(shrink_for_storing, photo, detail, source.label)
            name = source.name or f"{digest[:8]}.jpg"
            view, jpeg = View(name, digest, stored.size, stored.focal, detail), stored.jpeg
        with reading_photo(source.label):
            bands = fingerprint(miniature(jpeg))
        self.revision.jpegs[digest] = jpeg
        return self._with_focal(ViewRecord(view, source.origin, source.stamp, bands))

    def _moved(self, record: ViewRecord, source: SourcePhoto) -> ViewRecord:
        if not source.origin:
            return record
        if record.origin:
            self._moves.add((PurePath(record.origin).parent, PurePath(source.origin).parent))
        view = record.view
        if source.name and source.origin != record.origin:
            view = replace(view, name=source.name)
        return replace(record, view=view, origin=source.origin, stamp=source.stamp)

    def _place(self, record: ViewRecord) -> None:
        """Replace the view from the same file, also if its folder has moved, or else append."""
        origins = set()
        if record.origin:
            path = PurePath(record.origin)
            origins = {path, *(old / path.name for old, new in self._moves if new == path.parent)}
        for number, one in enumerate(self._views[: self._had]):
            if number not in self._claimed and one.origin and PurePath(one.origin) in origins:
                self._replace(number, self._as_retake(one, record))
                return
        self._views.append(record)

    def _keep(self, number: int, record: ViewRecord) -> None:
        self._claimed.add(number)
        self._views[number] = self._with_focal(record)
        self.outcome.skipped.append(record.view.name)

    def _replace(self, number: int, record: ViewRecord) -> None:
        self._claimed.add(number)
        self._views[number] = record
        self.outcome.replaced.append(record.view.name)

    def _with_focal(self, record: ViewRecord) -> ViewRecord:
        if self.entry.focal_35mm is None:
            return record
        focal = focal_from_35mm(self.entry.focal_35mm, record.view.size)
        return replace(record, view=replace(record.view, focal=focal))

    def _check_same_object(self) -> None:
        place = self.entry.named_after
        if not place or not self._views or self._claimed or self.outcome.left_out:
            return
        if not any(PurePath(one.origin or "").is_relative_to(place) for one in self._views):
            raise RequestError(
                f"{place} would get the id {self.entry.id}, which "
                f"{self._views[0].origin or 'another photo'} already has: rename it, give it "
                "an --id, or pass --merge if both show one object."
            )

    def _as_retake(self, old: ViewRecord, new: ViewRecord) -> ViewRecord:
        """The new view, with the old one's outline if it shows the same thing."""
        if self.entry.replace and not old.view.outline:
            return new
        jpegs = self.stored_jpeg(old.view.digest), self.revision.jpegs[new.view.digest]
        old_from_new = self.run(align_retake, *jpegs)
        if old_from_new is None and not self.entry.replace:
            raise RequestError(
                f"{new.origin} now looks unlike the view {old.view.name} of {self.revision.id}, "
                "which is kept as it was: rename the file if it shows another object, or pass "
                "--replace."
            )
        if old.view.outline:
            self._once_outlined.add(new.view.digest)
        if old_from_new is None or new.view.outline:
            return new
        return new.outlined(carried_over(old.view, new.view, old_from_new))

    def _check_count(self, count: int) -> None:
        if count > MAX_VIEWS:
            raise LimitError(
                f"The object {self.revision.id} would have {count} views, and {MAX_VIEWS} is the "
                "most: keep fewer or, if they show separate objects, add their folder itself."
            )

    @contextmanager
    def _tolerated(self) -> Iterator[None]:
        try:
            yield
        except PhotoError as error:
            # Its cause's frames would keep the file's bytes alive.
            self.outcome.errors.append(PhotoError(str(error)))


def detail_of(views: list[ViewRecord]) -> Detail:
    return "high" if any(one.view.detail == "high" for one in views) else "normal"


def _named_apart(views: list[ViewRecord]) -> Iterator[ViewRecord]:
    taken = set()
    for one in views:
        name, copy = one.view.name, 1
        while name in taken:
            copy += 1
            stem, dot, suffix = one.view.name.rpartition(".")
            name = f"{stem} ({copy}).{suffix}" if dot else f"{suffix} ({copy})"
        taken.add(name)
        yield one if copy == 1 else replace(one, view=replace(one.view, name=name))
