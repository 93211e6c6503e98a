"""Writing a catalog as folders of photos that `add` reads back to an equal catalog."""

import errno
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Annotated, Any, Self
from zipfile import ZipFile

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Connection

from bestfirst_common.catalog.checks import MAX_NAME, as_text
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.entries import Corners, Exported, View
from bestfirst_common.catalog.finding import Filter
from bestfirst_common.catalog.import_history import ImportHistory
from bestfirst_common.catalog.merging import digest_of
from bestfirst_common.catalog.outlines import check_outline
from bestfirst_common.catalog.records import Record, read_all, read_jpeg, read_uncropped_model
from bestfirst_common.imaging.decoding import MAX_PIXELS
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_proto.errors import RequestError
from bestfirst_proto.scope import Scope
from bestfirst_proto.widths import width_in

METADATA_FILE = "metadata.json"
MANIFEST_FILE = "bestfirst.json"
RECONSTRUCTION_FOLDER = "sparse"  # as COLMAP names it
UNFINISHED_FILE = "bestfirst-unfinished.txt"
"""It lies in an export until all of that is on the disk."""
NAME_BYTES = 100  # file systems allow 255, some of them after taking accents apart

# All but letters, digits and mild punctuation; and what would hide a name or look like an option.
_UNSAFE = re.compile(r"[^\w .,()\[\]&+'#\-\u0300-\uffff]|^[._\-+ ]|[. ]$")
_RESERVED = re.compile(  # by Windows, or passed over by `add`
    r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)|(metadata|bestfirst)\.json$|catalog\.sqlite|system vol"
    r"|bestfirst-unfinished\.txt$",
    re.IGNORECASE,
)


_Side = Annotated[int, Field(ge=1, le=MAX_PIXELS)]
_Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class ExportedFile(BaseModel):
    name: Annotated[str, Field(min_length=1, max_length=2 * MAX_NAME)]
    digest: _Digest
    size: tuple[_Side, _Side]
    focal: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    detail: Detail
    outline: Corners | None = None
    jpeg_digest: _Digest

    @model_validator(mode="after")
    def _check_outline(self) -> Self:
        if self.outline is not None:
            try:
                self.outline = check_outline(self.outline, self.exported().view)
            except RequestError as error:
                raise ValueError(str(error).partition(":")[0].rstrip(".")) from None
        return self

    @classmethod
    def of(cls, exported: Exported) -> Self:
        return cls(**asdict(exported.view), jpeg_digest=exported.jpeg_digest)

    def exported(self) -> Exported:
        view = View(
            as_text(self.name), self.digest, self.size, self.focal, self.detail, self.outline
        )
        return Exported(view, self.jpeg_digest)


class Manifest(BaseModel):
    """What an export records because file names and shrunk photos cannot."""

    id: str
    tags: list[str] = []
    files: dict[str, ExportedFile] = {}
    """By file name, in the order of the views."""
    imports: ImportHistory = ImportHistory()


def export(database: Database, folder: Path, scope: Scope) -> int:
    """Write one snapshot into a new or empty folder. Returns how many objects it has."""
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise RequestError(f"The folder {folder} is not empty: export into a new one.")
        (folder / UNFINISHED_FILE).write_text("This export did not finish, and is no backup.\n")
        _sync(folder)
    count = 0
    with database.reading() as connection:
        for name, files in _objects(connection, scope):
            count += 1
            with _writing_to(folder):
                (folder / name).mkdir()
                for file_name, data in files.items():
                    (file := folder / name / file_name).parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(data)
    with _writing_to(folder):
        for path in (*folder.glob("[!.]*/**/*"), *folder.glob("[!.]*"), folder):
            _sync(path)
        (folder / UNFINISHED_FILE).unlink()
        _sync(folder)
    return count


def export_zip(database: Database, file: IO[bytes], scope: Scope) -> None:
    """The same folders in a ZIP file, which does not open unless it is whole."""
    with database.reading() as connection, ZipFile(file, "w") as archive:
        for name, files in _objects(connection, scope):
            for file_name, data in files.items():
                archive.writestr(f"{name}/{file_name}", data)


def _objects(connection: Connection, scope: Scope) -> Iterator[tuple[str, dict[str, bytes]]]:
    """The name of each object's folder, and its files."""
    taken: dict[str, int] = {}
    for record in read_all(connection, Filter(scope)):
        yield _free_name(record.id, taken), _files_of(connection, record)


def _files_of(connection: Connection, record: Record) -> dict[str, bytes]:
    manifest = Manifest(id=record.id, tags=list(record.tags), imports=record.imports)
    files: dict[str, bytes] = {}
    taken: dict[str, int] = {}
    for one in record.views:
        jpeg = read_jpeg(connection, record.id, one.view.digest)
        assert jpeg is not None  # the same snapshot lists the view
        name = _free_name(one.view.name.rsplit(".", 1)[0], taken) + ".jpg"
        files[name] = jpeg
        manifest.files[name] = ExportedFile.of(Exported(one.view, digest_of(jpeg)))
    if record.points:
        from bestfirst_common.catalog.colmap import reconstruction_files  # SciPy is slow to load

        model = read_uncropped_model(connection, record)
        focals = [one.view.focal for one in record.views]
        made = reconstruction_files(model, [*files.items()], focals, width_in(record.metadata))
        files |= {f"{RECONSTRUCTION_FOLDER}/{path}": data for path, data in made.items()}
    files[METADATA_FILE] = _as_json(record.metadata)
    files[MANIFEST_FILE] = _as_json(manifest.model_dump())
    return files


def _as_json(content: Any) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()


def _free_name(text: str, taken: dict[str, int]) -> str:
    """A name like `text` that is one path part, and is new on any file system."""
    short = text.encode()[:NAME_BYTES].decode(errors="ignore")
    name = _UNSAFE.sub("%", short) or "%"
    if _RESERVED.match(name):
        name = f"%{name}"
    folded = unicodedata.normalize("NFKD", name.upper().casefold())
    taken[folded] = copy = taken.get(folded, 0) + 1
    return name if copy == 1 else f"{name}~{copy}"  # no other name has a ~


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems sync no folders
            raise
    finally:
        os.close(descriptor)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RequestError(f"Cannot export to {folder}: {error.strerror}.") from None
