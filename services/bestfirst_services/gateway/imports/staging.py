"""An import's files on the gateway's disk, laid out as they were on the curator's."""

import hashlib
import io
import mimetypes
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field

from bestfirst_common.importing.folders import PHOTO_SUFFIXES, RAW_SUFFIXES, is_clutter
from bestfirst_common.importing.spreadsheet import OTHER_SUFFIXES, SUFFIXES
from bestfirst_proto.errors import LimitError, NotFoundError, RequestError
from bestfirst_proto.scope import Scope
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.changes import Body

MOST_DEEP = 32
MOST_SHEETS = 64


def _inside(path: str) -> str:
    parts = path.split("/")
    if {"", ".", ".."} & set(parts) or "\0" in path or len(parts) > MOST_DEEP:
        raise ValueError(f"{path[:60]!r} is not a path within the folder, such as vase/front.jpg")
    return path


InnerPath = Annotated[str, Field(max_length=1024), AfterValidator(_inside)]


class ListedFile(Body):
    path: InnerPath
    size: Annotated[int, Field(ge=0)]
    modified: float = 0
    """Any number that changes when the file does."""


class Staging:
    """Its folder is named after the list of files. So an upload that was cut off carries on when
    the same files are chosen again, also after a restart."""

    def __init__(self, parent: Path, scope: Scope, files: list[ListedFile]) -> None:
        listed = sorted((one.path, one.size, one.modified) for one in files)
        self.id = hashlib.sha256(ascii((scope, listed)).encode()).hexdigest()[:24]
        self.folder = parent / self.id
        self.root = self.folder / "files"
        self.sizes = {path: size for path, size, _ in listed}
        self.sheets = sorted(filter(_is_sheet, self.sizes), key=lambda path: path.count("/"))
        self.missing: set[str] = set()
        tops = {path.partition("/")[:2] for path in self.sizes if not _is_beside(path)}
        [(top, slash)] = tops if len(tops) == 1 else [("", "")]
        self.start = self.root / top if slash else self.root
        """What `add` would be given: the one folder that was chosen, or else all that was."""
        first = listed[0][0].partition("/")[0]
        self.name = top or (f"{first} and more" if len(listed) > 1 else first)

    def prepare(self) -> None:
        """Learn which files must be uploaded. The others stand there empty, to be counted."""
        with _writing("the import"):
            self.root.mkdir(parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            self.folder.touch()
            free = shutil.disk_usage(self.root).free - limits.SPARE_DISK_BYTES
        absent = {path for path in self.sizes if not _exists(self.root / path)}
        self.missing = {path for path in absent if _is_wanted(path, self.sizes[path])}
        if (needed := sum(self.sizes[path] for path in self.missing)) > max(free, 0):
            raise LimitError(
                f"These files take {needed // limits.MB:,} MB, and the server has room for "
                f"{max(free, 0) // limits.MB:,} MB: import fewer at a time."
            )
        for path in absent - self.missing:
            self._write(path, b"")

    def receive(self, paths: list[str], data: bytes) -> None:
        """Listed files, one after another; or, at any time, one spreadsheet."""
        if len(paths) == 1 and _is_sheet(sheet := paths[0]):
            if sheet not in self.sheets and len(self.sheets) >= MOST_SHEETS:
                raise LimitError(f"An import takes {MOST_SHEETS} spreadsheets at most.")
            self._write(sheet, data)
            self.sheets += [sheet] * (sheet not in self.sheets)
            return
        sizes = [self.sizes.get(path, -1) for path in paths]
        if min(sizes) < 0 or sum(sizes) != len(data):
            raise RequestError("These files are not as they were listed: choose them again.")
        stream = io.BytesIO(data)
        for path, size in zip(paths, sizes, strict=True):
            self._write(path, stream.read(size))

    def read(self, path: str) -> bytes:
        if path in self.sizes:
            with suppress(OSError):
                return (self.root / path).read_bytes()
        raise NotFoundError("The import has no such file.")

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _write(self, path: str, data: bytes) -> None:
        with _writing(path):
            (draft := self.folder / secrets.token_hex(8)).write_bytes(data)
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.root / path)
        self.missing.discard(path)


def remove_idle(parent: Path) -> None:
    """Also those of a gateway that has gone. One in use has its folder touched."""
    for folder in parent.glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - limits.IMPORT_IDLE_SECONDS:
                shutil.rmtree(folder)


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _is_hidden(path: str) -> bool:
    return any(map(is_clutter, path.split("/")))


def _is_sheet(path: str) -> bool:
    is_lock = PurePosixPath(path).name.startswith("~$")  # Excel's, beside an open workbook
    return _suffix(path) in (*SUFFIXES, *OTHER_SUFFIXES) and not is_lock and not _is_hidden(path)


def _is_beside(path: str) -> bool:
    return "/" not in path and (_is_sheet(path) or _is_hidden(path))


def _is_wanted(path: str, size: int) -> bool:
    is_large = size > limits.MAX_UPLOAD_BYTES
    if _is_hidden(path) or _suffix(path) in RAW_SUFFIXES:
        return False
    if is_large and (_suffix(path) in PHOTO_SUFFIXES or _is_sheet(path)):
        most = limits.MAX_UPLOAD_BYTES // limits.MB
        raise LimitError(f"{path} is larger than {most} MB: shrink it, or leave it out.")
    kind = mimetypes.types_map.get(_suffix(path), "")
    return not is_large and not kind.startswith(("video/", "audio/"))


def _exists(file: Path) -> bool:
    # `is_file` would hide a name that is too long.
    with _writing(file.name), suppress(FileNotFoundError, NotADirectoryError):
        return stat.S_ISREG(file.stat().st_mode)
    return False


@contextmanager
def _writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RequestError(f"The server cannot store {what[:200]}: {error.strerror}.") from None
