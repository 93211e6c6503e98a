"""The searching methods that `Client` and `Catalog` share."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from typing import Self, Unpack

from bestfirst.query import Query
from bestfirst.query_features import Photos
from bestfirst.scanning import Change, ScanOptions
from bestfirst.tracking import scanner_for
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_proto.options import SearchOptions
from bestfirst_proto.updates import Update


class Searcher(ABC):
    def search(self, photos: Photos, **options: Unpack[SearchOptions]) -> Update:
        """Recognise a photo, or a list of photos of one object.

        A photo is a path, a file's bytes, a Pillow image, or a grey or RGB array.
        """
        *_, result = self.stream(photos, **options)
        return result

    def stream(self, photos: Photos, **options: Unpack[SearchOptions]) -> Generator[Update]:
        """As `search`, with an update after each batch. Closing it cancels the query."""
        return self._run(Query(photos, **options))

    def scan(
        self, frames: Iterable[PhotoSource], **options: Unpack[ScanOptions]
    ) -> Generator[Change]:
        """Watch a video's frames, and yield when the object in view changes or leaves.

        With `track`, yield the object's outline and pose for every frame.
        """
        scanner = scanner_for(frames, **options)
        for frame in frames:
            photo = scanner.choose(frame)
            if change := scanner.conclude(self.search(photo, **scanner.options) if photo else None):
                yield change

    @abstractmethod
    def _run(self, query: Query) -> Generator[Update]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
